"""Lists with a cursor. They hold no widget, and nothing that arrives takes the cursor off its row."""

from __future__ import annotations

from collections import deque
from collections.abc import MutableSequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from explorer.core.records import SEVERITY_ORDER, Finding, Item, Status, Verdict

MAX_ACTIVITY = 50_000

Row = TypeVar("Row")


class Listing(Generic[Row]):
    """`removed_above` counts the rows that have left from above the cursor, so that a view can hold still."""

    def __init__(self) -> None:
        self.rows: MutableSequence[Row] = []
        self.cursor = 0
        self.removed_above = 0
        self.following = False

    @property
    def selected(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    def move_to(self, index: int) -> None:
        self.cursor = max(0, min(index, len(self.rows) - 1))

    def _remove(self, index: int) -> None:
        del self.rows[index]
        if index < self.cursor:
            self.cursor -= 1
            self.removed_above += 1


class Findings(Listing[Finding]):
    """Most severe first, as far as that is possible below the cursor."""

    def put(self, finding: Finding) -> None:
        index = next((i for i, row in enumerate(self.rows) if row.number == finding.number), None)
        if index is None:
            self.rows.insert(self._place_for(finding), finding)
        else:
            self.rows[index] = finding
        self._drop_withdrawn()

    def numbered(self, number: int | None) -> Finding | None:
        return next((row for row in self.rows if row.number == number), None)

    def count(self, status: Status) -> int:
        return sum(row.status is status for row in self.rows)

    def move_to(self, index: int) -> None:
        super().move_to(index)
        self._drop_withdrawn()

    def advance(self) -> None:
        """Go to the next finding that awaits a decision, if there is one."""
        onward = [*range(self.cursor + 1, len(self.rows)), *range(self.cursor)]
        self.move_to(next((index for index in onward if self.rows[index].status is Status.OPEN), self.cursor))

    def _place_for(self, finding: Finding) -> int:
        rank = SEVERITY_ORDER.index
        below = range(self.cursor + 1, len(self.rows))
        return next((i for i in below if rank(self.rows[i].severity) > rank(finding.severity)), len(self.rows))

    def _drop_withdrawn(self) -> None:
        # The one under the cursor stays until it is left, or a key meant for it would decide on its neighbour.
        for index in reversed(range(len(self.rows))):
            if self.rows[index].status is Status.WITHDRAWN and index != self.cursor:
                self._remove(index)


class Plan(Listing[Item]):
    def put(self, item: Item) -> None:
        index = next((i for i, row in enumerate(self.rows) if row.key == item.key), len(self.rows))
        self.rows[index : index + 1] = [item.model_copy(deep=True)]  # the audit goes on changing its own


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
    """Any other line of activity."""

    kind: Literal["agent", "turn", "info", "note", "warning"] | Verdict
    text: str
    finding: int | None = None


class Activity(Listing[Request | Remark]):
    """The latest `MAX_ACTIVITY` lines. The cursor rides on the newest for as long as it is left there."""

    def __init__(self) -> None:
        super().__init__()
        self.rows = deque()
        self.following = True

    def add(self, row: Request | Remark) -> None:
        self.rows.append(row)
        if self.following:
            self.cursor = len(self.rows) - 1
        if len(self.rows) > MAX_ACTIVITY:
            self._remove(0)

    def move_to(self, index: int) -> None:
        super().move_to(index)
        self.following = self.cursor >= len(self.rows) - 1
