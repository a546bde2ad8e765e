"""Reading the sheets of an Excel workbook as tables of test cases."""

from __future__ import annotations

import io
import warnings
import zlib
from datetime import datetime, time
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import openpyxl

from explorer.core.errors import InputError
from explorer.core.files import MEGABYTE, read_bytes
from explorer.planning.checklists.model import Checklist
from explorer.planning.checklists.tables import add_sheet

MAX_BYTES = 20 * MEGABYTE
MAX_UNPACKED_BYTES = 200 * MEGABYTE


def read_workbook(path: Path) -> Checklist:
    workbook, checklist = _opened(path), Checklist()
    for sheet in workbook.worksheets:
        rows = [list(map(_text_of, row)) for row in sheet.iter_rows(values_only=True)]
        if sheet.sheet_state != "visible" and any(map(any, rows)):
            checklist.left_out.append(f"the hidden sheet {sheet.title}")
        else:
            add_sheet(checklist, rows, [sheet.title])
    return checklist


def _opened(path: Path) -> openpyxl.Workbook:
    file = io.BytesIO(read_bytes(path, "checklist", MAX_BYTES))
    try:
        if sum(part.file_size for part in ZipFile(file).infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"The checklist {path} unpacks to over {MAX_UNPACKED_BYTES // MEGABYTE} MB. Split it.")
        with warnings.catch_warnings(action="ignore"):  # they are about styles and drop-down lists
            return openpyxl.load_workbook(file, data_only=True)
    except (BadZipFile, LookupError, OSError, SyntaxError, TypeError, ValueError, zlib.error):
        advice = "If it has a password, save a copy without one."
        raise InputError(f"The checklist {path} is not an Excel workbook that can be read. {advice}") from None


def _text_of(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
