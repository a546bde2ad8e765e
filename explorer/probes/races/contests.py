"""The ways in which several requests to one operation can get in each other's way."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from itertools import cycle
from string import ascii_lowercase
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe, Resource, merge_needs
from explorer.apimap.promises import of_recipe
from explorer.apimap.steps import changed, replacing, sent_in, step_of, with_inputs, with_values_shared
from explorer.probes.state.reading import view_in, visible_change
from explorer.scenario import templates
from explorer.scenario.model import Step
from explorer.spec import values

RACERS = 4
RACER = "racer"
MAX_POOLS = 2
MAX_CAPS = 3


@dataclasses.dataclass(frozen=True)
class Lane:
    """One caller's request, and the set-up that is that caller's alone."""

    request: Step
    setup: list[Step] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True)
class Contest:
    """`rivals` completes "simultaneous ...". With a single lane, every caller sends the very same request."""

    recipe: Recipe
    rivals: str
    setup: list[Step]
    lanes: list[Lane]
    shared: dict[str, Any] = dataclasses.field(default_factory=dict)  # the fresh values of all the requests
    related: tuple[str, ...] = ()  # causes that it has in common with contests on other operations

    @property
    def whole_setup(self) -> list[Step]:
        return [*self.setup, *(step for lane in self.lanes for step in lane.setup)]

    def sends(self, step_id: str, count: int = 1, *, skip: int = 0, **changes: object) -> list[Step]:
        """The requests of `count` callers, after the first `skip`. The very first binds the shared values."""
        if len(self.lanes) == 1:
            steps = [_repeated(_named(self.lanes[0].request, step_id), count).changed(**changes)]
        else:
            ids = [step_id] if count == 1 else [f"{step_id}_{letter}" for letter in ascii_lowercase[:count]]
            steps = [
                _named(lane.request, to).changed(**changes) for lane, to in zip(self.lanes[skip:], ids, strict=False)
            ]
        return steps if skip else [steps[0].changed(let=self.shared | steps[0].let), *steps[1:]]


def identical(api_map: ApiMap, recipe: Recipe) -> Contest:
    """The same request, but for an idempotency key, which would hide every other limit."""
    request, shared = with_values_shared(step_of(recipe, RACER))
    keys = {key: key.value for key in _retry_keys(api_map, recipe) if sent_in(recipe.step, key) is not None}
    lanes = [Lane(with_inputs(recipe, request, keys))] * (RACERS + 1 if keys else 1)
    return Contest(recipe, "identical requests", api_map.setup(recipe.given), lanes, shared)


def with_optional_references(api_map: ApiMap, recipe: Recipe) -> Iterator[Contest]:
    """A record that a request need not name may still be good for only one."""
    for field in recipe.fields:
        source = field.source if field.place == "body" and sent_in(recipe.step, field) is None else None
        if source and source.resource and field.referent and recipe.rich and sent_in(recipe.rich, field) is not None:
            setup = api_map.setup(merge_needs(recipe.given, source.needs))
            lanes = [Lane(changed(recipe, {field: source.template}, RACER))] * (RACERS + 1)
            yield Contest(recipe, f"requests for one {source.resource.label}", setup, lanes)


def versioned(api_map: ApiMap, recipe: Recipe) -> Iterator[Contest]:
    """Each names the same version, which the recipe need not send."""
    setup = api_map.setup(recipe.given)
    view = view_in(recipe.own_target, setup) if recipe.role == "update" else None
    for promise in of_recipe(api_map.promises.versioned, recipe):
        field = recipe.input(promise.input)
        if view and field and field.place == "header":
            request = changed(recipe, {**visible_change(recipe), field: "${at_first.headers['etag']}"}, RACER)
            lanes = [Lane(request)] * (RACERS + 1)
            rivals = f"updates with one {field.name}"
            # One piece of code usually checks this header for every operation.
            yield Contest(recipe, rivals, [*setup, view.read("at_first")], lanes, related=(f"race of {rivals}",))


def distinct(api_map: ApiMap, recipe: Recipe) -> Contest:
    """Requests with fresh values of their own."""
    return Contest(recipe, "requests", api_map.setup(recipe.given), [Lane(step_of(recipe, RACER))] * (RACERS + 1))


def keyed(api_map: ApiMap, recipe: Recipe) -> Iterator[Contest]:
    for key in _retry_keys(api_map, recipe):
        request, shared = with_values_shared(changed(recipe, {key: "${same_retry_key}"}, RACER))
        shared["same_retry_key"] = key.value if values.is_fresh(key.value) else "${uuid()}"
        yield Contest(recipe, f"requests with one {key.name}", api_map.setup(recipe.given), [Lane(request)], shared)


def scarce(api_map: ApiMap, recipe: Recipe) -> Iterator[Contest]:
    """Something in the set-up has a supply of one. Where one caller is served only once, users take turns."""
    setup = api_map.setup(recipe.given)
    owner = recipe.actor
    request = step_of(recipe, RACER)
    repeats = bool(recipe.behaviour and recipe.behaviour.repeats)
    # A read in the set-up may name the caller, whom another user could not stand in for.
    can_swap = not repeats and owner in api_map.users and not any(step.is_read for step in setup)
    callers = [owner, *(user for user in api_map.users if user != owner and can_swap)]
    for resource, cap in _caps(api_map, recipe):
        holder = next(step for step in setup if step.id == resource.name)
        whole = replacing(setup, with_inputs(resource.recipe, holder, {cap: 1}))
        common = _common_to_all(api_map, whole, holder.id)
        own = [step for step in whole if step not in common]
        turns = zip(ascii_lowercase[: RACERS + 1], cycle(callers), strict=False)
        rivals = f"requests for the last of the {resource.label}'s `{cap.name}`"
        yield Contest(
            recipe, rivals, common, [_lane(request, own, letter, {owner: caller}) for letter, caller in turns]
        )
        if own and repeats:  # the limit may be one for each caller
            yield Contest(recipe, rivals, whole, [Lane(request)] * (RACERS + 1))


def exhausting(api_map: ApiMap, recipe: Recipe) -> Iterator[Contest]:
    """Each request asks for all that there is."""
    for pool in recipe.behaviour.pools[:MAX_POOLS] if recipe.behaviour else ():
        everything = f"${{{'-' if pool.sign < 0 else ''}{pool.meter.as_shown('at_first')}}}"
        setup = [*api_map.setup(recipe.given), pool.meter.view.read("at_first")]
        lanes = [Lane(changed(recipe, {pool.amount: everything}, RACER))] * (RACERS + 1)
        yield Contest(recipe, f"requests for all of {pool.meter.label}", setup, lanes)


def _caps(api_map: ApiMap, recipe: Recipe) -> list[tuple[Resource, Field]]:
    promised = []
    for supply in api_map.promises.supplies:
        resource = api_map.resources.get(supply.resource) if supply.taken_by == recipe.key else None
        if resource and not supply.waived and (source := resource.recipe.input(supply.set_by)):
            promised.append((resource, source))
    made = api_map.resources_in(api_map.setup(recipe.given))
    caps = dict.fromkeys([*promised, *(recipe.behaviour.caps if recipe.behaviour else ())])
    return [(resource, cap) for resource, cap in caps if resource in made][:MAX_CAPS]


def _retry_keys(api_map: ApiMap, recipe: Recipe) -> list[Field]:
    return [
        field for promise in of_recipe(api_map.promises.idempotent, recipe) if (field := recipe.input(promise.input))
    ]


def _lane(request: Step, own: list[Step], letter: str, swap: dict[str, str]) -> Lane:
    names = {name: f"{name}_{letter}" for step in own for name in step.binds}
    *setup, last = (s.renamed(names).changed(actor=swap.get(s.actors[0], s.actor)) for s in [*own, request])
    return Lane(last, setup)


def _common_to_all(api_map: ApiMap, setup: list[Step], holder: str) -> list[Step]:
    """The scarce record, what it is made from, and whatever only looks at those or gets them ready."""
    needed = {holder}
    for step in reversed(setup):
        if needed.intersection(step.binds):
            needed |= {*step.binds, *step.reads()}
    for step in setup:
        if step.reads() <= needed and (step.is_read or (step.id not in api_map.resources and step.reads())):
            needed.update(step.binds)
    return [step for step in setup if step.id in needed]


def _named(request: Step, step_id: str) -> Step:
    return request.renamed({name: name.replace(RACER, step_id, 1) for name in request.binds})


def _repeated(step: Step, times: int) -> Step:
    if times == 1 or not step.undo:
        return step.changed(times=times)
    request = templates.rename(step.undo.request, {step.id: f"{step.id}[n]"})
    return step.changed(times=times, undo=step.undo.model_copy(update={"request": request}))
