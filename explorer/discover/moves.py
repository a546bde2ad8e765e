"""Moves: one value of a field such as `status` or `action`, which does what an action of its own does elsewhere."""

from __future__ import annotations

from dataclasses import dataclass

from explorer.core.naming import STATUS_WORDS, value_at
from explorer.core.text import words
from explorer.discover.catalog import Recipe
from explorer.discover.request_draft import Choices, Key

MAX_MOVES = 8  # of one operation
_SWITCHES = STATUS_WORDS | {"action", "transition", "event", "command"}


@dataclass(frozen=True)
class Move:
    key: Key
    value: str

    @property
    def choices(self) -> Choices:
        return Choices(sent={self.key: True}, hinted={self.key: self.value})

    def is_sent_in(self, data: object) -> bool:
        return bool(value_at(data, self.key[1]) == self.value)


def moves_of(recipe: Recipe) -> list[Move]:
    """Those that an update or action offers, apart from one that leaves the thing as it was made."""
    thing = recipe.target
    if recipe.role not in ("update", "action") or not thing or thing.is_borrowed:
        return []
    for field in recipe.fields:
        if field.place == "body" and len(field.path) == 1 and _SWITCHES.intersection(words(field.name)[-1:]):
            offered = [value for value in field.schema.get("enum", ()) if isinstance(value, str) and words(value)]
            others = [value for value in offered if "${" not in value and value != thing.record.get(field.name)]
            return [Move(("body", field.path), value) for value in others[:MAX_MOVES]]
    return []
