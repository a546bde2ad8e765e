"""A description may draw the routes between statuses, with arrows or in a table. No move may go against them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterator

from explorer.apimap.model import Recipe
from explorer.core.text import words
from explorer.probes.prober import Prober, expect, step_of
from explorer.probes.state import records
from explorer.probes.state.experiment import Experiment, again, bound_by, reading
from explorer.probes.state.workflow import first_state, result_of, states_of

Route = tuple[str, str]

_ARROW = re.compile(r"-+>|=>|\u2192")
# Without such words, a drawing may show only the usual way.
_IS_WHOLE = re.compile(r"\b(never|only|any other|not listed|no other|final|terminal|refused|rejected|409|422)\b", re.I)


async def moves_keep_to_the_routes(prober: Prober, recipe: Recipe) -> None:
    api_map, resource = prober.api_map, recipe.target
    if not (recipe.move and resource and (before := reading(api_map, resource, "before"))):
        return
    others = [move for move in api_map.moves.values() if move.target is resource]
    starts = {state: move for move in reversed(others) if (state := result_of(move, resource))}
    drawing = "\n".join([recipe.operation.description, *(f.schema.get("description", "") for f in recipe.fields)])
    routes = routes_in(drawing, states_of(api_map, resource) | starts.keys())
    goal, first = result_of(recipe, resource), first_state(api_map, resource)
    if not (goal and first and _IS_WHOLE.search(drawing)):
        return
    # A state is reached by the drawn routes, since a short cut may be open only because of the bug.
    for state, way in ways_from(first, routes).items():
        if not (way and is_forbidden(routes, state, goal) and starts.keys() >= set(way)):
            continue
        setup = api_map.setup([starts[each].name for each in way])
        if not recipe.step.reads() <= bound_by(setup):
            continue
        steps = [before, step_of(recipe, "response"), again(before, "after")]
        situation = f"a {resource.label} that is `{state}`"
        trial = Experiment(
            prober, recipe, f"not take a {resource.label} from `{state}` to `{goal}`", situation, setup, steps
        )
        if not (seen := await trial.observe()):
            continue
        (root, was), (_, now) = (records.record_of(seen[moment], resource) for moment in ("before", "after"))
        if not (name := records.status_field(was)) or (was[name], now.get(name)) != (state, goal):
            trial.passed()
            continue
        holds = f"{records.expression('after', (*root, name))} == {records.expression('before', (*root, name))}"
        stays = expect(f"The {resource.label} stays `{state}`", holds, "spec", "No route that it draws leads there.")
        await trial.report(
            f"takes a {resource.label} from `{state}` to `{goal}`",
            f"status {recipe.operation.key}",
            stays,
            severity="high",
        )
        return


def routes_in(text: str, states: Collection[str]) -> set[Route]:
    by_spelling = {"".join(words(state)): state for state in states}

    def named(part: str) -> list[str]:
        spellings = ("".join(words(word)) for word in re.findall(r"[\w-]+", part))
        return [by_spelling[spelling] for spelling in spellings if spelling in by_spelling]

    legs = [*_arrow_legs(text), *_table_legs(text)]
    return {route for start, end in legs for route in itertools.product(named(start), named(end))}


def ways_from(start: str, routes: set[Route]) -> dict[str, list[str]]:
    """For each state that can be reached, the states on the shortest way there."""
    ways: dict[str, list[str]] = {start: []}
    while further := {end: [*ways[begin], end] for begin, end in sorted(routes) if begin in ways and end not in ways}:
        ways |= further
    return ways


def is_forbidden(routes: set[Route], start: str, goal: str) -> bool:
    """Only where no chain of routes leads there: skipping a status on the way may be allowed."""
    return goal not in ways_from(start, routes) and any(goal in route for route in routes)


def _arrow_legs(text: str) -> Iterator[tuple[str, str]]:
    for clause in re.split(r"[.;\n]", text):
        yield from itertools.pairwise(_ARROW.split(clause))


def _table_legs(text: str) -> Iterator[tuple[str, str]]:
    rows = [[cell.strip().lower() for cell in line.split("|")] for line in text.splitlines() if "|" in line]
    if rows and {"from", "to"} <= set(rows[0]):
        start, end = rows[0].index("from"), rows[0].index("to")
        yield from ((row[start], row[end]) for row in rows[1:] if len(row) == len(rows[0]))
