"""Which inputs a caller owns, as opposed to keys, secrets and what a server moves by itself."""

from __future__ import annotations

import re

from explorer.apimap.model import Field, Recipe
from explorer.core.naming import STATUS_WORDS, is_id_name
from explorer.core.secrets import is_secret_name
from explorer.core.text import words
from explorer.spec.schemas import is_constant, types_of

_BOOKKEEPING = frozenset({
    "version", "revision", "rev", "etag", "sha", "updated", "modified", "timestamp", "attempts", "retries", "views",
    "hits", "position", "index", "rank", "seq", "sequence",
})  # fmt: skip
_UNREADABLE = frozenset({"pin", "cvv", "cvc", "card"})
_FIXED = re.compile(r"ignored|immutable|read.only|(cannot|can't|not) be (changed|updated|modified)|approv", re.I)


def plain_fields(recipe: Recipe) -> list[Field]:
    resource = recipe.made or recipe.target
    keys = resource.key_fields if resource and recipe.role == "update" else set()
    found = []
    for field in recipe.fields:
        is_replaced = not recipe.is_partial or 0 not in field.path  # else a list may be added to
        is_single = not types_of(field.schema) & {"object", "array"} and is_replaced
        is_key = field.source or is_id_name(field.name) or field.name in keys or is_constant(field.schema)
        if field.place == "body" and is_single and not (is_key or _is_hidden(field) or _is_managed(recipe, field)):
            found.append(field)
    return found


def is_bookkeeping(name: str) -> bool:
    return not _BOOKKEEPING.isdisjoint(words(name))


def _is_hidden(field: Field) -> bool:
    is_secret = is_secret_name(field.name) or _UNREADABLE.intersection(words(field.name))
    return bool(field.schema.get("writeOnly") or is_secret or field.schema.get("format") == "binary")


def _is_managed(recipe: Recipe, field: Field) -> bool:
    said = [field.schema.get("description", "")]
    said += [part for part in recipe.operation.description.split(". ") if field.name in part]
    is_fixed = recipe.role == "update" and any(map(_FIXED.search, said))
    return is_fixed or is_bookkeeping(field.name) or bool(STATUS_WORDS.intersection(words(field.name)))
