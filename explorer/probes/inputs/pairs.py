"""Fields that are valid alone and invalid together: an end before its start, a minimum above its maximum."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe
from explorer.core.naming import collection_of
from explorer.core.text import words
from explorer.probes.inputs.changes import changed, echoes, fields_of, with_control
from explorer.probes.prober import Probe, Prober, answer_to, expect, step_of
from explorer.records.model import Verdict
from explorer.scenario.model import Basis, Scenario, Step
from explorer.spec import prose, values
from explorer.spec.schemas import types_of

LONG_AGO = -400

_LOWER = values.STARTS | {"min", "minimum", "low", "lower", "first", "earliest"}
_UPPER = values.ENDS | {"max", "maximum", "high", "upper", "last", "latest"}
_BELOW = re.compile(
    r"(?<!not be )(?<!not )(lower|less|smaller|earlier) than|(?<!not )be (below|before)"
    r"|not (be )?(exceed|after|above|(greater|higher|larger|later|more) than)",
    re.I,
)
_ABOVE = re.compile(
    r"(?<!not be )(?<!not )(higher|greater|later) than|(?<!not )be (above|after)"
    r"|not (be )?(before|below|(lower|less|smaller|earlier) than)",
    re.I,
)


class Pair(NamedTuple):
    low: Field
    high: Field
    basis: Basis
    because: str = ""


def pairs_of(api_map: ApiMap, recipe: Recipe) -> list[Pair]:
    """An update is also held to the rules that the description gives where the thing is created."""
    ordered = [f for f in fields_of(recipe) if f.place == "body" and not f.source and _scale(f)]
    creation = recipe.target.recipe.fields if recipe.role == "update" and recipe.target else []
    said = {f: " ".join(o.schema.get("description", "") for o in [f, *creation] if o.path == f.path) for f in ordered}
    pairs = []
    for low, high in itertools.permutations(ordered, 2):
        if low.path[:-1] != high.path[:-1] or _scale(low) != _scale(high):
            continue
        if rule := _comparing(recipe, low, said[low], _BELOW, high) or _comparing(
            recipe, high, said[high], _ABOVE, low
        ):
            pairs.append(Pair(low, high, "spec", rule))
        elif _are_named_as_ends(low, high):
            pairs.append(Pair(low, high, "assumption"))
    return pairs


def _comparing(recipe: Recipe, field: Field, said: str, relation: re.Pattern[str], other: Field) -> str | None:
    """The words that set a field against another: in what is `said` of the field, or in a sentence on both."""
    is_plainly_a_name = len(words(other.name)) > 1
    if relation.search(said) and (f"`{other.name}`" in said or (is_plainly_a_name and other.name in said)):
        return said.strip()
    subject, compared = (rf"`?\b{re.escape(each.name)}\b`?" for each in (field, other))
    stated = re.compile(rf"{subject}(?: \w+){{0,3}} \w*?(?:{relation.pattern})(?: \w+){{0,4}} {compared}", re.I)
    return next(filter(stated.search, prose.sentences(prose.text_of(recipe.operation))), None)


def _scale(field: Field) -> str | None:
    is_number = types_of(field.schema) & {"integer", "number"} and "enum" not in field.schema
    return "number" if is_number else values.time_kind(field.name, field.schema)


def _are_named_as_ends(low: Field, high: Field) -> bool:
    lows, highs = set(words(low.name)), set(words(high.name))
    same_measure = lows - _LOWER == highs - _UPPER or _scale(low) != "number"
    return bool(lows & _LOWER and highs & _UPPER) and same_measure


def _points(pair: Pair) -> list[Any] | None:
    """Four rising values that both fields allow."""
    if (scale := _scale(pair.low)) and scale != "number":
        return [values.moment(scale, days) for days in (1, 3, 5, 7)]
    lows, highs = zip(*(values.bounds(field.schema) for field in pair[:2]), strict=True)
    start = max([1, *(bound for bound in lows if bound is not None)])
    fits = all(bound is None or start + 6 <= bound for bound in highs)
    return [start + step for step in (0, 2, 4, 6)] if fits else None


async def refuse_contradictions(prober: Prober, recipe: Recipe) -> None:
    setup = prober.api_map.setup(recipe.given)
    for pair in pairs_of(prober.api_map, recipe):
        if points := _points(pair):
            await _probe_pair(prober, recipe, setup, pair, points)
    for what, changes, because in _conditional_limits(recipe):
        refusal = expect("The request is refused", "response.is_client_error", "spec", because)
        scenario = with_control(
            recipe, setup, f"{recipe.operation.key} must refuse {what}", changed(recipe, changes), refusal
        )
        await prober.check(_probe(recipe, scenario, what, list(changes)))
    if recipe.role == "action" and recipe.preparations:
        await _probe_backdating(prober, recipe, setup)


async def _probe_pair(prober: Prober, recipe: Recipe, setup: list[Step], pair: Pair, points: list[Any]) -> None:
    (low, high, basis, because), (below, first, second, above) = pair, points
    ordered = changed(recipe, {low: first, high: second}, "first")
    control = Scenario(title="In order", setup=setup, steps=[ordered.changed(control=True)])
    if (await prober.run(control)).run.verdict is not Verdict.HELD:
        return
    word = "above" if _scale(low) == "number" else "after"
    wrong = f"`{low.label}` {word} `{high.label}`"
    cases = [(wrong, setup, changed(recipe, {low: second, high: first}))]
    if recipe.is_partial and not (low.required or high.required):
        bare = step_of(recipe, "response", body={})
        for field, value in ((high, below), (low, above)):
            alone = changed(recipe, {field: value}, base=bare)
            cases.append((f"a change to `{field.label}` alone that leaves {wrong}", [*setup, ordered], alone))
    for what, given, step in cases:
        refusal = expect("The request is refused", "response.is_client_error", basis, because)
        scenario = Scenario(
            title=f"{recipe.operation.key} must refuse {what}", setup=given, steps=[step], expect=[refusal]
        )
        if given is setup:
            scenario = scenario.changed(
                steps=[step, changed(recipe, {low: first, high: second}, "control").changed(control=True)]
            )
        candidate, outcome = _probe(recipe, scenario, what, [low, high]), await prober.run(scenario)
        answer = answer_to(outcome, "response")
        kept = [echo for field in (low, high) for _, echo in list(echoes(recipe, field, answer and answer.data))[:1]]
        if answer and answer.is_success and len(kept) == 2 and (None in kept or not _is_above(*kept)):
            prober.passed(candidate)  # put in order, or not stored
        else:
            await prober.conclude(candidate, outcome)


def _is_above(low: Any, high: Any) -> bool:
    return isinstance(low, str) == isinstance(high, str) and bool(low > high)


def _conditional_limits(recipe: Recipe) -> Iterator[tuple[str, dict[Field, Any], str]]:
    """A limit that the prose sets for one value of another field: "at most 10 for `small` ones"."""
    fields = [field for field in fields_of(recipe) if field.place == "body"]
    choices = [
        (field, choice) for field in fields for choice in field.schema.get("enum", ()) if isinstance(choice, str)
    ]
    for field in (field for field in fields if _scale(field) == "number"):
        for clause in prose.sentences(field.schema.get("description", "")):
            named = [(other, choice) for other, choice in choices if re.search(rf"\b{re.escape(choice)}\b", clause)]
            if len(named) == 1 and (most := prose.stated_range(clause)[1]) is not None:
                other, choice = named[0]
                what = f"`{field.label}` above {most} when `{other.label}` is {choice!r}"
                yield what, {other: choice, field: most + 1}, clause


async def _probe_backdating(prober: Prober, recipe: Recipe, setup: list[Step]) -> None:
    """An action cannot be dated before the one that had to precede it."""
    earlier = [
        field for before in recipe.preparations for field in before.fields if _scale(field) not in (None, "number")
    ]
    for field in fields_of(recipe) if earlier else ():
        if (scale := values.time_kind(field.name, field.schema)) and field.place == "body":
            what = f"`{field.label}` before the `{earlier[0].label}` that had to precede it"
            refusal = expect("The request is refused", "response.is_client_error", "assumption")
            step = changed(recipe, {field: values.moment(scale, LONG_AGO)})
            scenario = with_control(recipe, setup, f"{recipe.operation.key} must refuse {what}", step, refusal)
            candidate, outcome = _probe(recipe, scenario, what, [field]), await prober.run(scenario)
            answer = answer_to(outcome, "response")
            kept = [
                echo for f in (earlier[0], field) for _, echo in list(echoes(recipe, f, answer and answer.data))[:1]
            ]
            if answer and answer.is_success and not (len(kept) == 2 and all(kept) and _is_above(*kept)):
                prober.passed(candidate)
            else:
                await prober.conclude(candidate, outcome)


def _probe(recipe: Recipe, scenario: Scenario, what: str, fields: list[Field]) -> Probe:
    operation = recipe.operation
    cause = f"together {collection_of(operation.path)} {' '.join(field.label for field in fields)}"
    return Probe(operation, "input", scenario, f"{operation.key} accepts {what}", what, cause)
