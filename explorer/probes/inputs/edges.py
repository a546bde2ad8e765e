"""The last valid value on each side must be accepted, and no valid value may crash the server."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe
from explorer.apimap.promises import of_recipe
from explorer.apimap.steps import changed
from explorer.core.naming import collection_of
from explorer.probes.experiment import ALLOWED_NULL, SPEC, Checks, Premise, Rule
from explorer.probes.inputs.mutations import MAX_TEXT, text_of_length
from explorer.probes.inputs.variation import fields_to_vary, varied
from explorer.probes.wording import input_name
from explorer.scenario import templates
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


def edges_are_accepted(api_map: ApiMap, recipe: Recipe) -> Checks:
    promises = api_map.promises
    paired = {label for order in of_recipe(promises.orders, recipe) for label in (order.low, order.high)}
    keys = {promise.input for promise in of_recipe(promises.idempotent, recipe)}  # a short one would soon repeat
    for form, usable in fields_to_vary(recipe):
        fields = [field for field in usable if field.label not in keys]
        edges = [edge for field in fields for edge in _edges(form, field, is_paired=field.label in paired)]
        if form.made and not api_map.at(form.made, "delete"):
            edges = sorted(edges, key=lambda edge: (edge.value is not None, edge.inner is None))[:MAX_LASTING]
        for edge in edges:
            what = f"{input_name(edge.field)} {edge.what}"
            step = changed(form, {edge.field: edge.value})
            inner = None if edge.inner is None else changed(form, {edge.field: edge.inner}, "inner")
            must, rules = ("accept", [_rule(form, edge, what)]) if inner else ("survive", [])
            oddity = ALLOWED_NULL if edge.value is None else ""
            yield varied(api_map, form, f"{must} {what}", what, step, rules, [edge.field], oddity=oddity, last=inner)


def _rule(recipe: Recipe, edge: Edge, what: str) -> Rule:
    field = edge.field
    others = [other.name for other in recipe.fields if other.name not in field.label and len(other.name) > 3]
    is_about_it = f"response.is_success or not any([name in response.text for name in {others!r}])"
    premises = [
        Premise("response.is_success or response.status_code in (200, 400, 422)", "it was refused for another reason"),
        Premise(f"{is_about_it} or {field.name!r} in response.text", "the refusal is about another input"),
        Premise("inner.is_success", "the next value inwards is refused too"),
    ]
    cause = f"validation {collection_of(recipe.operation.path)} {field.place} {field.label} valid"
    return Rule("The request succeeds", "response.is_success", f"{what} is refused", cause, SPEC, only_if=premises)


def _edges(recipe: Recipe, field: Field, *, is_paired: bool) -> Iterator[Edge]:
    schema, types = field.schema, types_of(field.schema)
    if is_nullable(schema) and field.place == "body" and recipe.step.form is None:
        yield Edge(field, "set to null, which is allowed", None)
    if field.source:
        return
    if "enum" in schema:
        choices = [choice for choice in schema["enum"] if choice is not None][:MAX_CHOICES]
        yield from (Edge(field, f"= {choice!r}", templates.escape(choice)) for choice in choices if choices[1:])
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
            length = int(schema.get(key, 0))
            if 0 < length < MAX_TEXT and values.fits(text := text_of_length(field, length), schema):
                inner = text_of_length(field, max(1, length + inwards))
                is_likely_taken = length < 4  # so short a text may be a duplicate
                yield Edge(field, f"at its {name} length of {length}", text, None if is_likely_taken else inner)
