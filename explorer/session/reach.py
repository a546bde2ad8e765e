"""Which of an audit's operations answered with a success."""

from __future__ import annotations

from dataclasses import dataclass

from explorer.core.text import counted
from explorer.records.model import Session
from explorer.spec.model import Description
from explorer.store.journal import Journal

LOW_PERCENT = 75


@dataclass(frozen=True)
class Reach:
    total: int
    reached: frozenset[str]
    locked: frozenset[str]  # not reached, and refused with 401 or 403

    @property
    def percent(self) -> float:
        return 100 * len(self.reached) / self.total if self.total else 100

    def falls_short(self, session: Session) -> bool:
        """Whether an audit that was to cover the whole API left so much untested that no findings would say little."""
        return session.covers_everything and self.percent < LOW_PERCENT

    def __str__(self) -> str:
        return f"{len(self.reached):,} of {counted(self.total, 'operation')} reached"

    @classmethod
    def of(cls, journal: Journal, description: Description) -> Reach:
        statuses, succeeded = journal.statuses(), journal.reached()
        operations = description.covered_by(journal.session.config)
        reached, locked = set(), set()
        for operation in operations:
            seen = statuses.get(operation.key, {})
            if operation.key in succeeded:
                reached.add(operation.key)
            elif 401 in seen or 403 in seen:
                locked.add(operation.key)
        return cls(len(operations), frozenset(reached), frozenset(locked))
