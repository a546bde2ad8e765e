"""Lists with a cursor and a filter. They hold no widget, and nothing that arrives takes the cursor off its row."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, Literal, TypeVar

from explorer.records.model import Item, ItemStatus, Verdict

MAX_ACTIVITY = 50_000

Row = TypeVar("Row")


class Listing(ABC, Generic[Row]):
    """`rows` are those that the filter lets through.

    For the view: `removed_above` counts the rows that have left from above the cursor, so that it can hold still,
    and `moves` counts the times that the cursor was sent somewhere, so that it can go after it.
    """

    def __init__(self) -> None:
        self.rows: deque[Row] = deque()
        self.filter = ""
        self.cursor = 0
        self.moves = 0
        self.removed_above = 0
        self.following = False

    @property
    def selected(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    def move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.rows) - 1))
        self.moves += 1

    def set_filter(self, text: str) -> None:
        """Show the rows that hold every word, staying on the selected one if it is among them."""
        selected, self.filter = self.selected, text.strip()
        self.rows = deque(row for row in self._unfiltered() if self._matches(row))
        index = next((i for i, row in enumerate(self.rows) if row is selected), 0)
        self.move_to(len(self.rows) if self.following else index)

    @abstractmethod
    def _unfiltered(self) -> Iterable[Row]: ...

    @abstractmethod
    def _searched(self, row: Row) -> str: ...

    def _matches(self, row: Row) -> bool:
        if not self.filter:
            return True
        searched = self._searched(row).casefold()
        return all(word in searched for word in self.filter.casefold().split())

    def _remove(self, index: int) -> None:
        del self.rows[index]
        if index < self.cursor:
            self.cursor -= 1
            self.removed_above += 1


class PlanListing(Listing[Item]):
    def __init__(self) -> None:
        super().__init__()
        self.by_key: dict[str, Item] = {}

    @property
    def wanted(self) -> list[Item]:
        return [item for item in self.by_key.values() if item.status is not ItemStatus.DROPPED]

    def put(self, item: Item) -> None:
        item = self.by_key[item.key] = item.model_copy(deep=True)  # the audit goes on changing its own
        index = next((i for i, row in enumerate(self.rows) if row.key == item.key), None)
        if index is not None:
            self.rows[index] = item
        elif self._matches(item):
            self.rows.append(item)

    def _unfiltered(self) -> Iterable[Item]:
        return self.by_key.values()

    def _searched(self, row: Item) -> str:
        return " ".join([row.text, row.status, *row.headings])


@dataclass(frozen=True, slots=True)
class Request:
    """The line of an exchange. Its headers and bodies stay in the store."""

    number: int
    actor: str
    method: str
    target: str
    status: int | None
    milliseconds: int
    purpose: str


@dataclass(frozen=True, slots=True)
class Remark:
    """Any other line of activity. A `routine` one is a probe's check that found nothing."""

    kind: Literal["agent", "turn", "info", "note", "warning"] | Verdict
    text: str
    finding: int | None = None
    routine: bool = False


class Feed(StrEnum):
    ALL = "All"
    REQUESTS = "Requests"
    AGENT = "Agent"


class Activity(Listing[Request | Remark]):
    """The latest `MAX_ACTIVITY` lines of each feed. The cursor rides on the newest for as long as it is left there."""

    def __init__(self) -> None:
        super().__init__()
        self.following = True
        self.feed = Feed.ALL
        self._feeds: dict[Feed, deque[Request | Remark]] = {feed: deque(maxlen=MAX_ACTIVITY) for feed in Feed}

    def add(self, row: Request | Remark) -> None:
        feeds = _feeds_of(row)
        for feed in feeds:
            self._feeds[feed].append(row)
        if self.feed not in feeds or not self._matches(row):
            return
        self.rows.append(row)
        if self.following:
            self.cursor = len(self.rows) - 1
        if len(self.rows) > MAX_ACTIVITY:
            self._remove(0)

    def set_feed(self, feed: Feed) -> None:
        self.feed = feed
        self.set_filter(self.filter)

    def move_to(self, index: int) -> None:
        super().move_to(index)
        self.following = self.cursor >= len(self.rows) - 1

    def _unfiltered(self) -> Iterable[Request | Remark]:
        return self._feeds[self.feed]

    def _searched(self, row: Request | Remark) -> str:
        if isinstance(row, Remark):
            return f"{row.kind} {row.text}"
        return f"{row.actor} {row.method} {row.target} {row.status} {row.purpose}"


def _feeds_of(row: Request | Remark) -> tuple[Feed, ...]:
    if isinstance(row, Request):
        return Feed.ALL, Feed.REQUESTS
    if not row.routine:
        return Feed.ALL, Feed.AGENT
    return () if row.kind is Verdict.HELD else (Feed.ALL,)  # thousands hold; the coverage view counts them
