"""A table of test cases, from a spreadsheet or from Markdown. A case may go on for several rows."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from explorer.core.errors import InputError
from explorer.core.text import one_line, words
from explorer.planning.checklists.model import Checklist

Row = list[str]

DELIMITERS = "\t;,"
MAX_HEADING_WORDS = 5
# The last word of the heading of a column of titles, the likeliest first. Other languages go by the cells.
_TITLES = ("title", "summary", "scenario", "check", "case", "test", "name", "description")
_NOT_A_ROW = re.compile(r"\Asep=.\n|^```\w*$", re.MULTILINE)  # Excel's hint, and a fence from a chat
_CODE = re.compile(r"\S*\d\S*")
_TOTALS = re.compile(r"(grand )?totals?:?[\d\s.,%]*", re.IGNORECASE)
_MARKER = re.compile(r"[^#]|\(?\w[.)]")  # of a list whose items follow a tab


@dataclass(frozen=True)
class Case:
    title: str
    notes: list[str]
    row: Row  # the first of its rows


@dataclass(frozen=True)
class Table:
    header: Row  # empty where it has none
    rows: list[Row]
    caption: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def parse_delimited(text: str, path: Path) -> Checklist:
    rows = rows_in(f"{text}\n\n")
    if not rows or any(rows[-1]):  # an open quote swallows the blank line
        raise InputError(f"The checklist {path} is not valid CSV: a quote is never closed. Export it again.")
    checklist = Checklist()
    add_sheet(checklist, rows, [])
    return checklist


def rows_in(text: str) -> list[Row]:
    """Under the delimiter that gives the most rows of one width. Empty where no delimiter reads it."""
    text, readings = _NOT_A_ROW.sub("", text), []
    for delimiter in DELIMITERS:
        with suppress(csv.Error):
            readings.append(list(csv.reader(io.StringIO(text), delimiter=delimiter)))
    if not readings:
        return []

    def regularity(rows: list[Row]) -> tuple[int, int]:
        widths = [len(row) for row in rows if len(row) > 1]
        return max(((widths.count(width), width) for width in set(widths)), default=(0, 0))

    best = max(readings, key=regularity)
    is_one_column = 2 * regularity(best)[0] <= sum(map(any, best))
    return [[",".join(row)] for row in readings[-1]] if is_one_column else best


def is_table(rows: list[Row]) -> bool:
    """Whether text that is not marked as CSV is a table: even rows, under a header with a column of titles."""
    rows = [row for row in rows if any(row)]
    is_regular = len(rows) > 1 and len(rows[0]) > 1 and all(len(row) == len(rows[0]) for row in rows)
    if not is_regular or _MARKER.fullmatch(rows[0][0].strip()):
        return False
    return _is_header(rows[0]) and _named_title_column(rows[0]) is not None


def add_sheet(checklist: Checklist, rows: Iterable[Row], headings: list[str]) -> None:
    table = table_in(rows)
    checklist.left_out += table.left_out
    for case in cases_in(table):
        checklist.add(case.title, case.notes, [*headings, *table.caption])


def table_in(sheet: Iterable[Row]) -> Table:
    """Tells the cases from the caption, header and totals around them, which a sheet does not mark."""
    rows = [[" ".join(cell.split()) for cell in row] for row in sheet if any(map(str.strip, row))]
    start = next((index for index in _header_candidates(rows) if _is_header(rows[index])), None)
    if start is None:
        return Table([], rows)
    caption = [_joined(row) for row in rows[:start]]
    header, *rows = rows[start:]
    left_out = []
    if _named_title_column(header) is None:
        left_out.append(f"the first row, taken for the headings: {one_line(', '.join(header), 60)}")
    if rows and _is_totals(rows[-1], header):
        left_out.append(f"the last row, taken for totals: {one_line(_joined(rows.pop()), 60)}")
    return Table(header, rows, caption, left_out)


def cases_in(table: Table) -> Iterator[Case]:
    if not table.rows:
        return
    width = max(map(len, [table.header, *table.rows]))
    header, *rows = (_padded(row, width) for row in [table.header, *table.rows])
    title, code = _title_column(header, rows), _code_column(header, rows)
    shown = range(1 if _is_numbering(header[0], rows) else 0, width)
    for first, *rest in _grouped(rows, title, code):
        main = title if first[title] else max(range(width), key=lambda column: len(first[column]))
        notes = _notes(header, first, [column for column in shown if column != main])
        for row in rest:
            notes += _notes(header, row, [column for column in shown if column not in (title, code)])
        yield Case(first[main], notes, first)


def _padded(row: Row, width: int) -> Row:
    return row + [""] * (width - len(row))


def _joined(row: Row) -> str:
    return " ".join(filter(None, row))


def _notes(header: Row, row: Row, columns: list[int]) -> list[str]:
    cells = [(header[column], row[column]) for column in columns if row[column]]
    return [f"{name}: {cell}" if name else cell for name, cell in cells]


def _grouped(rows: list[Row], title: int, code: int | None) -> list[list[Row]]:
    """Test tools export a row for each step, with the case's id and title repeated or left blank."""
    groups: list[list[Row]] = []
    for row in rows:
        first = groups[-1][0] if groups else None
        has_its_code = first and code is not None and row[code] and row[code] == first[code]
        is_blank = not row[title] and (code is None or not row[code])
        if first and (is_blank or (has_its_code and row[title] in ("", first[title]))):
            groups[-1].append(row)
        else:
            groups.append([row])
    return groups


def _header_candidates(rows: list[Row]) -> Iterator[int]:
    """The likeliest first. A caption is shorter than its table; a longer one is a list with a remark in it."""
    if not rows:
        return
    upper_half = rows[: (len(rows) + 1) // 2]
    if any(map(_is_title_heading, rows[0])):  # although a case below may look like a header too
        yield 0
    yield from reversed(list(_titled_rows_under_narrow_ones(upper_half)))
    yield next((index for index, row in enumerate(upper_half) if _filled(row) > 1), 0)
    yield 0


def _titled_rows_under_narrow_ones(rows: list[Row]) -> Iterator[int]:
    """Above a header may stand pairs such as `Author, Ann`, or names for groups of columns."""
    widest = 0
    for index, row in enumerate(rows):
        if _filled(row) >= 2 * max(widest, 1) and _named_title_column(row) is not None:
            yield index
        widest = max(widest, _filled(row))


def _is_totals(row: Row, header: Row) -> bool:
    """A case may be called Total too, but in the column of titles."""
    title = _named_title_column(header)
    has_title = title is None or _padded(row, len(header))[title]
    return not has_title and _TOTALS.fullmatch(_joined(row)) is not None


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _is_header(row: Row) -> bool:
    if _filled(row) == 1:
        return _is_title_heading("".join(row))
    return not any(len(cell.split()) > MAX_HEADING_WORDS or _CODE.fullmatch(cell) for cell in row)


def _is_title_heading(cell: str) -> bool:
    return cell.casefold().removeprefix("test ").removesuffix("s") in _TITLES


def _named_title_column(header: Row) -> int | None:
    names = [words(name) for name in header]
    ranked = [(_TITLES.index(name[-1]), len(name), i) for i, name in enumerate(names) if name and name[-1] in _TITLES]
    return min(ranked)[2] if ranked else None


def _title_column(header: Row, rows: list[Row]) -> int:
    """By its heading. Otherwise the first that holds phrases which differ, or else the fullest."""
    columns = [[cell for cell in column if cell] for column in zip(*rows, strict=True)]
    wordy = [index for index, cells in enumerate(columns) if not all(map(_CODE.fullmatch, cells))]
    named = _named_title_column([name if index in wordy else "" for index, name in enumerate(header)])
    if named is not None:
        return named
    for index in wordy:
        phrases = {cell for cell in columns[index] if " " in cell}
        if 2 * len(phrases) > len(columns[index]):
            return index
    return max(range(len(columns)), key=lambda index: sum(map(len, columns[index])))


def _code_column(header: Row, rows: list[Row]) -> int | None:
    """The column of ids such as 7 or TC-12: the one that is headed so, else the first."""
    column = next((index for index, name in enumerate(header) if words(name)[-1:] == ["id"]), 0)
    cells = [row[column] for row in rows if row[column]]
    return column if cells and len(header) > 1 and all(map(_CODE.fullmatch, cells)) else None


def _is_numbering(heading: str, rows: list[Row]) -> bool:
    """A longer heading, such as Quantity, may be over numbers that happen to count up."""
    numbers = list(dict.fromkeys(row[0].rstrip(".") for row in rows if row[0]))
    return len(heading) <= len("No.") and numbers == [str(number) for number in range(1, len(numbers) + 1)]
