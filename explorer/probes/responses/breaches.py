"""How a successful response breaks its description, and an expression that says so."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from explorer.core.json_paths import JsonPath, subscripts, value_at
from explorer.core.secrets import holds_a_password, holds_a_secret
from explorer.scenario.model import Severity
from explorer.spec.schemas import Schema, json_type, properties_of, schema_at, types_of
from explorer.spec.validation import Violation, violations

_PYTHON_TYPES = {
    "string": "str", "integer": "int", "number": "int, float", "boolean": "bool", "array": "list", "object": "dict",
}  # fmt: skip


@dataclass(frozen=True)
class Breach:
    """`test` turns the expression for the value at `path` into one that holds of a correct API."""

    path: JsonPath
    subject: str  # the field, which with `keyword` identifies the cause
    keyword: str
    kind: str  # of disagreement
    fault: str
    says: str
    test: Callable[[str], str]
    severity: Severity = "low"

    def holds(self, response: str) -> str | None:
        indexes = [position for position, key in enumerate(self.path) if isinstance(key, int)]
        if len(indexes) > 1:
            return None
        if not indexes:
            return self.test(response + subscripts(self.path))
        entries = response + subscripts(self.path[: indexes[0]])
        inner = self.path[indexes[0] + 1 :]
        present = f" if {inner[0]!r} in entry" if inner else ""
        return f"all([{self.test('entry' + subscripts(inner))} for entry in {entries}{present}])"


def breaches(schema: Schema | None, body: Any, *, can_say_null: bool, is_read: bool) -> Iterator[Breach]:
    """`can_say_null` is whether the description marks nullable fields at all. If not, a null proves nothing."""
    yield from _secrets(schema or {}, body, (), is_read=is_read)
    for violation in violations(schema, body, "response")[:20] if schema else ():
        yield _breach(violation, schema_at(schema or {}, violation.path), value_at(body, violation.path), can_say_null)


def _breach(violation: Violation, schema: Schema, value: Any, can_say_null: bool) -> Breach:
    path = violation.path
    keyword = violation.keyword
    types = types_of(schema)
    name = next((f"`{key}`" for key in reversed(path) if isinstance(key, str)), "the body")
    if key := violation.missing:
        fault = f"The required `{key}` is left out of the answer"
        return Breach(path, key, keyword, keyword, fault, f"`{key}` is there", lambda found: f"{key!r} in {found}")
    if keyword == "type" and types - {"null"}:
        wanted = " or ".join(sorted(types))
        kind = "type" if value is not None else "null" if can_say_null else "other"
        fault = f"{name} comes as {json_type(value)}, not {wanted}"
        return Breach(path, name, keyword, kind, fault, f"{name} is {wanted}", _is_of(types))
    if keyword == "enum" and value and len(str(choices := schema.get("enum"))) < 500:
        fault = f"{name} has an undocumented value"
        says = f"{name} has a documented value"
        return Breach(path, name, keyword, keyword, fault, says, lambda found: f"{found} in {choices!r}")
    fault = f"{name} breaks its schema ({keyword})"
    shown = str(value)[:100]
    return Breach(
        path, name, keyword, "other", fault, f"{name} differs", lambda found: f"str({found})[:100] != {shown!r}"
    )


def _is_of(types: set[str]) -> Callable[[str], str]:
    kinds = ", ".join(_PYTHON_TYPES[kind] for kind in sorted(types - {"null"}))
    kinds = f"({kinds})" if "," in kinds else kinds
    if "null" in types:
        return lambda found: f"{found} is None or isinstance({found}, {kinds})"
    return lambda found: f"isinstance({found}, {kinds})"


def _secrets(schema: Schema, value: Any, path: JsonPath, *, is_read: bool) -> Iterator[Breach]:
    """Passwords, their hashes, and keys that a read shows again, unless the description says that they are returned."""
    if len(path) > 6:
        return
    if isinstance(value, list):
        for index, entry in enumerate(value[:50]):
            yield from _secrets(schema.get("items") or {}, entry, (*path, index), is_read=is_read)
    for key, inner in value.items() if isinstance(value, dict) else ():
        declared = properties_of(schema).get(key)
        is_meant = declared is not None and not declared.get("writeOnly")
        if isinstance(inner, str) and inner.strip("*") and not is_meant:
            is_undeclared_key = is_read and bool(properties_of(schema)) and holds_a_secret(key) and len(inner) > 15
            if holds_a_password(key) or declared or is_undeclared_key:
                yield Breach(
                    path, key, "secret", "secret", f"`{key}` is exposed", f"`{key}` is left out", _lacks(key), "high"
                )
        else:
            yield from _secrets(declared or {}, inner, (*path, key), is_read=is_read)


def _lacks(key: str) -> Callable[[str], str]:
    return lambda found: f"{key!r} not in {found}"
