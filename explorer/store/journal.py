"""The record of one audit. It commits first, and then tells its listeners."""

from __future__ import annotations

import itertools
import json
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from typing import Any, Literal

from pydantic import BaseModel

from explorer.records.events import Event, Notice
from explorer.records.model import Check, Decision, Exchange, Finding, Item, Leftover, Session, Spent, Turn
from explorer.store.database import Record
from explorer.store.store import Store


class Journal:
    def __init__(self, store: Store, session: Session) -> None:
        self.store = store
        self.session = session
        self.listeners: list[Callable[[Event], None]] = []
        self._db = store.db
        self._last_exchange = self._db.rows("SELECT coalesce(max(number), 0) FROM exchanges")[0][0]
        self._version = self._db.rows("PRAGMA data_version")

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

    def history(self) -> Iterator[Event]:
        """What a listener would have heard, in order, with each finding and item as it is now."""
        kinds: dict[str, Any] = {kind.__name__: kind for kind in (Check, Turn, Item, Notice)}
        query = "SELECT after_exchange, kind, data FROM entries WHERE session = ? ORDER BY number"
        entries = deque(row for row in self._db.rows(query, self.session.number) if row[1] in kinds)
        for exchange in itertools.chain(self._exchanges(), [None]):
            while entries and (exchange is None or entries[0][0] < exchange.number):
                _, kind, data = entries.popleft()
                yield kinds[kind].model_validate(json.loads(data))
            yield from [exchange] if exchange else []
        yield from self.findings()
        yield self.session.spent

    def _exchanges(self) -> Iterator[Exchange]:
        query = "SELECT data, number FROM exchanges WHERE session = ? AND number > ? ORDER BY number LIMIT 500"
        last = 0
        while page := self._db.records(Exchange, query, self.session.number, last):
            yield from page
            last = page[-1].number

    def changed_elsewhere(self) -> bool:
        """Whether another process has written to the store since this was last asked."""
        before, self._version = self._version, self._db.rows("PRAGMA data_version")
        return before != self._version

    def record(self, entry: Check | Turn | Item) -> None:
        self.put(entry, entry.key if isinstance(entry, Item) else None)
        self.announce(entry)

    def notice(self, level: Literal["info", "note", "warning"], text: str) -> None:
        notice = Notice(level=level, text=text)
        self.put(notice, key=json.dumps(text))
        self.announce(notice)

    def record_exchange(self, exchange: Exchange) -> None:
        exchange.number = self._last_exchange = self._db.execute(
            "INSERT INTO exchanges (session, operation, status, refused, data) VALUES (?, ?, ?, ?, ?)",
            *(self.session.number, exchange.operation, exchange.status, exchange.refused, exchange),
        )
        self.announce(exchange)

    def record_spent(self, spent: Spent) -> None:
        self.session.spent = spent
        self.store.save_session(self.session)
        self.announce(spent)

    def file(self, finding: Finding) -> None:
        finding.session = finding.session or self.session.number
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

    def reached(self) -> set[str]:
        """The operations that answered with a success."""
        query = (
            "SELECT DISTINCT operation FROM exchanges WHERE session = ? AND status BETWEEN 200 AND 299"
            " AND operation IS NOT NULL AND NOT refused"
        )
        return {operation for (operation,) in self._db.rows(query, self.session.number)}

    def save_leftover(self, leftover: Leftover) -> None:
        values = (leftover.number or None, self.session.number, leftover)
        leftover.number = self._db.execute("INSERT OR REPLACE INTO litter VALUES (?, ?, ?)", *values)

    def forget_leftover(self, leftover: Leftover) -> None:
        self._db.execute("DELETE FROM litter WHERE number = ?", leftover.number)

    def leftovers(self) -> list[Leftover]:
        query = "SELECT data, number FROM litter WHERE session = ? ORDER BY number"
        return self._db.records(Leftover, query, self.session.number)
