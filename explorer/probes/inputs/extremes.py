"""Input that the description says nothing about. Any answer will do, except a crash."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeVar

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe
from explorer.apimap.paths import may_create_in_place, path_schema
from explorer.apimap.steps import bound_by, changed, step_of, variable_fields
from explorer.probes.experiment import Checks, Experiment
from explorer.probes.responses.unknown import with_last_key
from explorer.probes.wording import input_name
from explorer.scenario.model import Step
from explorer.spec.schemas import types_of

LARGEST = 2**63 - 1
MAX_LASTING = 4  # values tried on an operation whose results cannot be deleted
_BODIES = {"malformed JSON": '{"a": ', "an empty body": "", "a body of null": "null", "a list as the body": "[]"}
_MEDIA_TYPES = ("text/plain", "application/json; charset=nonsense", "multipart/form-data")
_HUGE = ("the largest 64-bit number", "a number beyond 64 bits")

Case = TypeVar("Case")


def odd_request_is_survived(api_map: ApiMap, recipe: Recipe) -> Checks:
    """The body as a whole, its Content-Type, and the last key in the path."""
    cases: list[tuple[str, str, Step]] = []
    if recipe.step.body is not None and not recipe.is_derived:
        for what, text in _BODIES.items():
            cases.append((what, "an odd body", step_of(recipe, "response", body=None, text=text)))
        for media_type in _MEDIA_TYPES:
            headers = recipe.step.headers | {"Content-Type": media_type}
            cases.append((f"a Content-Type of {media_type}", media_type, step_of(recipe, "response", headers=headers)))
    general = len(cases)
    if recipe.address and recipe.address[-1].resource and not (recipe.step.let or recipe.is_derived):
        name = recipe.operation.path_names[-1]
        is_number = "integer" in types_of(path_schema(recipe.operation, name))
        is_number &= not may_create_in_place(recipe.operation)
        odd = {"= -1": -1, "beyond 64 bits": LARGEST + 1, "not being a number": "no-such-id"} if is_number else {}
        cases += [(f"{{{name}}} {what}", f"a key {what}", with_last_key(recipe, value)) for what, value in odd.items()]
    setup, plain = api_map.setup(recipe.given), step_of(recipe, "response")
    for index, (what, oddity, step) in _limited(api_map, recipe, list(enumerate(cases))):
        is_general = index < general
        yield Experiment(recipe, f"survive {what}", what, setup, [step], (), (), oddity, is_general, plain)


def odd_value_is_survived(api_map: ApiMap, recipe: Recipe) -> Checks:
    """After an odd write, what it touched is read again: a bad value often crashes the reader, not the writer."""
    fields = [] if recipe.is_derived else variable_fields(recipe)
    cases = [(field, what, value) for field in fields for what, value in _oddities(recipe, field)]
    setup, plain = api_map.setup(recipe.given), step_of(recipe, "response")
    changes_it = not recipe.is_read and recipe.role != "delete"
    readers = [api_map.reader(resource) for resource in recipe.touched[:1] if changes_it]
    lister = api_map.lister(recipe.made) if recipe.made else None
    for field, what, value in _limited(api_map, recipe, cases):
        steps, is_huge = [changed(recipe, {field: value})], what in _HUGE
        if value == LARGEST and changes_it and not recipe.step.let:
            steps.append(changed(recipe, {field: value}, "again"))  # two of them overflow a sum
        for read, step_id in [*((reader, "after") for reader in readers), (lister if is_huge else None, "listing")]:
            if read and read.step.reads() <= bound_by(setup):
                steps.append(step_of(read, step_id))
        situation = f"{input_name(field)} set to {what}"
        oddity = "a huge number" if is_huge else what
        is_general = field.place != "body"
        yield Experiment(
            recipe, f"survive {situation}", situation, setup, steps, (), [field.label], oddity, is_general, plain
        )


def _limited(api_map: ApiMap, recipe: Recipe, cases: list[Case]) -> list[Case]:
    lasts = recipe.made and not recipe.address and not api_map.at(recipe.made, "delete")
    return cases[:: max(1, len(cases) // MAX_LASTING)] if lasts and len(cases) > 3 * MAX_LASTING else cases


def _oddities(recipe: Recipe, field: Field) -> Iterator[tuple[str, Any]]:
    schema, types = field.schema, types_of(field.schema)
    is_key = recipe.made is not None and field.name in recipe.made.key_fields
    if field.place == "header":
        yield from (("something malformed", '"; no-such-value'), ("nothing", ""))
    elif "enum" in schema or field.source:
        return
    elif types & {"integer", "number"}:
        if "maximum" not in schema:
            yield _HUGE[0], LARGEST
        if "maximum" not in schema or field.place == "body":  # it may overflow before it is compared with its limit
            yield _HUGE[1], LARGEST + 1
        if "minimum" not in schema:
            yield from (("0", 0), ("-1", -1))
    elif schema.get("format") in ("date", "date-time"):
        time = "T23:59:59Z" if schema["format"] == "date-time" else ""
        yield from (("the year 9999", f"9999-12-31{time}"), ("the year 1", f"0001-01-01{time}"))
    elif "string" in types and not is_key and "pattern" not in schema:
        yield from _odd_texts(field, is_read=recipe.is_read)
    elif field.place == "body" and types & {"array", "object"}:
        yield ("an empty list", []) if "array" in types else ("an empty object", {})


def _odd_texts(field: Field, *, is_read: bool) -> Iterator[tuple[str, str]]:
    if not field.schema.get("minLength"):
        yield "empty text", ""
    if "maxLength" not in field.schema and field.place == "body":
        yield "5,000 characters", "${letters(5000)}"
    if field.place == "query" or is_read:
        yield from (("a lone dot", "."), ("a lone minus", "-"), ("an unknown word", "${letters(8)}"))
    yield "text with quotes, an emoji and a NUL", "${unique()}'\"%\\é\U0001f600\x00"
