"""Learning one list: make rows, see how it shows them, and page through it."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from typing import Any

from explorer.apimap.answers import is_moment
from explorer.apimap.api_map import ApiMap
from explorer.apimap.keys import entry_key
from explorer.apimap.listing import Listing, Row
from explorer.apimap.model import Field, Recipe, Resource, Sample
from explorer.apimap.steps import bound_by, changed, step_of
from explorer.apimap.views import Shape
from explorer.core.errors import ScenarioError
from explorer.core.json_paths import JsonPath, last_name, leaves, value_at
from explorer.core.naming import number_in
from explorer.core.text import words
from explorer.discover.lists.filters import filters_of
from explorer.discover.lists.paging import named_paging, try_paging
from explorer.discover.lists.rows import RANKS, Rows, listed_resource
from explorer.discover.lists.sorts import note_order_by_age, sorts_of
from explorer.discover.observing import Observer
from explorer.scenario import templates
from explorer.scenario.fixture import Use
from explorer.spec import prose
from explorer.spec.schemas import Schema, json_type, properties_of, schema_at

INDEX_LAG = 1.1  # seconds: time for an index to catch up
MAX_DEPTH = 4
MAX_FILLERS = 4
_STATES = frozenset({
    "status", "state", "visibility", "visible", "hidden", "published", "active", "enabled", "approved", "verified",
    "draft", "archived", "private", "public", "listed",
})  # fmt: skip
_SELECTIVE = re.compile(
    r"\b(only|except|exclud\w+|unless|active|published|approved|visible|available|open|upcoming|current|pending|"
    r"public|received|incoming|that|which|whose)\b",
    re.I,
)


async def learn(observer: Observer, lister: Recipe) -> None:
    api_map = observer.api_map
    resource = listed_resource(api_map, lister)
    is_restricted = not resource or resource.owner in lister.refused or lister.actor in api_map.admins
    actor = resource.owner if resource and not is_restricted else lister.actor
    async with Rows(observer.runner, lister, resource) as rows:
        listing = Listing(actor, resource.label if resource else "entry", rows.parents, named_paging(lister))
        listing.may_omit_entries = _may_omit_entries(lister)
        look = partial(_look, rows, lister, listing)
        if not await rows.perform(rows.parents):
            return
        if resource:
            await _add_rows(observer, rows, lister, listing, resource)
        elif listing.paging.inputs:
            await _fill(observer.api_map, rows, lister, listing)
        if not (whole := await _first_page(rows, lister, listing)):
            return
        await try_paging(lister, listing.paging, look, whole)
        if listing.key:
            listing.owes_rows = bool(resource and listing.rows) and not _may_hide(lister, listing, resource)
            lister.listing = listing


def _may_omit_entries(lister: Recipe) -> bool:
    """HAL always does, and other styles show it by an answer that has none."""
    return lister.entries_path[:1] == ("_embedded",) or value_at(lister.answer.data, lister.entries_path) is None


async def _add_rows(observer: Observer, rows: Rows, lister: Recipe, listing: Listing, resource: Resource) -> None:
    api_map, paging = observer.api_map, listing.paging
    shape = _entry_shape(lister, resource)
    places = shape.places(resource.recipe.fields) if resource.is_made else {}
    places = {field: path for field, path in places.items() if 0 not in path[:-1]}
    written = {path: field for field, path in places.items()}
    fields = dict(_fields_of(shape))
    listing.filters = list(filters_of(api_map, lister, fields, written, paging.inputs))
    listing.sorts = list(sorts_of(lister, fields, written, observer.runner.context.description.about))
    note_order_by_age(listing, lister, written)
    paths = {each.path for each in listing.filters} | {sort.path for sort in listing.sorts}
    varied = [field for field, path in places.items() if path in paths and not _is_state(resource, path)]
    is_plain = len(lister.fields) == 0 and not listing.by_age
    for rank in RANKS[: 1 if is_plain else None]:
        count = len(rows.made)
        way = _way_on(observer, resource, paths) if rank == RANKS[-1] else []
        await rows.add(places, varied, way)
        if way and len(rows.made) == count:
            await rows.add(places, varied)
        if len(rows.made) == count:
            break


async def _fill(api_map: ApiMap, rows: Rows, lister: Recipe, listing: Listing) -> None:
    """A history has no create of its own. It grows with writes on the record that it belongs to."""
    parent, known = lister.target, bound_by(rows.parents)
    if not parent or parent.is_borrowed:
        return
    writes = [each for each in api_map.recipes.values() if each.target is parent and not each.is_read]
    writes = [each for each in writes if each.role != "delete" and not each.step.let and each.step.reads() <= known]
    moves = parent.lifecycle.results if parent.lifecycle else {}
    whole = listing.paging.sized(listing.paging.longest)
    for write in [each for each in writes if each.key not in moves][:MAX_FILLERS]:
        steps = [step_of(write, f"{rank}_{write.name}") for rank in RANKS]
        before = len(_entries(lister, await _look(rows, lister, listing, whole)))
        if await rows.perform(steps):
            grown = len(_entries(lister, await _look(rows, lister, listing, whole))) - before
            if grown >= len(steps):
                listing.parents, listing.filled = [*listing.parents, *steps], len(steps)
                return


def _is_state(resource: Resource, path: JsonPath) -> bool:
    return bool(resource.lifecycle and resource.lifecycle.path == path)


def _way_on(observer: Observer, resource: Resource, filtered: set[JsonPath]) -> list[Use]:
    """What takes one row to another state, where the list can filter by that."""
    lifecycle, api_map = resource.lifecycle, observer.api_map
    if not lifecycle or lifecycle.path not in filtered:
        return []
    ways = [way for state, way in lifecycle.ways.items() if state != lifecycle.first]
    return min(ways, key=lambda way: len(bound_by(api_map.setup(way))), default=[])


async def _first_page(rows: Rows, lister: Recipe, listing: Listing) -> Sample | None:
    """Note the key of the entries, and how each row shows."""
    paging = listing.paging
    whole = await _look(rows, lister, listing, paging.sized(paging.longest))
    if whole and rows.made and not await _find_rows(rows, lister, listing, whole):
        await asyncio.sleep(INDEX_LAG)
        whole = await _look(rows, lister, listing, paging.sized(paging.longest))
        listing.lag = INDEX_LAG if whole and await _find_rows(rows, lister, listing, whole) else 0
    entries = _entries(lister, whole)
    listing.key = _key_of(lister, entries)
    if len({str(value_at(entry, listing.key)) for entry in entries}) < len(entries):
        listing.key = ()
    shown = [row for row in rows.made if row.entry]
    places = [entries.index(row.entry) for row in shown[:2] if row.entry in entries]
    listing.is_against_age = len(places) == 2 and (places[0] < places[1]) != (listing.by_age == "oldest")
    listing.shows_rows, listing.rows = bool(shown), shown or rows.made
    return whole


def _key_of(lister: Recipe, entries: list[dict[str, Any]]) -> JsonPath:
    """Where an entry holds what tells it apart: a field, or else its own link or the id of what it is about."""
    if lister.lists and (link := lister.lists.own_link):
        return link
    if entries and (name := entry_key(lister, entries[0])):
        return (name,)
    inner = [path for entry in entries[:1] for path, _ in leaves(entry, per_list=0) if len(path) > 1]
    return next((path for path in inner if "self" in path or last_name(path) == "id"), ())


async def _find_rows(rows: Rows, lister: Recipe, listing: Listing, page: Sample) -> bool:
    """Whether waiting could show no more: a row of ours is there, or the page is full."""
    entries, execution = _entries(lister, page), await rows.perform([])
    assert execution
    path = _key_of(lister, entries)
    for row in rows.made if path else ():
        with suppress(ScenarioError):
            key = execution.scope.evaluate(row.key)
            row.entry = next((entry for entry in entries if str(value_at(entry, path)) == key), {})
    for row in rows.made:
        _add_shown_values(row, [other.entry for other in rows.made if other is not row])
    return any(row.entry for row in rows.made) or len(entries) >= listing.paging.longest


def _add_shown_values(row: Row, other_entries: list[dict[str, Any]]) -> None:
    """What we did not write is taken to be the same on every run if it is a state, a flag or a plain word."""
    for path, value in leaves(row.entry, per_list=0):
        is_state = not _STATES.isdisjoint(words(str(path[-1])))
        is_word = isinstance(value, str) and not any(map(str.isdigit, value))
        is_shared = any(value_at(entry, path) == value for entry in other_entries)  # as a random key never is
        if (is_word and (is_state or is_shared)) or isinstance(value, bool) or (type(value) is int and is_state):
            is_constant = path in row.values and not list(templates.sources_in(row.values[path]))
            if is_constant or path not in row.values:
                row.values[path] = templates.escape(value)


async def _look(rows: Rows, lister: Recipe, listing: Listing, inputs: dict[Field, Any]) -> Sample | None:
    step = changed(lister, inputs, f"page_{rows.next_number()}").changed(actor=listing.actor)
    execution = await rows.perform([step])
    return execution.answers[step.id][0] if execution else None


def _entries(lister: Recipe, page: Sample | None) -> list[dict[str, Any]]:
    found = value_at(page.data, lister.entries_path) if page else None
    return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []


def _entry_shape(lister: Recipe, resource: Resource) -> Shape:
    schema = schema_at(lister.operation.success_schema or {}, (*lister.entries_path, 0))
    samples = [*_entries(lister, lister.answer)[:1], resource.view.shape.sample if resource.view else resource.record]
    return Shape((), samples[0] if len(samples) > 1 or not properties_of(schema) else {}, schema)


def _fields_of(shape: Shape) -> Iterator[tuple[JsonPath, Schema]]:
    """The single values of an entry, each with what the description or a sample says of it."""
    for path, value in leaves(shape.sample, per_list=0):
        seen: Schema = {"type": json_type(value)}
        if isinstance(value, str) and (is_moment(value) or number_in(value) is not None):
            seen["format"] = "decimal" if not is_moment(value) else "date" if len(value) == 10 else "date-time"
        yield path, seen | schema_at(shape.schema, path)
    yield from _described(shape.schema, (), shape.sample)


def _described(schema: Schema, path: JsonPath, sample: Any) -> Iterator[tuple[JsonPath, Schema]]:
    for name, inner in properties_of(schema).items() if len(path) < MAX_DEPTH else ():
        if properties_of(inner):
            yield from _described(inner, (*path, name), sample)
        elif "items" not in inner and value_at(sample, (*path, name)) is None:
            yield (*path, name), inner


def _may_hide(lister: Recipe, listing: Listing, resource: Resource | None) -> bool:
    """Whether anything suggests that the list does not show every new record at once."""
    if not resource or lister.lists is not resource:
        return True
    names = [*resource.record, *(field.name for field in lister.fields)]
    return bool(
        resource.recipe.answer.status_code == HTTPStatus.ACCEPTED
        or listing.actor != resource.owner
        or lister.step.query
        or listing.key[-1] not in {*resource.key_fields, "id"}
        or _STATES.intersection(word for name in names for word in words(name))
        or any("default" in field.schema and field.name in resource.record for field in lister.fields)
        or _SELECTIVE.search(prose.text_of(lister.operation))
    )
