"""A description may draw the routes between states, with arrows or in a table."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterator

from explorer.core.text import words

Route = tuple[str, str]

_ARROW = re.compile(r"-+>|=>|\u2192")
# Without such words, a drawing may show only the usual way.
_IS_WHOLE = re.compile(r"\b(never|only|any other|not listed|no other|final|terminal|refused|rejected|409|422)\b", re.I)


def cut_off_from(goal: str, drawing: str, states: Collection[str]) -> list[str]:
    """The states from which no chain of routes leads to the goal. Skipping a state on the way may be allowed."""
    routes = _routes_in(drawing, states) if _IS_WHOLE.search(drawing) else set()
    if not any(goal in route for route in routes):
        return []
    return [start for start in states if goal not in _reachable(start, routes)]


def _routes_in(text: str, states: Collection[str]) -> set[Route]:
    by_spelling = {"".join(words(state)): state for state in states}

    def named(part: str) -> list[str]:
        spellings = ("".join(words(word)) for word in re.findall(r"[\w-]+", part))
        return [by_spelling[spelling] for spelling in spellings if spelling in by_spelling]

    legs = [*_arrow_legs(text), *_table_legs(text)]
    return {route for start, end in legs for route in itertools.product(named(start), named(end))}


def _reachable(start: str, routes: set[Route]) -> set[str]:
    reached = {start}
    while further := {end for begin, end in routes if begin in reached} - reached:
        reached |= further
    return reached


def _arrow_legs(text: str) -> Iterator[tuple[str, str]]:
    for clause in re.split(r"[.;\n]", text):
        yield from itertools.pairwise(_ARROW.split(clause))


def _table_legs(text: str) -> Iterator[tuple[str, str]]:
    rows = [[cell.strip().lower() for cell in line.split("|")] for line in text.splitlines() if "|" in line]
    if rows and {"from", "to"} <= set(rows[0]):
        start, end = rows[0].index("from"), rows[0].index("to")
        yield from ((row[start], row[end]) for row in rows[1:] if len(row) == len(rows[0]))
