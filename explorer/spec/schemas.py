"""Small readers for normalised schemas.

A schema may contain itself, so a walk over one needs a depth limit, and two are compared with `is`.
"""

from collections.abc import Iterable
from typing import Any

Schema = dict[str, Any]

AS_WRITTEN = "x-as-written"

SUBSCHEMA = frozenset(
    {"items", "additionalProperties", "not", "contains", "propertyNames", "if", "then", "else"}
    | {"unevaluatedProperties", "unevaluatedItems"}
)
SUBSCHEMA_LISTS = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
SUBSCHEMA_MAPS = frozenset({"properties", "patternProperties", "dependentSchemas"})

_JSON_TYPES = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_IMPLIED_TYPES = {
    "object": ("properties", "additionalProperties", "required"),
    "array": ("items", "prefixItems"),
    "string": ("minLength", "maxLength", "pattern"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
}


class NamedSchema(dict[str, Any]):
    """A schema that was reached by reference.

    `base` is the component itself. It is another object where a use adds a description, a limit or null.
    """

    name: str
    base: "NamedSchema"

    def __repr__(self) -> str:
        # Spelling out a densely cyclic graph would never finish.
        return f"<schema {self.name}>"


def as_written(schema: Schema) -> Schema:
    """One level of a schema without what a discriminator only implies."""
    written: Schema = schema.get(AS_WRITTEN, schema)
    return written


def json_type(value: object) -> str:
    return _JSON_TYPES.get(type(value), "object")


def declared_types(schema: Schema) -> list[str]:
    """The `type` keyword as a list."""
    declared = schema.get("type", [])
    return [declared] if isinstance(declared, str) else list(declared)


def types_of(schema: Schema) -> set[str]:
    """The JSON types a schema is for, "null" included. Empty when it does not say."""
    types: set[str] = set()
    pending, seen = [schema], {id(schema)}
    while pending:
        current = pending.pop()
        stated = _stated_types(current)
        types |= stated
        if not stated:
            branches = [b for key in ("anyOf", "oneOf", "allOf") for b in current.get(key, ())]
            pending += [branch for branch in branches if id(branch) not in seen]
            seen.update(map(id, branches))
    return types or {name for name, keys in _IMPLIED_TYPES.items() if any(key in schema for key in keys)}


def _stated_types(schema: Schema) -> set[str]:
    if "type" in schema:
        return set(declared_types(schema))
    if "const" in schema:
        return {json_type(schema["const"])}
    if "enum" in schema:
        return set(map(json_type, schema["enum"]))
    return {"object"} if "properties" in schema else set()


def properties_of(schema: Schema) -> dict[str, Schema]:
    """The properties that hold for every value, so not those of `oneOf` or `anyOf` branches."""
    properties: dict[str, Schema] = {}
    for part in (*schema.get("allOf", ()), schema):
        properties.update(part.get("properties", {}))
    return properties


def is_constant(schema: Schema) -> bool:
    return "const" in schema or len(schema.get("enum", ())) == 1


def is_nullable(schema: Schema) -> bool:
    """Whether the schema says in so many words that null is allowed."""
    return "null" in types_of(schema)


def schema_at(schema: Schema, path: Iterable[str | int]) -> Schema:
    """What a schema says of one part of a value. Empty where it says nothing."""
    for key in path:
        schema = (schema.get("items") if isinstance(key, int) else properties_of(schema).get(key)) or {}
    return schema
