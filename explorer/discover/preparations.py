"""What may have to happen before a request is accepted: another write, or a parent that is made differently."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe
from explorer.apimap.paths import shape
from explorer.core.json_paths import value_at
from explorer.core.naming import is_exclusive_flag
from explorer.core.text import words
from explorer.discover.attempts import Attempt
from explorer.scenario.fixture import Use, merged
from explorer.spec import prose, values
from explorer.spec.schemas import types_of

MAX_PREPARATIONS = 6
MAX_FLAGS = 2
GENEROUS = 100_000
STEM = 4

_REVIVING = frozenset({"restore", "undelete", "recover"})


def preparations(api_map: ApiMap, attempt: Attempt, *, only_hinted: bool = False) -> list[Recipe]:
    """The known writes on what an attempt touches, with those that its refusal or description hints at first."""
    named = attempt.resources[:1] + [source.resource for source in attempt.draft.sources if source.resource]
    done = api_map.needed_by(attempt.given)
    said = f"{attempt.refusal.text[:300] if attempt.refusal else ''} {prose.text_of(attempt.operation)}"
    spoken = _stems(said)
    present = _stems(" ".join(kind for resource in attempt.resources for kind in resource.kinds))
    here = shape(attempt.operation.path)

    def closeness(recipe: Recipe) -> int:
        there = shape(recipe.operation.path)
        is_sibling = there.rpartition("/")[0] == here.rpartition("/")[0] or here.startswith(f"{there}/")
        own_words = recipe.move or " ".join([there.rpartition("/")[2], *(recipe.made.kinds if recipe.made else [])])
        is_near = is_sibling and (recipe.target is not None or not recipe.made)
        return 4 * (there == here) + 2 * len((_stems(own_words) - present) & spoken) + is_near

    ranked = []
    for recipe in _candidates(api_map, is_reviving=bool(_REVIVING.intersection(words(here)))):
        if recipe.name in done or (recipe.operation is attempt.operation and not recipe.move):
            continue
        if only_hinted and (closeness(recipe) < 2 or recipe.role == "update"):
            continue
        if recipe.role == "update":  # it gives the record a history
            ranked += [(1, recipe)] if recipe.target in named[:1] else []
        elif any(resource in named for resource in recipe.touched):
            ranked.append((1 + closeness(recipe), recipe))
        elif any(resource.name in done for resource in recipe.touched) or not recipe.touched:
            ranked.append((closeness(recipe) - 1, recipe))  # it acts on a parent, or on the caller's own means
    ranked.sort(key=lambda pair: -pair[0])
    few = sum(score > 0 for score, _ in ranked) <= MAX_PREPARATIONS and len(ranked) <= 3 * MAX_PREPARATIONS
    return [recipe for score, recipe in ranked if score > 1 or few][:MAX_PREPARATIONS]


def _candidates(api_map: ApiMap, *, is_reviving: bool) -> list[Recipe]:
    roles = ("delete",) if is_reviving else ("create", "action", "update")
    recipes = [r for r in api_map.recipes.values() if r.role in roles and r.name in api_map.fixtures]
    # A PATCH and a PUT may offer the same move, and the PATCH changes less.
    moves = sorted(api_map.moves.values(), key=lambda move: move.operation.method != "PUT")
    return [*recipes, *{(move.target, move.move): move for move in moves}.values()]


def generous(recipe: Recipe) -> Use | None:
    """The recipe's fixture with plenty of each number that it takes, such as a deposit or a count of refills."""
    changes: dict[str, Any] = {}
    for field in recipe.fields:
        is_number = bool(types_of(field.schema) & {"integer", "number"}) and "enum" not in field.schema
        has_place = isinstance(value_at(recipe.step.data, field.path[:-1]), dict) and 0 not in field.path
        if field.place != "body" or field.source or not (is_number and has_place) or values.is_key_name(field.name):
            continue
        is_sent = value_at(recipe.step.data, field.path) is not None
        if is_sent and recipe.made and recipe.touched and len(list(_numbers_sent(recipe))) > 1:
            continue  # with several numbers, some are costs
        highest = values.bounds(field.schema)[1]
        amount: Any = min(GENEROUS if is_sent else values.PLENTY, GENEROUS if highest is None else highest)
        if amount != value_at(recipe.step.data, field.path) and values.fits(amount, field.schema):
            for key in reversed(field.path):
                amount = {key: amount}
            changes = merged(changes, amount)
    return Use(use=recipe.name, changes=changes) if changes else None


def with_a_flag_turned(recipe: Recipe) -> Iterator[Use]:
    """The recipe's fixture with each flag the other way, as a draft is made with `publish` off."""
    flags = [field for field in recipe.fields if field.place == "body" and isinstance(field.value, bool)]
    for field in [flag for flag in flags if len(flag.path) == 1 and not is_exclusive_flag(flag.name)][:MAX_FLAGS]:
        sent = value_at(recipe.step.data, field.path)
        usual = field.schema.get("default") if sent is None else sent
        for value in (True, False) if usual is None else (not usual,):
            yield Use(use=recipe.name, changes={field.name: value})


def _numbers_sent(recipe: Recipe) -> Iterator[object]:
    for field in recipe.fields:
        if not field.source and type(value := value_at(recipe.step.data, field.path)) in (int, float):
            yield value


def _stems(text: str) -> set[str]:
    return {word[:STEM] for word in words(text) if len(word) > 2}
