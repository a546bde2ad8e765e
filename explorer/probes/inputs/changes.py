"""A proven request with one input changed."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Iterator
from typing import Any

from explorer.apimap.model import Field, Recipe
from explorer.core.json_paths import value_at
from explorer.probes.prober import step_of
from explorer.scenario.model import Expectation, Scenario, Step
from explorer.scenario.templates import names_read

MISSING = object()
MAX_FIELDS = 40


def fields_of(recipe: Recipe) -> list[Field]:
    """The inputs that can be changed without another fixture, and without moving a thing from its URL."""
    bound = recipe.step.reads()
    resource = recipe.target if recipe.role == "update" else None
    is_form = recipe.step.form is not None
    return [
        field
        for field in sorted(recipe.fields, key=lambda field: (not field.required, len(field.path)))
        if not (resource and field.place == "body" and field.name in resource.key_fields)
        if field.name not in (recipe.step.files or ())
        and not (is_form and field.place == "body" and len(field.path) > 1)
        if len(field.path) == 1 or names_read(_parent(recipe, field).value) <= bound
    ][:MAX_FIELDS]


def _parent(recipe: Recipe, field: Field) -> Field:
    return next(other for other in recipe.fields if (other.place, other.path) == (field.place, field.path[:1]))


def changed(recipe: Recipe, changes: dict[Field, Any], step_id: str = "response", base: Step | None = None) -> Step:
    step = base or step_of(recipe, step_id)
    for field, value in changes.items():
        part = {"query": "query", "header": "headers", "cookie": "cookies"}.get(field.place) or (
            "body" if step.form is None else "form"
        )
        data = copy.deepcopy(getattr(step, part))
        data = data or ([None] if field.path[0] == 0 else {})
        if len(field.path) > 1 and value_at(data, field.path[:-1]) is None:
            _put(data, field.path[:1], copy.deepcopy(_parent(recipe, field).value))
        _put(data, field.path, str(value) if part == "headers" and value is not MISSING else value)
        step = step.changed(**{part: data})
    return step


def _put(data: Any, path: tuple[str | int, ...], value: Any) -> None:
    for key, following in itertools.pairwise(path):
        if not isinstance(inner := value_at(data, (key,)), dict | list) or inner == []:
            data[key] = [None] if isinstance(following, int) else {}
        data = data[key]
    if value is not MISSING:
        data[path[-1]] = value
    elif isinstance(data, dict):
        data.pop(path[-1], None)


def with_control(recipe: Recipe, setup: list[Step], title: str, step: Step, expectation: Expectation) -> Scenario:
    """The changed request, and then the proven one to show that only the change was refused."""
    control = step_of(recipe, "control", control=True)
    return Scenario(title=title[:300], setup=setup, steps=[step, control], expect=[expectation])


def echoes(recipe: Recipe, field: Field, body: Any) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """Where a response repeats a field, and with what value."""
    records = dict.fromkeys([recipe.record_path, ()])
    beside_list = [(key,) for key in ("meta", "pagination", "paging") if field.place == "query"]
    for start in [*records, *beside_list]:
        holder = value_at(body, (*start, *field.path[:-1]))
        key = field.path[-1]
        if (isinstance(holder, dict) and key in holder) or (isinstance(holder, list) and holder and key == 0):
            yield (*start, *field.path), value_at(holder, (key,))


def place_of(field: Field) -> str:
    return {"body": "", "query": "the parameter ", "header": "the header ", "cookie": "the cookie "}[
        field.place
    ] + f"`{field.label}`"
