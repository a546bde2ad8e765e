"""Numbers that a write was seen to draw on, and what should give them back."""

from __future__ import annotations

import re
from collections.abc import Iterator

from explorer.apimap.api_map import ApiMap
from explorer.apimap.behaviour import Reading
from explorer.apimap.model import Field, Recipe, Resource, label_of
from explorer.apimap.promises import RECORD, Invariant, Limit, Promise, Supply
from explorer.apimap.steps import sent_in
from explorer.core.json_paths import last_name, subscripts
from explorer.core.naming import collection_of, singular
from explorer.core.text import words
from explorer.discover.promises.inputs import may_be_negative
from explorer.discover.promises.sentences import says
from explorer.spec import values
from explorer.spec.schemas import schema_at

_CANCELS = ("cancel", "void", "release", "revoke", "abort", "withdraw")
_RETURNS = (*_CANCELS, "return", "checkin")
_REPAYS = (*_CANCELS, "refund", "revers")
_LEVELS = values.SUPPLIES | {"left", "remaining"}
_FUNDS = frozenset({"balance", "credit", "credits", "points"})
_FORFEITS = (
    r"\b(?:not|never|no|non)[ -](?:\w+ ){0,2}(?:restock|return|refund|restor|releas|free|(?:put|given) back)|\bforfeit"
)
_OVERDRAWS = r"back.?order|pre.?order|wait.?list|overbook|oversell|unlimited|no limit|negative"
_IS_TOTAL = re.compile(r"\b(sum|number|count|total) of\b", re.I)
_IS_HISTORY = re.compile(r"\b(ever|all.time|lifetime|so far|includ\w+ (the )?(deleted|removed))\b", re.I)


def promises_of(api_map: ApiMap, recipe: Recipe) -> Iterator[Promise]:
    if not (behaviour := recipe.behaviour):
        return
    for reading in behaviour.readings:
        resource = api_map.resources.get(reading.meter.view.name)
        if resource and reading.step and not isinstance(reading.meter.sample, list):
            yield from _of_reading(api_map, recipe, resource, reading)
    amount = behaviour.amount
    is_moved = any(reading.step for reading in behaviour.readings)
    if amount and is_moved and values.bounds(amount.schema)[0] is None and not may_be_negative(recipe, amount):
        yield Limit(operation=recipe.key, input=amount.label, at_least=0, source="name")


def calls_off(recipe: Recipe) -> bool:
    return _does(recipe, _CANCELS) and not says(recipe.operation, _FORFEITS)


def _of_reading(api_map: ApiMap, recipe: Recipe, resource: Resource, reading: Reading) -> Iterator[Promise]:
    path = reading.meter.path
    parts = set(words(last_name(path)))
    source = _source(recipe, resource, reading)
    is_level = bool(parts & _LEVELS) or (source is not None and reading.step < 0 and not parts & _FUNDS)
    is_bounded = not says(recipe.operation, _OVERDRAWS) and not re.search(_OVERDRAWS, _said(reading), re.I)
    because = f"{recipe.operation.key} moves {reading.meter.label}."
    supply = Supply(resource=resource.name, level=label_of(path), taken_by=recipe.key, because=because, source="trial")
    if is_level and is_bounded:
        holds = f"float({RECORD}{subscripts(path)}) >= 0"
        says_so = f"`{last_name(path)}` is not below 0"
        yield Invariant(resource=resource.name, says=says_so, holds=holds, because=because, source="trial")
    if is_level and reading.step < 0:
        set_by = source.label if source and is_bounded else ""
        yield supply.model_copy(update={"set_by": set_by, "returned_by": _undoers(api_map, recipe, _RETURNS)})
    elif parts & _FUNDS and reading.step < 0:
        yield supply.model_copy(update={"returned_by": _undoers(api_map, recipe, _REPAYS), "keeps_a_part": True})
    elif recipe.made and reading.step > 0 and _is_running_total(reading, recipe.made):
        deletes = [delete.key for delete in api_map.at(recipe.made, "delete")]
        yield supply.model_copy(update={"counts_up": True, "returned_by": deletes})
    elif reading.step > 0 and (cap := _cap_beside(recipe, resource)) and is_bounded:
        returned_by = _undoers(api_map, recipe, _CANCELS)
        yield supply.model_copy(update={"counts_up": True, "set_by": cap.label, "returned_by": returned_by})


def _source(recipe: Recipe, resource: Resource, reading: Reading) -> Field | None:
    """The input of the resource's creation that a number started from."""
    assert recipe.behaviour
    caps = [field for owner, field in recipe.behaviour.caps if owner is resource]
    chosen = {field: sent_in(resource.recipe.step, field) or field.schema.get("default") for field in caps}
    return next((field for field, value in chosen.items() if value == reading.before), None)


def _cap_beside(recipe: Recipe, resource: Resource) -> Field | None:
    assert recipe.behaviour
    caps = [field for owner, field in recipe.behaviour.caps if owner is resource] if recipe.made else []
    return next((field for field in caps if values.SUPPLIES.intersection(words(field.name))), None)


def _undoers(api_map: ApiMap, taker: Recipe, verbs: tuple[str, ...]) -> list[str]:
    made = taker.made
    candidates = [recipe for recipe in api_map.all_recipes if made and recipe.target is made and _does(recipe, verbs)]
    return [recipe.key for recipe in candidates if not says(recipe.operation, _FORFEITS)]


def _does(recipe: Recipe, verbs: tuple[str, ...]) -> bool:
    """Whether it is called by one of these verbs, as `/cancel` and the move `cancelled` are."""
    name = recipe.move.lower() or collection_of(recipe.operation.path)
    return (bool(recipe.move) or recipe.role in ("action", "create")) and name.startswith(verbs)


def _said(reading: Reading) -> str:
    return str(schema_at(reading.meter.view.shape.schema, reading.meter.path).get("description", ""))


def _is_running_total(reading: Reading, counted: Resource) -> bool:
    """A number that only ever rises, such as a tally of all that were made, is not."""
    name = [singular(word) for word in words(last_name(reading.meter.path))]
    is_named_so = name == [*counted.label.split(), "count"]
    return (is_named_so or bool(_IS_TOTAL.search(_said(reading)))) and not _IS_HISTORY.search(_said(reading))
