"""Reading the sheets of an Excel workbook as tables of test cases."""

from __future__ import annotations

import io
import warnings
import zlib
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import openpyxl

from explorer.core.errors import InputError
from explorer.core.files import MEGABYTE, read_bytes
from explorer.core.text import one_line
from explorer.planning.checklists.model import Checklist
from explorer.planning.checklists.tables import Row, add_sheet

MAX_BYTES = 20 * MEGABYTE
MAX_UNPACKED_BYTES = 200 * MEGABYTE

Sheet = Any  # openpyxl's streamed sheet and its cells have no public types
Cells = dict[int, dict[int, Any]]  # by the numbers of their row and column


def read_workbook(path: Path) -> Checklist:
    file = io.BytesIO(read_bytes(path, "checklist", MAX_BYTES))
    try:
        parts = ZipFile(file).infolist()
        if sum(part.file_size for part in parts) > MAX_UNPACKED_BYTES:
            raise InputError(f"The checklist {path} unpacks to over {MAX_UNPACKED_BYTES // MEGABYTE} MB. Split it.")
        with warnings.catch_warnings(action="ignore"):  # they are about styles and drop-down lists
            checklist = _read_sheets(file)
    except (BadZipFile, LookupError, OSError, SyntaxError, TypeError, ValueError, zlib.error):
        advice = "If it has a password, save a copy without one."
        raise InputError(f"The checklist {path} is not an Excel workbook that can be read. {advice}") from None
    if any(part.filename.startswith("xl/comments") for part in parts):  # a streamed sheet does not show them
        checklist.left_out.append("the comments on its cells. Copy any that matter into a column.")
    return checklist


def _read_sheets(file: io.BytesIO) -> Checklist:
    """openpyxl gives either the formulas or their results, so it takes both views to see that a result is missing."""
    typed = openpyxl.load_workbook(file, read_only=True)
    calculated = openpyxl.load_workbook(file, read_only=True, data_only=True)
    checklist = Checklist()
    for sheet in typed.worksheets:
        if not (filled := _filled_columns(sheet)):
            continue
        if sheet.sheet_state != "visible":
            checklist.left_out.append(f"the hidden sheet {sheet.title}")
            continue
        cells = _cells_at(filled, calculated[sheet.title])
        if places := ", ".join(_without_result(cells)):
            advice = "Open it in a spreadsheet program and save it."
            checklist.left_out.append(f"formulas with no result, in {sheet.title}: {one_line(places, 60)}. {advice}")
        add_sheet(checklist, map(_row_of, cells.values()), [sheet.title])
    return checklist


def _filled_columns(sheet: Sheet) -> dict[int, list[int]]:
    """By the number of their row."""
    sheet.reset_dimensions()  # the stated size counts cells that are only formatted, and some programs understate it
    return {
        number: columns
        for number, row in enumerate(sheet.values, 1)
        if (columns := [column for column, value in enumerate(row, 1) if value not in (None, "")])
    }


def _cells_at(filled: dict[int, list[int]], sheet: Sheet) -> Cells:
    sheet.reset_dimensions()
    rows = enumerate(sheet.iter_rows(max_row=max(filled)), 1)
    return {number: {column: row[column - 1] for column in filled[number]} for number, row in rows if number in filled}


def _without_result(cells: Cells) -> Iterator[str]:
    """A formula whose result is empty text has the type `str`."""
    for row in cells.values():
        yield from (cell.coordinate for cell in row.values() if cell.value is None and cell.data_type != "str")


def _row_of(cells: dict[int, Any]) -> Row:
    return [_text_of(cells[column].value) if column in cells else "" for column in range(1, max(cells) + 1)]


def _text_of(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
