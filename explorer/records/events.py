"""What front ends hear of an audit, after the store has it."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from explorer.records.model import Check, Exchange, Finding, Item, Spent, Turn

LEFT_OUT = "The budget left out"
REVIEWING_PLAN = "review the plan, then press p"


@dataclass(frozen=True)
class Phase:
    name: str
    done: int = 0
    total: int = 0


class Notice(BaseModel, frozen=True):
    """A `note` is one way in which the description disagrees with an API that works. It is no finding."""

    level: Literal["info", "note", "warning"]
    text: str


@dataclass(frozen=True)
class Speaking:
    """A remark of the model, while its reply still streams. The `Turn` that follows holds them all."""

    text: str


# A Finding or Item is sent again whenever it changes.
Event = Phase | Notice | Speaking | Exchange | Check | Finding | Item | Turn | Spent
