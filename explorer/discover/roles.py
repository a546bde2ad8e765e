"""What a request that created nothing did, and to which record."""

from __future__ import annotations

from explorer.apimap.answers import entries_path, is_moment, record_path, record_showing
from explorer.apimap.model import Recipe, Resource, Role
from explorer.apimap.paths import is_item, prefixes
from explorer.core.json_paths import leaves, value_at
from explorer.discover.creations import shown_at
from explorer.discover.effects import REMOVING, name_words
from explorer.discover.knowledge import Knowledge
from explorer.discover.trials import Trial
from explorer.spec.shapes import documented_entries


async def classify(known: Knowledge, trial: Trial, recipe: Recipe) -> None:
    """Set the recipe's role, and where its answer holds the record or the entries."""
    operation, data, target = recipe.operation, trial.response.data, recipe.target
    if known.api_map.outline.effect(operation) == "read":
        entries = entries_path(data, operation.success_schema)
        is_record = is_item(operation) or (recipe.is_direct and documented_entries(operation.success_schema) is None)
        is_list = entries is not None and (isinstance(data, list) or not is_record)
        recipe.role, recipe.entries_path = "list" if is_list else "read", entries or ()
        recipe.is_direct &= not is_list
    elif operation.method == "DELETE":
        recipe.role = "delete"
    elif operation.method != "POST" or is_item(operation):
        recipe.role = "update" if recipe.is_direct and operation.body else "action"
    elif target and recipe.is_direct:
        recipe.role = await _role_of_call(known, trial, recipe, target)
    if recipe.role != "list":
        shown = target and record_showing(data, trial.key_of(target), trial.fresh(target.name) + trial.fresh())
        recipe.record_path = shown if isinstance(shown, tuple) else record_path(data, trial.fresh())


def aim(trial: Trial, recipe: Recipe) -> None:
    """Set the recipe's target: the last resource in its path, or else the one whose bare key it takes."""
    named = [source.resource for source in recipe.address if source.resource]
    if named:
        recipe.target = target = named[-1]
        family = {target, *(source.resource for source in target.recipe.address)}
        is_home = is_item(recipe.operation) and prefixes(recipe.operation)[-1] in target.homes
        recipe.is_direct = is_home and recipe.address[-1].resource is target and set(named) <= family
        return
    draft = trial.attempt.draft
    keys = [f for f in draft.sent.values() if f.required and f.source and f.source.resource and f.place != "header"]
    for field in keys:
        assert field.source and field.source.resource
        resource = field.source.resource
        is_bare = field.key in draft.inputs and draft.inputs[field.key].wanted.is_bare and len(field.path) == 1
        is_its_folder = resource.recipe.operation.path.rpartition("/")[0] == recipe.operation.path.rpartition("/")[0]
        if is_bare or (is_its_folder and len(keys) == 1):
            recipe.target, recipe.is_direct = resource, not resource.homes
            return


async def _role_of_call(known: Knowledge, trial: Trial, recipe: Recipe, target: Resource) -> Role:
    """Where every operation is a POST, reading the record afterwards tells what one did."""
    given_at_first = {field.name for field in target.recipe.fields}
    others = [f for f in recipe.fields if f.place == "body" and not (f.source and f.source.resource is target)]
    if any(field.name in given_at_first for field in others):
        return "update"
    reader = known.api_map.reader(target)
    after = await trial.look(reader.step) if reader else None
    if after and after.is_client_error:
        return "delete"
    if name_words(recipe.operation) & REMOVING:
        return "delete"
    return "read" if not reader and _shows_it_unchanged(trial, target) else "action"


def _shows_it_unchanged(trial: Trial, target: Resource) -> bool:
    if (path := shown_at(trial, target)) is None:
        return False
    made = value_at(trial.execution.answers[target.name][0].data, target.record_path)
    now = value_at(trial.response.data, path)
    was = leaves(made) if isinstance(made, dict) else ()
    return all(value_at(now, where) in (value, None) or is_moment(value) for where, value in was)
