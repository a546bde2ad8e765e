"""An otherwise rightful request may not name another user's record or account."""

from __future__ import annotations

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe, merge_needs
from explorer.apimap.promises import of_recipe
from explorer.apimap.steps import changed, joined, step_of, with_inputs
from explorer.core.naming import collection_of
from explorer.probes.access.outsiders import TURNED_AWAY
from explorer.probes.access.strangers import as_stranger
from explorer.probes.experiment import Checks, Experiment, Grounds, Rule, Skip


def anothers_record_cannot_be_named(api_map: ApiMap, recipe: Recipe) -> Checks:
    for promise in of_recipe(api_map.promises.access, recipe):
        field = recipe.input(promise.input)
        if promise.who != "owner" or not (field and field.source and field.source.resource):
            continue
        label, setup = field.source.resource.label, api_map.setup(merge_needs(recipe.given, field.source.needs))
        situation = f"another user's {label} in `{field.label}`"
        if not (stranger := api_map.stranger(setup, recipe.actor)):
            yield Skip(f"refuse {situation}", "every `user` actor has a part in the record")
            continue
        theirs, rightful = as_stranger(setup, step_of(recipe, "attempt"), recipe.actor, stranger)
        attempt = with_inputs(recipe, rightful, {field: field.source.template})
        _, control = as_stranger(setup, step_of(recipe, "control", control=True), recipe.actor, stranger)
        fault, cause = f"Another user's {label} can be named in `{field.label}`", f"access {recipe.operation.key}"
        holds, related = TURNED_AWAY, [f"foreign {collection_of(recipe.operation.path)} {field.label}"]
        if not recipe.made and (place := recipe.shape.places(recipe.fields).get(field)):  # it may be ignored
            holds += f" or str({recipe.shape.value('attempt', place)}) != str({field.source.template[2:-1]})"
        rule = Rule(f"Another user's {label} is refused", holds, fault, cause, Grounds.of(promise), "high", related)
        steps, both = [attempt, control], joined(setup, theirs)
        yield Experiment(recipe, f"refuse {situation}", situation, both, steps, [rule], [field.label], plain=rightful)


def anothers_account_cannot_be_named(api_map: ApiMap, recipe: Recipe) -> Checks:
    """Ignoring the input is as good as refusing it, so the answer has to be the other user's."""
    for promise in of_recipe(api_map.promises.access, recipe):
        field = recipe.input(promise.input)
        other = next((user for user in api_map.users if user != recipe.actor), None)
        if promise.who != "admin" or not field:
            continue
        situation = f"another user in `{field.label}`"
        if not (source := api_map.people.get(other or "", {}).get("id")):
            yield Skip(f"refuse {situation}", "no second user's id is known")
            continue
        setup = api_map.setup(merge_needs(recipe.given, source.needs))
        attempt = changed(recipe, {field: "${sent}"}, "attempt")
        attempt = attempt.changed(let=attempt.let | {"sent": source.template})
        shape = recipe.shape
        if not (place := shape.places([field]).get(field) or ((field.name,) if field.name in shape.sample else None)):
            yield Skip(f"refuse {situation}", "the answer does not show whose it is")
            continue
        holds = f"{TURNED_AWAY} or {shape.value('attempt', place)} != sent"
        fault, cause = f"A user can name another in `{field.label}`", f"access {recipe.operation.key}"
        rule = Rule("Another user's id is refused or ignored", holds, fault, cause, Grounds.of(promise), "high")
        plain = step_of(recipe, "attempt")
        yield Experiment(recipe, f"refuse {situation}", situation, setup, [attempt], [rule], [field.label], plain=plain)
