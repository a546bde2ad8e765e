"""The SQLite file: opening it, migrating it, and turning its faults into clear errors."""

from __future__ import annotations

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import sqlite_utils
from pydantic import BaseModel

from explorer.core.errors import StoreError
from explorer.store.schema import migrations

BUSY_SECONDS = 30

Record = TypeVar("Record", bound=BaseModel)


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._refuse_newer()
            self._connection = sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)
            self._migrate(sqlite_utils.Database(self._connection, execute_plugins=False))

    def _refuse_newer(self) -> None:
        """Read-only, since merely closing an ordinary connection folds the log into the file."""
        if not self.path.is_file():
            return
        with closing(sqlite3.connect(f"{self.path.resolve().as_uri()}?mode=ro", BUSY_SECONDS, uri=True)) as reader:
            applied = migrations.applied(sqlite_utils.Database(reader, execute_plugins=False))
        with closing(sqlite_utils.Database(memory=True)) as empty:
            known = {migration.name for migration in migrations.pending(empty)}
        if any(migration.name not in known for migration in applied):
            raise StoreError(f"{self.path} was written by a newer explorer and is left as it is. Upgrade explorer.")

    def _use_log(self) -> None:
        """SQLite does not wait its turn for this, as it does for other statements."""
        deadline = time.monotonic() + BUSY_SECONDS
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def _migrate(self, db: sqlite_utils.Database) -> None:
        self._use_log()
        self._connection.execute("PRAGMA synchronous = NORMAL")
        if migrations.pending(db):
            with self.transaction():  # so that two explorers starting at once do not both migrate
                migrations.apply(db)

    def execute(self, sql: str, *values: Any) -> int:
        """Run one statement, and return the row that it inserted."""
        with self._explained():
            return self._connection.execute(sql, _encoded(values)).lastrowid or 0

    def rows(self, sql: str, *values: Any) -> list[Any]:
        with self._explained():
            return self._connection.execute(sql, _encoded(values)).fetchall()

    def records(self, kind: type[Record], sql: str, *values: Any) -> list[Record]:
        """For a query that selects `data`, and then the row's number if the record has one."""
        rows = self.rows(sql, *values)
        try:
            return [
                kind.model_validate(json.loads(data) | ({"number": number[0]} if number else {}))
                for data, *number in rows
            ]
        except (ValueError, TypeError):
            raise StoreError(f"{self.path} holds a damaged record. Move it aside to start a new one.") from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN IMMEDIATE")
        with self._explained(), self._connection:
            yield

    def close(self) -> None:
        self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            damaged = "not a database" in str(error) or "malformed" in str(error)
            advice = "Move it aside to start a new one" if damaged else "Check free space and permissions"
            raise StoreError(f"Cannot use {self.path}: {error}. {advice}.") from None


def _encoded(values: Sequence[Any]) -> list[Any]:
    return [_cell(value) for value in values]


def _cell(value: Any) -> Any:
    if isinstance(value, BaseModel):
        # Defaults are written out too, so that a later release may change them without changing what was stored.
        return to_json(value.model_dump())
    return value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value


def to_json(value: Any) -> bytes:
    """ASCII JSON, which unlike SQLite's text can hold lone surrogates and integers of any size."""
    return json.dumps(value, default=str, separators=(",", ":")).encode()
