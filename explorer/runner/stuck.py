"""How many of each operation's records could not be removed, and the limit on that."""

from __future__ import annotations

from collections import defaultdict

from explorer.core.errors import BlockedError
from explorer.core.text import counted


class Stuck:
    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self._numbers: dict[str, set[int]] = defaultdict(set)  # of the leftovers, by the operation that made them

    def add(self, leftover: int, operation: str) -> None:
        self._numbers[operation].add(leftover)

    def discard(self, leftover: int) -> None:
        for numbers in self._numbers.values():
            numbers.discard(leftover)

    def count(self, operation: str) -> int:
        return len(self._numbers[operation])

    def require_room(self, operation: str) -> None:
        if self._limit and self.count(operation) >= self._limit:
            records = counted(self._limit, "record")
            raise BlockedError(f"{operation} has left {records} that cannot be removed, the limit of --max-leftovers")
