"""Fields that the server works out, references that must lead somewhere, and nulls that are said to clear."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from explorer.apimap.model import Field, Recipe, Resource, label_of
from explorer.apimap.promises import Merges, NullClears, Promise, ReadOnly, Reference
from explorer.core.json_paths import JsonPath, leaves, value_at
from explorer.core.naming import KEY_ENDINGS, PEOPLE, is_id_name, noun
from explorer.core.text import words
from explorer.discover.promises.sentences import says
from explorer.spec.model import Operation
from explorer.spec.schemas import properties_of, schema_at

_PRIVILEGED = frozenset({
    "role", "admin", "status", "state", "balance", "total", "price", "verified", "approved", "paid", "rate", "fee",
})  # fmt: skip
_UNCHECKED = r"\b(external|opaque|legacy|ignored|not (checked|validated|verified)|need not exist|created if)\b"
_NULL_CLEARS = r"\bnull`? (?:to |will )?(?:clear|remove|unset|erase)"


def promises_of(recipe: Recipe) -> Iterator[Promise]:
    if recipe.is_partial and not recipe.move:
        yield from _of_patching(recipe.operation)
    if recipe.is_derived:
        return
    if recipe.role in ("create", "update") and isinstance(recipe.step.body, dict):
        yield from _read_only(recipe)
    if says(recipe.operation, _UNCHECKED):
        return
    for field in recipe.fields:
        resource = field.referent
        if resource and resource is not recipe.own_target and field.place == "body" and _is_reference(field, resource):
            because = f"`{field.name}` names a {resource.label}."
            yield Reference(operation=recipe.key, input=field.label, because=because, source="trial")


def _of_patching(operation: Operation) -> Iterator[Promise]:
    """JSON Merge Patch (RFC 7396) promises both."""
    media_type = operation.body.media_type if operation.body else ""
    standard = f"It takes {media_type}." if "merge-patch" in media_type else None
    if said := says(operation, _NULL_CLEARS) or standard:
        yield NullClears(operation=operation.key, because=said)
    if said := standard or says(operation, r"(?<!not )\bmerged?\b"):
        yield Merges(operation=operation.key, because=said)


def _read_only(recipe: Recipe) -> Iterator[ReadOnly]:
    """Fields marked read-only, then those that only the answer has and that grant something or name an owner."""
    shape = recipe.shape
    request = recipe.operation.body.schema if recipe.operation.body else {}
    taken = set(shape.places(recipe.fields).values())
    resource = recipe.made or recipe.target
    is_fixed = bool(properties_of(request)) and not request.get("additionalProperties")
    for path, value in leaves(shape.sample, per_list=0):
        holder, name = value_at(shape.sample, path[:-1]), str(path[-1])
        is_key = resource and (name in resource.key_fields or path == resource.key_path)
        if path in taken or is_key or len(path) > 2 or (path[:-1] and "id" in holder):
            continue
        described = schema_at(shape.schema, path)
        if described.get("readOnly") or schema_at(request, path).get("readOnly"):
            yield ReadOnly(operation=recipe.key, field=label_of(path), because="It is marked read-only.")
        elif is_fixed and described and _grants_something(path, value):
            yield ReadOnly(operation=recipe.key, field=label_of(path), source="name")


def _grants_something(path: JsonPath, value: Any) -> bool:
    name = str(path[-1])
    names_an_owner = is_id_name(name) or noun(name) in PEOPLE or words(name)[-1:] == ["by"]
    return value is not None and (names_an_owner or not _PRIVILEGED.isdisjoint(words(name)))


def _is_reference(field: Field, resource: Resource) -> bool:
    """A plain name, as of a tag, may be made on first use."""
    is_chosen = any(each.name in resource.key_fields for each in resource.recipe.fields) or resource.recipe.step.let
    is_a_name = "name" in words(field.name)[-1:] or (is_chosen and not _is_named_as_a_key(field.name))
    said = f"{' '.join(words(field.name))} {field.schema.get('description')}"
    return not is_a_name and not re.search(_UNCHECKED, said, re.I)


def _is_named_as_a_key(name: str) -> bool:
    return is_id_name(name) or not KEY_ENDINGS.isdisjoint(words(name)[-1:])
