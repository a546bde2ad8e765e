"""What outlives one audit: sessions, findings, decisions and kept scenarios."""

from __future__ import annotations

import hashlib
import json
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from explorer.core.errors import InputError
from explorer.records.model import Claim, Decision, Exchange, Finding, Item, Session, TrailStep
from explorer.store.database import Database, to_json

DEFAULT_PATH = Path("sessions/explorer.db")

# By name, since a project may have a `sessions` folder of its own.
_IGNORED = "/.gitignore\n/explorer.db*\n/.S-*.lock\n/learning/\n/adapter/\n"
_IS_AUDIT = "coalesce(json_extract(CAST(data AS TEXT), '$.kind'), 'audit') = 'audit'"
_NO_AUDIT = "There is no audit in this folder yet. Run `explorer URL` or `explorer demo` first."


class Store:
    def __init__(self, path: Path = DEFAULT_PATH) -> None:
        self.db = Database(path)
        if path == DEFAULT_PATH:
            with suppress(OSError), path.with_name(".gitignore").open("x", encoding="utf-8") as file:
                file.write(_IGNORED)

    @classmethod
    def existing(cls) -> Store:
        """For commands that only read, which must not leave an empty database behind."""
        if not DEFAULT_PATH.exists():
            raise InputError(_NO_AUDIT)
        return cls()

    def close(self) -> None:
        self.db.close()

    def add_session(self, session: Session) -> Session:
        session.number = self.db.execute("INSERT INTO sessions (data) VALUES (?)", session)
        return session

    def discard_session(self, session: Session) -> None:
        """Forget an audit that could not start, so that it does not hide the one before."""
        with self.db.transaction():
            for table in ("exchanges", "entries"):
                self.db.execute(f"DELETE FROM {table} WHERE session = ?", session.number)
            self.db.execute("DELETE FROM sessions WHERE number = ?", session.number)

    def save_description(self, session: Session, description: str) -> None:
        digest = hashlib.sha256(description.encode()).hexdigest()
        with self.db.transaction():
            compressed = zlib.compress(description.encode(), level=1)
            self.db.execute("INSERT OR IGNORE INTO descriptions VALUES (?, ?)", digest, compressed)
            self.db.execute("UPDATE sessions SET description = ? WHERE number = ?", digest, session.number)

    def save_session(self, session: Session) -> None:
        self.db.execute("UPDATE sessions SET data = ? WHERE number = ?", session, session.number)

    def sessions(self, *, every_kind: bool = False) -> list[Session]:
        """The audits, newest first."""
        query = f"SELECT data, number FROM sessions WHERE ? OR {_IS_AUDIT} ORDER BY number DESC"
        return self.db.records(Session, query, every_kind)

    def session(self, name: str | None = None) -> Session:
        """The session called `S-3` or `3`, or the latest."""
        query = f"SELECT data, number FROM sessions WHERE number = ?1 OR ?1 IS NULL AND {_IS_AUDIT} ORDER BY 2 DESC"
        if found := self.db.records(Session, f"{query} LIMIT 1", None if name is None else _number(name, "S")):
            return found[0]
        if name is None:
            raise InputError(_NO_AUDIT)
        raise InputError(f"There is no session {name}. `explorer sessions` lists them.")

    def description(self, session: Session) -> str | None:
        query = "SELECT d.data FROM descriptions d JOIN sessions s ON s.description = d.digest WHERE s.number = ?"
        rows = self.db.rows(query, session.number)
        return zlib.decompress(rows[0][0]).decode() if rows else None

    def findings(self, session: Session | None = None) -> list[Finding]:
        """The findings of one session or of all, in the order to review them."""
        found = self._findings("?1 IS NULL OR session = ?1", session.number if session else None)
        return sorted(found, key=lambda finding: finding.rank)

    def finding(self, name: str) -> Finding:
        if found := self._findings("number = ?", _number(name, "F")):
            return found[0]
        raise InputError(f"There is no finding {name}. `explorer findings` lists them.")

    def _findings(self, condition: str, value: int | None) -> list[Finding]:
        findings = self.db.records(Finding, f"SELECT data, number FROM findings WHERE {condition}", value)
        for finding in findings:
            query = "SELECT data FROM decisions WHERE finding = ? ORDER BY number"
            finding.decisions = self.db.records(Decision, query, finding.number)
        return findings

    def save_finding(self, finding: Finding) -> None:
        """Insert a new finding and give it its number, or replace what is known of a stored one."""
        data = finding.model_copy(update={"decisions": []})
        values = (finding.number or None, finding.session, finding.fingerprint, data)
        finding.number = self.db.execute("INSERT OR REPLACE INTO findings VALUES (?, ?, ?, ?)", *values)

    def add_decision(self, finding: Finding, decision: Decision) -> Finding:
        self.db.execute("INSERT INTO decisions (finding, data) VALUES (?, ?)", finding.number, decision)
        return self.finding(finding.id)

    def exchange(self, number: int) -> Exchange:
        return self.db.records(Exchange, "SELECT data, number FROM exchanges WHERE number = ?", number)[0]

    def add_to_trail(self, step: TrailStep) -> int:
        return self.db.execute("INSERT INTO trail (data) VALUES (?)", to_json(step.model_dump(exclude_defaults=True)))

    def trail(self, number: int | None) -> list[TrailStep]:
        """The steps that led up to this one, in order."""
        steps: list[TrailStep] = []
        while number:
            steps += self.db.records(TrailStep, "SELECT data, number FROM trail WHERE number = ?", number)
            number = steps[-1].previous
        return steps[::-1]

    def consent(self, origin: str) -> str | None:
        """The write mode that the user chose for a host, if they have been asked."""
        return next(
            (writes for (writes,) in self.db.rows("SELECT writes FROM consents WHERE origin = ?", origin)), None
        )

    def give_consent(self, origin: str, writes: str) -> None:
        self.db.execute("INSERT OR REPLACE INTO consents VALUES (?, ?)", origin, writes)

    def remember_plan(self, api: str, name: str, items: Sequence[Item], *, was_run: bool = False) -> None:
        """Keep a plan as it was written, or as it was last run, to tell later what a person changed in it."""
        data = to_json([item.model_dump() for item in items])
        self.db.execute("INSERT OR REPLACE INTO plans VALUES (?, ?, ?, ?)", api, name, was_run, data)

    def remembered_plan(self, api: str, name: str) -> tuple[list[Item], bool]:
        """The plan of this name, else one that was printed, and whether it has been run."""
        query = "SELECT data, was_run FROM plans WHERE api = ? AND name IN (?, '') ORDER BY rowid DESC LIMIT 1"
        for data, was_run in self.db.rows(query, api, name):
            return [Item.model_validate(item) for item in json.loads(data)], bool(was_run)
        return [], False

    def kept(self, api: str, item: str) -> list[Claim]:
        rows = self.db.rows("SELECT data FROM kept WHERE api = ? AND item = ?", api, item)
        return [Claim.model_validate(claim) for (data,) in rows for claim in json.loads(data)]

    def keep(self, api: str, item: str, claims: Sequence[Claim]) -> None:
        """Remember the claims that test a checklist item, in place of any earlier ones."""
        data = to_json([claim.model_dump() for claim in claims])
        self.db.execute("INSERT OR REPLACE INTO kept VALUES (?, ?, ?)", api, item, data)


def _number(name: str, letter: str) -> int:
    match = re.fullmatch(rf"(?:{letter}-?|#)?([0-9]{{1,15}})", name.strip(), re.IGNORECASE)
    return int(match[1]) if match else -1
