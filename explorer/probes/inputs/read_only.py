"""A caller must not be able to set what the server works out, nor whose a record is."""

from __future__ import annotations

import copy
from typing import Any

from explorer.apimap.answers import is_moment
from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe, label_of
from explorer.apimap.promises import ReadOnly, of_recipe
from explorer.apimap.steps import joined, place, step_of
from explorer.core.json_paths import JsonPath, leaves
from explorer.core.naming import collection_of, is_id_name, number_in
from explorer.probes.access.strangers import as_stranger
from explorer.probes.experiment import Checks, Experiment, Grounds, Premise, Rule, refused
from explorer.scenario.model import Step
from explorer.scenario.templates import escape
from explorer.spec.schemas import Schema, schema_at

MAX_FIELDS = 8
ODD_NUMBER = 4242


def read_only_fields_are_ignored(api_map: ApiMap, recipe: Recipe) -> Checks:
    shape, setup = recipe.shape, api_map.setup(recipe.given)
    shown = {label_of(path): (path, value) for path, value in leaves(shape.sample, per_list=0)}
    stranger = api_map.stranger(setup, recipe.actor) if recipe.actor in api_map.users else None
    resource = recipe.made or recipe.own_target
    creation = resource.recipe if resource and resource.is_made else None
    for promise in of_recipe(api_map.promises.read_only, recipe)[:MAX_FIELDS]:
        if promise.field not in shown:
            continue
        path, current = shown[promise.field]
        planted = None if is_id_name(str(path[-1])) else _other_value(current, schema_at(shape.schema, path))
        if planted is not None:
            yield _planting(recipe, promise, path, setup, planted, [])
        elif stranger and creation and isinstance(current, str | int) and not is_moment(current):
            # Whatever stands for the owner, another user's own record shows a real value of it.
            made = step_of(creation, "other")
            theirs, other = as_stranger(api_map.setup(creation.given), made, recipe.actor, stranger)
            differs = Premise(f"planted != {current!r}", "every user's record has the same value there")
            planted = f"${{{creation.shape.value('other', path)}}}"
            yield _planting(recipe, promise, path, joined(setup, theirs, [other]), planted, [differs])


def _planting(
    recipe: Recipe, promise: ReadOnly, path: JsonPath, setup: list[Step], planted: Any, premises: list[Premise]
) -> Experiment:
    name, plain = path[-1], step_of(recipe, "response")
    body = copy.deepcopy(plain.body)
    place(body, _in_the_request(recipe, path), "${planted}")
    step = plain.changed(body=body, let=plain.let | {"planted": planted})
    rule = Rule(
        "It is refused or ignored",
        f"{refused('response')} or {recipe.shape.value('response', path)} != planted",
        f"The caller can set the read-only `{name}`",
        f"read-only {collection_of(recipe.operation.path)} {name}",
        Grounds.of(promise),
        "high",
        [f"read-only {recipe.operation.key}"],
        premises,
    )
    must = f"not let the caller set `{name}`"
    situation = f"a value for the read-only `{name}`"
    return Experiment(recipe, must, situation, setup, [step], [rule], [str(name)], "read-only", plain=plain)


def _in_the_request(recipe: Recipe, path: JsonPath) -> JsonPath:
    """Beside an input that the record shows beside it, so inside the same envelope."""
    for field, shown in recipe.shape.places(recipe.fields).items():
        if shown[:-1] == path[:-1]:
            return (*field.path[:-1], path[-1])
    return path


def _other_value(current: Any, schema: Schema) -> Any:
    if "enum" in schema:
        return next((escape(choice) for choice in reversed(schema["enum"]) if choice not in (current, None)), None)
    if isinstance(current, bool):
        return not current
    if number_in(current) is not None:
        return f"{ODD_NUMBER}.00" if isinstance(current, str) else ODD_NUMBER
    return None
