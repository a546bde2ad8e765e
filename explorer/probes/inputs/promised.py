"""Inputs that fit their schemas and break a promise: an end before its start, or a limit that the prose sets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe
from explorer.apimap.promises import Limit, Order, of_recipe
from explorer.apimap.steps import MISSING, changed, remembering, step_of, variable_fields, with_inputs
from explorer.core.naming import collection_of
from explorer.probes.experiment import Checks, Experiment, Grounds, Rule, Skip, refused
from explorer.probes.inputs.mutations import BAD_FORMATS, BELOW_ZERO, number_for
from explorer.probes.inputs.variation import Echo, echoes_of, forms_of, varied
from explorer.spec import values


def order_is_kept(api_map: ApiMap, recipe: Recipe) -> Checks:
    for order in of_recipe(api_map.promises.orders, recipe) if not recipe.is_derived else ():
        forms = (form for form in forms_of(recipe) if form.input(order.low) and form.input(order.high))
        yield from _in_order(api_map, next(forms, recipe), order)


def _in_order(api_map: ApiMap, recipe: Recipe, order: Order) -> Checks:
    low, high = recipe.input(order.low), recipe.input(order.high)
    if not (low and high and {low, high} <= set(variable_fields(recipe)) and (points := _points(low, high))):
        yield Skip(f"keep `{order.low}` before `{order.high}`", "no values were found that both inputs allow")
        return
    below, first, second, above = points
    word = "above" if values.scale_of(low.name, low.schema) == "number" else "after"
    wrong = f"`{low.label}` {word} `{high.label}`"
    echoes = echoes_of(api_map, recipe)
    kept = [echoes.get(low), echoes.get(high)]
    read = kept[0].read if kept[0] else None
    ordered = changed(recipe, {low: first, high: second}, "control").changed(control=True)
    rule = _order_rule(recipe, wrong, Grounds.of(order), [low, high], kept)
    step = changed(recipe, {low: second, high: first})
    yield varied(api_map, recipe, f"refuse {wrong}", wrong, step, [rule], [low, high], read=read, last=ordered)
    for field, value in ((high, below), (low, above)) if recipe.is_partial else ():
        other = low if field is high else high
        if other.required or 0 in other.path:
            continue
        what = f"a change to `{field.label}` alone that leaves {wrong}"
        steps = [changed(recipe, {field: value, other: MISSING}), *filter(None, [read])]
        setup = [*api_map.setup(recipe.given), ordered]
        rules = [replace(rule, fault=f"{what} is accepted")]
        yield Experiment(recipe, f"refuse {what}", what, setup, steps, rules, [field.label])


def limits_are_kept(api_map: ApiMap, recipe: Recipe) -> Checks:
    amount = recipe.behaviour.amount if recipe.behaviour else None  # the supplies' probes judge that by its effect
    for limit in of_recipe(api_map.promises.limits, recipe):
        for form in forms_of(recipe):
            named = {label: form.input(label) for label in (limit.input, *limit.when)}
            field = named[limit.input]
            if field and set(named.values()) <= set(variable_fields(form)) and (field is not amount or limit.when):
                when = {each: limit.when[label] for label, each in named.items() if each and label in limit.when}
                yield from _beyond(api_map, form, limit, field, when)
                break


def exclusive_inputs_are_refused(api_map: ApiMap, recipe: Recipe) -> Checks:
    for promise in of_recipe(api_map.promises.exclusive, recipe) if not recipe.is_derived else ():
        fields = [field for field in variable_fields(recipe) if field.label in promise.inputs][:2]
        what = f"a request with both {' and '.join(f'`{field.label}`' for field in fields)}"
        cause = f"together {collection_of(recipe.operation.path)} {' '.join(promise.inputs)}"
        rule = Rule("It is refused", refused("response"), f"{what} is accepted", cause, Grounds.of(promise))
        if len(fields) == 2:
            step = changed(recipe, {field: field.value for field in fields})
            yield varied(api_map, recipe, f"refuse {what}", what, step, [rule], fields)


def _beyond(api_map: ApiMap, recipe: Recipe, limit: Limit, field: Field, when: dict[Field, Any]) -> Checks:
    condition = "".join(f" when `{each.label}` is {value!r}" for each, value in when.items())
    collection = collection_of(recipe.operation.path)
    echo = echoes_of(api_map, recipe).get(field)
    echo = echo if echo and (echo.is_seen or not limit.because) else None
    for what, bad, good in _cases(limit, field):
        what = what + condition
        base = with_inputs(recipe, step_of(recipe, "response"), when)
        holds = refused("response")
        if bad is MISSING:
            step = with_inputs(recipe, base, {field: bad})
            holds += f" or bool({echo.value})" if echo else ""
        else:
            step = remembering(recipe, base, field, bad)
            holds += f" or {echo.value} != sent" if echo else ""
        control = changed(recipe, {**when, field: good}, "control").changed(control=True)
        cause = f"validation {collection} {field.place} {field.label}"
        cause = f"together {collection} {' '.join(each.label for each in (*when, field))}" if when else cause
        is_judged = bool(echo or limit.because)
        related = [] if when else [f"validation {collection} of sense"]
        rule = Rule("It is refused", holds, f"{what} is accepted", cause, Grounds.of(limit), related=related)
        rules, read = [rule] if is_judged else [], echo.read if echo else None
        yield varied(api_map, recipe, f"refuse {what}", what, step, rules, [*when, field], read=read, last=control)


def _cases(limit: Limit, field: Field) -> Iterator[tuple[str, Any, Any]]:
    """What is wrong, the value that is so, and one that is right."""
    name = f"`{field.label}`"
    if limit.required:
        yield f"a request without {name}", MISSING, field.value
    if limit.at_most is not None:
        yield f"{name} above {limit.at_most}", number_for(field, limit.at_most + 1), number_for(field, limit.at_most)
    if limit.at_least is not None:
        below = BELOW_ZERO if limit.at_least == 0 else limit.at_least - 1
        yield f"{name} below {limit.at_least or 'zero'}", number_for(field, below), field.value
    if bad := BAD_FORMATS.get(limit.format):
        yield f"{name} set to an invalid {limit.format}", bad, field.value


def _order_rule(recipe: Recipe, wrong: str, grounds: Grounds, pair: list[Field], kept: list[Echo | None]) -> Rule:
    """Putting the two in order, or not storing one, is as good as a refusal."""
    holds, (low, high) = refused("response"), kept
    if low and high and low.is_seen and high.is_seen:
        measure = "float" if values.scale_of(pair[0].name, pair[0].schema) == "number" else "str"
        holds += f" or None in ({low.value}, {high.value}) or {measure}({low.value}) <= {measure}({high.value})"
    cause = f"together {collection_of(recipe.operation.path)} {' '.join(field.label for field in pair)}"
    return Rule("It is refused", holds, f"{wrong} is accepted", cause, grounds)


def _points(low: Field, high: Field) -> list[Any] | None:
    """Four rising values that both inputs allow. Times lie close together, as a span may have a limit."""
    scale = values.scale_of(low.name, low.schema)
    if scale == "clock":
        return [f"{hour}:00" for hour in (10, 11, 12, 13)]
    if scale == "date":
        return [values.moment(scale, days) for days in (1, 3, 5, 7)]
    if scale == "date-time":
        return [f"{values.moment('date', 3)}T{time}:00Z" for time in ("10:00", "11:00", "11:30", "13:00")]
    lows, highs = zip(*(values.bounds(field.schema) for field in (low, high)), strict=True)
    start = max([1, *(bound for bound in lows if bound is not None)])
    fits = all(bound is None or start + 6 <= bound for bound in highs)
    return [number_for(low, start + step) for step in (0, 2, 4, 6)] if fits else None
