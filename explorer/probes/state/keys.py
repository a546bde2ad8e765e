"""Keys that must be unique are, and a retry with an idempotency key is not a second request."""

from __future__ import annotations

import re
from http import HTTPStatus

from explorer.apimap.model import Field, Recipe, Resource, merge_needs
from explorer.client.messages import Response
from explorer.core.json_paths import value_at
from explorer.probes.prober import Prober, expect, step_of
from explorer.probes.state import records, rules
from explorer.probes.state.experiment import (
    Experiment,
    Seen,
    own_resource,
    reading,
    remembering,
    with_value,
)
from explorer.scenario.fixture import Use
from explorer.scenario.model import Step
from explorer.scenario.templates import sources_in
from explorer.spec import prose, values

_IGNORES_CASE = re.compile(r"case.insensitive|(ignoring|regardless of|whatever) (\w+ )?case", re.I)


async def declared_keys_are_unique(prober: Prober, recipe: Recipe) -> None:
    resource = recipe.made or (own_resource(recipe) if recipe.role == "update" else None)
    if not resource:
        return
    for field in recipe.fields:
        original = next((f for f in resource.recipe.fields if (f.place, f.path) == ("body", field.path)), None)
        if not original or not values.is_fresh(original.value):
            continue
        stated = (
            prose.unique_rule(f.name, f.schema, r.operation) for f, r in ((field, recipe), (original, resource.recipe))
        )
        if not (rule := next(filter(None, stated), None)):
            continue
        if recipe.made:
            await _create_duplicate(prober, recipe, resource, field, rule)
            if _IGNORES_CASE.search(rule):
                await _create_duplicate(prober, recipe, resource, field, rule, other_case=True)
        elif field.name not in resource.key_fields:
            await _update_to_duplicate(prober, recipe, resource, original, rule)


async def second_creation(prober: Prober, recipe: Recipe) -> None:
    """A second thing gets an id of its own, unless the description allows only one."""
    if not (resource := recipe.made) or recipe.operation.method != "POST":
        return
    only_one = rules.allows_one(recipe.operation, resource)
    differs = any(values.is_fresh(f"${{{source}}}") for source in sources_in(recipe.step.data))
    if not (only_one or (differs and prober.api_map.at(resource, "delete"))):
        return
    rule = f"refuse a second {resource.label}" if only_one else f"give each {resource.label} its own id"
    steps = [step_of(recipe, "first", control=True), step_of(recipe, "second")]
    trial = Experiment(prober, recipe, rule, f"a second {resource.label}", prober.api_map.setup(recipe.given), steps)
    if not (seen := await trial.observe()):
        return
    first, second = _identity(resource, "first"), _identity(resource, "second")
    if only_one and first and _made_two(resource, seen):
        refused = expect(f"No second {resource.label} is made", _only_one(resource), "spec", only_one)
        await trial.report(f"accepts a second {resource.label}", f"second {resource.name}", refused)
        return
    is_new = seen["first"].status_code == seen["second"].status_code == HTTPStatus.CREATED
    if not only_one and first and is_new and not _made_two(resource, seen) and not recipe.touched:
        distinct = expect("The two ids differ", f"second.is_client_error or {first} != {second}", "consistency")
        fault = f"gives a new {resource.label} the id of another"
        await trial.report(fault, f"same id {resource.name}", distinct, severity="high")
        return
    trial.passed()


async def retry_has_one_effect(prober: Prober, recipe: Recipe) -> None:
    header = next((f for f in recipe.fields if f.place == "header" and "idempoten" in f.name.lower()), None)
    if not (header and (resource := recipe.made) and _identity(resource, "first")):
        return
    fresh = "${uuid()}" if values.fits("${uuid()}", header.schema) else header.value
    first = step_of(recipe, "first", headers={**recipe.step.headers, header.name: "${retry_key}"})
    if first.let or not values.is_fresh(fresh):
        return
    first, shared = _with_fixed_values(first)
    # With enough paid in for two, a lack of funds cannot be what stops the second.
    deposits = (r for r in recipe.preparations if any(type(f.value) is int and f.required for f in r.fields))
    steps = [step_of(deposit, f"more_{deposit.name}") for deposit in deposits]
    steps += [first.changed(let={"retry_key": fresh, **shared}, control=True), first.changed(id="second")]
    rule, setup = f"act once for one {header.name}", prober.api_map.setup(recipe.given)
    trial = Experiment(prober, recipe, rule, f"a repeated {header.name}", setup, steps)
    if not (seen := await trial.observe()):
        return
    if not _made_two(resource, seen):
        trial.passed()
        return
    because = str(header.schema.get("description", f"It declares the header {header.name}."))
    once = expect(f"The retry makes no second {resource.label}", _only_one(resource), "spec", because)
    fault = f"makes a second {resource.label} for a repeated {header.name}"
    await trial.report(fault, f"retry {recipe.operation.key}", once, severity="high")


async def _create_duplicate(
    prober: Prober, recipe: Recipe, resource: Resource, field: Field, rule: str, *, other_case: bool = False
) -> None:
    first = remembering(step_of(recipe, "first", control=True), field.path, field.value, "taken")
    steps = [first, with_value(step_of(recipe, "second"), field.path, "${taken.upper()}" if other_case else "${taken}")]
    situation = f"a `{field.name}` that is taken" + " in other letter case" * other_case
    setup = prober.api_map.setup(recipe.given)
    trial = Experiment(prober, recipe, f"refuse {situation}", situation, setup, steps)
    if not (seen := await trial.observe()):
        return
    stored = {str(records.shown(seen[step.id], resource, field.path)).lower() for step in steps}
    if not _made_two(resource, seen) or len(stored) > 1:  # it may have been made unique
        trial.passed()
        return
    unique = expect(f"No second {resource.label} gets the same `{field.name}`", _only_one(resource), "spec", rule)
    await trial.report(f"accepts {situation}", f"duplicate {resource.name} {field.name}", unique)


async def _update_to_duplicate(prober: Prober, recipe: Recipe, resource: Resource, field: Field, rule: str) -> None:
    if not (after := reading(prober.api_map, resource, "after")) or resource.recipe.made is not resource:
        return
    other = remembering(step_of(resource.recipe, "other"), field.path, field.value, "taken")
    setup = [*prober.api_map.setup(merge_needs([Use(use=resource.name)], recipe.given)), other]
    change = with_value(step_of(recipe, "change"), field.path, "${taken}")
    situation = f"a `{field.name}` that is taken"
    trial = Experiment(prober, recipe, f"refuse {situation}", situation, setup, [change, after])
    if not (seen := await trial.observe()):
        return
    if records.shown(seen["after"], resource, field.path) != records.sent(seen["change"], field.path):
        trial.passed()
        return
    refused = expect(
        f"The `{field.name}` of another {resource.label} is refused", "change.is_client_error", "spec", rule
    )
    control = with_value(step_of(recipe, "control", control=True), field.path, field.value)
    await trial.report(f"accepts {situation}", f"duplicate {resource.name} {field.name}", refused, [change, control])


def _with_fixed_values(step: Step) -> tuple[Step, dict[str, object]]:
    """The step with its body read from variables, so that it can be sent again unchanged, and those variables."""
    if not isinstance(payload := step.data, dict) or step.form is None:
        return (step, {}) if payload is None else (step.with_data("${payload}"), {"payload": payload})
    return step.with_data({name: f"${{payload[{name!r}]}}" for name in payload}), {"payload": payload}


def _only_one(resource: Resource) -> str:
    return f"second.is_client_error or {_identity(resource, 'second')} == {_identity(resource, 'first')}"


def _made_two(resource: Resource, seen: Seen) -> bool:
    """False for an upsert, which answers with the first thing again."""
    return seen["second"].is_success and _id_in(resource, seen["first"]) != _id_in(resource, seen["second"])


def _identity(resource: Resource, step_id: str) -> str | None:
    if resource.key_path is not None:
        return resource.read(*resource.key_path, of=step_id)
    return f"{step_id}.headers['location']" if "location" in resource.recipe.answer.headers else None


def _id_in(resource: Resource, answer: Response) -> object:
    if resource.key_path is not None:
        return value_at(answer.data, (*resource.record_path, *resource.key_path))
    return answer.headers.get("location")
