"""The ways in which several requests to one operation can get in each other's way."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import cycle
from string import ascii_lowercase
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe
from explorer.core.json_paths import JsonPath, value_at
from explorer.core.naming import number_in
from explorer.core.text import words
from explorer.probes.prober import step_of
from explorer.probes.races.gauges import Meter, gauges_for, reading
from explorer.scenario import templates
from explorer.scenario.model import Scenario, Step
from explorer.spec import values

RACERS = 4
RACER = "racer"
MAX_VARIANTS = 2
MAX_SUPPLIES = 3

# Only a guess is needed: a contest counts once requests in turn have shown a limit.
_CAPS = values.SUPPLIES | {"max", "maximum", "limit", "remaining", "budget", "quota", "cap"}
_AMOUNTS = frozenset({"amount", "quantity", "qty", "delta", "points", "credits", "units", "count", "sum"})
_REMAINDERS = values.SUPPLIES | {"balance", "remaining", "left", "outstanding", "due", "credits", "points"}
_TOTALS = frozenset({"total", "amount", "quantity", "limit", "budget"})


@dataclass(frozen=True)
class Lane:
    """One caller's request, and the set-up that is that caller's alone."""

    request: Step
    setup: list[Step] = field(default_factory=list)


@dataclass(frozen=True)
class Contest:
    """`rivals` completes "simultaneous ...". With a single lane, every caller sends the very same request."""

    recipe: Recipe
    rivals: str
    setup: list[Step]
    lanes: list[Lane]
    shared: dict[str, Any]  # the fresh values that all the requests have in common
    gauges: list[Step] = field(default_factory=list)

    def sends(self, step_id: str, count: int = 1, *, skip: int = 0, **changes: object) -> list[Step]:
        """The requests of `count` callers, after the first `skip`."""
        if len(self.lanes) == 1:
            return [_repeated(_named(self.lanes[0].request, step_id), count).changed(**changes)]
        ids = [step_id] if count == 1 else [f"{step_id}_{letter}" for letter in ascii_lowercase[:count]]
        return [_named(lane.request, to).changed(**changes) for lane, to in zip(self.lanes[skip:], ids, strict=False)]

    def scenario(self, title: str, steps: list[Step], **parts: Any) -> Scenario:
        """Only the lanes that the steps use are set up."""
        writes = [step for step in steps if not step.is_read]
        own = [step for lane in self.lanes[: len(writes)] for step in lane.setup]
        steps = [step.changed(let=self.shared | step.let) if step is writes[0] else step for step in steps]
        return Scenario(title=title[:300], setup=[*self.setup, *own], steps=steps, **parts)


def identical(api_map: ApiMap, recipe: Recipe) -> Contest:
    """The same request, but for an idempotency key, which would hide every other limit."""
    setup = api_map.setup(recipe.given)
    request, shared = _with_values_shared(step_of(recipe, RACER))
    keys = {key.name: _fresh_key(key) for key in _idempotency_keys(recipe) if key.name in request.headers}
    request = request.changed(headers=recipe.step.headers | keys)
    lanes = [Lane(request)] * (RACERS + 1 if keys else 1)
    return Contest(recipe, "identical requests", setup, lanes, shared, gauges_for(api_map, recipe, setup))


def distinct(base: Contest) -> Iterator[Contest]:
    """Requests with fresh values of their own, for when a repeated key hides what they do to their parent."""
    if base.shared and base.gauges:
        yield replace(base, rivals="requests", lanes=[Lane(step_of(base.recipe, RACER))] * (RACERS + 1), shared={})


def keyed(base: Contest) -> Iterator[Contest]:
    request = base.lanes[0].request
    for key in _idempotency_keys(base.recipe)[:1]:
        lane = Lane(request.changed(headers=request.headers | {key.name: "${same_retry_key}"}))
        shared = base.shared | {"same_retry_key": _fresh_key(key)}
        yield replace(base, rivals=f"requests with one {key.name}", lanes=[lane], shared=shared)


def scarce(base: Contest, api_map: ApiMap, users: list[str]) -> Iterator[Contest]:
    """Something in the set-up has a supply of one, and `users`, if any, take turns to ask for it."""
    supplies = [
        (step, supply)
        for step in reversed(base.setup)
        if (resource := api_map.resources.get(step.id)) and not step.is_read
        for supply in resource.recipe.fields
        if _is_supply(supply, step)
    ]
    supplies.sort(key=lambda pair: values.SUPPLIES.isdisjoint(words(pair[1].name)))
    owner = base.recipe.actor
    # A read in the set-up may name the caller, whom another user could not stand in for.
    can_swap = owner in users and not any(step.is_read for step in base.setup)
    callers = [owner, *(user for user in users if user != owner and can_swap)]
    for holder, supply in supplies[:MAX_SUPPLIES]:
        common = _common_to_all(base.setup, holder, api_map)
        setup = [_with_value(step, supply.path, 1) if step is holder else step for step in common]
        own = [step for step in base.setup if step not in common]
        request = step_of(base.recipe, RACER)
        turns = zip(ascii_lowercase[: RACERS + 1], cycle(callers), strict=False)
        lanes = [_lane(request, own, letter, {owner: caller}) for letter, caller in turns]
        rivals = f"requests for the last of the {holder.id.replace('_', ' ')}'s `{supply.name}`"
        yield Contest(base.recipe, rivals, setup, lanes, {})
        if own and values.SUPPLIES.isdisjoint(words(supply.name)):  # the limit may be one for each caller
            whole = [_with_value(step, supply.path, 1) if step is holder else step for step in base.setup]
            yield Contest(base.recipe, rivals, whole, [Lane(request)] * (RACERS + 1), {})


def exhausting(base: Contest, levels: dict[Meter, float], moves: dict[Meter, float]) -> Iterator[Contest]:
    """Each request asks for all that there is. `moves` is what one ordinary request did to the `levels`."""
    request = base.lanes[0].request
    amounts = [f for f in base.recipe.fields if _is_number(f, request) and _AMOUNTS & set(words(f.name))]
    pools = [m for names in (_REMAINDERS, _TOTALS) for m in levels if names & set(words(m.name)) and not m.is_length]
    options = [
        (amount, pool, sign)
        for amount in amounts[:1]
        for pool in dict.fromkeys(pools)
        for sign in [-1 if moves.get(pool, 0) > 0 else 1]  # what fills a pool empties it when negative
        if levels[pool] > 0 and pool.is_text == isinstance(amount.value, str)
        if (sign > 0 if pool.is_text else values.fits(sign * levels[pool], amount.schema))
    ]
    for amount, pool, sign in options[:MAX_VARIANTS]:
        everything = f"${{{'-' * (sign < 0)}{pool.as_sent('at_first')}}}"
        lanes = [Lane(_with_value(lane.request, amount.path, everything)) for lane in base.lanes]
        setup = [*base.setup, *reading([gauge for gauge in base.gauges if gauge.id == pool.gauge], "at_first")]
        yield Contest(base.recipe, f"requests for all of {pool.label}", setup, lanes, base.shared)


def _lane(request: Step, own: list[Step], letter: str, swap: dict[str, str]) -> Lane:
    names = {name: f"{name}_{letter}" for step in own for name in step.binds}
    *setup, last = (s.renamed(names).changed(actor=swap.get(s.actors[0], s.actor)) for s in [*own, request])
    return Lane(last, setup)


def _common_to_all(setup: list[Step], holder: Step, api_map: ApiMap) -> list[Step]:
    """The scarce thing, what it is made from, and whatever only looks at those or gets them ready."""
    needed = {holder.id}
    for step in reversed(setup):
        if needed.intersection(step.binds):
            needed |= {*step.binds, *step.reads()}
    for step in setup:
        if step.reads() <= needed and (step.is_read or (step.id not in api_map.resources and step.reads())):
            needed.update(step.binds)
    return [step for step in setup if step.id in needed]


def _is_supply(candidate: Field, step: Step) -> bool:
    is_named_so = not _CAPS.isdisjoint(words(candidate.name))
    return is_named_so and _is_number(candidate, step) and values.fits(1, candidate.schema)


def _is_number(candidate: Field, step: Step) -> bool:
    """Whether it is a number that has a place in the step's body."""
    has_place = isinstance(value_at(step.data, candidate.path[:-1]), dict)
    return candidate.place == "body" and has_place and number_in(candidate.value) is not None


def _idempotency_keys(recipe: Recipe) -> list[Field]:
    return [f for f in recipe.fields if f.place == "header" and "idempoten" in f.name.lower()]


def _fresh_key(key: Field) -> Any:
    return key.value if values.is_fresh(key.value) else "${uuid()}"


def _with_value(step: Step, path: JsonPath, value: Any) -> Step:
    data = copy.deepcopy(step.data)
    value_at(data, path[:-1])[path[-1]] = value
    return step.with_data(data)


def _with_values_shared(step: Step) -> tuple[Step, dict[str, Any]]:
    """The step with its fresh values moved into variables, so that other steps can repeat it exactly."""
    shared = dict(step.let)

    def hoist(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {inner: hoist(item, inner) for inner, item in value.items()}
        if isinstance(value, list):
            return [hoist(item, key) for item in value]
        if not values.is_fresh(value):
            return value
        name = "same_" + re.sub(r"\W", "_", "_".join(words(key)), flags=re.ASCII)
        name += f"_{len(shared)}" * (name in shared)
        shared[name] = value
        return f"${{{name}}}"

    parts = {part: hoist(getattr(step, part), part) for part in ("query", "body", "form", "text")}
    return step.changed(let={}, **parts), shared


def _named(request: Step, step_id: str) -> Step:
    return request.renamed({name: name.replace(RACER, step_id, 1) for name in request.binds})


def _repeated(step: Step, times: int) -> Step:
    if times == 1 or not step.undo:
        return step.changed(times=times)
    request = templates.rename(step.undo.request, {step.id: f"{step.id}[n]"})
    return step.changed(times=times, undo=step.undo.model_copy(update={"request": request}))
