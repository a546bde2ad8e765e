"""Each invariant holds after every write."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe, Resource
from explorer.apimap.promises import RECORD, of_resource
from explorer.apimap.views import View
from explorer.probes.experiment import Checks, Experiment, Grounds, Premise, Rule
from explorer.probes.state.reading import unreadable, view_in
from explorer.scenario import expressions


def hold_after_the_write(api_map: ApiMap, recipe: Recipe) -> Checks:
    if recipe.is_read:
        return
    setup = api_map.setup(recipe.rich_given if recipe.rich else recipe.given)
    write, reads = (recipe.rich or recipe.step).changed(control=True), []
    rules: list[Rule] = []
    for resource in api_map.resources_in([*setup, write]):
        is_deleted = recipe.role == "delete" and recipe.target is resource
        if is_deleted or not of_resource(api_map.promises.invariants, resource):
            continue
        if view := view_in(resource, [*setup, write]):
            reads.append(view.read(f"{resource.name}_after", control=False))
            rules += invariant_rules(api_map, recipe, resource, view, reads[-1].id)
        else:
            yield unreadable(f"keep a {resource.label} consistent", resource)
    if rules:
        yield Experiment(recipe, "keep the records consistent", "a valid request", setup, [write, *reads], rules)


def invariant_rules(api_map: ApiMap, recipe: Recipe, resource: Resource, view: View, step_id: str) -> Iterator[Rule]:
    for invariant in of_resource(api_map.promises.invariants, resource):
        yield Rule(
            invariant.says,
            _about(invariant.holds, view.shape.record(step_id)),
            f"A {resource.label} breaks the rule that {invariant.says}",
            f"invariant {resource.name} {invariant.holds}",
            Grounds.of(invariant),
            "high",
            only_if=[Premise(view.is_there(step_id), f"the {resource.label} is gone")],
            operation=recipe.operation,
        )


def _about(invariant: str, record: str) -> str:
    """The invariant with the expression for a record in place of its name for one."""
    # A name may be replaced by any text, which is then parsed again.
    return ast.unparse(expressions.parse(expressions.rename(invariant, {RECORD: record})))
