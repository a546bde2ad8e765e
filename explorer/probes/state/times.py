"""An update leaves the time of a record's creation alone, and moves that of its last change."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe
from explorer.apimap.steps import changed
from explorer.apimap.views import View
from explorer.core.json_paths import JsonPath, last_name
from explorer.probes.experiment import CLOCK_TICK, Checks, Experiment, Peers, Premise, Rule
from explorer.probes.state.reading import updated_by, view_in, visible_change


def times_are_kept(api_map: ApiMap, recipe: Recipe) -> Checks:
    setup = api_map.setup(recipe.given)
    view = view_in(updated_by(recipe), setup)
    if view and (inputs := visible_change(recipe)) and (rules := list(_rules(recipe, view))):
        change = changed(recipe, inputs, "change").changed(control=True, wait=CLOCK_TICK)
        steps = [view.read("before"), change, view.read("after")]
        yield Experiment(recipe, f"keep the {view.label}'s times true", "a later update", setup, steps, rules)


def _rules(recipe: Recipe, view: View) -> Iterator[Rule]:
    cause = f"state times {recipe.operation.key}"
    if path := view.created_at:
        name = last_name(path)
        yield Rule(f"`{name}` is as it was", _is_same(view, path), f"An update resets `{name}`", cause)
    if path := view.changed_at:
        name = last_name(path)
        fault = f"`{name}` stays the same when the {view.label} changes"
        has_changed = Premise(f"not ({view.is_unchanged('after', 'before')})", "nothing changed")
        peers = Peers("times of changes", "Times of the last change do not move", needed=1, share=0.5, most=1)
        holds = f"not {_is_same(view, path)}"
        yield Rule(f"`{name}` moves on", holds, fault, cause, only_if=[has_changed], peers=peers)


def _is_same(view: View, path: JsonPath) -> str:
    return f"{view.value('after', path)} == {view.value('before', path)}"
