"""The inputs of a list that name a parent. A list is often learnt before that parent is."""

from __future__ import annotations

from dataclasses import replace

from explorer.apimap.api_map import ApiMap
from explorer.apimap.handles import spellings
from explorer.apimap.model import Field, Recipe
from explorer.core.naming import is_id_name, noun
from explorer.core.text import words


def note_parents(api_map: ApiMap, lister: Recipe) -> None:
    lister.fields = [_with_parent(api_map, field) for field in lister.fields]


def _with_parent(api_map: ApiMap, field: Field) -> Field:
    kind = noun(" ".join(word for word in words(field.name) if word != "filter"))
    if field.source or field.required or field.place == "header" or "enum" in field.schema:
        return field
    for resource in api_map.resources.values():
        if resource.is_made and resource.handles and kind in resource.kinds[-1:]:
            for expression in spellings(resource.handles[0], field.schema):
                by_key = resource.key and not is_id_name(field.name) and "integer" not in str(field.schema.get("type"))
                source = resource.key if by_key and resource.key else resource.source_of(expression)
                return replace(field, value=source.template, source=source)
    return field
