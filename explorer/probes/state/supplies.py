"""What a creation takes from a supply or a calendar has to be there, and comes back when it is called off."""

from __future__ import annotations

import re

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe, Resource
from explorer.core.json_paths import value_at
from explorer.core.text import words
from explorer.probes.prober import Prober, expect, step_of
from explorer.probes.state import records, rules
from explorer.probes.state.counters import Counter, Watch
from explorer.probes.state.experiment import Experiment, bound_by, resources_in, with_value
from explorer.scenario import templates
from explorer.scenario.fixture import Use
from explorer.scenario.model import Step
from explorer.spec import values

TOO_MANY = 10 * values.PLENTY
FAR_DAYS = 28  # whole weeks, as some days of the week may be closed

_CANCELS = frozenset({"cancel", "cancellation", "void", "release", "revoke", "abort", "withdraw"})
_RETURNS = _CANCELS | {"return", "checkin"}
_REPAYS = _CANCELS | {"refund", "reverse", "reversal"}
_AMOUNTS = frozenset({"quantity", "qty", "amount", "count", "units", "delta", "change"}) | values.SUPPLIES
_FORFEITS = r"\b(?:not|never|no|non)[ -](?:\w+ ){0,2}(?:restock|return|refund|restor|releas|free|put back)|\bforfeit"
_OVERDRAWS = r"back.?order|pre.?order|wait.?list|overbook|oversell|unlimited|no limit|negative"


async def undoing_gives_back(prober: Prober, recipe: Recipe) -> None:
    api_map = prober.api_map
    if not (resource := _undone_by(recipe, _RETURNS | _REPAYS)):
        return
    setup = api_map.setup(resource.recipe.given)
    if not (watch := Watch(api_map, setup)):
        return
    taking = [step.changed(control=True) for step in api_map.setup(recipe.given) if step.id not in bound_by(setup)]
    undo = step_of(recipe, "response", control=True)
    steps = [*watch.at("before"), *taking, *watch.at("taken"), undo, *watch.at("after")]
    trial = Experiment(prober, recipe, f"give back what the {resource.label} took", "a valid request", setup, steps)
    if not (seen := await trial.observe()):
        return
    for counter in watch.counters(seen, "before", "taken", "after"):
        before, taken, after = (counter.value(seen, moment) for moment in ("before", "taken", "after"))
        is_money = bool({"balance", "credit", "credits", "points"} & set(words(str(counter.path[-1]))))
        if counter.is_supply and recipe.does(_RETURNS) and taken < before != after:
            holds = f"{counter.expression('after')} == {counter.expression('before')}"
        elif is_money and recipe.does(_REPAYS) and after <= taken < before:  # a fee may be kept
            holds = f"{counter.expression('after')} > {counter.expression('taken')}"
        else:
            continue
        restored = expect(f"What was taken from {counter.label} is back", holds, "consistency")
        fault, cause = f"does not restore {counter.label}", f"give back {recipe.operation.key}"
        await trial.report(fault, cause, restored, watch.narrowed(steps, counter), "high")
        return
    trial.passed()


async def cancelling_frees_dates(prober: Prober, recipe: Recipe) -> None:
    resource = _undone_by(recipe, _CANCELS)
    if not resource or not resource.recipe.touched:
        return
    create, payload = resource.recipe, resource.recipe.step.data
    if (later := _postponed(payload)) == payload:
        return
    cancel, rebook = step_of(recipe, "cancelled", control=True), step_of(create, "again")
    # Other dates are accepted, so it is the dates that are refused, and not a second booking as such.
    control = step_of(create, "control").with_data(later)
    rule, setup = f"accept the dates of a cancelled {resource.label}", prober.api_map.setup(recipe.given)
    trial = Experiment(
        prober, create, rule, f"the dates of a cancelled {resource.label}", setup, [cancel, rebook, control]
    )
    if not (seen := await trial.observe()):
        return
    if seen["again"].is_success or not seen["control"].is_success:
        trial.passed()
        return
    free = expect("The dates can be taken again", "again.is_success", "consistency")
    fault, steps = f"refuses dates that only a cancelled {resource.label} held", [cancel, rebook]
    await trial.report(fault, f"dates {resource.name}", free, steps, "high")


async def cannot_be_overdrawn(prober: Prober, recipe: Recipe) -> None:
    if not recipe.made or rules.says(recipe.operation, _OVERDRAWS):
        return
    for resource in resources_in(prober.api_map, prober.api_map.setup(recipe.given)):
        if (field := _supply_field(resource)) and await _last_one_is_guarded(prober, recipe, resource, field):
            await _draw_from_nothing(prober, recipe, resource, field)


async def never_goes_negative(prober: Prober, recipe: Recipe) -> None:
    """Asks for more than there is, with the sign turned both ways, as the number may be an adjustment."""
    if recipe.role not in ("action", "create") or rules.says(recipe.operation, _OVERDRAWS):
        return
    setup = prober.api_map.setup(recipe.given)
    stocked = {resource.name for resource in recipe.touched if _supply_field(resource)}
    watch = Watch(prober.api_map, [step for step in setup if step.id in stocked])
    amounts = (f for f in recipe.fields if f.place == "body" and f.required and _AMOUNTS.intersection(words(f.name)))
    if not watch or not (field := next(amounts, None)):
        return
    low, high = values.bounds(field.schema)
    for amount in (
        -TOO_MANY if low is None else max(low, -TOO_MANY),
        TOO_MANY if high is None else min(high, TOO_MANY),
    ):
        if abs(amount) <= values.PLENTY or not values.fits(amount, field.schema):
            continue
        steps = [with_value(step_of(recipe, "response"), field.path, amount), *watch.at("after")]
        trial = Experiment(prober, recipe, "not take more than there is", f"a `{field.name}` of {amount}", setup, steps)
        if not (seen := await trial.observe()):
            return
        for counter in watch.counters(seen, "after"):
            if counter.is_supply and counter.value(seen, "after") < -1:  # -1 may stand for unlimited
                left = expect(
                    f"Nothing takes {counter.label} below 0", f"{counter.expression('after')} >= 0", "consistency"
                )
                await trial.report(f"takes {counter.label} below 0", f"overdrawn {recipe.name}", left, severity="high")
                return
        trial.passed()


async def _last_one_is_guarded(prober: Prober, recipe: Recipe, resource: Resource, field: Field) -> bool:
    """Draws twice from a supply of one. True if the first draw emptied it, and the second was refused."""
    setup = _stocked(prober.api_map, recipe, resource, field, 1)
    watch = Watch(prober.api_map, [step for step in setup if step.id == resource.name])
    # The second draw gets its own copy of everything but the supply, as the first may have used those up.
    shared = bound_by(prober.api_map.setup([resource.name]))
    copies = {name: f"second_{name}" for name in bound_by(setup) - shared}
    setup += [step.renamed(copies) for step in setup if step.id in copies]
    first, second = step_of(recipe, "first", control=True), step_of(recipe, "second").renamed(copies)
    steps = [*watch.at("before"), first, *watch.at("taken"), second]
    situation = f"a {resource.label} with nothing left"
    trial = Experiment(prober, recipe, f"refuse {situation}", situation, setup, steps)
    if not watch or not (seen := await trial.observe()):
        return False
    emptied: list[Counter] = [
        counter
        for counter in watch.counters(seen, "before", "taken")
        if counter.is_supply and (counter.value(seen, "before"), counter.value(seen, "taken")) == (1, 0)
    ]
    made = [records.record_of(seen[step.id], recipe.made or resource)[1] for step in (first, second)]
    status = records.status_field(made[0]) or ""
    if not emptied or not seen["second"].is_success or made[0].get(status) != made[1].get(status):  # it may be queued
        trial.passed()
        return bool(emptied) and seen["second"].is_client_error
    refused = expect("The second request is refused", "second.is_client_error", "consistency")
    await trial.report(f"succeeds when {emptied[0].label} is 0", f"overdrawn {recipe.name}", refused, severity="high")
    return False


async def _draw_from_nothing(prober: Prober, recipe: Recipe, resource: Resource, field: Field) -> None:
    if not values.fits(0, field.schema):
        return
    situation, setup = (
        f"a {resource.label} whose `{field.name}` is 0",
        _stocked(prober.api_map, recipe, resource, field, 0),
    )
    trial = Experiment(prober, recipe, f"refuse {situation}", situation, setup, [step_of(recipe, "response")])
    if not (seen := await trial.observe()):
        return
    if not seen["response"].is_success or records.shown(
        seen[resource.name], resource, field.path
    ):  # 0 became a default
        trial.passed()
        return
    refused = expect("Nothing can be drawn from a supply of 0", "response.is_client_error", "consistency")
    await trial.report(f"accepts {situation}", f"empty supply {recipe.name}", refused, severity="high")


def _undone_by(recipe: Recipe, verbs: frozenset[str]) -> Resource | None:
    resource = recipe.target
    if recipe.role not in ("action", "create") or not recipe.does(verbs):
        return None
    return (
        resource
        if resource and resource.recipe.made is resource and not rules.says(recipe.operation, _FORFEITS)
        else None
    )


def _supply_field(resource: Resource) -> Field | None:
    for field in resource.recipe.fields:
        is_sent = len(field.path) == 1 and type(value_at(resource.recipe.step.data, field.path)) is int
        is_bounded = not re.search(_OVERDRAWS, field.schema.get("description", ""), re.I)
        if is_sent and is_bounded and values.SUPPLIES.intersection(words(field.name)) and values.fits(1, field.schema):
            return field
    return None


def _stocked(api_map: ApiMap, recipe: Recipe, resource: Resource, field: Field, amount: int) -> list[Step]:
    stocked = Use.model_validate({"use": resource.name, "with": {field.name: amount}})
    return api_map.setup([stocked, *(use for use in recipe.given if (use.id or use.use) != resource.name)])


def _postponed(payload: object) -> object:
    def later(text: str) -> str:
        return re.sub(r"\$\{today\((-?\d+)\)", lambda day: f"${{today({int(day[1]) + FAR_DAYS})", text)

    return templates.map_strings(payload, later)
