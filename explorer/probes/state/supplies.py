"""What a write takes from a supply or a calendar has to be there, and comes back when it is called off."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.apimap.api_map import ApiMap
from explorer.apimap.behaviour import Meter
from explorer.apimap.model import Field, Recipe, Resource, label_of
from explorer.apimap.promises import Supply, of_recipe
from explorer.apimap.steps import bound_by, changed, copied, joined, later, replacing, step_of, with_inputs
from explorer.core.json_paths import leaves
from explorer.probes.experiment import Checks, Experiment, Grounds, Premise, Rule, Skip, refused
from explorer.probes.inputs.mutations import BELOW_ZERO, number_for
from explorer.probes.state.reading import view_in
from explorer.scenario.model import Step
from explorer.spec import values

FAR_DAYS = 28  # whole weeks, as some days of the week may be closed


def undoing_gives_back(api_map: ApiMap, recipe: Recipe) -> Checks:
    for supply in api_map.promises.supplies:
        taker, meter = api_map.recipe(supply.taken_by), _meter(api_map, supply)
        if recipe.key not in supply.returned_by or supply.waived:
            continue
        if not (taker and taker.made and meter):
            yield Skip(f"give back `{supply.level}`", f"no read shows `{supply.level}`, or what takes it is unreached")
            continue
        setup = api_map.setup(taker.given)
        taking = [step.changed(control=True) for step in api_map.setup(recipe.given) if step.id not in bound_by(setup)]
        before, taken, after = (meter.read(moment) for moment in ("before", "taken", "after"))
        is_total = recipe.role == "delete"
        rule = Rule(
            f"What was taken from {meter.label} is back",
            f"{after} > {taken}" if supply.keeps_a_part else f"{after} == {before}",
            f"A deleted {taker.made.label} stays in {meter.label}" if is_total else f"{meter.label} is not given back",
            f"state {'total' if is_total else 'give back'} {recipe.operation.key}",
            Grounds.of(supply),
            "medium" if is_total else "high",
            only_if=[Premise(f"{taken} != {before}", "nothing was taken")],
        )
        read = meter.view.read
        steps = [read("before"), *taking, read("taken"), step_of(recipe, "response", control=True), read("after")]
        yield Experiment(recipe, f"give back what the {taker.made.label} took", "a valid request", setup, steps, [rule])


def cancelling_frees_dates(api_map: ApiMap, recipe: Recipe) -> Checks:
    resource = recipe.target if recipe.calls_off else None
    if not (resource and resource.is_made and resource.recipe.touched):
        return
    create = resource.recipe
    if (postponed := later(create.step.data, FAR_DAYS)) == create.step.data:
        return
    situation = f"the dates of a cancelled {resource.label}"
    rule = Rule(
        "The dates can be taken again",
        "again.is_success",
        f"A cancelled {resource.label} still blocks its dates",
        f"state dates {resource.name}",
        severity="high",
        only_if=[Premise("inner.is_success", f"a second {resource.label} is refused on other dates too")],
        operation=create.operation,
    )
    steps = [step_of(recipe, "cancelled", control=True), step_of(create, "again")]
    steps.append(step_of(create, "inner").with_data(postponed))
    yield Experiment(recipe, f"free {situation}", situation, api_map.setup(recipe.given), steps, [rule], quick=2)


def supply_is_not_overdrawn(api_map: ApiMap, recipe: Recipe) -> Checks:
    """At its edges: the last one, none at all, and one more than there is."""
    for supply in api_map.promises.supplies:
        resource = api_map.resources.get(supply.resource)
        meter = _meter(api_map, supply)
        source = resource.recipe.input(supply.set_by) if resource else None
        if supply.taken_by != recipe.key or supply.waived or not (resource and meter and source):
            continue
        if all(step.id != resource.name for step in api_map.setup(recipe.given)):
            continue
        last = _drawn_twice(api_map, recipe, supply, meter, _stocked(api_map, recipe, resource, source, 1))
        yield last
        if values.fits(0, source.schema) and not supply.counts_up:
            situation = f"a {resource.label} whose `{source.name}` is 0"
            is_empty = Premise(f"{meter.read('before')} == 0", "0 became a default")
            fault = f"{situation} can be drawn on"
            cause = f"state empty supply {recipe.name}"
            rule = Rule(
                "It is refused", refused("response"), fault, cause, Grounds.of(supply), "high", only_if=[is_empty]
            )
            steps = [meter.view.read("before"), step_of(recipe, "response")]
            setup = _stocked(api_map, recipe, resource, source, 0)
            yield Experiment(recipe, f"refuse {situation}", situation, setup, steps, [rule], after=[last])
    yield from _more_than_there_is(api_map, recipe)


def amount_is_not_negative(api_map: ApiMap, recipe: Recipe) -> Checks:
    behaviour = recipe.behaviour
    amount = behaviour.amount if behaviour else None
    for limit in of_recipe(api_map.promises.limits, recipe):
        if not (behaviour and amount and limit.input == amount.label and limit.at_least == 0 and not limit.when):
            continue
        what = f"`{amount.label}` below zero"
        step = changed(recipe, {amount: number_for(amount, BELOW_ZERO)})
        moved = [each for each in behaviour.readings if each.step and not isinstance(each.meter.sample, list)]
        for reading in moved[:1]:
            meter, sign = reading.meter, ">=" if reading.step > 0 else "<="
            holds = f"{meter.read('after')} {sign} {meter.read('before')}"
            fault = f"{what} runs {meter.label} backwards"
            cause = f"state negative {recipe.operation.key}"
            rule = Rule(f"It does not run {meter.label} backwards", holds, fault, cause, Grounds.of(limit), "high")
            steps = [meter.view.read("before"), step, meter.view.read("after")]
            setup = api_map.setup(recipe.given)
            yield Experiment(recipe, f"refuse {what}", what, setup, steps, [rule], [amount.label])


def _drawn_twice(api_map: ApiMap, recipe: Recipe, supply: Supply, meter: Meter, setup: list[Step]) -> Experiment:
    """The second draw gets its own copy of everything but the supply, as the first may have used those up."""
    own = bound_by(setup) - bound_by(api_map.setup([supply.resource]))
    copies, names = copied(setup, own, "second")
    first = step_of(recipe, "first", control=True)
    second = step_of(recipe, "second").renamed(names)
    emptied = f"{meter.read('taken')} == {1 if supply.counts_up else 0} != {meter.read('before')}"
    premises = [Premise(emptied, "the first request did not use it up")]
    shape = recipe.shape
    lifecycle = recipe.made.lifecycle if recipe.made else None
    if lifecycle:
        alike = (
            f"{refused('second')} or {shape.value('second', lifecycle.path)} == {shape.value('first', lifecycle.path)}"
        )
        premises.append(Premise(alike, "the second may be on a waiting list"))
    fault = f"It succeeds when {meter.label} is used up"
    cause = f"state overdrawn {recipe.name}"
    rule = Rule("The second is refused", refused("second"), fault, cause, Grounds.of(supply), "high", only_if=premises)
    situation = f"a {meter.view.label} with nothing left"
    steps = [meter.view.read("before"), first, meter.view.read("taken"), second]
    return Experiment(recipe, f"refuse {situation}", situation, joined(setup, copies), steps, [rule])


def _more_than_there_is(api_map: ApiMap, recipe: Recipe) -> Iterator[Experiment]:
    behaviour, setup = recipe.behaviour, api_map.setup(recipe.given)
    amount = behaviour.amount if behaviour else None
    for reading in behaviour.readings if behaviour and amount and isinstance(amount.value, int | float) else ():
        assert amount
        meter = reading.meter
        resource = api_map.resources.get(meter.view.name)
        floors = [each for each in api_map.promises.invariants if each.resource == meter.view.name and not each.waived]
        floor = next((each for each in floors if f"{meter.path[-1]!r}]) >= 0" in each.holds), None)
        too_many = (reading.before + 2) * (-1 if reading.step > 0 else 1)  # -1 may stand for unlimited
        if not (floor and view_in(resource, setup) and values.fits(too_many, amount.schema)):
            continue
        fault = f"{meter.label} can be taken below 0"
        cause = f"state overdrawn {recipe.name}"
        rule = Rule(floor.says, f"{meter.read('after')} >= 0", fault, cause, Grounds.of(floor), "high")
        steps = [changed(recipe, {amount: too_many}), meter.view.read("after")]
        yield Experiment(
            recipe, "not take more than there is", f"a `{amount.name}` of {too_many}", setup, steps, [rule]
        )


def _meter(api_map: ApiMap, supply: Supply) -> Meter | None:
    resource = api_map.resources.get(supply.resource)
    view = resource.view if resource else None
    paths = [path for path, _ in leaves(view.shape.sample) if label_of(path) == supply.level] if view else []
    return Meter(view, paths[0]) if view and paths else None


def _stocked(api_map: ApiMap, recipe: Recipe, resource: Resource, source: Field, amount: int) -> list[Step]:
    setup = api_map.setup(recipe.given)
    creation = next(step for step in setup if step.id == resource.name)
    return replacing(setup, with_inputs(resource.recipe, creation, {source: amount}))
