"""What front ends hear of an audit, after the store has it."""

from dataclasses import dataclass
from typing import Literal

from explorer.core.records import Check, Exchange, Finding, Item, Spent, Turn


@dataclass(frozen=True)
class Phase:
    name: str
    done: int = 0
    total: int = 0


@dataclass(frozen=True)
class Notice:
    """A `note` records harmless drift from the description, which is kept out of the findings."""

    level: Literal["info", "note", "warning"]
    text: str


@dataclass(frozen=True)
class Speaking:
    """A piece of the model's remarks as it streams. The whole of them arrives with the `Turn`."""

    text: str


# A Finding or Item is sent again whenever it changes.
Event = Phase | Notice | Speaking | Exchange | Check | Finding | Item | Turn | Spent
