"""One schema's own keywords: bringing older dialects up to JSON Schema 2020-12, and merging two sets."""

from collections.abc import Callable
from typing import Any

from explorer.spec.schemas import SUBSCHEMA, SUBSCHEMA_LISTS, SUBSCHEMA_MAPS, Schema, declared_types

ANNOTATIONS = frozenset(
    {"title", "description", "default", "examples", "format", "deprecated", "readOnly", "writeOnly"}
    | {"nullable", "discriminator", "contentMediaType", "contentEncoding"}
)
LOWER_BOUNDS = frozenset({"minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"})
UPPER_BOUNDS = frozenset({"maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"})

TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
NUMERIC = LOWER_BOUNDS | UPPER_BOUNDS | {"multipleOf", "minContains", "maxContains"}
# Keywords that are not listed, or hold anything else, are dropped so that readers can trust the rest.
_SHAPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(NUMERIC, (int, float)),
    **dict.fromkeys(SUBSCHEMA, (dict, bool)),
    **dict.fromkeys(SUBSCHEMA_LISTS | {"enum", "required", "examples"}, (list,)),
    **dict.fromkeys(SUBSCHEMA_MAPS | {"dependentRequired", "discriminator"}, (dict,)),
    **dict.fromkeys(("title", "description", "format", "pattern", "$ref"), (str,)),
    **dict.fromkeys(("contentMediaType", "contentEncoding"), (str,)),
    **dict.fromkeys(("deprecated", "readOnly", "writeOnly", "nullable", "uniqueItems"), (bool,)),
    **dict.fromkeys(("default", "const"), (dict, list, str, int, float, bool, type(None))),
}


def modernised(raw: Any) -> Schema:
    """A copy of one level of a schema in 2020-12 keywords, but for `nullable`, which outlives merging."""
    if not isinstance(raw, dict):
        return {"not": {}} if raw is False else {}
    schema = {key: value for key, value in raw.items() if type(value) in _SHAPES.get(key, ())}
    _copy_type(raw, schema)
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if raw.get(exclusive) is True and bound in schema:
            schema[exclusive] = schema.pop(bound)
    for key in ("example", "x-example"):
        if raw.get(key) is not None:
            schema["examples"] = [raw[key], *schema.get("examples", ())]
    _copy_discriminator(raw, schema)
    if isinstance(raw.get("items"), list):
        schema["prefixItems"] = raw["items"]
    if "required" in schema:
        schema["required"] = list(dict.fromkeys(str(name) for name in schema["required"]))
    for key in ("enum", "anyOf", "oneOf"):
        if schema.get(key) == []:
            del schema[key]
    return schema


def _copy_discriminator(raw: Schema, schema: Schema) -> None:
    stated = raw.get("discriminator")
    if isinstance(stated, str):  # Swagger 2 gives only the property's name
        schema["discriminator"] = {"propertyName": stated}


def _copy_type(raw: Schema, schema: Schema) -> None:
    stated = raw.get("type")
    if stated == "file":
        schema.update(type="string", format="binary")
        return
    # An unquoted null in a YAML list of types arrives as None.
    names = ["null" if name is None else name for name in stated] if isinstance(stated, list) else [stated]
    _set_types(schema, [name for name in TYPES if name in names])
    if raw.get("x-nullable") is True:
        schema["nullable"] = True


def _set_types(schema: Schema, types: list[str]) -> None:
    if types:
        schema["type"] = types[0] if len(types) == 1 else types


def spell_out_null(schema: Schema) -> None:
    """Replace `nullable` by what it means."""
    if not schema.pop("nullable", False):
        return
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    types = declared_types(schema) or (["object"] if "properties" in schema else [])
    if types:
        _set_types(schema, list(dict.fromkeys([*types, "null"])))
    for key in ("anyOf", "oneOf"):
        if key in schema and not any(map(is_null, schema[key])):
            schema[key] = [*schema[key], {"type": "null"}]


def is_null(raw: Any) -> bool:
    return isinstance(raw, dict) and (raw.get("type") in ("null", ["null"]) or raw.get("enum") == [None])


def merged(first: Schema, second: Schema, both: Callable[[Any, Any], Any]) -> Schema | None:
    """One schema that asks what two do, or None if there is none. The first one's annotations win.

    `both` joins two subschemas. `additionalProperties: false` comes to cover the properties of either
    side: read strictly it would make most inheritance unsatisfiable, which no author means.
    """
    result = second | first
    for key in first.keys() & second.keys() - ANNOTATIONS:
        joined = _joined(key, first[key], second[key], both)
        if joined is None:
            return None
        result[key] = joined
    return result


def _joined(key: str, first: Any, second: Any, both: Callable[[Any, Any], Any]) -> Any:
    if key in SUBSCHEMA_MAPS:
        return first | second | {name: both(first[name], second[name]) for name in first if name in second}
    if first == second:
        return first
    if key in ("items", "additionalProperties"):
        return False if first is False or second is False else both(first, second)
    if key in LOWER_BOUNDS | UPPER_BOUNDS:
        return max(first, second) if key in LOWER_BOUNDS else min(first, second)
    if key in ("required", "allOf"):
        return first + [item for item in second if item not in first]
    if key == "enum":
        return [value for value in first if value in second] or None
    return _common_type(first, second) if key == "type" else None


def _common_type(first: Any, second: Any) -> Any:
    left, right = (set(declared_types({"type": types})) for types in (first, second))
    common = left & right
    if "number" not in common and left & {"integer", "number"} and right & {"integer", "number"}:
        common.add("integer")
    schema: Schema = {}
    _set_types(schema, [name for name in TYPES if name in common])
    return schema.get("type")
