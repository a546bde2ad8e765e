"""The last valid value on each side must be accepted, and no valid value may crash the server."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from explorer.apimap.model import Field, Recipe
from explorer.core.naming import collection_of
from explorer.probes import symptoms
from explorer.probes.inputs.changes import changed, fields_of, place_of
from explorer.probes.inputs.mutations import MAX_TEXT, text_of_length
from explorer.probes.inputs.pairs import pairs_of
from explorer.probes.prober import Probe, Prober, answer_to, expect
from explorer.records.model import Verdict
from explorer.scenario import templates
from explorer.scenario.model import Scenario
from explorer.spec import values
from explorer.spec.schemas import is_nullable, types_of

MAX_CHOICES = 8
MAX_LASTING = 6  # edges tried on an operation whose results cannot be deleted


@dataclass(frozen=True)
class Edge:
    """`inner` is the next value inwards. Only if that is accepted is a refusal an off-by-one, not some other rule."""

    field: Field
    what: str
    value: Any
    inner: Any = None


async def accept_edges(prober: Prober, recipe: Recipe) -> None:
    paired = {field for pair in pairs_of(prober.api_map, recipe) for field in pair[:2]}
    edges = [edge for field in fields_of(recipe) for edge in _edges(recipe, field, is_paired=field in paired)]
    if recipe.made and not prober.api_map.at(recipe.made, "delete"):
        edges = sorted(edges, key=lambda edge: (edge.value is not None, edge.inner is None))[:MAX_LASTING]
    async with prober.stage(recipe) as stage:
        for edge in edges:
            what = f"{place_of(edge.field)} {edge.what}"
            step = changed(recipe, {edge.field: edge.value})
            scenario = Scenario(
                title=f"{recipe.operation.key} must accept {what}"[:300],
                setup=stage.setup,
                steps=[step],
                expect=[expect("The request succeeds", "response.is_success", "spec")],
            )
            cause = f"validation {collection_of(recipe.operation.path)} {edge.field.place} {edge.field.label} valid"
            fault = f"{recipe.operation.key} refuses {what}"
            candidate = Probe(
                recipe.operation, "input", scenario, fault, what, cause, is_general=edge.field.place != "body"
            )
            outcome = await prober.run(scenario, stage)
            answer = answer_to(outcome, "response")
            if not answer or not answer.is_client_error:
                await prober.conclude(candidate, outcome)
                continue
            is_off_by_one = edge.inner is not None and answer.status_code in (400, 422)
            if is_off_by_one and not _blames_another(recipe, edge.field, answer.exchange.response_body):
                inner = scenario.changed(steps=[changed(recipe, {edge.field: edge.inner})])
                if (await prober.run(inner, stage)).run.verdict is Verdict.HELD:
                    await prober.conclude(candidate, outcome)
                    continue
            prober.passed(candidate)


def _blames_another(recipe: Recipe, field: Field, body: str) -> bool:
    said = symptoms.complaint(body)
    return any(other.name in said and other.name not in field.label for other in recipe.fields)


def _edges(recipe: Recipe, field: Field, *, is_paired: bool) -> Iterator[Edge]:
    schema, types = field.schema, types_of(field.schema)
    if is_nullable(schema) and field.place == "body" and recipe.step.form is None:
        yield Edge(field, "set to null, which is allowed", None)
    if field.source or "idempoten" in field.name.lower():  # a short key would soon repeat
        return
    if "enum" in schema:
        choices = [choice for choice in schema["enum"] if choice is not None][:MAX_CHOICES]
        yield from (Edge(field, f"= {choice!r}", templates.escape(choice)) for choice in choices)
    elif "boolean" in types:
        yield Edge(field, f"= {str(not field.value).lower()}", not field.value)
    else:
        yield from _limits(field, is_paired=is_paired)


def _limits(field: Field, *, is_paired: bool) -> Iterator[Edge]:
    schema, types = field.schema, types_of(field.schema)
    if types & {"integer", "number"} and "multipleOf" not in schema:
        for bound, name, inwards in zip(values.bounds(schema), ("minimum", "maximum"), (1, -1), strict=True):
            if bound is not None:
                yield Edge(field, f"= {bound}, its {name}", bound, None if is_paired else bound + inwards)
    elif "string" in types and not values.time_kind(field.name, schema):
        for key, name, inwards in (("minLength", "minimum", 1), ("maxLength", "maximum", -1)):
            if 0 < (length := int(schema.get(key, 0))) < MAX_TEXT and values.fits(
                text_of_length(field, length), schema
            ):
                inner = text_of_length(field, max(1, length + inwards))
                yield Edge(field, f"at its {name} length of {length}", text_of_length(field, length), inner)
