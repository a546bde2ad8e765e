"""The command that sets sessions side by side."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from explorer.cli import options
from explorer.cli.output import print_json, say, warn

if TYPE_CHECKING:
    from explorer.report.comparison import Bug, Comparison, Group

WIDTH = 100
MIN_TITLE = 30
MAX_MODEL = 24
HEADINGS = ["", "Mode", "Model", "Runs", "Bugs", "Unique", "Found", "Rejected", "Turns", "Tokens", "Cost"]
WORDY_COLUMNS = 3


@click.command()
@click.argument("sessions", metavar="ID...", nargs=-1, required=True)
@options.json_option
def compare(sessions: tuple[str, ...], as_json: bool) -> None:
    """Compare what sessions found and spent, with repeats grouped by mode and model."""
    from explorer.report import comparison

    compared = comparison.compare(options.open_review().journal.store, sessions)
    for warning in compared.warnings:
        warn(warning)
    if as_json:
        print_json(compared.model_dump())
    else:
        say("\n".join([*_summary(compared.groups), *_sections(compared)]))


def _letter(index: int) -> str:
    return (_letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


def _summary(groups: list[Group]) -> Iterator[str]:
    from textwrap import wrap

    rows = [HEADINGS, *([_letter(index), *_cells(group)] for index, group in enumerate(groups))]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    gap = "  " if sum(widths) + 2 * (len(widths) - 1) <= WIDTH else " "
    for row in rows:
        yield gap.join(f"{cell:{'<' if n < WORDY_COLUMNS else '>'}{widths[n]}}" for n, cell in enumerate(row))
    yield ""
    members = "; ".join(f"{_letter(index)}: {', '.join(group.sessions)}" for index, group in enumerate(groups))
    yield from wrap(f"{members}.", WIDTH, break_on_hyphens=False)
    yield "Bugs and Unique count over all of a group's runs. From Found on, each figure is a mean per run."


def _cells(group: Group) -> list[str]:
    from explorer.core.text import one_line

    def shown(value: float | None, shape: str) -> str:
        return "unknown" if value is None else shape.format(value)

    return [
        group.mode,
        one_line(group.model or "none", MAX_MODEL),
        *map(str, (len(group.sessions), group.distinct, group.unique)),
        *(shown(mean, "{:.1f}") for mean in (group.findings, group.rejected, group.turns)),
        shown(group.tokens, "{:,.0f}"),
        shown(group.cost, "${:.3f}" if 0 < (group.cost or 0) < 0.1 else "${:.2f}"),
    ]


def _sections(compared: Comparison) -> Iterator[str]:
    groups, bugs = compared.groups, compared.bugs
    count = len(groups)
    found = {"Found by every group" if count > 1 else "Found": [bug for bug in bugs if len(bug.finders) == count]}
    found["Found by some groups"] = [bug for bug in bugs if 1 < len(bug.finders) < count]
    for index in range(count if count > 1 else 0):
        found[f"Found only by {_letter(index)}"] = [bug for bug in bugs if bug.finders == [index]]
    for heading, listed in found.items():
        yield from _section(heading, [(bug, bug.found) for bug in listed], groups)
    yield from _section("Rejected", [(bug, bug.rejected) for bug in bugs if any(bug.rejected)], groups)
    if not all(bug.exact for bug in bugs):
        yield from ("", "~ Matched by operation and the nature of the violation. --json lists the findings behind it.")


def _section(heading: str, rows: list[tuple[Bug, list[int]]], groups: list[Group]) -> Iterator[str]:
    from explorer.core.text import one_line

    if not rows:
        return
    totals = [len(group.sessions) for group in groups]
    cell = 2 * len(str(max(totals))) + 3
    room = max(MIN_TITLE, WIDTH - cell * len(groups))
    yield ""
    yield f"{heading} ({len(rows)})".ljust(room) + "".join(_letter(index).rjust(cell) for index in range(len(groups)))
    for bug, runs in rows:
        start = f"{' ' if bug.exact else '~'} {bug.findings[0]:6} {bug.severity:7}"
        title = bug.title if bug.operation in bug.title else f"{bug.operation}: {bug.title}"
        shares = (f"{some}/{total}" if some else "-" for some, total in zip(runs, totals, strict=True))
        yield (start + one_line(title, room - len(start))).ljust(room) + "".join(share.rjust(cell) for share in shares)
