"""What the schemas of a description say about the shape of its answers."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.core.json_paths import JsonPath
from explorer.core.naming import is_id_name
from explorer.spec.schemas import Schema, properties_of, types_of

MAX_DEPTH = 3


def first_branch(schema: Schema) -> Schema:
    """The schema itself, or the first of its alternatives that is not null."""
    for branch in schema.get("oneOf") or schema.get("anyOf") or ():
        if types_of(branch) != {"null"} and not properties_of(schema):
            first: Schema = branch
            return first
    return schema


def objects_in(schema: Schema | None, path: JsonPath = ()) -> Iterator[tuple[JsonPath, Schema]]:
    """Each object that a value of this schema may hold, outermost first."""
    if schema is None or len(path) > MAX_DEPTH:
        return
    schema = first_branch(schema)
    if "array" in types_of(schema):
        yield from objects_in(schema.get("items"), (*path, 0))
    elif properties := properties_of(schema):
        yield path, schema
        for name, inner in properties.items():
            yield from objects_in(inner, (*path, name))


def scalar_names(schema: Schema | None) -> set[str]:
    """The names of the plain values in a schema, through any envelope."""
    names = set()
    for _, holder in objects_in(schema):
        for name, inner in properties_of(holder).items():
            if not types_of(inner) & {"object", "array"}:
                names.add(name)
    return names


def documented_entries(schema: Schema | None, path: JsonPath = ()) -> JsonPath | None:
    """Where an answer is said to hold a list, unless that list is a part of one record."""
    if schema is None or len(path) >= MAX_DEPTH:
        return None
    schema = first_branch(schema)
    if "array" in types_of(schema):
        return path
    properties = properties_of(schema)
    if any(name.lower() == "id" or (is_id_name(name) and path) for name in properties):
        return None
    found = (documented_entries(inner, (*path, name)) for name, inner in properties.items())
    lists = [where for where in found if where is not None]
    return min(lists, key=len, default=None)
