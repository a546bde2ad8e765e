"""Moves: one value of a field such as `status` or `action`, which does what an action of its own does elsewhere."""

from __future__ import annotations

from dataclasses import dataclass

from explorer.apimap.model import Field, InputKey, Recipe, Source
from explorer.core.json_paths import leaves, value_at
from explorer.core.naming import STATUS_WORDS
from explorer.core.text import words
from explorer.discover.request_draft import Choices

MAX_MOVES = 8  # of one operation
_SWITCHES = STATUS_WORDS | {"action", "transition", "event", "command"}


@dataclass(frozen=True)
class Move:
    key: InputKey
    label: str

    @property
    def choices(self) -> Choices:
        return Choices().with_value(self.key, Source(self.label))

    def is_sent_in(self, data: object) -> bool:
        return bool(value_at(data, self.key[1]) == self.label)


def moves_of(recipe: Recipe) -> list[Move]:
    """Those that an update or action offers, apart from one that leaves the record as it was made."""
    resource = recipe.target
    if recipe.role not in ("update", "action") or not resource or resource.is_borrowed:
        return []
    shown = {path[-1]: value for path, value in reversed(list(leaves(resource.record))) if path}
    switches = [field for field in recipe.fields if _is_choice(field)]
    likely = [field for field in switches if _SWITCHES.intersection(words(field.name)[-1:])]
    # A choice that the record shows and its creation does not take is the server's to move.
    taken = {field.name for field in resource.recipe.fields}
    possible = [field for field in switches if field.name in shown and field.name not in taken]
    for field in (likely or possible)[:1]:
        offered = [value for value in field.schema["enum"] if isinstance(value, str) and words(value)]
        others = [value for value in offered if "${" not in value and value != shown.get(field.name)]
        return [Move(field.key, value) for value in others[:MAX_MOVES]]
    return []


def _is_choice(field: Field) -> bool:
    return field.place == "body" and len(field.schema.get("enum", ())) > 1 and 0 not in field.path
