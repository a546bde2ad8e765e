"""From a checklist's file to its items."""

from __future__ import annotations

from pathlib import Path

from explorer.core.errors import InputError
from explorer.core.files import read_text
from explorer.planning.checklists.model import Checklist
from explorer.planning.checklists.tables import parse_delimited

MAX_ITEMS = 5000


def read_checklist(path: Path) -> Checklist:
    checklist = _read(path)
    count = len(checklist.items)
    if not count:
        raise InputError(f"The checklist {path} has no items. Write one thing to test on each line.")
    if count > MAX_ITEMS:
        raise InputError(f"The checklist {path} has over {MAX_ITEMS:,} items. Split it.")
    return checklist


def _read(path: Path) -> Checklist:
    """The parsers are slow to import, and most audits need none."""
    match path.suffix.lower():
        case ".xlsx" | ".xlsm":
            from explorer.planning.checklists.workbooks import read_workbook

            return read_workbook(path)
        case ".xls" | ".ods" | ".numbers":
            raise InputError(f"The checklist {path} is in a format that is not read. Save it as .xlsx or .csv.")
        case ".feature":
            from explorer.planning.checklists.features import parse_feature

            return parse_feature(read_text(path, "checklist"), path)
        case ".csv" | ".tsv":
            return parse_delimited(read_text(path, "checklist"), path)
        case _:
            from explorer.planning.checklists.markdown import parse_markdown

            return parse_markdown(read_text(path, "checklist"))
