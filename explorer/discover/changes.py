"""What a write does: send it twice, and read its record and that record's parents in between."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from explorer.apimap.answers import is_moment
from explorer.apimap.api_map import ApiMap
from explorer.apimap.behaviour import Behaviour, Meter, Pool, Reading, Switch
from explorer.apimap.model import Field, Recipe, Resource
from explorer.apimap.paths import shape
from explorer.apimap.steps import bound_by, sent_in, step_of
from explorer.apimap.views import View
from explorer.core.json_paths import JsonPath, last_name, value_at
from explorer.core.naming import collection_of, is_id_name, number_in
from explorer.core.text import words
from explorer.discover.observing import Observer
from explorer.discover.plain_fields import is_bookkeeping
from explorer.scenario.model import Step
from explorer.spec import values

MAX_VIEWS = 5
MAX_DEPTH = 3
MAX_WORD = 30
MOMENTS = ("before", "once", "twice")
# Names only order the candidates: each contest that uses one carries its own control.
_CAPS = values.SUPPLIES | {"max", "maximum", "limit", "remaining", "budget", "quota", "cap"}
_AMOUNTS = frozenset({"amount", "quantity", "qty", "delta", "points", "credits", "units", "count", "sum"})
_REMAINDERS = values.SUPPLIES | {"balance", "remaining", "left", "outstanding", "due", "credits", "points"}
_TOTALS = frozenset({"total", "amount", "quantity", "budget"})


async def watch(observer: Observer, recipe: Recipe) -> None:
    api_map = observer.api_map
    setup = api_map.setup(recipe.given)
    recipe.behaviour = behaviour = Behaviour()
    views = views_in(api_map, recipe, setup)
    if recipe.role == "delete" or (recipe.role == "update" and not recipe.move) or not views:
        behaviour.caps = list(_caps(api_map, recipe, setup))
        return
    before, once, twice = ([view.read(f"{view.name}_{at}", control=False) for view in views] for at in MOMENTS)
    steps = [*before, step_of(recipe, "first", control=True), *once, step_of(recipe, "second"), *twice]
    outcome = await observer.run(setup, steps)
    behaviour.repeats = bool(outcome.value("second.is_success"))
    for view in views:
        records = [outcome.value(view.shape.record(f"{view.name}_{at}")) for at in MOMENTS]
        if all(isinstance(record, dict) for record in records[:2]):
            _compare(behaviour, replace(view, shape=replace(view.shape, sample=records[1])), records)
    behaviour.amount = _amount(recipe, behaviour.readings)
    behaviour.pools = list(_pools(behaviour))
    behaviour.caps = list(_caps(api_map, recipe, setup))


def views_in(api_map: ApiMap, recipe: Recipe, setup: list[Step]) -> list[View]:
    """Of the nearest records that a set-up makes."""
    fixture_of = {use.id: use.use for use in recipe.given if use.id}
    found = {}
    for step in reversed(setup):
        resource = api_map.resources.get(fixture_of.get(step.id, step.id))
        if resource and resource.view:
            view = resource.view.renamed(dict(zip(resource.recipe.step.binds, step.binds, strict=False)))
            found[view.step.request, view.shape.match] = view
    for resource in reversed(api_map.resources_in(setup)):
        for read in api_map.about(resource, "read"):  # such as its balance
            if not read.is_direct and any(number_in(value) is not None for value in read.shape.sample.values()):
                label = f"{resource.label}'s {collection_of(read.operation.path).replace('_', ' ')}"
                found[read.step.request, read.name] = View(read.name, label, read.step, read.shape)
    if parent := _unnamed_parent(api_map, recipe):
        found = {(parent.step.request, ""): parent} | found
    usable = {view.name: view for view in found.values() if view.step.reads() <= bound_by(setup)}
    return list(usable.values())[:MAX_VIEWS]


def _unnamed_parent(api_map: ApiMap, recipe: Recipe) -> View | None:
    """The read of what the path names, where that arose as a side effect and so has no fixture of its own."""
    if recipe.target or len(recipe.address) != 1 or recipe.address[0].person or recipe.address[0].is_borrowed:
        return None
    prefix = "".join(shape(recipe.operation.path).partition("{}")[:2])
    for reader in api_map.recipes.values():
        if reader.role == "read" and shape(reader.operation.path) == prefix:
            path = prefix.replace("{}", str(recipe.address[0].template))
            path += "/" if reader.operation.path.endswith("/") else ""
            name = collection_of(reader.operation.path) or "parent"
            return View(name, name.replace("_", " "), reader.step.changed(request=f"GET {path}"), reader.shape)
    return None


def _compare(behaviour: Behaviour, view: View, records: list[Any]) -> None:
    for path in _paths(records[1], ()):
        before, once, twice = (value_at(record, path) for record in records)
        name = last_name(path)
        if path[0] in view.volatile or is_id_name(name) or is_bookkeeping(name) or is_moment(once):
            continue
        start, middle, end = _level(before), _level(once), _level(twice)
        if start is not None and middle is not None:
            behaviour.readings.append(Reading(Meter(view, path), start, middle, middle if end is None else end))
        if before != once and _may_be_a_state(before) and _may_be_a_state(once):
            behaviour.switches.append(Switch(view, path, before, once))


def _paths(record: dict[str, Any], path: JsonPath) -> Iterator[JsonPath]:
    for name, value in record.items():
        if not isinstance(value, dict):
            yield (*path, name)
        elif len(path) + 1 < MAX_DEPTH:
            yield from _paths(value, (*path, name))


def _level(value: Any) -> float | None:
    return len(value) if isinstance(value, list) else number_in(value)


def _may_be_a_state(value: Any) -> bool:
    if isinstance(value, str):
        return 0 < len(value) <= MAX_WORD and not any(map(str.isdigit, value))
    return isinstance(value, int)


def _amount(recipe: Recipe, readings: list[Reading]) -> Field | None:
    numbers = [field for field in recipe.fields if _is_number(field) and sent_in(recipe.step, field) is not None]
    moved = {abs(reading.step) for reading in readings if not isinstance(reading.meter.sample, list)}
    named = [field for field in numbers if _AMOUNTS.intersection(words(field.name))]
    # A step of 1 may as well count the requests.
    seen = [field for field in numbers if number_in(field.value) in moved - {0, 1}]
    return next(iter([*seen, *named]), None)


def _pools(behaviour: Behaviour) -> Iterator[Pool]:
    if not (amount := behaviour.amount):
        return
    for names in (_REMAINDERS, _TOTALS):
        for reading in behaviour.readings:
            meter, sign = reading.meter, -1 if reading.step > 0 else 1  # what fills a pool empties it when negative
            is_alike = isinstance(meter.sample, str) == isinstance(amount.value, str)
            if isinstance(meter.sample, list) or not is_alike or names.isdisjoint(words(last_name(meter.path))):
                continue
            fits = sign > 0 if isinstance(meter.sample, str) else values.fits(sign * reading.before, amount.schema)
            if reading.before > 0 and fits:
                yield Pool(amount, meter, sign)


def _caps(api_map: ApiMap, recipe: Recipe, setup: list[Step]) -> Iterator[tuple[Resource, Field]]:
    """Numbers that were chosen in the set-up: those that a moving meter started from, then those named as limits."""
    assert recipe.behaviour
    moving = [reading for reading in recipe.behaviour.readings if reading.step]
    found = []
    for resource in reversed(api_map.resources_in(setup)):
        drawn = [reading for reading in moving if reading.meter.view.name == resource.name]
        for field in resource.recipe.fields if resource.is_made else ():
            has_place = isinstance(value_at(resource.recipe.step.data, field.path[:-1]), dict)
            if not (has_place and _is_number(field) and values.fits(1, field.schema)):
                continue
            sent = sent_in(resource.recipe.step, field)
            is_source = any(reading.step < 0 and reading.before == sent for reading in drawn)
            is_named_so = not _CAPS.isdisjoint(words(field.name))
            may_be_filled = bool(drawn) and type(sent) is int and not _is_price(field)
            if is_source or is_named_so or may_be_filled:
                found.append((not is_source, not drawn, values.SUPPLIES.isdisjoint(words(field.name)), resource, field))
    for *_, resource, field in sorted(found, key=lambda ranked: ranked[:3]):
        yield resource, field


def _is_price(field: Field) -> bool:
    return not values.MONEY.isdisjoint(words(field.name))


def _is_number(field: Field) -> bool:
    is_free = field.place == "body" and not field.source and "enum" not in field.schema
    return is_free and number_in(field.value) is not None
