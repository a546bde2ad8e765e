"""The ways in which one field can be wrong."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from explorer.apimap.model import Field
from explorer.core.naming import number_in
from explorer.core.text import words
from explorer.probes.inputs.changes import MISSING
from explorer.scenario.model import Basis
from explorer.spec import values
from explorer.spec.schemas import is_nullable, types_of

MAX_TEXT = 10_000

_BAD_FORMATS = {
    "email": "${unique()}.example.com",
    "date": "2031-02-30",
    "date-time": "2031-02-30T25:00:00Z",
    "uuid": "no-such-uuid",
    "uri": "not a url",
    "url": "not a url",
}
_NEVER_NEGATIVE = values.SUPPLIES | {"price", "quantity", "qty", "cost", "weight", "duration", "age"}
_MAY_BE_NEGATIVE = frozenset({"delta", "change", "adjustment", "offset", "diff"})


@dataclass(frozen=True)
class Mutation:
    """`family` groups mutations that a consistent API treats alike. `what` is said of the field."""

    family: str
    what: str
    value: Any
    basis: Basis = "spec"


def mutations(field: Field, *, is_typed: bool) -> Iterator[Mutation]:
    """`is_typed` is false where every value travels as text, as in a query or a form."""
    schema, types = field.schema, types_of(field.schema)
    if field.required and isinstance(field.path[-1], str) and "default" not in schema:
        yield Mutation("missing", "missing", MISSING)
    if is_typed and types and not is_nullable(schema):
        yield Mutation("null", "set to null", None)
    yield from _wrong_types(field, types, is_typed)
    if field.source:
        return
    if "enum" in schema:
        yield Mutation("enum", "outside its allowed values", "not-a-choice" if "string" in types else 987654321)
    elif types & {"integer", "number"}:
        yield from _numbers(field, types)
    elif "string" in types:
        yield from _texts(field)
    elif "array" in types and is_typed:
        if schema.get("minItems"):
            yield Mutation("length", "left empty", [])
        if isinstance(field.value, list) and (most := schema.get("maxItems", 999)) < 200:
            yield Mutation("length", f"longer than {most} items", field.value[:1] * (int(most) + 1))


def _wrong_types(field: Field, types: set[str], is_typed: bool) -> Iterator[Mutation]:
    types = types - {"null"}
    if types and "string" not in types and (is_typed or not types & {"array", "object"}):
        yield Mutation("type", "of the wrong type", "no-such-value")
    if not is_typed or field.source:
        return
    if types == {"string"}:
        yield Mutation("number for text", "as a number instead of text", 987654321)
        yield Mutation("type", "as an object instead of text", {"a": 1})
    if types and types <= {"integer", "number"} and isinstance(field.value, int | float):
        yield Mutation("text for number", "as a number in quotes", str(field.value))
        if types == {"integer"}:
            yield Mutation("fraction", "as a fraction", field.value + 0.5)


def _numbers(field: Field, types: set[str]) -> Iterator[Mutation]:
    low, high = values.bounds(field.schema)
    step = 1 if "integer" in types else 0.01
    parts, said = set(words(field.name)), field.schema.get("description", "").lower()
    may_be_negative = parts & _MAY_BE_NEGATIVE or "negative" in said or "-1" in said
    if low is not None:
        yield Mutation("range", f"= {round(low - step, 2)}, below its minimum", round(low - step, 2))
    elif field.place == "body" and parts & _NEVER_NEGATIVE and not may_be_negative:
        yield Mutation("sense", "below zero", -5, "assumption")
    if high is not None:
        yield Mutation("range", f"= {round(high + step, 2)}, above its maximum", round(high + step, 2))


def _texts(field: Field) -> Iterator[Mutation]:
    schema = field.schema
    shortest, longest = int(schema.get("minLength", 0)), int(schema.get("maxLength", MAX_TEXT))
    if shortest:
        yield Mutation("length", "left empty", "")
    if shortest > 1:
        yield Mutation("length", f"shorter than {shortest} characters", text_of_length(field, shortest - 1))
    if longest < MAX_TEXT:
        yield Mutation("length", f"longer than {longest} characters", text_of_length(field, longest + 1))
    if "pattern" in schema:
        unmatched = {"pattern": schema["pattern"]}
        texts = {"left blank": "   ", "against its pattern": "${letters(6)} !"}
        for what, text in (texts | ({"below zero": f"-{field.value}"} if number_in(field.value) else {})).items():
            if not values.fits(text, unmatched):
                yield Mutation("pattern", what, text)
    if bad := _BAD_FORMATS.get(schema.get("format", "")):
        yield Mutation("format", f"set to an invalid {schema['format']}", bad)
    elif words(field.name)[-1:] == ["email"] and field.place == "body":
        yield Mutation("sense", "set to an invalid email", _BAD_FORMATS["email"], "assumption")


def text_of_length(field: Field, length: int) -> str:
    """Fresh text of exactly this length, which matches the field's pattern if any simple text does."""
    ideas = [f"${{{call}}}" for call in (f"letters({length})", f"letters({length}).upper()", f"digits({length})")]
    pattern = {key: field.schema[key] for key in ("pattern",) if key in field.schema}
    return next((idea for idea in ideas if not pattern or values.fits(idea, pattern)), ideas[0])
