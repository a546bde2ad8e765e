"""Rules on inputs that no schema states: an order between two, and limits that depend on another's value."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any

from explorer.apimap.model import Field, Recipe
from explorer.apimap.promises import RECORD, Exclusive, Invariant, Limit, Order, Promise
from explorer.apimap.steps import holders_of
from explorer.core.json_paths import subscripts
from explorer.core.text import words
from explorer.discover.promises.sentences import sentences_of, spelt
from explorer.spec import prose, values
from explorer.spec.schemas import types_of

_LOWER = values.STARTS | {"min", "minimum", "low", "lower", "first", "earliest"}
_UPPER = values.ENDS | {"max", "maximum", "high", "upper", "last", "latest"}
_BELOW = re.compile(
    r"(?<!not be )(?<!not )(lower|less|smaller|shorter|earlier) than|(?<!not )be (below|before)"
    r"|not (be )?(exceed|after|above|(greater|higher|larger|later|more) than)",
    re.I,
)
_ABOVE = re.compile(
    r"(?<!not be )(?<!not )(higher|greater|later) than|(?<!not )be (above|after)"
    r"|not (be )?(before|below|(lower|less|smaller|earlier) than)",
    re.I,
)
_EXCLUSIVE = re.compile(r"\b((exactly|only|at most) one of|mutually exclusive|not both)\b", re.I)
_NEEDED = re.compile(r"\b(requir\w+|need\w*|mandatory|must (be )?(given|sent|set|provided|present|have|include))", re.I)
_NEGATED = re.compile(r"\b(not|no|never|unless|except|optional|otherwise|without|other than)\b|n't", re.I)
_NEVER_NEGATIVE = values.SUPPLIES | {"price", "quantity", "qty", "cost", "weight", "duration", "age"}
_MAY_BE_NEGATIVE = re.compile(r"delta|change|adjust|offset|diff|negative|signed|-1\b", re.I)


def promises_of(recipe: Recipe) -> Iterator[Promise]:
    fields = [field for field in recipe.fields if field.place == "body" and not field.source]
    for order in _orders(recipe, [field for field in fields if values.scale_of(field.name, field.schema)]):
        yield order
        yield from _as_invariant(recipe, order)
    yield from _exclusive(recipe, fields)
    for field in fields:
        yield from _conditional_limits(recipe, field, fields)
        yield from _limits_by_name(recipe, field)


def may_be_negative(recipe: Recipe, field: Field) -> bool:
    said = [field.name, field.schema.get("description", ""), recipe.operation.path, prose.text_of(recipe.operation)]
    return any(map(_MAY_BE_NEGATIVE.search, said))


def _orders(recipe: Recipe, ordered: list[Field]) -> Iterator[Order]:
    """An update is also held to the rules that the description gives where the record is created."""
    creation = recipe.target.recipe.fields if recipe.role == "update" and recipe.target else []
    said = {f: " ".join(o.schema.get("description", "") for o in [f, *creation] if o.path == f.path) for f in ordered}
    for low, high in itertools.permutations(ordered, 2):
        scales = {values.scale_of(field.name, field.schema) for field in (low, high)}
        if low.path[:-1] != high.path[:-1] or len(scales) > 1:
            continue
        stated = _comparing(recipe, low, said[low], _BELOW, high) or _comparing(recipe, high, said[high], _ABOVE, low)
        if stated:
            yield Order(operation=recipe.key, low=low.label, high=high.label, because=stated)
        elif _are_named_as_ends(low, high, is_number=scales == {"number"}):
            yield Order(operation=recipe.key, low=low.label, high=high.label, source="name")


def _comparing(recipe: Recipe, field: Field, said: str, relation: re.Pattern[str], other: Field) -> str | None:
    """The words that set a field against another: in what is `said` of the field, or in a sentence on both."""
    is_plainly_a_name = len(words(other.name)) > 1
    if relation.search(said) and (f"`{other.name}`" in said or (is_plainly_a_name and other.name in said)):
        return said.strip()
    subject, compared = (rf"`?\b{re.escape(each.name)}\b`?" for each in (field, other))
    stated = re.compile(rf"{subject}(?: \w+){{0,3}} \w*?(?:{relation.pattern})(?: \w+){{0,4}} {compared}", re.I)
    creation = recipe.target.recipe if recipe.role == "update" and recipe.target else recipe
    holders = [*holders_of(recipe, field), *holders_of(creation, field)]
    of_holders = prose.sentences(" ".join(holder.schema.get("description", "") for holder in holders))
    return next(filter(stated.search, [*sentences_of(recipe.operation), *of_holders]), None)


def _are_named_as_ends(low: Field, high: Field, *, is_number: bool) -> bool:
    lows, highs = set(words(low.name)), set(words(high.name))
    same_measure = lows - _LOWER == highs - _UPPER or not is_number
    return bool(lows & _LOWER and highs & _UPPER) and same_measure


def _as_invariant(recipe: Recipe, order: Order) -> Iterator[Invariant]:
    """What a creation must not be sent, no later write may bring about."""
    resource = recipe.made
    low = recipe.input(order.low)
    high = recipe.input(order.high)
    places = resource.view.shape.places(recipe.fields) if resource and resource.view else {}
    if resource and low and high and low in places and high in places:
        first, last = (f"{RECORD}{subscripts(places[each][:-1])}.get({places[each][-1]!r})" for each in (low, high))
        measure = {"number": "float", "clock": "str"}.get(values.scale_of(low.name, low.schema) or "", "timestamp")
        holds = f"{first} is None or {last} is None or {measure}({first}) <= {measure}({last})"
        says = f"`{low.name}` is not beyond `{high.name}`"
        yield Invariant(resource=resource.name, says=says, holds=holds, because=order.because, source=order.source)


def _exclusive(recipe: Recipe, fields: list[Field]) -> Iterator[Exclusive]:
    optional = [field for field in fields if not field.required and len(field.path) == 1]
    texts: list[tuple[str, Field | None]] = [(text, None) for text in sentences_of(recipe.operation)]
    texts += [(text, field) for field in optional for text in prose.sentences(field.schema.get("description", ""))]
    for text, subject in texts:
        named = [field.label for field in optional if field is subject or f"`{field.name}`" in text]
        if len(named) > 1 and _EXCLUSIVE.search(text):
            yield Exclusive(operation=recipe.key, inputs=named, because=text)


def _conditional_limits(recipe: Recipe, field: Field, fields: list[Field]) -> Iterator[Limit]:
    """From a sentence that names this input and one value of another: "at most 10 for `small` ones"."""
    own = prose.sentences(field.schema.get("description", ""))
    naming = [text for text in sentences_of(recipe.operation) if re.search(rf"\b{spelt(field.name)}\b", text)]
    is_number = values.scale_of(field.name, field.schema) == "number"
    others = [other for other in fields if other.path[: len(field.path)] != field.path]  # a part of it is no condition
    for text in [*own, *naming]:
        rest = re.sub(rf"`?\b{spelt(field.name)}\b`?", " ", text)
        conditions = list(_conditions_in(rest, others))
        if len(conditions) != 1:
            continue
        facts: dict[str, Any] = {"operation": recipe.key, "input": field.label, "when": conditions[0], "because": text}
        most = _upper_bound(rest) if is_number else None
        if most is not None:
            yield Limit(**facts, at_most=most)
        elif not field.required and _NEEDED.search(rest) and not _NEGATED.search(rest):
            yield Limit(**facts, required=True)


def _conditions_in(text: str, fields: list[Field]) -> Iterator[dict[str, Any]]:
    for field in fields:
        choices = [choice for choice in field.schema.get("enum", ()) if isinstance(choice, str)]
        for choice in choices if len(choices) > 1 else ():
            if re.search(rf"(?<![\w-]){re.escape(choice)}(?![\w-])", text):
                yield {field.label: choice}
        is_flag = "boolean" in types_of(field.schema) and not re.search(r"\bfalse\b", text, re.I)
        if is_flag and re.search(rf"\b{spelt(field.name)}\b", text):
            yield {field.label: True}


def _upper_bound(text: str) -> float | None:
    limited = re.search(r"\b(?:limited|capped) (?:to|at)\b\D{0,12}(\d+)", text, re.I)
    return int(limited[1]) if limited else prose.stated_range(text)[1]


def _limits_by_name(recipe: Recipe, field: Field) -> Iterator[Limit]:
    parts, schema = words(field.name), field.schema
    is_unbounded = values.scale_of(field.name, schema) == "number" and values.bounds(schema)[0] is None
    is_signed = _MAY_BE_NEGATIVE.search(f"{field.name} {schema.get('description', '')}")
    if is_unbounded and _NEVER_NEGATIVE.intersection(parts) and not is_signed:
        yield Limit(operation=recipe.key, input=field.label, at_least=0, source="name")
    if parts[-1:] == ["email"] and "string" in types_of(schema) and "format" not in schema:
        yield Limit(operation=recipe.key, input=field.label, format="email", source="name")
