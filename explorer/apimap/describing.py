"""From the map that an audit holds to its document."""

from __future__ import annotations

from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.behaviour import Behaviour
from explorer.apimap.document import MapDocument, OperationEntry, ResourceEntry
from explorer.apimap.listing import Listing
from explorer.apimap.model import Recipe, Resource, label_of
from explorer.core.json_paths import body_expression, path_text


def describe(api_map: ApiMap) -> MapDocument:
    operations: dict[str, OperationEntry] = {}
    for operation in api_map.operations:
        recipes = {name: move for name, move in api_map.moves.items() if move.operation is operation}
        if operation.key in api_map.recipes:
            recipes = {operation.key: api_map.recipes[operation.key]} | recipes
        operations |= {name: _operation_entry(recipe) for name, recipe in recipes.items()}
    shown = [r for r in api_map.resources.values() if not r.is_borrowed or _is_used(api_map, r)]
    return MapDocument(
        succeeds=api_map.succeeds,
        succeeds_source=api_map.succeeds_origin if api_map.succeeds else None,
        crashes=api_map.crashes,
        lag=round(api_map.lag, 1),
        promises=api_map.promises,
        resources={resource.name: _resource_entry(api_map, resource) for resource in shown},
        operations=operations,
        questions=list(api_map.gaps.values()),
    )


def _operation_entry(recipe: Recipe) -> OperationEntry:
    waiting = f"{recipe.name}_ready"
    given = [use for use in recipe.given if use.use != waiting]
    facts: dict[str, Any] = {"name": recipe.name, "does": recipe.role, "source": recipe.origin}
    if recipe.role == "list":
        facts["entries"] = path_text(recipe.entries_path)
    elif recipe.record_path:
        facts["record"] = path_text(recipe.record_path)
    facts |= {"refused": recipe.refused, "reserved": recipe.reserved, "left_out": recipe.left_out}
    if recipe.listing:
        facts |= _list_facts(recipe.listing)
    if recipe.behaviour:
        facts["changes"] = _changes(recipe.behaviour)
    return OperationEntry.of_step(recipe.step, given, waits=given != recipe.given, **facts)


def _list_facts(listing: Listing) -> dict[str, Any]:
    paging = listing.paging
    inputs = {"size": paging.size, "offset": paging.offset, "page": paging.page, "cursor": paging.cursor}
    details = {"total": paging.total, "next": paging.next_link or paging.next_cursor}
    named = {role: each.label for role, each in inputs.items() if each}
    named |= {role: path_text(each.path) if each.path else each.name for role, each in details.items() if each}
    return {
        "paging": named,
        "filters": {each.input.label: f"{label_of(each.path)} {each.test}".strip() for each in listing.filters},
        "sorts": list(dict.fromkeys(label_of(sort.path) for sort in listing.sorts if sort.kind)),
    }


def _changes(behaviour: Behaviour) -> dict[str, str]:
    found = {}
    for reading in behaviour.readings:
        if reading.step:
            found[f"{reading.meter.view.name}.{label_of(reading.meter.path)}"] = f"{reading.step:+g}"
    for switch in behaviour.switches:
        found[f"{switch.view.name}.{label_of(switch.path)}"] = f"{switch.before} to {switch.after}"
    return found


def _resource_entry(api_map: ApiMap, resource: Resource) -> ResourceEntry:
    is_made = resource.is_made
    lister = api_map.lister(resource) if is_made else resource.recipe
    reader = api_map.reader(resource)
    return ResourceEntry(
        made_by=resource.recipe.operation.key if is_made else None,
        listed_by=lister.operation.key if lister else None,
        read_by=reader.operation.key if reader else None,
        record=path_text(resource.record_path),
        key=_key_text(resource),
        source=resource.origin,
        remove=resource.removal,
        catalogue=resource.is_catalogue,
        lag=round(resource.lag, 1),
        volatile=sorted(resource.view.volatile) if resource.view else [],
        state=label_of(resource.lifecycle.path) if resource.lifecycle else None,
        states=list(resource.lifecycle.ways) if resource.lifecycle else [],
    )


def _key_text(resource: Resource) -> str | None:
    in_url = [h for h in resource.handles if resource.key and resource.key.template == f"${{{h.expression}}}"]
    for handle in (in_url or resource.handles)[:1]:
        is_plain = handle.path is not None and handle.expression == body_expression(resource.name, handle.path)
        return path_text(handle.path or ()) if is_plain else handle.expression
    return None


def _is_used(api_map: ApiMap, resource: Resource) -> bool:
    return any(use.use == resource.name for recipe in api_map.recipes.values() for use in recipe.given)
