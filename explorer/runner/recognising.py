"""Whether a key still names the record that the audit made. Ids are used again, after a delete or a reseed."""

from __future__ import annotations

import hashlib
import re
from enum import Enum, auto
from typing import Any

from explorer.apimap.answers import MAX_ENTRIES, echoes, entries_path, is_moment
from explorer.client.client import Client
from explorer.client.ledger import FRESH_TEXT, MIN_FRESH_LENGTH, MIN_UNIQUE_LENGTH
from explorer.client.messages import Call, Response
from explorer.core.json_paths import leaves, scalars_in, value_at
from explorer.core.secrets import without_secrets
from explorer.records.model import Leftover

GONE_STATUSES = frozenset({404, 410})
MAX_SIGNS = 8
MAX_SIGN_LENGTH = 60


class Sighting(Enum):
    OURS = auto()
    GONE = auto()
    ANOTHER = auto()
    UNKNOWN = auto()


def signs_of(client: Client, made: Response) -> list[str]:
    """The fresh values that went into a record, and the times at which the server says that it was made."""
    marks = client.ledger.marks_in(made.request.content.decode(errors="replace"))
    own = [mark for mark in marks if mark not in made.exchange.target.lower()]  # the others are its parents'
    times = [str(value) for _, value in leaves(made.data) if is_moment(value) and ":" in str(value)]
    return [*own, *times][:MAX_SIGNS]


def digest_of(record: Any) -> str:
    """Empty for a bare key, which any record with that key would match."""
    values = sorted(str(value) for _, value in leaves(without_secrets(record)))
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16] if len(values) > 1 else ""


def signs_in_update(body: Any) -> list[str]:
    texts = [value for _, value in scalars_in(body) if isinstance(value, str) and len(value) >= MIN_FRESH_LENGTH]
    return [text[:MAX_SIGN_LENGTH] for text in texts[:MAX_SIGNS]]


def may_be_reused(removal: Call) -> bool:
    """Whether its last key is short enough for another record to get it."""
    in_body = [str(value) for _, value in scalars_in([removal.body, removal.query]) if value is not None]
    keys = in_body if removal.method != "DELETE" and in_body else [removal.path.rstrip("/").rpartition("/")[2]]
    is_unique = (FRESH_TEXT.search(key) or (len(key) >= MIN_UNIQUE_LENGTH and re.search(r"\d", key)) for key in keys)
    return not any(is_unique)


async def sight(client: Client, leftover: Leftover, removal: Call) -> Sighting:
    """Read the record, or else look for it in its list."""
    description = client.context.description
    parent, _, key = removal.path.rstrip("/").rpartition("/")
    if leftover.read:
        method, _, path = leftover.read.partition(" ")
        reading = Call(leftover.actor, method, path, body=leftover.read_body, succeeds=leftover.succeeds)
    elif removal.method == "DELETE":
        is_readable = description.match("GET", removal.path) or not description.match("GET", parent)
        path = removal.path if is_readable else parent
        reading = Call(leftover.actor, "GET", path, headers=removal.headers, succeeds=leftover.succeeds)
    else:
        return Sighting.UNKNOWN
    answer = await client.send(reading, "undo")
    is_described = bool(description.match(reading.method, reading.path))
    if not answer.is_success:
        is_gone = answer.status_code in GONE_STATUSES or answer.is_refused
        return Sighting.GONE if is_gone and is_described else Sighting.UNKNOWN
    record = _entry_with(answer.data, key) if reading.path == parent else answer.data
    is_unchanged = bool(leftover.digest) and digest_of(record) == leftover.digest
    if is_unchanged or echoes(record, leftover.signs) or FRESH_TEXT.search(str(record)):
        return Sighting.OURS
    return Sighting.ANOTHER if record and leftover.signs else Sighting.UNKNOWN


def _entry_with(data: Any, key: str) -> Any:
    where = entries_path(data, None)
    entries = (value_at(data, where) or []) if where is not None else []
    return next((entry for entry in entries[:MAX_ENTRIES] if key in (str(v) for _, v in leaves(entry))), None)
