"""The coverage view: operations by kind of check, with the reason for each gap."""

from __future__ import annotations

from collections.abc import Iterator

from textual.content import Content

from explorer.core.text import counted, one_line
from explorer.report.blockers import Blocker
from explorer.report.coverage import Coverage, OperationCoverage
from explorer.tui.lines import BLANK, Line, paragraph
from explorer.tui.styles import BAD, DOUBTFUL, FAINT, GOOD, MUTED, cell, plain

KINDS = ("response", "access", "state", "input", "list", "race", "rule")
MIN_NAME_COLUMNS = 12
FINDINGS_COLUMNS = 5
ROOM_FOR_FULL_HEADINGS = 90


def coverage_page(coverage: Coverage, width: int) -> Iterator[Line]:
    operations = coverage.operations
    if not operations:
        yield paragraph("No operations are known. They come from the API's description: give one with --spec.")
        return
    checks = counted(sum(sum(row.checks.values()) for row in operations), "check")
    if not_judged := sum(len(row.not_judged) for row in operations):
        checks += f", {not_judged:,} more not judged"
    yield paragraph(f"{coverage.reached} of {counted(coverage.total, 'operation')} reached, {checks}", "bold")
    yield paragraph("✓ succeeded at least once   ✗ never did   · no check of that kind", MUTED)
    yield BLANK
    kinds = {kind: kind for kind in [*KINDS, *(kind for row in operations for kind in row.checks)]}
    if width < ROOM_FOR_FULL_HEADINGS:
        kinds["response"] = "resp"
    room = width - 2 - sum(len(heading) + 1 for heading in kinds.values()) - FINDINGS_COLUMNS
    names = max(MIN_NAME_COLUMNS, min(room, max(len(row.operation) for row in operations) + 1))
    yield paragraph(f"  {'':{names}} {' '.join(kinds.values())} bugs", MUTED)
    for row in sorted(operations, key=lambda row: row.reached):
        yield from _operation(row, kinds, names)


def blocker_lines(blockers: list[Blocker]) -> Iterator[Line]:
    for blocker in blockers:
        headline, *details = blocker.lines()
        yield paragraph(headline, DOUBTFUL)
        for detail in details:
            indent = len(detail) - len(detail.lstrip())
            yield Line(plain(detail.lstrip(), MUTED if indent <= 2 else ""), Content(" " * indent))


def _operation(row: OperationCoverage, kinds: dict[str, str], names: int) -> Iterator[Line]:
    sign = plain("✓ ", GOOD) if row.reached else plain("✗ ", DOUBTFUL)
    name = one_line(row.operation)
    if len(name) > names:  # paths differ at their ends, so a long one gets a line of its own
        yield Line(plain(name), sign)
        sign, name = Content("  "), ""
    counts = [_count(row.checks.get(kind, 0), len(heading) + 1, "") for kind, heading in kinds.items()]
    yield Line(Content.assemble(cell(name, names), *counts, _count(len(row.findings), FINDINGS_COLUMNS, BAD)), sign)
    if row.reason:
        yield Line(plain(one_line(row.reason, 400), DOUBTFUL), Content("    "))


def _count(count: int, width: int, style: str) -> Content:
    return Content.styled(str(count or "·").rjust(width), style if count else FAINT)
