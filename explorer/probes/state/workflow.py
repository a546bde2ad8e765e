"""A thing with a status moves only along the paths that it is meant to, and each step counts once."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe, Resource, merge_needs
from explorer.core.naming import STATUS_WORDS, collection_of
from explorer.probes.prober import Prober, expect, step_of
from explorer.probes.state import records, rules
from explorer.probes.state.counters import Watch
from explorer.probes.state.experiment import Experiment, Seen, again, bound_by, reading
from explorer.scenario.model import Step
from explorer.spec.schemas import Schema, properties_of, types_of

MAX_MOVES = 8

_ENDED = re.compile(r"cancel|void|revoked|terminated|abort|refunded|reversed", re.I)
_CLOSED = re.compile(rf"{_ENDED.pattern}|archiv|delet|clos|refund", re.I)
_REVIVES = r"\b(?:re-?(?:open|activat|stor|sum|instat|new|try|run|start|submit|vert|set|quest)|un(?:do|cancel)|activat)"


async def transitions_are_legal(prober: Prober, recipe: Recipe) -> None:
    """Tries everything else that acts on a thing, from the status in which this recipe leaves it."""
    api_map = prober.api_map
    resource = recipe.made or (recipe.target if recipe.role == "action" else None)
    if not resource or not (before := reading(api_map, resource, "before")) or not first_state(api_map, resource):
        return
    if not recipe.made and result_of(recipe, resource) == _status(resource.record):
        return  # it leaves the thing as it was made
    states = states_of(api_map, resource)
    state = result_of(recipe, resource)
    waiting = [move for move in _moves(api_map, resource) if not state or _is_doubtful(move, resource, state, states)]
    waiting = sorted(waiting, key=lambda move: move is recipe)[:MAX_MOVES]
    while waiting:
        needs = merge_needs(
            *([use for use in move.given if not _acts_on(api_map, use.use, resource)] for move in waiting)
        )
        setup = api_map.setup([recipe.name, *needs])
        waiting = [move for move in waiting if move.step.reads() <= bound_by(setup) | set(move.step.let)]
        waiting = await _try_moves(prober, resource, setup, before, waiting) if waiting else []


async def _try_moves(
    prober: Prober, resource: Resource, setup: list[Step], read: Step, moves: list[Recipe]
) -> list[Recipe]:
    """Refused moves share one thing. Returns the moves that came after one that was accepted."""
    steps = [read]
    for number, move in enumerate(moves):
        steps += [step_of(move, f"move_{number}"), again(read, f"after_{number}", control=False)]
    situation = f"a {resource.label} in another status"
    if not (seen := await Experiment(prober, moves[0], "mind the status", situation, setup, steps).observe()):
        return []
    state = _status(records.record_of(seen["before"], resource)[1])
    for number, move in enumerate(moves):
        own = [read, step_of(move, "response"), again(read, "after", control=False)]
        trial = Experiment(prober, move, f"refuse a {resource.label} that is `{state}`", situation, setup, own)
        if seen[f"move_{number}"].is_success:
            await _judge(trial, resource, {"before": seen["before"], "after": seen[f"after_{number}"]})
            return moves[number + 1 :]
        trial.passed()
    return []


async def _judge(trial: Experiment, resource: Resource, seen: Seen) -> None:
    """A move was accepted."""
    move, (root, record) = trial.recipe, records.record_of(seen["before"], resource)
    state, reached = _status(record), _status(records.record_of(seen["after"], resource)[1])
    if not (state and reached):
        trial.passed()
        return
    states = {*states_of(trial.prober.api_map, resource), state, reached}
    result = result_of(move, resource) or reached
    rule = rules.forbids_start(move.operation, state, states, result)
    had_effect = move.made or records.substance(seen["before"], resource) != records.substance(seen["after"], resource)
    fault = f"accepts a {resource.label} that is {'already ' * (state == result and move.role == 'action')}`{state}`"
    cause = f"status {move.operation.key}"
    if rule and (had_effect or rules.promises_refusal(move.operation)):
        refused = expect(f"A {resource.label} that is `{state}` is refused", "response.is_client_error", "spec", rule)
        await trial.report(fault, cause, refused, trial.only("before", "response"), "high")
        return
    if _could_revive(move, state) and not _CLOSED.search(reached):
        path = (*root, records.status_field(record) or "")
        holds = f"{records.expression('after', path)} == {records.expression('before', path)}"
        final = expect(f"The {resource.label} stays `{state}`", holds, "assumption")
        await trial.report(f"{fault}, and makes it `{reached}`", cause, final, severity="high")
        return
    trial.passed()


async def repeat_has_no_effect(prober: Prober, recipe: Recipe) -> None:
    """An action that sets a status may answer 200 again, but must not move any number again."""
    api_map, resource = prober.api_map, recipe.target
    if recipe.role != "action" or not resource or resource.is_borrowed:
        return
    setup = api_map.setup(recipe.given)
    watch = Watch(api_map, setup)
    steps = [step_of(recipe, "first", control=True), step_of(recipe, "second")]
    has_amount = any(types_of(field.schema) & {"integer", "number"} for field in recipe.fields if field.required)
    is_one_time = reading(api_map, resource, "peek") and first_state(api_map, resource) and not has_amount
    if is_one_time:
        steps = [*watch.at("before"), steps[0], *watch.at("once"), steps[1], *watch.at("twice")]
    trial = Experiment(prober, recipe, "take effect only once", "being repeated", setup, steps)
    if not (seen := await trial.observe()):
        return
    if not is_one_time or rules.says(recipe.operation, r"\b(?:partial|re-?(?:try|run|send)|each (?:call|time))"):
        trial.passed()
        return
    start, once, twice = (
        _status(records.record_of(seen[f"{resource.name}_{moment}"], resource)[1])
        for moment in ("before", "once", "twice")
    )
    for counter in watch.counters(seen, "before", "once", "twice") if start != once == twice else ():
        if counter.value(seen, "before") != counter.value(seen, "once") != counter.value(seen, "twice"):
            holds = f"{counter.expression('twice')} == {counter.expression('once')}"
            same = expect(f"The repeat leaves {counter.label} alone", holds, "consistency")
            fault = f"changes {counter.label} again when it is repeated"
            shown = [step for step in watch.narrowed(steps, counter) if step.id != counter.step_id("before")]
            await trial.report(fault, f"status {recipe.operation.key}", same, shown, "high")
            return
    trial.passed()


def _moves(api_map: ApiMap, resource: Resource) -> list[Recipe]:
    return api_map.about(resource, "action", "create", "update")


def _acts_on(api_map: ApiMap, fixture: str, resource: Resource) -> bool:
    return any(recipe.name == fixture for recipe in api_map.about(resource, "action"))


def _is_doubtful(move: Recipe, resource: Resource, state: str, states: set[str]) -> bool:
    rule = rules.forbids_start(move.operation, state, states, result_of(move, resource))
    return bool(rule) or _could_revive(move, state)


def _could_revive(move: Recipe, state: str) -> bool:
    """A forward action on something that has been called off."""
    is_meant_to = re.search(_REVIVES, collection_of(move.operation.path)) or rules.says(move.operation, _REVIVES)
    sets_status = any(STATUS_WORDS & {field.name} for field in move.fields)
    return move.role == "action" and bool(_ENDED.search(state)) and not (is_meant_to or sets_status)


def _status(record: dict[str, Any]) -> str | None:
    return record.get(records.status_field(record) or "")


def _sample(api_map: ApiMap, resource: Resource) -> dict[str, Any]:
    reader = api_map.reader(resource)
    return records.record_of(reader.answer, resource)[1] if reader else {}


def first_state(api_map: ApiMap, resource: Resource) -> str | None:
    return _status(_sample(api_map, resource))


def result_of(recipe: Recipe, resource: Resource) -> str | None:
    """The status in which a recipe was seen to leave the thing."""
    return _status(records.record_of(recipe.answer, resource)[1]) if recipe.made in (None, resource) else None


def states_of(api_map: ApiMap, resource: Resource) -> set[str]:
    reader = api_map.reader(resource)
    schema = reader.operation.success_schema if reader else None
    declared = _choices(schema or {}, records.status_field(_sample(api_map, resource)) or "")
    observed = (result_of(recipe, resource) for recipe in (resource.recipe, *_moves(api_map, resource)))
    return {state for state in (*declared, *observed) if isinstance(state, str)}


def _choices(schema: Schema, name: str, depth: int = 2) -> Iterator[Any]:
    properties = properties_of(schema)
    if name in properties:
        yield from properties[name].get("enum", ())
    elif depth:
        for inner in properties.values():
            yield from _choices(inner, name, depth - 1)
