"""Reading one operation that is given as a JSON Schema and a sample payload."""

import re
from collections.abc import Callable
from typing import Any

from explorer.core.errors import InputError
from explorer.scenario.encoding import JSON
from explorer.spec.openapi import INFERRED
from explorer.spec.parsing import mapping, prose
from explorer.spec.samples import Scrubber, infer

EXAMPLE = "{operation: POST /orders, schema: order.schema.json, sample: order.json}"


def from_single_operation(given: dict[str, Any], source: str, read: Callable[[str], Any]) -> dict[str, Any]:
    """`schema` and `sample` are each written in place, or name a file that `read` parses."""
    operation = re.fullmatch(r"([A-Za-z]+) +(/\S*)", prose(given.get("operation")))
    schema, sample = given.get("schema"), given.get("sample")
    if not operation or not (schema or sample):
        raise InputError(f"{source} needs a method and a path, and a schema or a sample, like this: {EXAMPLE}")
    if isinstance(sample, str):
        sample = read(sample)
    if isinstance(schema, str):
        # Without its schema nothing is left to test, so an unreadable one is an error and not a warning.
        read(schema.partition("#")[0])
        root, reference = {}, schema
    else:
        # The schema doubles as the document, so that its own "#/$defs/..." references hold.
        root, reference = mapping(schema) or infer([sample]), "#"
    content = {"schema": {"$ref": reference}, "example": Scrubber().value(sample)}
    body = {"required": True, "content": {JSON: content}}
    definition = {"description": prose(given.get("description")), "requestBody": body}
    return root | {
        "openapi": "3.2.0",
        INFERRED: not schema,
        "info": {"title": operation[0]},
        "paths": {operation[2]: {"additionalOperations": {operation[1]: definition}}},
    }
