"""A PUT can be sent again: the repeat adds nothing, and does not claim to have created anything."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe
from explorer.apimap.steps import changed, step_of, with_values_shared
from explorer.apimap.views import View
from explorer.probes.experiment import HTTP, SPEC, Checks, Experiment, Rule
from explorer.probes.state.reading import repeat_leaves, view_in


def repeated_put_adds_nothing(api_map: ApiMap, recipe: Recipe) -> Checks:
    if recipe.operation.method != "PUT" or recipe.role not in ("action", "create"):
        return
    setup = api_map.setup(recipe.given)
    switches = {field: True for field in recipe.fields if field.required and field.value is False}
    put, shared = with_values_shared(changed(recipe, switches, "first"))  # switching something on may add an entry
    for view in filter(None, (view_in(source.resource, setup) for source in recipe.address)):
        rules = list(_rules(recipe, view))
        steps = [put.changed(control=True, let=shared), view.read("once"), put.changed(id="second"), view.read("twice")]
        if rules or not recipe.made:
            yield Experiment(recipe, "be idempotent", "being repeated", setup, steps, rules)


def replacement_is_no_creation(api_map: ApiMap, recipe: Recipe) -> Checks:
    documented = recipe.operation.responses.keys()
    tells_them_apart = "201" in documented and not documented.isdisjoint(("200", "204"))
    if not (recipe.is_replacement and recipe.target and tells_them_apart):
        return
    situation = f"a {recipe.target.label} that exists"
    fault = f"A write to {situation} answers 201 Created"
    cause = f"state created again {recipe.operation.key}"
    rule = Rule("It is no 201", "response.status_code != 201", fault, cause, SPEC, "low")
    setup, step = api_map.setup(recipe.given), step_of(recipe, "response", control=True)
    yield Experiment(recipe, f"say that it replaced {situation}", situation, setup, [step], [rule])


def _rules(recipe: Recipe, view: View) -> Iterator[Rule]:
    """A history may grow, so only an entry that is there twice counts."""
    cause = f"state put {recipe.operation.key}"
    for name in (name for name, value in view.shape.sample.items() if isinstance(value, list)):
        once, twice = (view.value(moment, (name,)) for moment in ("once", "twice"))
        holds = f"len({twice}) <= len({once}) or any([entry not in {once} for entry in {twice}])"
        fault = f"A repeat lists the same entry in `{name}` again"
        yield Rule(f"The repeat adds nothing to `{name}`", holds, fault, cause, HTTP)
    for reading in recipe.behaviour.readings if recipe.behaviour else ():
        meter = reading.meter
        if reading.step and meter.view.name == view.name and not isinstance(meter.sample, list):
            yield replace(repeat_leaves(meter, "once", "twice", cause), grounds=HTTP)
