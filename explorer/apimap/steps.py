"""Steps built from recipes: the same request under another id, with other inputs, or by another user."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from explorer.apimap.model import Field, Recipe
from explorer.core.json_paths import JsonPath, value_at
from explorer.core.text import words
from explorer.scenario import templates
from explorer.scenario.model import Step, inputs_of
from explorer.spec import values

MISSING = object()
MAX_FIELDS = 40
_DAY = re.compile(r"\$\{today\((-?\d+)\)")
_PARTS = {"query": "query", "header": "headers", "cookie": "cookies"}

Changes = Mapping[Field, Any]


def step_of(recipe: Recipe, step_id: str, *, rich: bool = False, **changes: object) -> Step:
    """A recipe's request under another id, with fresh values and a client-chosen key of its own."""
    step = recipe.rich if rich and recipe.rich else recipe.step
    renamed = step.renamed({recipe.name: step_id, f"{recipe.name}_key": f"{step_id}_key"})
    return renamed.changed(**changes) if changes else renamed


def changed(recipe: Recipe, changes: Changes, step_id: str = "response") -> Step:
    return with_inputs(recipe, step_of(recipe, step_id), changes)


def with_inputs(recipe: Recipe, step: Step, changes: Changes) -> Step:
    """One of the recipe's steps with some inputs set, or left out where the value is MISSING."""
    for field, value in changes.items():
        if field.name in step.uploads and value is MISSING:
            files = {name: upload for name, upload in step.uploads.items() if name != field.name}
            step = step.changed(files=files or None, form=step.form or {})
            continue
        data = copy.deepcopy(inputs_of(step)[field.place]) or ([None] if field.path[0] == 0 else {})
        for holder in holders_of(recipe, field):
            if not value_at(data, holder.path):
                place(data, holder.path, copy.deepcopy(holder.value))
        place(data, field.path, str(value) if field.place == "header" and value is not MISSING else value)
        step = step.with_data(data) if field.place == "body" else step.changed(**{_PARTS[field.place]: data})
    return step


def remembering(recipe: Recipe, step: Step, field: Field, value: Any, name: str = "sent") -> Step:
    """The step sending a value that later steps and expressions can read as `name`."""
    return with_inputs(recipe, step, {field: f"${{{name}}}"}).changed(let={**step.let, name: value})


def with_values_shared(step: Step) -> tuple[Step, dict[str, Any]]:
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
        name += f"_{len(shared)}" if name in shared else ""
        shared[name] = value
        return f"${{{name}}}"

    parts = {part: hoist(getattr(step, part), part) for part in ("query", "body", "form", "text")}
    return step.changed(let={}, **parts), shared


def sent_in(step: Step, field: Field) -> Any:
    """The template that a step sends for an input. None if it sends none."""
    return value_at(inputs_of(step)[field.place], field.path)


def place(data: Any, path: JsonPath, value: Any) -> None:
    """Put a value into a JSON value, making what leads there."""
    for key, following in pairwise(path):
        if not isinstance(inner := value_at(data, (key,)), dict | list) or inner == []:
            data[key] = [None] if isinstance(following, int) else {}
        data = data[key]
    if value is not MISSING:
        data[path[-1]] = value
    elif isinstance(data, dict):
        data.pop(path[-1], None)


def holders_of(recipe: Recipe, field: Field) -> list[Field]:
    """The objects and lists around an input, outermost first."""
    around = {(field.place, field.path[:end]) for end in range(1, len(field.path))}
    return sorted((other for other in recipe.fields if other.key in around), key=lambda other: len(other.path))


def variable_fields(recipe: Recipe) -> list[Field]:
    """The inputs that can be changed without another fixture, and without moving a record from its URL."""
    bound, step = recipe.step.reads(), recipe.step
    keys = recipe.target.key_fields if recipe.target and recipe.role == "update" and recipe.address else set()
    found = []
    for field in sorted(recipe.fields, key=lambda field: (not field.required, len(field.path))):
        is_fixed = field.place == "body" and (field.name in keys or (step.form is not None and len(field.path) > 1))
        unsent = [holder.value for holder in holders_of(recipe, field) if not sent_in(step, holder)]
        if not is_fixed and field.name not in step.uploads and templates.names_read(unsent) <= bound:
            found.append(field)
    return found[:MAX_FIELDS]


def bound_by(steps: Iterable[Step]) -> set[str]:
    return {name for step in steps for name in step.binds}


def replacing(steps: Sequence[Step], step: Step) -> list[Step]:
    """The steps with this one in place of the one that has its id."""
    return [step if other.id == step.id else other for other in steps]


def joined(*setups: Iterable[Step]) -> list[Step]:
    """Several set-ups as one, in which the first step with an id stands."""
    steps: dict[str, Step] = {}
    for setup in setups:
        for step in setup:
            steps.setdefault(step.id, step)
    return list(steps.values())


def _dependants(steps: Sequence[Step], roots: Iterable[str]) -> set[str]:
    """The names bound by the `roots` steps and by every step that reads them, however indirectly."""
    found = set(roots)
    for step in steps:
        if step.id in found or step.reads() & found:
            found.update(step.binds)
    return found


def copied(steps: Sequence[Step], roots: Iterable[str], prefix: str) -> tuple[list[Step], dict[str, str]]:
    """The set-up with a second instance of the `roots` and of all that builds on them, and their new names."""
    names = {name: f"{prefix}_{name}" for name in _dependants(steps, roots)}
    return [step.renamed(names) for step in steps], names


def swapped(step: Step, one: str, other: str) -> Step:
    """The step with two actors in each other's place."""
    swap = {one: other, other: one}
    mention = re.compile(rf"\bactor\.({re.escape(one)}|{re.escape(other)})\.")
    data = templates.map_strings(step.as_data(), lambda text: mention.sub(lambda m: f"actor.{swap[m[1]]}.", text))
    return Step.model_validate(data | {"as": swap.get(step.actors[0], step.actors[0])})


def later(data: Any, days: int) -> Any:
    """The templates with each date so many days later."""
    return templates.map_strings(data, lambda text: _DAY.sub(lambda day: f"${{today({int(day[1]) + days})", text))


def days_ahead(template: str) -> int | None:
    day = _DAY.match(template)
    return int(day[1]) if day else None
