"""Finding a thing's fields in requests and responses, and telling whether two values say the same."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

import httpx

from explorer.apimap.model import Recipe, Resource, Sample, body_expression
from explorer.client.messages import Response
from explorer.core.json_paths import JsonPath, subscripts, value_at
from explorer.core.naming import STATUS_WORDS, number_in
from explorer.core.text import words
from explorer.scenario.functions import timestamp

DAY_SECONDS = 86_400

# Words in the names of fields that a server moves by itself.
_BOOKKEEPING = frozenset({
    "version", "revision", "rev", "etag", "sha", "updated", "modified", "timestamp", "time", "at", "attempts",
    "retries", "views", "hits", "position", "index", "rank", "seq", "sequence",
})  # fmt: skip


def is_bookkeeping(name: str) -> bool:
    return not _BOOKKEEPING.isdisjoint(words(name))


def record_of(answer: Sample, resource: Resource) -> tuple[JsonPath, dict[str, Any]]:
    """Where a response holds the resource's record, and the record. It is empty if there is none."""
    for path in resource.shown_at if answer.is_success else ():
        if isinstance(record := value_at(answer.data, path), dict) and record:
            return path, record
    return (), {}


def substance(answer: Response, resource: Resource) -> dict[str, Any]:
    """The thing without the fields that change by themselves."""
    return {name: value for name, value in record_of(answer, resource)[1].items() if not is_bookkeeping(name)}


def locate(answer: Response, resource: Resource, field: JsonPath) -> JsonPath | None:
    """Where a response shows the field of a request. Either of the two may have an envelope."""
    root = record_of(answer, resource)[0]
    for path in ((*root, *field), field):
        if answer.is_success and isinstance(holder := value_at(answer.data, path[:-1]), dict) and path[-1] in holder:
            return path
    return None


def shown(answer: Response, resource: Resource, field: JsonPath) -> Any:
    path = locate(answer, resource, field)
    return value_at(answer.data, path) if path else None


def sent(answer: Response, field: JsonPath) -> Any:
    """What the request behind an answer held in a field of its JSON or form body."""
    content = answer.request.content.decode(errors="replace")
    if "urlencoded" in answer.request.headers.get("content-type", ""):
        return value_at(dict(httpx.QueryParams(content)), field)
    try:
        return value_at(json.loads(content), field)
    except ValueError:
        return None


def expression(step_id: str, path: JsonPath) -> str:
    """Reads a field that may be missing."""
    return f"{step_id}{subscripts(path[:-1]) or '.json()'}.get({path[-1]!r})"


def entries(answer: Response, lister: Recipe) -> list[Any]:
    found = value_at(answer.data, lister.entries_path) if answer.is_success else None
    return found if isinstance(found, list) else []


def entries_expression(step_id: str, lister: Recipe) -> str:
    return body_expression(step_id, lister.entries_path)


def status_field(record: dict[str, Any]) -> str | None:
    named = [name for name, value in record.items() if isinstance(value, str) and STATUS_WORDS & set(words(name)[-1:])]
    return min(named, key=len, default=None)


def numbers_in(record: dict[str, Any]) -> list[str]:
    return [name for name, value in record.items() if number_in(value) is not None and not is_bookkeeping(name)]


def resembles(written: Any, read: Any) -> bool:
    """True where trimming, case, decoration, rounding or a time zone explains any difference."""
    if written is None or read is None or isinstance(read, dict | list):
        return bool(written == read) or (written is not None and bool(read))
    with suppress(ValueError, OverflowError):
        return abs(float(written) - float(read)) < 1 and (float(written) % 1 != 0 or float(written) == float(read))
    with suppress(ValueError, OverflowError):
        return abs(timestamp(str(written)) - timestamp(str(read))) < DAY_SECONDS
    ours, theirs = (re.sub(r"[\W_]+", "", str(value)).casefold() for value in (written, read))
    return ours == theirs or (min(len(ours), len(theirs)) > 4 and (ours in theirs or theirs in ours))
