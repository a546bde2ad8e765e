"""Keys that must be unique are, and a retry with an idempotency key is not a second request."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe, Resource, merge_needs
from explorer.apimap.promises import Unique, of_recipe, of_resource
from explorer.apimap.steps import (
    changed,
    holders_of,
    remembering,
    sent_in,
    step_of,
    variable_fields,
    with_inputs,
    with_values_shared,
)
from explorer.probes.experiment import Checks, Experiment, Grounds, Premise, Rule, Skip, refused
from explorer.probes.state.reading import view_in
from explorer.scenario import expressions
from explorer.scenario.fixture import Use
from explorer.scenario.model import Step
from explorer.spec import values


def unique_keys_are_kept(api_map: ApiMap, recipe: Recipe) -> Checks:
    resource = recipe.made or (recipe.own_target if recipe.role == "update" and not recipe.move else None)
    for promise in of_resource(api_map.promises.unique, resource):
        assert resource
        fields = [field for label in promise.fields if (field := resource.recipe.input(label))]
        if not fields:  # a hand-written promise may name no input
            continue
        if any(0 in field.path for field in fields):
            yield from _twice_in_one_list(api_map, recipe, resource, promise)
        elif recipe.made:
            yield _duplicate(api_map, recipe, resource, promise, fields, "")
            if promise.ignores_case:
                yield _duplicate(api_map, recipe, resource, promise, fields, ".upper()")
        elif resource.is_made and not resource.key_fields.intersection(field.name for field in fields):
            yield from _update_to_duplicate(api_map, recipe, resource, promise, fields)


def second_creation(api_map: ApiMap, recipe: Recipe) -> Checks:
    """A second record gets a key of its own, unless only one is allowed."""
    resource, once = recipe.made, of_recipe(api_map.promises.once, recipe)
    if not resource or recipe.operation.method != "POST" or not (once or api_map.at(resource, "delete")):
        return
    label = resource.label
    first = _key_in(resource, "first")
    second = _key_in(resource, "second")
    if once:
        must = f"refuse a second {label}"
        holds = f"{refused('second')} or {second} == {first}"
        fault = f"A second {label} is accepted"
        cause = f"state second {resource.name}"
        rule = Rule(f"No second {label} is made", holds, fault, cause, Grounds.of(once[0]))
    else:
        must = f"give each {label} its own key"
        holds = f"{refused('second')} or {second} != {first}"
        fault = f"A new {label} gets the key of another"
        cause = f"state same id {resource.name}"
        are_new = Premise("first.status_code == second.status_code == 201", "it may be an upsert")
        rule = Rule("The two keys differ", holds, fault, cause, severity="high", only_if=[are_new])
    differs = any(values.is_fresh(sent_in(recipe.step, field)) for field in recipe.fields) and not recipe.touched
    steps = [step_of(recipe, "first", control=True), step_of(recipe, "second")]
    rules = [rule] if once or differs else []
    yield Experiment(recipe, must, f"a second {label}", api_map.setup(recipe.given), steps, rules)


def retry_has_one_effect(api_map: ApiMap, recipe: Recipe) -> Checks:
    for promise in of_recipe(api_map.promises.idempotent, recipe):
        field = recipe.input(promise.input)
        resource = recipe.made
        must = f"act once for one {promise.input}"
        if not (field and resource):
            yield Skip(must, "it makes no record by which a second effect would show")
            continue
        first, shared = with_values_shared(changed(recipe, {field: "${retry_key}"}, "first"))
        # With enough paid in for two, a lack of funds cannot be what stops the second.
        deposits = [r for r in recipe.preparations if any(type(f.value) is int and f.required for f in r.fields)]
        steps = [step_of(deposit, f"more_{deposit.name}") for deposit in deposits]
        steps += [
            first.changed(let={"retry_key": _fresh_key(field), **shared}, control=True),
            first.changed(id="second"),
        ]
        rule = Rule(
            f"The retry makes no second {resource.label}",
            f"{refused('second')} or {_key_in(resource, 'second')} == {_key_in(resource, 'first')}",
            f"A repeated {field.name} makes a second {resource.label}",
            f"state retry {recipe.operation.key}",
            Grounds.of(promise),
            "high",
        )
        yield Experiment(recipe, must, f"a repeated {field.name}", api_map.setup(recipe.given), steps, [rule])


def _key_in(resource: Resource, step_id: str) -> str:
    """The expression for the key of the record that another step of its creation made."""
    names = {resource.name: step_id, f"{resource.name}_key": f"{step_id}_key"}
    return expressions.rename(resource.handles[0].expression, names)


def _fresh_key(field: Field) -> object:
    return "${uuid()}" if values.fits("${uuid()}", field.schema) or not values.is_fresh(field.value) else field.value


def _taking(recipe: Recipe, step: Step, fields: list[Field]) -> tuple[Step, dict[str, str]]:
    """The step with the values of these inputs kept, and their variables by label."""
    variables = {field.label: f"taken_{index + 1}" if index else "taken" for index, field in enumerate(fields)}
    for field in fields:
        step = remembering(recipe, step, field, field.value, variables[field.label])
    return step, variables


def _duplicate(
    api_map: ApiMap, recipe: Recipe, resource: Resource, promise: Unique, fields: list[Field], spelling: str
) -> Experiment:
    first, variables = _taking(recipe, step_of(recipe, "first", control=True), fields)
    second = changed(recipe, {field: f"${{{variables[field.label]}{spelling}}}" for field in fields}, "second")
    holds = f"{refused('second')} or {_key_in(resource, 'second')} == {_key_in(resource, 'first')}"
    shape = recipe.shape
    for field, path in shape.places(recipe.fields).items():
        if field in fields:  # it may have been made unique
            holds += f" or str({shape.value('second', path)}).lower() != str({shape.value('first', path)}).lower()"
    situation = _situation(fields) + (" in other letter case" if spelling else "")
    rule = _rule(resource, promise, fields, holds, situation)
    labels = [field.label for field in fields]
    setup = api_map.setup(recipe.given)
    return Experiment(recipe, f"refuse {situation}", situation, setup, [first, second], [rule], labels)


def _twice_in_one_list(api_map: ApiMap, recipe: Recipe, resource: Resource, promise: Unique) -> Iterator[Experiment]:
    """A key of a record's parts may be unique only among those, so two of them get the same."""
    field = recipe.input(promise.fields[0])
    if not field or field not in variable_fields(recipe) or len(promise.fields) > 1:
        return
    lists = [holder for holder in holders_of(recipe, field) if isinstance(holder.value, list)]
    if not lists:
        return
    one = remembering(recipe, step_of(recipe, "response"), field, field.value, "taken")
    step = with_inputs(recipe, one, {lists[-1]: sent_in(one, lists[-1])[:1] * 2})
    situation = f"two of `{lists[-1].name}` with the same `{field.name}`"
    holds = f"{refused('response')} or response.text.count(taken) < 2"
    cause = f"state duplicate {resource.name} {field.name}"
    rule = Rule("It is refused, or they are merged", holds, f"{situation} are accepted", cause, Grounds.of(promise))
    setup = api_map.setup(recipe.given)
    yield Experiment(recipe, f"refuse {situation}", situation, setup, [step], [rule], [field.label])


def _update_to_duplicate(
    api_map: ApiMap, recipe: Recipe, resource: Resource, promise: Unique, fields: list[Field]
) -> Iterator[Experiment]:
    other, variables = _taking(resource.recipe, step_of(resource.recipe, "other"), fields)
    setup = [*api_map.setup(merge_needs([Use(use=resource.name)], recipe.given)), other]
    own = [field for label in promise.fields if (field := recipe.input(label))]
    view = view_in(resource, setup)
    place = view.shape.places(recipe.fields).get(own[0]) if view and own else None
    if view and place and len(own) == len(fields):
        change = with_inputs(recipe, step_of(recipe, "change"), {f: f"${{{variables[f.label]}}}" for f in own})
        holds = f"{refused('change')} or {view.value('after', place)} != taken"
        situation = _situation(fields)
        rule = _rule(resource, promise, fields, holds, situation)
        steps = [change, view.read("after")]
        yield Experiment(recipe, f"refuse {situation}", situation, setup, steps, [rule], promise.fields)


def _situation(fields: list[Field]) -> str:
    return f"a {' and '.join(f'`{field.name}`' for field in fields)} that is taken"


def _rule(resource: Resource, promise: Unique, fields: list[Field], holds: str, situation: str) -> Rule:
    cause, *related = (f"state duplicate {resource.name} {field.name}" for field in fields)
    says = f"No second {resource.label} gets it"
    return Rule(says, holds, f"{situation} is accepted", cause, Grounds.of(promise), related=related)
