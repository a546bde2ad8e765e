"""Finding the record, or the entries of a list, in an answer: by our own fresh text where there is any."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import Any

from explorer.core.json_paths import JsonPath, common_start, last_name, leaves, value_at
from explorer.core.naming import ID_WORDS, is_id_name, is_id_value
from explorer.spec.schemas import Schema
from explorer.spec.shapes import documented_entries

MAX_LIST_DEPTH = 3
MAX_ENTRIES = 200


def holds_any(value: Any, marks: Collection[str]) -> bool:
    text = str(value).lower()
    return is_id_value(value) and any(mark.lower() in text for mark in marks)


def echoes(data: Any, marks: Collection[str], *, per_list: int = 1) -> list[JsonPath]:
    """Where an answer shows one of our fresh values, outermost first."""
    return sorted((path for path, value in leaves(data, per_list=per_list) if holds_any(value, marks)), key=len)


def holder_of(data: Any, path: JsonPath) -> JsonPath:
    """The object that has the value at `path`. An entry of a record's own list, such as a line, is part of it."""
    for depth, key in enumerate(path):
        owner = value_at(data, path[: depth - 1]) if isinstance(key, int) and depth else None
        if isinstance(owner, dict) and any(name.lower() in ID_WORDS and is_id_value(owner[name]) for name in owner):
            return path[: depth - 1]
    return path[:-1]


def record_path(data: Any, marks: Collection[str], key: JsonPath | None = None) -> JsonPath:
    """The object that holds both our fresh text and the key. With neither, the one that an envelope wraps."""
    holders = [holder_of(data, path) for path in echoes(data, marks)[:1]]
    if key is not None:
        holders.append(key[:-1] if holders or len(value_at(data, key[:-1]) or ()) else key)
    if not holders:
        return _outside_links(data, _unwrapped(data))
    return _outside_links(data, common_start(holders[0], holders[-1]))


def record_showing(data: Any, key: Any, marks: Collection[str]) -> JsonPath | None:
    """Where an answer shows the record with this key or text, if it does."""
    keys = [path for path, value in leaves(data) if is_id_value(value) and str(value) == str(key)]
    shown = echoes(data, marks)
    if shown:
        near = max(keys, key=lambda path: (len(common_start(path[:-1], shown[0])), -len(path)), default=None)
        return record_path(data, marks, near)
    named = sorted(keys, key=lambda path: (not is_id_name(last_name(path)), len(path)))
    return _outside_links(data, named[0][:-1]) if named else None


def _outside_links(data: Any, path: JsonPath) -> JsonPath:
    """An object that holds nothing but links is a part of the record around it."""
    while path and isinstance(inner := value_at(data, path), dict):
        texts = [value for _, value in leaves(inner) if not isinstance(value, bool)]
        if not (texts and all(map(is_link, texts))):
            break
        path = path[:-1]
    return path


def _unwrapped(data: Any) -> JsonPath:
    """An envelope has one object that outweighs all else in it, and no key of its own."""
    if not isinstance(data, dict) or any(name.lower() == "id" for name in data):
        return ()
    inner = {name: value for name, value in data.items() if isinstance(value, dict)}
    largest = max(inner, key=lambda name: len(inner[name]), default=None)
    if largest is None or len(inner[largest]) < len(data) - 2:
        return ()
    return (largest, *_unwrapped(inner[largest])) if len(inner[largest]) == 1 else (largest,)


def entries_path(data: Any, schema: Schema | None) -> JsonPath | None:
    """Where an answer holds its list. None if it is one record, whatever lists that has."""
    documented = documented_entries(schema)
    found = list(_lists_in(data, ()))
    if documented in found or (documented and value_at(data, documented) is None and not found):
        return documented
    return max(found, key=lambda path: _weight(value_at(data, path)), default=None)


def entries_holding(data: Any, marks: Collection[str]) -> JsonPath | None:
    """The array above our fresh text."""
    for path in echoes(data, marks, per_list=MAX_ENTRIES):
        indexes = [depth for depth, key in enumerate(path) if isinstance(key, int)]
        if indexes:
            return path[: indexes[0]]
    return None


def _lists_in(data: Any, path: JsonPath) -> Iterator[JsonPath]:
    if isinstance(data, list):
        yield path
    elif isinstance(data, dict) and len(path) < MAX_LIST_DEPTH and "id" not in data:
        for name, value in data.items():
            yield from _lists_in(value, (*path, name))


def _weight(entries: list[Any]) -> int:
    """An empty list outweighs a list of links, which a page may have beside its entries."""
    if not entries:
        return 1
    values = [value for _, value in leaves(entries[0])]
    return 0 if len(values) <= 3 and any(map(is_link, values)) else 1 + len(values)


def is_link(value: Any) -> bool:
    return isinstance(value, str) and re.fullmatch(r"(https?://[^/\s]+)?/\S+", value) is not None


def is_moment(value: Any) -> bool:
    """A date, a time, or a count of seconds or milliseconds that is near the present."""
    if isinstance(value, str):
        return re.match(r"\d{4}-\d\d-\d\d($|[T ]\d\d:)", value) is not None
    return isinstance(value, int) and (1.5e9 < value < 2.5e9 or 1.5e12 < value < 2.5e12)
