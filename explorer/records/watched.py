"""What the watch on existing data saw."""

from __future__ import annotations

from pydantic import BaseModel

from explorer.core.text import counted


class Change(BaseModel):
    record: str
    what: str
    request: str | None = None  # the audit's request that it is traced to, if any

    def __str__(self) -> str:
        cause = f" after {self.request}" if self.request else ", which was not traced to the audit"
        return f"The existing {self.record} {self.what}{cause}."


class Watched(BaseModel):
    records: int
    changes: list[Change] = []

    def lines(self) -> list[str]:
        """The counts, and then the changes, those that the audit made first."""
        counts = f"{counted(self.records, 'existing record')} watched, {len(self.changes):,} changed."
        return [counts, *map(str, sorted(self.changes, key=lambda change: change.request is None))]
