"""An object whose keys the caller chooses, such as labels, keeps what an update puts in it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe
from explorer.apimap.promises import of_recipe
from explorer.apimap.steps import changed
from explorer.apimap.views import View
from explorer.core.json_paths import JsonPath
from explorer.probes.experiment import Checks, Experiment, Grounds, Premise, Rule
from explorer.probes.state.reading import updated_by, view_in
from explorer.spec.schemas import properties_of


def new_key_is_stored(api_map: ApiMap, recipe: Recipe) -> Checks:
    setup = api_map.setup(recipe.given)
    if not (view := view_in(updated_by(recipe), setup)):
        return
    echoes = recipe.shape.places(recipe.fields)
    for field, path, key, value in _maps(recipe, view):
        if field not in echoes:
            continue
        new_key = f"{key}s"
        was_shown = f"change.is_success and {new_key!r} in ({recipe.shape.value('change', echoes[field])} or [])"
        rule = Rule(
            "The new key reads back",
            f"{new_key!r} in ({view.value('after', path)} or [])",
            f"`{field.label}` is accepted but not stored",
            f"state lost {recipe.operation.key}",
            only_if=[Premise(was_shown, "the answer does not show it")],
        )
        steps = [changed(recipe, {field: {new_key: value}}, "change"), view.read("after")]
        situation = f"a new key in `{field.label}`"
        yield Experiment(recipe, f"store {situation}", situation, setup, steps, [rule], [field.label])


def maps_are_merged(api_map: ApiMap, recipe: Recipe) -> Checks:
    setup, promised = api_map.setup(recipe.given), of_recipe(api_map.promises.merges, recipe)
    if not (promised and (view := view_in(updated_by(recipe), setup))):
        return
    for field, path, key, value in _maps(recipe, view):
        first = changed(recipe, {field: {key: value}}, "first").changed(control=True)
        second = changed(recipe, {field: {f"{key}s": value}}, "change").changed(control=True)
        was_set = Premise(f"{key!r} in {view.value('before', path)}", "it cannot be set at all")
        fault = f"An update with one key of `{field.label}` drops the others"
        holds, cause = f"{key!r} in ({view.value('after', path)} or [])", f"state patch {recipe.operation.key}"
        rule = Rule("The earlier key is kept", holds, fault, cause, Grounds.of(promised[0]), "high", only_if=[was_set])
        steps = [first, view.read("before"), second, view.read("after")]
        situation = f"an update of one key of `{field.label}`"
        yield Experiment(recipe, f"merge `{field.label}`", situation, setup, steps, [rule], [field.label])


def _maps(recipe: Recipe, view: View) -> Iterator[tuple[Field, JsonPath, str, Any]]:
    """Each such input, with its place in the record and one member that it may have."""
    for field, path in view.shape.places(recipe.fields).items():
        is_free = not properties_of(field.schema) and "enum" not in field.schema.get("propertyNames", {})
        members = {each.name: each.value for each in recipe.fields if each.path[:-1] == field.path}
        if is_free and isinstance(field.value, dict) and (field.value or members) and 0 not in field.path:
            key, value = next(iter((field.value or members).items()))
            yield field, path, key, value
