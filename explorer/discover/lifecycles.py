"""A record's states: the field that its actions change, and a set-up that leads to each value."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.behaviour import Lifecycle, Switch
from explorer.apimap.model import Recipe, Resource
from explorer.apimap.promises import of_recipe
from explorer.apimap.steps import bound_by, changed, place
from explorer.core.json_paths import JsonPath, last_name, value_at
from explorer.core.naming import STATUS_WORDS
from explorer.core.text import words
from explorer.discover.observing import Observer
from explorer.scenario.fixture import Use
from explorer.spec.schemas import Schema, schema_at

MAX_AMOUNTS = 2
_LEGEND = re.compile(r"(?<![\w.])(\d+) ?[-=:]? ?([^\W\d][\w ]*)")  # `0 open, 1 closed`


def lifecycle_of(api_map: ApiMap, resource: Resource) -> Lifecycle | None:
    seen = list(_switches(api_map, resource))
    paths = [switch.path for _, switch in seen if _is_a_choice(switch)]
    if not (resource.view and paths):
        return None
    path = min(paths, key=lambda path: (not _is_named_so(path), -paths.count(path), len(path)))
    schema = schema_at(resource.view.shape.schema, path)
    seen = [(recipe, switch) for recipe, switch in seen if switch.path == path]
    # The shortest set-up leaves the record as it was made.
    seen.sort(key=lambda pair: len(api_map.setup(pair[0].given)))
    known = [*schema.get("enum", ()), *(value for _, switch in seen for value in (switch.before, switch.after))]
    lifecycle = Lifecycle(path, "", _labelled([value for value in known if value is not None], path, schema), {})
    lifecycle.first = lifecycle.label_of(_first_value(api_map, resource, seen))
    lifecycle.ways[lifecycle.first] = [Use(use=resource.name)]
    for recipe, switch in seen:
        lifecycle.results[recipe.key] = state = lifecycle.label_of(switch.after)
        lifecycle.ways.setdefault(state, [Use(use=recipe.name)])
    return lifecycle


async def try_whole_amounts(observer: Observer, recipe: Recipe) -> None:
    """An action that takes an amount may change the state only once it is given all that there is."""
    behaviour, resource = recipe.behaviour, recipe.target
    if not (behaviour and resource and resource.view and (lifecycle := resource.lifecycle)):
        return
    pools = [pool for pool in behaviour.pools if pool.meter.view.name == resource.name and pool.sign > 0]
    for pool in pools[:MAX_AMOUNTS] if recipe.key not in lifecycle.results else ():
        if value_at(resource.record, pool.meter.path) is None:
            continue
        whole = f"${{{resource.read(*pool.meter.path)}}}"
        steps = [changed(recipe, {pool.amount: whole}, "first").changed(control=True), resource.view.read("after")]
        outcome = await observer.run(observer.api_map.setup(recipe.given), steps)
        value = outcome.value(resource.view.value("after", lifecycle.path))
        if value is not None and (state := lifecycle.label_of(value)) not in lifecycle.ways:
            body: dict[str, Any] = {}
            place(body, pool.amount.path, whole)
            lifecycle.values[state], lifecycle.ways[state] = value, [Use(use=recipe.name, changes=body)]


def keep_ways_valid(api_map: ApiMap, resource: Resource) -> None:
    """A move that was learnt from a state that the description forbids it would stop working with the fix."""
    if not (lifecycle := resource.lifecycle):
        return
    for recipe, switch in _switches(api_map, resource):
        state = lifecycle.results.get(recipe.key, "")
        promised = [move for move in of_recipe(api_map.promises.moves, recipe) if move.resource == resource.name]
        forbidden = {name for move in promised for name in move.never_from}
        is_the_way = switch.path == lifecycle.path and lifecycle.ways.get(state) == [Use(use=recipe.name)]
        if is_the_way and lifecycle.label_of(switch.before) in forbidden:
            starts = [way for start, way in lifecycle.ways.items() if start not in {*forbidden, state}]
            del lifecycle.ways[state]
            if starts:
                lifecycle.ways[state] = [*starts[0], Use(use=recipe.name)]


def _switches(api_map: ApiMap, resource: Resource) -> Iterator[tuple[Recipe, Switch]]:
    for recipe in api_map.all_recipes:
        for switch in recipe.behaviour.switches if recipe.behaviour else ():
            if switch.view.name == resource.name and recipe.name in api_map.fixtures:
                yield recipe, switch


def _first_value(api_map: ApiMap, resource: Resource, seen: list[tuple[Recipe, Switch]]) -> Any:
    assert resource.view
    recipe, switch = seen[0]
    earlier = bound_by(api_map.setup(recipe.given)) - bound_by(api_map.setup([resource.name]))
    as_made = value_at(resource.record, switch.path)
    if as_made is None and earlier:
        as_made = value_at(resource.view.shape.sample, switch.path)
    return switch.before if as_made is None else as_made


def _is_named_so(path: JsonPath) -> bool:
    return not STATUS_WORDS.isdisjoint(words(last_name(path))[-1:])


def _is_a_choice(switch: Switch) -> bool:
    """A number is a state only where the description lists its values, and a word only if we did not write it."""
    is_listed = "enum" in schema_at(switch.view.shape.schema, switch.path)
    return is_listed or _is_named_so(switch.path) or isinstance(switch.after, bool)


def _labelled(known: list[Any], path: JsonPath, schema: Schema) -> dict[str, Any]:
    legend = {int(number): label.strip() for number, label in _LEGEND.findall(schema.get("description", ""))}
    labels = {}
    for value in known:
        if isinstance(value, bool):
            name = " ".join(words(last_name(path))).removeprefix("is ")
            labels[name if value else f"not {name}"] = value
        else:
            labels[legend.get(value, str(value))] = value
    return labels
