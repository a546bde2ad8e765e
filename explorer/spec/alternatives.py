"""Whether a value that breaks one branch of an `anyOf` or `oneOf` is valid under another."""

from __future__ import annotations

from typing import Any

from explorer.core.json_paths import JsonPath, value_at
from explorer.scenario import templates
from explorer.spec import values
from explorer.spec.schemas import Schema, schema_at, types_of
from explorer.spec.validation import violations


def is_allowed_by_another_branch(schema: Schema, data: Any, path: JsonPath) -> bool:
    """`data` is a body with templates, in which the value at `path` was changed or left out."""
    for depth in range(len(path) + 1):
        inner = schema_at(schema, path[:depth])
        branches = [each for each in inner.get("anyOf") or inner.get("oneOf") or () if types_of(each) != {"null"}]
        if len(branches) > 1:
            return any(_admits(values.with_branch(inner, each), value_at(data, path[:depth])) for each in branches)
    return False


def _admits(schema: Schema, template: Any) -> bool:
    """What a reference will hold is not known yet, so no fault is looked for there."""
    sample = templates.map_strings(template, lambda text: None if templates.names_read(text) else values.sample(text))
    faults = violations(schema, sample, "request", formats=True)
    return all(templates.names_read(value_at(template, fault.path)) and fault.keyword != "required" for fault in faults)
