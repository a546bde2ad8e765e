"""Which of an audit's operations answered with a success."""

from __future__ import annotations

from dataclasses import dataclass

from explorer.spec.model import Description
from explorer.store.journal import Journal


@dataclass(frozen=True)
class Reach:
    total: int
    reached: frozenset[str]
    locked: frozenset[str]  # not reached, and refused with 401 or 403

    @classmethod
    def of(cls, journal: Journal, description: Description) -> Reach:
        statuses = journal.statuses()
        operations = description.covered_by(journal.session.config)
        reached, locked = set(), set()
        for operation in operations:
            seen = statuses.get(operation.key, {})
            if any(200 <= status < 300 for status in seen):
                reached.add(operation.key)
            elif 401 in seen or 403 in seen:
                locked.add(operation.key)
        return cls(len(operations), frozenset(reached), frozenset(locked))
