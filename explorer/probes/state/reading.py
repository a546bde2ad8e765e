"""What the state probes share: the read that shows a record, and a second valid value for an input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from explorer.apimap.behaviour import Meter
from explorer.apimap.model import Field, Recipe, Resource
from explorer.apimap.steps import bound_by, variable_fields
from explorer.apimap.views import View
from explorer.core.naming import is_exclusive_flag
from explorer.probes.experiment import Rule, Skip
from explorer.scenario import templates
from explorer.scenario.model import Step
from explorer.spec import values


def view_in(resource: Resource | None, setup: Sequence[Step]) -> View | None:
    """The resource's view, if the set-up gives all that it needs."""
    view = resource.view if resource else None
    return view if view and view.step.reads() <= bound_by(setup) else None


def updated_by(recipe: Recipe) -> Resource | None:
    """The record of ours that it changes at once, if it is a plain update."""
    is_immediate = recipe.answer.status_code != 202
    return recipe.own_target if recipe.role == "update" and not recipe.move and is_immediate else None


def unreadable(must: str, resource: Resource) -> Skip:
    return Skip(must, f"no operation is known to show a {resource.label}")


def another(field: Field) -> Any:
    """A valid value other than the usual one. None where no such value is sure to stay different."""
    usual = field.value
    if values.is_fresh(usual):
        return usual
    if "enum" in field.schema:
        ideas = templates.escape(field.schema["enum"])
    elif isinstance(usual, bool):
        ideas = [] if is_exclusive_flag(field.name) else [not usual]
    else:
        ideas = [usual + 1, usual - 1] if isinstance(usual, int | float) else []
    return next((idea for idea in ideas if idea not in (None, usual) and values.fits(idea, field.schema)), None)


def visible_change(recipe: Recipe) -> dict[Field, Any]:
    """For an update, a new value of one input: one that changes nothing could not be seen to get through."""
    usable = variable_fields(recipe) if recipe.role == "update" and not recipe.move else []
    changeable = [field for field in recipe.plain if field in usable and another(field) is not None]
    changeable.sort(key=lambda field: not values.is_fresh(field.value))
    return {field: another(field) for field in changeable[:1]}


def repeat_leaves(meter: Meter, once: str, twice: str, cause: str) -> Rule:
    """`once` and `twice` are the reads after the first request and after its repeat."""
    holds = f"{meter.read(twice)} == {meter.read(once)}"
    return Rule(f"The repeat leaves {meter.label} alone", holds, f"A repeat changes {meter.label} again", cause)
