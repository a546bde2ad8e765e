"""How many of each operation's records could not be removed, and the limit on that."""

from __future__ import annotations

from collections import Counter

from explorer.core.errors import BlockedError
from explorer.core.text import counted


class Stuck:
    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self._makers: dict[int, str] = {}  # by leftover
        self._counts: Counter[str] = Counter()

    def add(self, leftover: int, operation: str) -> None:
        if leftover not in self._makers:
            self._makers[leftover] = operation
            self._counts[operation] += 1

    def discard(self, leftover: int) -> None:
        if leftover in self._makers:
            self._counts[self._makers.pop(leftover)] -= 1

    def count(self, operation: str) -> int:
        return self._counts[operation]

    def require_room(self, operation: str) -> None:
        if self._limit and self._counts[operation] >= self._limit:
            records = counted(self._limit, "record")
            raise BlockedError(f"{operation} has left {records} that cannot be removed, the limit of --max-leftovers")
