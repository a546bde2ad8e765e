"""An otherwise rightful request may not name another user's record, nor set what is reserved."""

from __future__ import annotations

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe, Source, merge_needs
from explorer.apimap.promises import of_recipe
from explorer.apimap.steps import bound_by, joined, remembering, step_of, with_inputs
from explorer.core.json_paths import last_name, leaves
from explorer.core.naming import collection_of
from explorer.probes.access.outsiders import TURNED_AWAY
from explorer.probes.access.strangers import as_stranger
from explorer.probes.experiment import Checks, Experiment, Grounds, Premise, Rule, Skip
from explorer.probes.state.reading import another
from explorer.scenario import expressions


def anothers_record_cannot_be_named(api_map: ApiMap, recipe: Recipe) -> Checks:
    for promise in of_recipe(api_map.promises.access, recipe):
        field = recipe.input(promise.input)
        if promise.who != "owner" or not (field and field.source and field.source.resource):
            continue
        label = field.source.resource.label
        setup = api_map.setup(merge_needs(recipe.given, field.source.needs))
        situation = f"another user's {label} in `{field.label}`"
        if not (stranger := api_map.stranger(setup, recipe.actor)):
            yield Skip(f"refuse {situation}", "every `user` actor has a part in the record")
            continue
        theirs, rightful = as_stranger(setup, step_of(recipe, "attempt"), recipe.actor, stranger)
        attempt = with_inputs(recipe, rightful, {field: field.source.template})
        _, control = as_stranger(setup, step_of(recipe, "control", control=True), recipe.actor, stranger)
        fault = f"Another user's {label} can be named in `{field.label}`"
        cause = f"access {recipe.operation.key}"
        holds = TURNED_AWAY
        key = field.source.template[2:-1]  # the expression inside `${...}`
        related = [f"foreign {collection_of(recipe.operation.path)} {field.label}"]
        if not recipe.made and (place := recipe.shape.places(recipe.fields).get(field)):  # it may be ignored
            holds += f" or str({recipe.shape.value('attempt', place)}) != str({key})"
        own_key = expressions.rename(key, {name: f"their_{name}" for name in bound_by(setup)})
        differs = Premise(f"{key} != {own_key}", "each user's records are numbered apart")
        says = f"Another user's {label} is refused"
        grounds = Grounds.of(promise)
        rule = Rule(says, holds, fault, cause, grounds, "high", related, [differs])
        steps, both = [attempt, control], joined(setup, theirs)
        yield Experiment(recipe, f"refuse {situation}", situation, both, steps, [rule], [field.label], plain=rightful)


def reserved_input_cannot_be_set(api_map: ApiMap, recipe: Recipe) -> Checks:
    """Ignoring the input is as good as refusing it, so the answer has to show what was sent."""
    for promise in of_recipe(api_map.promises.access, recipe):
        field, shape = recipe.input(promise.input), recipe.shape
        if promise.who != "admin" or not field:
            continue
        situation = f"a user's value for `{field.label}`"
        source = _not_ones_own(api_map, recipe, field)
        place = shape.places([field]).get(field) or ((field.name,) if field.name in shape.sample else None)
        if not (source and place):
            yield Skip(f"refuse {situation}", "no second value is known for it, or the answer does not show it")
            continue
        setup = api_map.setup(merge_needs(recipe.given, source.needs))
        plain = step_of(recipe, "attempt")
        attempt = remembering(recipe, plain, field, source.template)
        holds = f"{TURNED_AWAY} or {shape.value('attempt', place)} != sent"
        fault = f"A user can {'name another in' if source.person else 'set the reserved'} `{field.label}`"
        cause = f"access {recipe.operation.key}"
        rule = Rule("It is refused or ignored", holds, fault, cause, Grounds.of(promise), "high")
        yield Experiment(recipe, f"refuse {situation}", situation, setup, [attempt], [rule], [field.label], plain=plain)


def _not_ones_own(api_map: ApiMap, recipe: Recipe, field: Field) -> Source | None:
    if field.source and field.source.person:
        other = next((user for user in api_map.users if user != recipe.actor), "")
        return api_map.people.get(other, {}).get("id")
    usual = [value for path, value in leaves(recipe.answer.data) if last_name(path) == field.name]
    ideas = [value for value in (another(field), field.value) if value is not None and value not in usual]
    return Source(ideas[0]) if ideas and not field.source else None
