"""The record of one audit. It commits first, and then tells its listeners."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel

from explorer.core.events import Event, Notice
from explorer.core.records import Check, Decision, Exchange, Finding, Item, Litter, Session, Spent, Turn
from explorer.store.database import Record
from explorer.store.store import Store


class Journal:
    def __init__(self, store: Store, session: Session) -> None:
        self.store = store
        self.session = session
        self.listeners: list[Callable[[Event], None]] = []
        self._db = store.db
        self._last_exchange = 0

    def announce(self, event: Event) -> None:
        """Tell the listeners of something that need not be stored."""
        for listener in self.listeners:
            listener(event)

    def put(self, record: BaseModel, key: str | None = None) -> None:
        """Store a record under its class's name, in place of any with the same key."""
        self._db.execute(
            "INSERT INTO entries (session, kind, key, after_exchange, data) VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET data = excluded.data",
            *(self.session.number, type(record).__name__, key, self._last_exchange, record),
        )

    def entries(self, kind: type[Record]) -> list[Record]:
        query = "SELECT data FROM entries WHERE session = ? AND kind = ? ORDER BY number"
        return self._db.records(kind, query, self.session.number, kind.__name__)

    def record(self, entry: Check | Turn | Item) -> None:
        self.put(entry, entry.key if isinstance(entry, Item) else None)
        self.announce(entry)

    def notice(self, level: Literal["info", "note", "warning"], text: str) -> None:
        notice = Notice(level=level, text=text)
        self.put(notice, key=json.dumps(text))
        self.announce(notice)

    def record_exchange(self, exchange: Exchange) -> None:
        exchange.number = self._last_exchange = self._db.execute(
            "INSERT INTO exchanges (session, operation, status, data) VALUES (?, ?, ?, ?)",
            *(self.session.number, exchange.operation, exchange.status, exchange),
        )
        self.announce(exchange)

    def record_spent(self, spent: Spent) -> None:
        self.session.spent = spent
        self.store.save_session(self.session)
        self.announce(spent)

    def file(self, finding: Finding) -> None:
        finding.session = self.session.number
        self.store.save_finding(finding)
        self.announce(finding)

    def decide(self, finding: Finding, decision: Decision) -> Finding:
        decided = self.store.add_decision(finding, decision)
        self.announce(decided)
        return decided

    def findings(self) -> list[Finding]:
        return self.store.findings(self.session)

    def statuses(self) -> dict[str, dict[int, int]]:
        """How often each operation answered with each status."""
        counts: dict[str, dict[int, int]] = defaultdict(dict)
        query = (
            "SELECT operation, status, count(*) FROM exchanges"
            " WHERE session = ? AND operation IS NOT NULL AND status IS NOT NULL GROUP BY 1, 2"
        )
        for operation, status, count in self._db.rows(query, self.session.number):
            counts[operation][status] = count
        return counts

    def save_litter(self, litter: Litter) -> None:
        values = (litter.number or None, self.session.number, litter)
        litter.number = self._db.execute("INSERT OR REPLACE INTO litter VALUES (?, ?, ?)", *values)

    def forget_litter(self, litter: Litter) -> None:
        self._db.execute("DELETE FROM litter WHERE number = ?", litter.number)

    def litter(self) -> list[Litter]:
        query = "SELECT data, number FROM litter WHERE session = ? ORDER BY number"
        return self._db.records(Litter, query, self.session.number)
