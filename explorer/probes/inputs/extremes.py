"""Input that the description says nothing about. Any answer will do, except a crash."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from explorer.apimap.model import Field, Recipe
from explorer.probes.inputs.changes import changed, fields_of, place_of
from explorer.probes.prober import Probe, Prober, step_of
from explorer.probes.responses.unknown import last_id_schema, with_last_id
from explorer.runner.shared_setup import SharedSetup
from explorer.scenario.model import Scenario, Step
from explorer.spec.schemas import types_of

LARGEST = 2**63 - 1
MAX_LASTING = 4  # values tried on an operation whose results cannot be deleted

_BODIES = {"malformed JSON": '{"a": ', "an empty body": "", "a body of null": "null", "a list as the body": "[]"}


async def probe_request(prober: Prober, recipe: Recipe) -> None:
    """The body as a whole, its Content-Type, and the last id in the path."""
    cases: dict[str, Step] = {}
    if recipe.step.body is not None:
        cases = {what: step_of(recipe, "response", body=None, text=text) for what, text in _BODIES.items()}
        for media_type in ("text/plain", "application/json; charset=nonsense", "multipart/form-data"):
            headers = recipe.step.headers | {"Content-Type": media_type}
            cases[f"a Content-Type of {media_type}"] = step_of(recipe, "response", headers=headers)
    general = set(cases)
    if recipe.address and recipe.address[-1].resource and not recipe.step.let and recipe.operation.method != "PUT":
        name = recipe.operation.path_names[-1]
        is_number = "integer" in types_of(last_id_schema(recipe))
        odd = {"= -1": -1, "beyond 64 bits": LARGEST + 1, "not being a number": "no-such-id"} if is_number else {}
        cases |= {f"{{{name}}} {what}": with_last_id(recipe, value) for what, value in odd.items()}
    if cases:
        async with prober.stage(recipe) as stage:
            for what, step in _limited(prober, recipe, list(cases.items())):
                await _must_not_crash(prober, recipe, stage, what, [step], is_general=what in general)


async def probe_fields(prober: Prober, recipe: Recipe) -> None:
    """After an odd write, what it touched is read again: a bad value often crashes the reader, not the writer."""
    cases = [(field, what, value) for field in fields_of(recipe) for what, value in _oddities(recipe, field)]
    if not cases:
        return
    readers = [] if recipe.is_read or recipe.role == "delete" else map(prober.api_map.reader, recipe.touched[:1])
    async with prober.stage(recipe) as stage:
        known = {name for step in stage.setup for name in step.binds}
        reads = [step_of(reader, "after") for reader in readers if reader and reader.step.reads() <= known]
        for field, what, value in _limited(prober, recipe, cases):
            steps = [changed(recipe, {field: value})]
            if value == LARGEST and not recipe.is_read and not recipe.step.let:
                steps.append(changed(recipe, {field: value}, "again"))  # two of them overflow a sum
            situation = f"{place_of(field)} set to {what}"
            await _must_not_crash(prober, recipe, stage, situation, steps + reads, is_general=field.place != "body")


def _limited(prober: Prober, recipe: Recipe, cases: list[Any]) -> list[Any]:
    lasts = recipe.made and not recipe.address and not prober.api_map.at(recipe.made, "delete")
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
            yield from (("the largest 64-bit number", LARGEST), ("a number beyond 64 bits", LARGEST + 1))
        if "minimum" not in schema:
            yield from (("0", 0), ("-1", -1))
    elif schema.get("format") in ("date", "date-time"):
        time = "T23:59:59Z" if schema["format"] == "date-time" else ""
        yield from (("the year 9999", f"9999-12-31{time}"), ("the year 1", f"0001-01-01{time}"))
    elif "string" in types and not is_key and "pattern" not in schema:
        yield from _odd_texts(field)
    elif field.place == "body" and types & {"array", "object"}:
        yield ("an empty list", []) if "array" in types else ("an empty object", {})


def _odd_texts(field: Field) -> Iterator[tuple[str, str]]:
    if not field.schema.get("minLength"):
        yield "empty text", ""
    if "maxLength" not in field.schema and field.place == "body":
        yield "5,000 characters", "${letters(5000)}"
    if field.place == "query":
        yield from (("a lone dot", "."), ("a lone minus", "-"), ("an unknown word", "${letters(8)}"))
    yield "text with quotes, an emoji and a NUL", "${unique()}'\"%\\é\U0001f600\x00"


async def _must_not_crash(
    prober: Prober, recipe: Recipe, stage: SharedSetup, situation: str, steps: list[Step], *, is_general: bool
) -> None:
    title = f"{recipe.operation.key} must not crash on {situation}"[:300]
    scenario = Scenario(title=title, setup=stage.setup, steps=steps)
    probe = Probe(recipe.operation, "input", scenario, "", situation, cause="", is_general=is_general)
    await prober.check(probe, stage)
