"""Undoing a habit of models: an array or an object in a tool's input, sent as a string of JSON."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from explorer.llm.conversation import ToolSpec, encodable
from explorer.llm.streams import parsed_input

CONTAINERS = {"array": list, "object": dict}


def decoded_input(tools: Iterable[ToolSpec], name: str, value: Any) -> Any:
    """Only where the schema asks for a container: a request's body may be a string of JSON on purpose."""
    schema = next((tool.input_schema for tool in tools if tool.name == name), {})
    return _decoded(value, schema)


def _decoded(value: Any, schema: dict[str, Any]) -> Any:
    container = CONTAINERS.get(str(schema.get("type")))
    if container and isinstance(value, str) and isinstance(parsed := parsed_input(value), container):
        value = encodable(parsed)
    if isinstance(value, list) and "items" in schema:
        return [_decoded(item, schema["items"]) for item in value]
    if isinstance(value, dict) and "properties" in schema:
        return {key: _decoded(item, schema["properties"].get(key, {})) for key, item in value.items()}
    return value
