"""The ways in which one input can be wrong."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from explorer.apimap.model import Field
from explorer.apimap.steps import MISSING
from explorer.core.naming import number_in
from explorer.scenario.templates import names_read
from explorer.spec import values
from explorer.spec.schemas import is_nullable, types_of

MAX_TEXT = 10_000
BELOW_ZERO = -5
UNKNOWN_FIELD = {"noSuchField": 1}
BAD_FORMATS = {
    "email": "${unique()}.example.com",
    "date": "2031-02-30",
    "date-time": "2031-02-30T25:00:00Z",
    "uuid": "no-such-uuid",
    "uri": "not a url",
    "url": "not a url",
}


@dataclass(frozen=True)
class Mutation:
    """`family` groups mutations that a consistent API treats alike. `what` is said of the input."""

    family: str
    what: str
    value: Any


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
    if "enum" in schema or "const" in schema:
        yield Mutation("enum", "outside its allowed values", "not-a-choice" if "string" in types else 987654321)
    elif types & {"integer", "number"}:
        yield from _numbers(field, types)
    elif "string" in types:
        yield from _texts(field)
    elif "array" in types and is_typed:
        yield from _lists(field)
    elif "object" in types and is_typed and isinstance(field.value, dict):
        yield from _objects(field)


def text_of_length(field: Field, length: int) -> str:
    """Fresh text of exactly this length, which matches the field's pattern if any simple text does."""
    ideas = [f"${{{call}}}" for call in (f"letters({length})", f"letters({length}).upper()", f"digits({length})")]
    pattern = {key: field.schema[key] for key in ("pattern",) if key in field.schema}
    return next((idea for idea in ideas if not pattern or values.fits(idea, pattern)), ideas[0])


def number_for(field: Field, number: float) -> Any:
    """The number, as text where the input takes an amount such as "12.50"."""
    return f"{number:.2f}" if isinstance(field.value, str) else number


def _wrong_types(field: Field, types: set[str], is_typed: bool) -> Iterator[Mutation]:
    types = types - {"null"}
    if types and "string" not in types and (is_typed or not types & {"array", "object"}):
        yield Mutation("type", "of the wrong type", "no-such-value")
    if not is_typed or field.source:
        return
    if types == {"string"}:
        yield Mutation("number for text", "as a number instead of text", 987654321)
        yield Mutation("type", "as an object instead of text", {"a": 1})
    if types == {"boolean"}:
        yield Mutation("text for flag", 'as "false" in quotes', "false")
    if types and types <= {"integer", "number"} and isinstance(field.value, int | float):
        yield Mutation("text for number", "as a number in quotes", str(field.value))
        yield Mutation("flag for number", "as true instead of a number", True)
        if types == {"integer"}:
            yield Mutation("fraction", "as a fraction", field.value + 0.5)


def _numbers(field: Field, types: set[str]) -> Iterator[Mutation]:
    low, high = values.bounds(field.schema)
    step = 1 if "integer" in types else 0.01
    if low is not None:
        yield Mutation("range", f"= {round(low - step, 2)}, below its minimum", round(low - step, 2))
    if low is not None and low > 0:  # 0 is often taken for "not given"
        yield Mutation("range", "= -1, below its minimum", -1)
    if (unit := field.schema.get("multipleOf", 1)) > 1 and isinstance(field.value, int):
        yield Mutation("range", f"= {field.value + 1}, no multiple of {unit}", field.value + 1)
    if high is not None:
        yield Mutation("range", f"= {round(high + step, 2)}, above its maximum", round(high + step, 2))


def _texts(field: Field) -> Iterator[Mutation]:
    schema = field.schema
    shortest = int(schema.get("minLength", 0))
    longest = int(schema.get("maxLength", MAX_TEXT))
    if shortest:
        yield Mutation("length", "left empty", "")
    if shortest > 1:
        yield Mutation("length", f"shorter than {shortest} characters", text_of_length(field, shortest - 1))
    if longest < MAX_TEXT:
        yield Mutation("length", f"longer than {longest} characters", text_of_length(field, longest + 1))
    if "pattern" in schema:
        yield from _against_the_pattern(field)
    if bad := BAD_FORMATS.get(schema.get("format", "")):
        yield Mutation("format", f"set to an invalid {schema['format']}", bad)
    if schema.get("format") == "date-time":
        yield Mutation("format", "set to 30 February", "2031-02-30T10:00:00Z")


def _against_the_pattern(field: Field) -> Iterator[Mutation]:
    """A check that is not anchored passes whatever stands before or after a match."""
    texts = {"left blank": "   ", "against its pattern": "${letters(6)} !"}
    if isinstance(field.value, str) and not names_read(field.value):
        texts |= {"with a stray start": f"!{field.value}", "with a stray end": f"{field.value}!"}
    if number_in(field.value):
        texts["below zero"] = f"-{field.value}"
    for what, text in texts.items():
        if not values.fits(text, {"pattern": field.schema["pattern"]}):
            yield Mutation("pattern", what, text)


def _lists(field: Field) -> Iterator[Mutation]:
    schema = field.schema
    first = field.value[:1] if isinstance(field.value, list) else []
    if schema.get("minItems"):
        yield Mutation("length", "left empty", [])
    if first and (most := schema.get("maxItems", 999)) < 200:
        yield Mutation("length", f"longer than {most} items", first * (int(most) + 1))
    if first and schema.get("uniqueItems") and not values.is_fresh(first[0]):
        yield Mutation("length", "with one item twice", first * 2)


def _objects(field: Field) -> Iterator[Mutation]:
    schema, members = field.schema, list(field.value.values())
    if schema.get("additionalProperties") is False:
        yield Mutation("unknown", "with an unknown field", field.value | UNKNOWN_FIELD)
    if schema.get("minProperties"):
        yield Mutation("length", "left empty", {})
    if members and (most := schema.get("maxProperties", 999)) < 200 and "properties" not in schema:
        yield Mutation("length", f"with more than {most} fields", {f"k{n}": members[0] for n in range(int(most) + 1)})
