"""What differs between two descriptions, going by a compact snapshot of each."""

from __future__ import annotations

import json
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from explorer.spec.model import Description, Operation
from explorer.spec.routing import PLACEHOLDER
from explorer.spec.schemas import Schema, as_written, properties_of, types_of

Fields = dict[str, str]  # a label such as `body.lines[].count`, and its rules, such as `required integer minimum=1`
Snapshot = dict[str, Fields]  # by operation

REQUIRED = "required"
MAX_DEPTH = 8
MAX_USES = 4  # of one schema in one body, which bounds the walk over a densely cyclic graph

_RULES = (
    "format", "pattern", "enum", "const", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
    "minLength", "maxLength", "minItems", "maxItems", "uniqueItems",
)  # fmt: skip


@dataclass(frozen=True)
class Change:
    """Without a `field`, the whole operation was added or removed."""

    operation: str
    kind: Literal["added", "changed", "removed"]
    field: str = ""
    before: str = ""
    after: str = ""

    def __str__(self) -> str:
        rules = " -> ".join(filter(None, (self.before, self.after)))
        return f"{self.kind} {self.operation} {self.field}".rstrip() + (f" ({rules})" if rules else "")


def snapshot(description: Description) -> Snapshot:
    return {operation.key: fields_of(operation) for operation in description.operations}


def fields_of(operation: Operation) -> Fields:
    """Prose, examples and error bodies are left out, since no test depends on them."""
    fields = {"security": operation.security}
    found = [(f"{p.location}.{p.name}", _rules(p.schema, p.required)) for p in operation.parameters]
    if operation.body:
        found += _walk("body", operation.body.schema, operation.body.required, hidden="readOnly")
    if operation.success_schema is not None:
        found += _walk("response", operation.success_schema, False, hidden="writeOnly")
    successes = " ".join(sorted(status for status in operation.responses if status.startswith("2")))
    return {**fields, "status": successes, **dict(sorted(found))}


def compare(old: Snapshot, new: Snapshot) -> list[Change]:
    """An operation stays the same one when a parameter in its path is renamed."""
    earlier, later = ({route(key): key for key in side} for side in (old, new))
    changes = [Change(key, "removed") for shape, key in earlier.items() if shape not in later]
    for shape, key in later.items():
        changes += _field_changes(key, old[earlier[shape]], new[key]) if shape in earlier else [Change(key, "added")]
    return changes


def route(key: str) -> str:
    return PLACEHOLDER.sub("{}", key)


def parent_of(label: str) -> str:
    return label.removesuffix("[]") if label.endswith("[]") else label.rpartition(".")[0]


def _field_changes(key: str, old: Fields, new: Fields) -> Iterator[Change]:
    """What lies inside an added or removed field is not listed again."""
    whole = old.keys() ^ new.keys()
    for label in sorted(old.keys() | new.keys()):
        if old.get(label) != new.get(label) and parent_of(label) not in whole:
            before, after = old.get(label, ""), new.get(label, "")
            yield Change(
                key, "changed" if label not in whole else "added" if label in new else "removed", label, before, after
            )


def _walk(root: str, schema: Schema, required: bool, hidden: str) -> Iterator[tuple[str, str]]:
    uses: Counter[int] = Counter()
    waiting: deque[tuple[str, Schema, bool, tuple[int, ...]]] = deque([(root, schema, required, ())])
    while waiting:
        label, schema, required, above = waiting.popleft()
        yield label, _rules(schema, required)
        identity = id(getattr(schema, "base", schema))
        uses[identity] += 1
        if identity not in above and len(above) < MAX_DEPTH and uses[identity] <= MAX_USES:
            waiting += [
                (label + suffix, inner, is_required, (*above, identity))
                for suffix, (inner, is_required) in sorted(_parts(schema).items())
                if not inner.get(hidden)
            ]


def _parts(schema: Schema) -> dict[str, tuple[Schema, bool]]:
    """By the ending of their labels. What only one branch of a choice has is optional."""
    parts: dict[str, tuple[Schema, bool]] = {}
    schema = as_written(schema)
    required = {name for part in (schema, *schema.get("allOf", ())) for name in part.get(REQUIRED, ())}
    for branch in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema):
        parts |= {f".{name}": (inner, name in required) for name, inner in properties_of(as_written(branch)).items()}
        if isinstance(branch.get("items"), dict):
            parts["[]"] = branch["items"], False
    return parts


def _rules(schema: Schema, required: bool) -> str:
    stated = {key: schema[key] for key in _RULES if key in schema}
    if isinstance(stated.get("enum"), list):
        stated["enum"] = sorted(stated["enum"], key=str)
    rules = [f"{key}={json.dumps(value, separators=(',', ':'))}" for key, value in stated.items()]
    return " ".join([*[REQUIRED] * required, "|".join(sorted(types_of(schema))) or "any", *rules])
