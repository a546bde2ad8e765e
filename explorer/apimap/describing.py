"""From the map that an audit holds to its document."""

from __future__ import annotations

from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.document import MapDocument, OperationEntry, ResourceEntry
from explorer.apimap.model import Recipe, Resource, body_expression
from explorer.core.json_paths import path_text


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
    return OperationEntry.of_step(recipe.step, given, waits=given != recipe.given, **facts)


def _resource_entry(api_map: ApiMap, resource: Resource) -> ResourceEntry:
    is_made = resource.recipe.made is resource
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
    )


def _key_text(resource: Resource) -> str | None:
    in_url = [h for h in resource.handles if resource.key and resource.key.template == f"${{{h.expression}}}"]
    for handle in (in_url or resource.handles)[:1]:
        is_plain = handle.path is not None and handle.expression == body_expression(resource.name, handle.path)
        return path_text(handle.path or ()) if is_plain else handle.expression
    return None


def _is_used(api_map: ApiMap, resource: Resource) -> bool:
    return any(use.use == resource.name for recipe in api_map.recipes.values() for use in recipe.given)
