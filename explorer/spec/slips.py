"""Keywords of a schema that are written so that they have to be ignored, which leaves a rule untested."""

from collections import deque
from collections.abc import Iterator
from typing import Any

from explorer.core.text import one_line, suggestion
from explorer.spec.keywords import NUMERIC, TYPES
from explorer.spec.references import BUNDLE
from explorer.spec.schemas import SUBSCHEMA, SUBSCHEMA_LISTS, SUBSCHEMA_MAPS

MAX_NAMED = 5

Place = tuple[str, ...]

_DATA = ("example", "examples", "default", "enum", "const", "securitySchemes", "securityDefinitions")


def slips_in(document: dict[str, Any]) -> list[str]:
    slips = [slip for place, schema in _schemas(document) for slip in _slips_of(schema, place)]
    if len(slips) <= MAX_NAMED + 1:
        return slips
    return [*slips[:MAX_NAMED], f"{len(slips) - MAX_NAMED:,} more keywords are ignored likewise."]


def _schemas(document: dict[str, Any]) -> Iterator[tuple[Place, dict[str, Any]]]:
    """Outside schemas, `type` means other things. A parameter of Swagger 2 is its own schema."""
    pending: deque[tuple[Place, Any, bool]] = deque([((), document, False)])
    seen = set()  # a YAML alias may stand for one node many times
    while pending:
        place, node, is_schema = pending.popleft()
        if isinstance(node, list):
            pending += [((*place, str(index)), item, is_schema) for index, item in enumerate(node)]
        elif isinstance(node, dict) and id(node) not in seen:
            seen.add(id(node))
            if is_schema or ("in" in node and "name" in node):
                yield place, node
            pending += _inside_schema(place, node) if is_schema else _outside_schemas(place, node)


def _inside_schema(place: Place, schema: dict[str, Any]) -> Iterator[tuple[Place, Any, bool]]:
    for key, value in schema.items():
        if key in SUBSCHEMA_MAPS and isinstance(value, dict):
            yield from (((*place, key, name), inner, True) for name, inner in value.items())
        elif key in SUBSCHEMA or key in SUBSCHEMA_LISTS:
            yield (*place, key), value, True


def _outside_schemas(place: Place, node: dict[str, Any]) -> Iterator[tuple[Place, Any, bool]]:
    is_named = place[-2:] == ("components", "schemas") or place[-1:] in (("definitions",), ("$defs",))
    for key, value in node.items():
        is_data = (key in _DATA and place[-1:] != ("responses",)) or (key.startswith("x-") and key != BUNDLE)
        if isinstance(value, dict | list) and (is_named or not is_data):
            yield (*place, key), value, is_named or key == "schema"


def _slips_of(schema: dict[str, Any], place: Place) -> Iterator[str]:
    stated = schema.get("type")
    for name in stated if isinstance(stated, list) else [stated]:
        if isinstance(name, str) and name not in (*TYPES, "file"):
            hint = suggestion(name.lower(), TYPES)
            yield f"{_where(place)}: the type `{one_line(name, 40)}` is unknown, so it is ignored.{hint}"
    for key in sorted(NUMERIC.intersection(schema)):
        if isinstance(schema[key], str):
            yield f"{_where(place)}: `{key}` is text, so it is ignored. Write it as a number, without quotes."


def _where(place: Place) -> str:
    return f"In the description, at {one_line(' > '.join(place), 160)}"
