"""The experiment that input probes share: a proven request with some inputs changed, and the proven one as control."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe
from explorer.apimap.steps import bound_by, step_of, variable_fields
from explorer.core.json_paths import body_expression, leaves
from explorer.core.text import words
from explorer.probes.experiment import Experiment, Rule
from explorer.scenario.model import Step
from explorer.spec.schemas import is_constant


@dataclass(frozen=True)
class Echo:
    """The expression for what became of an input, and the read that it needs, if any."""

    value: str
    read: Step | None = None
    is_seen: bool = True  # else the answer may never show it


def forms_of(recipe: Recipe) -> list[Recipe]:
    """The recipe with each branch of a oneOf."""
    return [] if recipe.is_derived else [recipe, *recipe.variants]


def fields_to_vary(recipe: Recipe) -> Iterator[tuple[Recipe, list[Field]]]:
    """Each form with its inputs, apart from those that an earlier form has among the same neighbours."""
    seen = set()
    for form in forms_of(recipe):
        fields = []
        for field in variable_fields(form):
            beside = [each for each in form.fields if each.place == field.place and each.path[:-1] == field.path[:-1]]
            constants = [each.value for each in beside if is_constant(each.schema)]
            identity = repr((field.key, field.schema, [each.name for each in beside], constants))
            if identity not in seen:
                seen.add(identity)
                fields.append(field)
        yield form, fields


def echoes_of(api_map: ApiMap, recipe: Recipe) -> dict[Field, Echo]:
    if recipe.is_read:
        return _beside_a_list(recipe)
    shape = recipe.shape
    outermost = [field for field in recipe.fields if field.place == "body" and len(field.path) == 1 and shape.sample]
    found = {field: Echo(shape.value("response", field.path), is_seen=False) for field in outermost}
    view = recipe.own_target.view if recipe.own_target and recipe.role == "update" else None
    if view and view.step.reads() <= bound_by(api_map.setup(recipe.given)):
        for field, path in view.shape.places(recipe.fields).items():
            found[field] = Echo(view.value("after", path), view.read("after", control=False))
    if recipe.role != "action" or recipe.target is None:
        found |= {field: Echo(shape.value("response", path)) for field, path in shape.places(recipe.fields).items()}
    return found


def varied(
    api_map: ApiMap,
    recipe: Recipe,
    must: str,
    situation: str,
    step: Step,
    rules: Sequence[Rule],
    fields: Sequence[Field],
    *,
    oddity: str = "",
    read: Step | None = None,
    last: Step | None = None,
) -> Experiment:
    """`last` takes the place of the control. A control of the caller's own is always sent."""
    return Experiment(
        recipe,
        must,
        situation,
        api_map.setup(recipe.given),
        [step, *filter(None, [read]), last or step_of(recipe, "control", control=True)],
        rules,
        [field.label for field in fields],
        oddity,
        is_general=all(field.place != "body" for field in fields),
        plain=step_of(recipe, "response"),
        quick=None if last and last.control else 1,
    )


def _beside_a_list(recipe: Recipe) -> dict[Field, Echo]:
    shown = {tuple(words(str(path[-1]))): path for path, _ in leaves(recipe.answer.data, per_list=0) if path}
    paths = {field: shown.get(tuple(words(field.name))) for field in recipe.fields if recipe.role == "list"}
    return {field: Echo(body_expression("response", path)) for field, path in paths.items() if path}
