"""Reading `style`, `explode` and `collectionFormat` as those of `scenario.styles`.

An empty style is the one that the serialiser uses unasked in that place.
"""

from typing import Any

from explorer.spec.parsing import prose
from explorer.spec.schemas import Schema, types_of

Node = dict[str, Any]

_COLLECTION_FORMATS = {"ssv": "space", "tsv": "tab", "pipes": "pipe", "multi": ""}
_DELIMITED = {"spaceDelimited": "space", "pipeDelimited": "pipe"}


def swagger_style(raw: Node) -> str:
    if raw.get("type") != "array":
        return ""
    style = _COLLECTION_FORMATS.get(prose(raw.get("collectionFormat")), "comma")
    return "" if style == "comma" and raw.get("in") in ("header", "path") else style


def parameter_style(raw: Node, location: str, schema: Schema) -> str:
    types = types_of(schema)
    if types and types.isdisjoint(("array", "object")):
        return ""
    if location in ("header", "path"):
        return "pairs" if raw.get("explode") is True and "object" in types else ""
    style = _named_style(raw)
    return "" if style == "explode" else style


def field_style(encoding: Node) -> str:
    """For a field of a form, which has a style only where its `encoding` speaks of one."""
    return _named_style(encoding) if "style" in encoding or "explode" in encoding else ""


def _named_style(raw: Node) -> str:
    style = prose(raw.get("style"))
    if style == "deepObject":
        return "brackets"
    if raw.get("explode", style not in _DELIMITED):
        return "explode"
    return _DELIMITED.get(style, "comma")
