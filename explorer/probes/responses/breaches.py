"""How a successful response breaks its description, and an expression that says so."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from explorer.core.json_paths import JsonPath, subscripts, value_at
from explorer.core.text import words
from explorer.scenario.model import Severity
from explorer.spec.schemas import Schema, json_type, properties_of, schema_at, types_of
from explorer.spec.validation import Violation, violations

_PYTHON_TYPES = {
    "string": "str", "integer": "int", "number": "int, float", "boolean": "bool", "array": "list", "object": "dict",
}  # fmt: skip
_PASSWORDS = frozenset({"password", "passwd", "pwd", "passphrase", "salt"})
_ABOUT_PASSWORDS = frozenset({"at", "url", "changed", "expires", "policy", "hint", "reset", "required", "type"})


@dataclass(frozen=True)
class Breach:
    """`test` turns the expression for the value at `path` into one that holds of a correct API."""

    path: JsonPath
    subject: str  # the field, which with `keyword` identifies the cause
    keyword: str
    fault: str
    rule: str
    test: Callable[[str], str] | None  # None for harmless drift
    severity: Severity = "low"

    def holds(self, response: str) -> str | None:
        indexes = [position for position, key in enumerate(self.path) if isinstance(key, int)]
        if not self.test or len(indexes) > 1:
            return None
        if not indexes:
            return self.test(response + subscripts(self.path))
        entries, inner = response + subscripts(self.path[: indexes[0]]), self.path[indexes[0] + 1 :]
        present = f" if {inner[0]!r} in entry" if inner else ""
        return f"all([{self.test('entry' + subscripts(inner))} for entry in {entries}{present}])"


def breaches(schema: Schema | None, body: Any, *, can_say_null: bool) -> Iterator[Breach]:
    """`can_say_null` is whether the description marks nullable fields at all. If not, a null proves nothing."""
    yield from _secrets(schema or {}, body, ())
    for violation in violations(schema, body, "response")[:20] if schema else ():
        yield _breach(violation, schema_at(schema or {}, violation.path), value_at(body, violation.path), can_say_null)


def _breach(violation: Violation, schema: Schema, value: Any, can_say_null: bool) -> Breach:
    path, keyword = violation.path, violation.keyword
    name = next((f"`{key}`" for key in reversed(path) if isinstance(key, str)), "the body")
    types = types_of(schema)
    if keyword == "required" and (missing := re.match(r'"(.+?)"', violation.message)):
        key = missing[1]
        return Breach(
            path, key, keyword, f"leaves out the required `{key}`", f"return `{key}`", lambda v: f"{key!r} in {v}"
        )
    if keyword == "type" and types - {"null"} and (value is not None or can_say_null):
        wanted = " or ".join(sorted(types))
        kinds = ", ".join(_PYTHON_TYPES[kind] for kind in sorted(types - {"null"}))
        kinds = f"({kinds})" if "," in kinds else kinds

        def test(found: str) -> str:
            return f"{found} is None or " * ("null" in types) + f"isinstance({found}, {kinds})"

        return Breach(
            path,
            name,
            keyword,
            f"returns {name} as {json_type(value)}, not {wanted}",
            f"return {name} as {wanted}",
            test,
        )
    if keyword == "enum" and value and len(str(choices := schema.get("enum"))) < 500:
        fault = f"returns a {name} that is not among its documented values"
        return Breach(path, name, keyword, fault, f"return a documented {name}", lambda v: f"{v} in {choices!r}")
    return Breach(path, name, keyword, f"returns {name} against its schema ({keyword})", "", None)


def _secrets(schema: Schema, value: Any, path: JsonPath) -> Iterator[Breach]:
    """Passwords and their hashes, unless the description says that they are returned."""
    if len(path) > 6:
        return
    if isinstance(value, list):
        for index, entry in enumerate(value[:50]):
            yield from _secrets(schema.get("items") or {}, entry, (*path, index))
    for key, inner in value.items() if isinstance(value, dict) else ():
        declared, parts = properties_of(schema).get(key), set(words(key))
        is_password = parts & _PASSWORDS or ({"hash", "hashed"} & parts and {"pin", "secret", "token", "key"} & parts)
        is_meant = declared is not None and not declared.get("writeOnly")
        if isinstance(inner, str) and inner.strip("*") and not is_meant and not parts & _ABOUT_PASSWORDS:
            if is_password or declared:
                yield Breach(path, key, "secret", f"exposes `{key}`", f"not expose `{key}`", _lacks(key), "high")
        else:
            yield from _secrets(declared or {}, inner, (*path, key))


def _lacks(key: str) -> Callable[[str], str]:
    return lambda found: f"{key!r} not in {found}"
