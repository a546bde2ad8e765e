"""Marks a session as in use by a live process. The system lifts the mark however that process ends."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from explorer.core.errors import InUseError, StoreError
from explorer.records.model import Session
from explorer.store.store import Store


@contextmanager
def lease(store: Store, session: Session) -> Iterator[None]:
    """An empty database beside the store serves as the lock, since SQLite's locks work on every platform."""
    if str(store.db.path) == ":memory:":
        yield
        return
    path = store.db.path.with_name(f".{session.id}.lock")
    with closing(_lock(str(path), session)):
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


def _lock(path: str, session: Session) -> sqlite3.Connection:
    try:
        connection = sqlite3.connect(path, timeout=0, isolation_level=None)
    except sqlite3.Error as error:
        raise StoreError(f"Cannot use {path}: {error}. Check free space and permissions.") from None
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error:
        connection.close()
        raise InUseError(f"{session.id} is still running in another explorer. Let it end, or stop it.") from None
    return connection
