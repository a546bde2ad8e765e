"""A row of the map pane, and what the detail pane says of it."""

from __future__ import annotations

from collections.abc import Iterator

from textual.content import Content

from explorer.core.text import counted, one_line
from explorer.records.model import Gap
from explorer.report.map_tree import Branch
from explorer.tui.lines import BLANK, Line, labelled, paragraph, section
from explorer.tui.map_listing import MapRow
from explorer.tui.styles import CODE, DOUBTFUL, FAINT, GOOD, MUTED, cell, plain


def map_row(row: MapRow, width: int) -> Content:
    guide, branch = plain(row.guide, FAINT), row.branch
    if row.gap:
        return guide + plain("✗ ", DOUBTFUL) + plain(one_line(row.gap.operation), MUTED)
    total = len(branch.operations)
    right = Content.assemble(
        plain(f"{branch.reached}/{total}".rjust(6), GOOD if branch.reached == total else DOUBTFUL),
        plain((counted(len(branch.promises), "promise") if branch.promises else "").rjust(13), MUTED),
        plain((f"{len(branch.questions)} open" if branch.questions else "").rjust(8), DOUBTFUL),
    )
    return guide + cell(branch.name, width - guide.cell_length - right.cell_length) + right


def map_page(row: MapRow) -> Iterator[Line]:
    return _blocked(row.gap) if row.gap else _resource(row.branch)


def _resource(branch: Branch) -> Iterator[Line]:
    yield paragraph(one_line(branch.name), "bold")
    yield labelled("Reach", f"{branch.reached} of {counted(len(branch.operations), 'operation')}")
    if branch.links:
        yield labelled("Needs", ", ".join(branch.links))
    yield BLANK
    for operation, is_reached in branch.operations.items():
        yield Line(plain(one_line(operation)), plain("✓ ", GOOD) if is_reached else plain("· ", FAINT))
    if branch.questions:
        yield from section("Open questions")
    for gap in branch.questions:
        yield Line(plain(one_line(f"{gap.operation}: {gap.reason}", 400)), plain("✗ ", DOUBTFUL))
    if branch.promises:
        yield from section("Promises")
    yield from (Line(plain(one_line(promise, 400)), Content("- ")) for promise in branch.promises)


def _blocked(gap: Gap) -> Iterator[Line]:
    yield from (paragraph(one_line(gap.operation), "bold"), BLANK)
    yield labelled("Blocked", one_line(gap.reason, 600), DOUBTFUL)
    if gap.blocked_by:
        yield labelled("Needs", f"{gap.blocked_by}, so start there")
    yield from section("To get past it")
    if gap.needs_consent:
        yield labelled("A", "allow it, if it is safe to call")
    yield labelled("v", f"give a value for `{gap.input}`" if gap.input else "give a value for an input")
    yield labelled("e", "mend the request")
    if gap.remedy and not (gap.input or gap.needs_consent or gap.file.endswith(".yaml")):
        yield labelled("or", f"put this in {gap.file}, and audit again:\n{gap.remedy}")
    if gap.attempt:
        yield from section("The closest request")
        yield paragraph(gap.attempt, CODE)
