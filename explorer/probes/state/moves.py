"""Every write on a record is tried from every state, and a step counts once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe, Resource
from explorer.apimap.promises import Move, of_recipe
from explorer.apimap.steps import bound_by, changed, step_of, variable_fields
from explorer.apimap.views import View
from explorer.core.naming import collection_of
from explorer.probes.experiment import ASSUMPTION, Checks, Experiment, Grounds, Premise, Rule, Skip, refused
from explorer.probes.state.invariants import invariant_rules
from explorer.probes.state.reading import repeat_leaves, view_in, visible_change
from explorer.spec import values

LONG_AGO = -400


def from_every_state(api_map: ApiMap, recipe: Recipe) -> Checks:
    for resource in (each for each in recipe.touched if recipe in api_map.writes_on(each)):
        if not (lifecycle := resource.lifecycle):
            continue
        forbidden = [state for move in _promised(api_map, recipe, resource) for state in move.never_from]
        for state in dict.fromkeys([*lifecycle.ways, *forbidden]):
            situation = f"a {resource.label} that is `{state}`"
            must = f"{'refuse' if state in forbidden else 'survive'} {situation}"
            setup = api_map.setup_in(state, resource, recipe) if state in lifecycle.ways else []
            step = changed(recipe, visible_change(recipe))
            view = view_in(resource, setup)
            if not (view and step.reads() <= bound_by([*setup, step])):
                yield from [Skip(must, "no way to that state is known")] if state in forbidden else []
            elif state in forbidden or state != lifecycle.first:
                steps = [view.read("before"), step, view.read("after", control=False)]
                rules = list(move_rules(api_map, recipe, resource, view, ("before", "response", "after"), state))
                rules += invariant_rules(api_map, recipe, resource, view, "after")
                yield Experiment(recipe, must, situation, setup, steps, rules)


def move_rules(
    api_map: ApiMap, recipe: Recipe, resource: Resource, view: View, ids: tuple[str, str, str], only: str | None = None
) -> Iterator[Rule]:
    """For a write between two reads. Each rule is true of any state, so that it stays true when steps are dropped."""
    before, write, after = ids
    lifecycle = resource.lifecycle
    cause = f"state status {recipe.operation.key}"
    if not lifecycle:
        return
    was = view.value(before, lifecycle.path)
    now = view.value(after, lifecycle.path)
    for move in _promised(api_map, recipe, resource):
        for state in (each for each in move.never_from if each in lifecycle.values and only in (None, each)):
            holds, is_so = refused(write), f"{was} == {lifecycle.values[state]!r}"
            if not (move.refuses or recipe.made):
                no_effect = f"{now} == {was}" if recipe.key in lifecycle.results else view.is_unchanged(after, before)
                holds += f" or ({view.is_there(after)} and {no_effect})"
            holds += "" if only else f" or not {is_so}"
            says = f"A {resource.label} that is `{state}` is left alone"
            fault = _fault(recipe, resource, state)
            premise = Premise(is_so, f"the {resource.label} is not `{state}`")
            yield Rule(
                says, holds, fault, cause, Grounds.of(move), "high", only_if=[premise], operation=recipe.operation
            )
    yield Rule(
        f"A refusal leaves the {resource.label} in its state",
        f"{write}.is_success or {now} == {was}",
        f"A refused request changes the state of a {resource.label}",
        f"state refused write {recipe.operation.key}",
        severity="high",
        only_if=[Premise(view.is_there(after), f"the {resource.label} is gone")],
        operation=recipe.operation,
    )


def repeat_has_no_effect(api_map: ApiMap, recipe: Recipe) -> Checks:
    """An action that sets a state may answer 200 again, but must not move any number again."""
    resource, behaviour = recipe.target, recipe.behaviour
    if (recipe.role != "action" and not recipe.move) or not (resource and behaviour) or resource.is_borrowed:
        return
    cause, rules, views = f"state status {recipe.operation.key}", [], {}
    for promise in of_recipe(api_map.promises.once, recipe):
        fault = f"It can be done to a {resource.label} twice"
        rules.append(Rule("The repeat is refused", refused("second"), fault, cause, Grounds.of(promise), "high"))
    sets_state = resource.lifecycle and recipe.key in resource.lifecycle.results and not behaviour.amount
    for reading in behaviour.readings if sets_state else ():
        meter = reading.meter
        if (
            reading.step
            and not isinstance(meter.sample, list)
            and meter.path != getattr(resource.lifecycle, "path", ())
        ):
            views[meter.view.name] = meter.view
            rule = repeat_leaves(meter, f"{meter.view.name}_once", f"{meter.view.name}_twice", cause)
            rules.append(replace(rule, severity="high"))
    between, last = ([view.read(f"{name}_{at}") for name, view in views.items()] for at in ("once", "twice"))
    steps = [step_of(recipe, "first", control=True), *between, step_of(recipe, "second"), *last]
    yield Experiment(recipe, "take effect only once", "being repeated", api_map.setup(recipe.given), steps, rules)


def is_not_backdated(api_map: ApiMap, recipe: Recipe) -> Checks:
    """An action cannot be dated before the one that had to precede it."""
    shape = recipe.shape
    earlier = [f for before in recipe.preparations for f in before.fields if values.time_kind(f.name, f.schema)]
    for field in variable_fields(recipe) if earlier and recipe.role == "action" else ():
        scale = values.time_kind(field.name, field.schema)
        places = shape.places([earlier[0], field])
        if not scale or len(places) < 2:
            continue
        first, last = (shape.value("response", places[each]) for each in (earlier[0], field))
        what = f"`{field.label}` before the `{earlier[0].label}` that had to precede it"
        holds = f"{refused('response')} or not ({first} and {last}) or {first} <= {last}"
        cause = f"together {collection_of(recipe.operation.path)} {field.label}"
        rule = Rule("It is refused", holds, f"{what} is accepted", cause, ASSUMPTION)
        steps = [changed(recipe, {field: values.moment(scale, LONG_AGO)}), step_of(recipe, "control", control=True)]
        yield Experiment(
            recipe, f"refuse {what}", what, api_map.setup(recipe.given), steps, [rule], [field.label], quick=1
        )


def _promised(api_map: ApiMap, recipe: Recipe, resource: Resource) -> list[Move]:
    return [move for move in of_recipe(api_map.promises.moves, recipe) if move.resource == resource.name]


def _fault(recipe: Recipe, resource: Resource, state: str) -> str:
    assert resource.lifecycle
    subject = f"A {resource.label} that is `{state}`"
    result = resource.lifecycle.results.get(recipe.key)
    if recipe.made:
        return f"{subject} can be given a {recipe.made.label}"
    if result:
        return f"{subject} can be made `{result}`{' again' if result == state else ''}"
    return f"{subject} can still be {({'update': 'changed', 'delete': 'deleted'}).get(recipe.role, 'acted on')}"
