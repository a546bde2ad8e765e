"""Walks: seeded random sequences of known writes by several actors, on one record and its parents.

Each rule is true of any sequence, so a failing walk stays a fair test when moves are dropped from it.
"""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe, Resource
from explorer.apimap.promises import of_recipe, of_resource
from explorer.apimap.steps import bound_by, changed
from explorer.apimap.views import View
from explorer.probes.experiment import Checks, Experiment, Grounds, Probe, Rule
from explorer.probes.state.invariants import invariant_rules
from explorer.probes.state.moves import move_rules
from explorer.probes.state.reading import view_in, visible_change
from explorer.scenario.model import Step

LENGTH = 6
MAX_WATCHED = 3
MIN_WRITES = 2
OUTSIDER_SHARE = 0.2


@dataclass(frozen=True)
class Stride:
    recipe: Recipe
    actor: str


def walker(round_number: int) -> Probe:
    def walk(api_map: ApiMap, recipe: Recipe) -> Checks:
        resource = recipe.made
        setup = api_map.setup([resource.name]) if resource else []
        if not (resource and view_in(resource, setup)):
            return
        writes = _writes(api_map, resource, setup)
        if sum(each.target is resource and each.role != "delete" for each in writes) >= MIN_WRITES:
            chance = random.Random(f"{resource.name} {round_number}")
            yield _walk(api_map, resource, [_stride(api_map, chance, writes, setup) for _ in range(LENGTH)])

    return walk


def _watched(api_map: ApiMap, setup: list[Step]) -> dict[Resource, View]:
    views = {resource: view_in(resource, setup) for resource in reversed(api_map.resources_in(setup))}
    return dict([(resource, view) for resource, view in views.items() if view][:MAX_WATCHED])


def _writes(api_map: ApiMap, resource: Resource, setup: list[Step]) -> list[Recipe]:
    """A delete would end the walk, and could free a key for somebody else's record."""
    known = bound_by(setup)
    found = {recipe.key: recipe for each in _watched(api_map, setup) for recipe in api_map.writes_on(each)}
    usable = [recipe for recipe in found.values() if recipe.step.reads() <= known and recipe.role != "delete"]
    kept = [recipe for recipe in usable if not recipe.made or recipe.made.removal or recipe.target is resource]
    return sorted(kept, key=lambda recipe: recipe.key)


def _stride(api_map: ApiMap, chance: random.Random, writes: list[Recipe], setup: list[Step]) -> Stride:
    recipe = chance.choice(writes)
    is_outsider = chance.random() < OUTSIDER_SHARE
    is_guarded = any(each.who != "anyone" and not each.input for each in of_recipe(api_map.promises.access, recipe))
    outsider = api_map.stranger(setup, recipe.actor) if is_outsider and is_guarded else None
    return Stride(recipe, outsider or recipe.actor)


def _walk(api_map: ApiMap, resource: Resource, strides: Sequence[Stride]) -> Experiment:
    setup = api_map.setup([resource.name])
    watched = _watched(api_map, setup)
    # A parent is read only where something is promised of it.
    watched = {
        r: v for r, v in watched.items() if r is resource or r.lifecycle or of_resource(api_map.promises.invariants, r)
    }
    steps = [view.read(f"{view.name}_0") for view in watched.values()]
    rules: list[Rule] = []
    for number, stride in enumerate(strides, 1):
        write = changed(stride.recipe, visible_change(stride.recipe), f"move_{number}").changed(actor=stride.actor)
        steps += [write, *(view.read(f"{view.name}_{number}", control=False) for view in watched.values())]
        for each, view in watched.items():
            ids = (f"{view.name}_{number - 1}", write.id, f"{view.name}_{number}")
            rules += _rules(api_map, stride, each, view, ids)
    names = ", then ".join(_name(stride.recipe) for stride in strides)
    smaller = partial(_shorter, api_map, resource, strides)
    return Experiment(
        resource.recipe, f"keep its promises through {names}", names, setup, steps, rules, smaller=smaller
    )


def _rules(
    api_map: ApiMap, stride: Stride, resource: Resource, view: View, ids: tuple[str, str, str]
) -> Iterator[Rule]:
    recipe, (before, _, after) = stride.recipe, ids
    if resource in recipe.touched:
        yield from move_rules(api_map, recipe, resource, view, ids)
    yield from invariant_rules(api_map, recipe, resource, view, after)
    if stride.actor != recipe.actor and recipe.target is resource:
        promise = next(each for each in of_recipe(api_map.promises.access, recipe) if not each.input)
        fault = f"An outsider can change a {resource.label}"
        cause = f"access {recipe.operation.key}"
        holds, grounds = view.is_unchanged(after, before), Grounds.of(promise)
        yield Rule("An outsider changes nothing", holds, fault, cause, grounds, "high", operation=recipe.operation)


def _shorter(api_map: ApiMap, resource: Resource, strides: Sequence[Stride]) -> Iterator[Experiment]:
    for dropped in reversed(range(len(strides) if len(strides) > 1 else 0)):
        yield _walk(api_map, resource, [*strides[:dropped], *strides[dropped + 1 :]])


def _name(recipe: Recipe) -> str:
    return f"`{recipe.name}`"
