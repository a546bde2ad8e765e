"""How a record is read back: read it twice for what changes by itself, and time how long a change takes to show."""

from __future__ import annotations

import re
from dataclasses import replace
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from explorer.apimap.answers import is_moment
from explorer.apimap.api_map import ApiMap
from explorer.apimap.keys import entry_key
from explorer.apimap.model import Recipe, Resource, merge_needs
from explorer.apimap.steps import bound_by, changed, replacing, step_of, with_inputs
from explorer.apimap.views import Shape, View
from explorer.client.messages import Response
from explorer.core.json_paths import JsonPath, last_name, leaves, value_at
from explorer.core.text import words
from explorer.discover.lists.paging import named_paging
from explorer.discover.observing import Observer
from explorer.discover.plain_fields import plain_fields
from explorer.scenario.fixture import Use
from explorer.scenario.model import Step
from explorer.spec import values
from explorer.spec.schemas import schema_at

PAUSES = (0.5, 1.0, 1.5)  # between the reads that wait for a change to show
MARGIN = 1.25
_MADE = frozenset({"created", "creation", "create"})
_CHANGED = frozenset({"updated", "modified", "update"})


async def learn_view(observer: Observer, recipe: Recipe) -> None:
    """For each resource that this recipe makes, or that is found in its list."""
    api_map = observer.api_map
    if recipe.is_replacement:
        return
    for form in (recipe, *recipe.variants):
        form.plain = plain_fields(form)
    for resource in list(api_map.resources.values()):
        if resource.recipe.operation is recipe.operation and not (resource.is_borrowed or recipe.move):
            resource.view = await _tried(observer, resource)
    if recipe.made and recipe.answer.status_code == HTTPStatus.CREATED:
        recipe.location = _cutting(recipe.answer.headers.get("location", ""), observer.runner.context.config.url)
    if recipe.made and recipe.operation.method in ("PUT", "PATCH") and not recipe.replacement:
        await _try_replacing(observer, recipe, recipe.made)


def _cutting(location: str, base: str) -> str:
    """Empty where the location lies outside the API."""
    for start in (base.rstrip("/"), urlsplit(base).path.rstrip("/")):
        if location.startswith(f"{start}/") and not location.startswith("//"):
            return f".split('/', {start.count('/') + 1})[-1]"
    return ""


async def _try_replacing(observer: Observer, creation: Recipe, resource: Resource) -> None:
    """A PUT or PATCH that creates is also the update of what it created."""
    step = creation.step.changed(id=observer.api_map.new_name(f"replace_{resource.name}"), let={})
    given = [Use(use=resource.name)]
    answer = (await observer.successes(observer.api_map.setup(given), [step])).get(step.id)
    if answer and resource.key:
        address = (*creation.address[:-1], resource.key)
        update = Recipe(creation.operation, "update", given, step, address, creation.fields, answer, target=resource)
        update.is_direct, update.is_replacement, update.record_path = True, True, creation.record_path
        update.seconds = creation.seconds
        update.plain, creation.replacement = plain_fields(update), update


async def _tried(observer: Observer, resource: Resource) -> View | None:
    api_map = observer.api_map
    if not (view := _by_itself(api_map, resource) or _in_its_list(api_map, resource)):
        return None
    setup = _fullest_setup(api_map, resource)
    change = _visible_change(api_map, resource)
    steps = [view.read("first"), view.read("before")]
    steps += [change, view.read("after", control=False)] if change else []
    outcome = await observer.run(setup, steps)
    if not isinstance(outcome.value(view.shape.record("before")), dict):
        outcome = await observer.run(setup := api_map.setup([resource.name]), steps)
    first, before = (outcome.value(view.shape.record(name)) for name in ("first", "before"))
    if not (isinstance(first, dict) and isinstance(before, dict) and before):
        return None
    volatile = frozenset(name for name in before if first.get(name) != before[name])
    view = replace(view, shape=replace(view.shape, sample=before), volatile=volatile)
    view = replace(view, created_at=_time_of(view, _MADE), changed_at=_time_of(view, _CHANGED))
    if change and outcome.value(f"change.is_success and {view.is_unchanged('after', 'before')}"):
        await _time_the_lag(observer, view, setup, change)
    return view


def _time_of(view: View, event: frozenset[str]) -> JsonPath:
    """Where the record itself, as opposed to one that it holds, shows the time of an event."""
    sample = view.shape.sample
    for path, value in sorted(leaves(sample, per_list=0), key=lambda leaf: len(leaf[0])):
        is_its_own = len(path) == 1 or (len(path) == 2 and "id" not in value_at(sample, path[:1]))
        is_a_time = is_moment(value) and not re.fullmatch(r"\d{4}-\d\d-\d\d", str(value))
        if is_its_own and is_a_time and path[0] not in view.volatile and event.intersection(words(last_name(path))):
            return path
    return ()


async def _time_the_lag(observer: Observer, view: View, setup: list[Step], change: Step) -> None:
    api_map = observer.api_map
    reads = [view.read(f"after_{index}", control=False).changed(wait=pause) for index, pause in enumerate(PAUSES)]
    outcome = await observer.run(setup, [view.read("before"), change, *reads])
    for index, read in enumerate(reads):
        if outcome.value(f"not {read.id}.is_success or not {view.is_unchanged(read.id, 'before')}"):
            api_map.lag = max(api_map.lag, round(MARGIN * sum(PAUSES[: index + 1]), 1))
            return
    api_map.is_cached |= any(map(_may_be_stale, outcome.answers.get(reads[-1].id, ())))


def _may_be_stale(answer: Response) -> bool:
    return "age" in answer.headers or bool(re.search(r"max-?age=[1-9]", answer.headers.get("cache-control", "")))


def _by_itself(api_map: ApiMap, resource: Resource) -> View | None:
    reader = api_map.reader(resource)
    if not reader or not reader.step.reads() <= bound_by(api_map.setup([resource.name])):
        return None
    return View(resource.name, resource.label, reader.step, reader.shape)


def _in_its_list(api_map: ApiMap, resource: Resource) -> View | None:
    lister = api_map.lister(resource)
    if not (lister and resource.handles) or not lister.step.reads() <= bound_by(api_map.setup([resource.name])):
        return None
    schema = schema_at(lister.operation.success_schema or {}, (*lister.entries_path, 0))
    sample: Any = value_at(lister.answer.data, (*lister.entries_path, 0)) or resource.record
    if not (key := entry_key(lister, sample or dict.fromkeys(schema.get("properties", ()), 1))):
        return None
    paging = named_paging(lister)
    match = f"str(entry[{key!r}]) == str({resource.handles[0].expression})"
    step = with_inputs(lister, lister.step, paging.sized(paging.longest))
    if resource.owner not in lister.refused and lister.actor not in api_map.admins:
        step = step.changed(actor=resource.owner)
    return View(resource.name, resource.label, step, Shape(lister.entries_path, {}, schema, match))


def _fullest_setup(api_map: ApiMap, resource: Resource) -> list[Step]:
    recipe = resource.recipe
    setup = api_map.setup(merge_needs(recipe.rich_given, [Use(use=resource.name)]))
    return replacing(setup, recipe.rich) if recipe.rich else setup


def _visible_change(api_map: ApiMap, resource: Resource) -> Step | None:
    known = bound_by(api_map.setup([resource.name]))
    usable = [recipe for recipe in api_map.at(resource, "update", "delete") if recipe.step.reads() <= known]
    for update in (recipe for recipe in usable if recipe.role == "update"):
        for field in plain_fields(update):
            if values.is_fresh(field.value):
                return changed(update, {field: field.value}, "change")
    return next((step_of(recipe, "change") for recipe in usable if recipe.role == "delete"), None)
