"""Places in a JSON value."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

JsonPath = tuple[str | int, ...]

MAX_DEPTH = 6

_SEGMENT = re.compile(r'\.([\w@$-]+)|\[(\d+|"(?:[^"\\]|\\.)*")\]')


def value_at(value: Any, path: JsonPath) -> Any:
    """The value at `path`, or None where there is none."""
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value


def subscripts(path: JsonPath) -> str:
    return "".join(f"[{key!r}]" for key in path)


def body_expression(step_id: str, path: JsonPath) -> str:
    return step_id + (subscripts(path) or ".json()")


def scalars_in(value: Any) -> Iterator[tuple[str, Any]]:
    """Every scalar in a JSON value, with the key that it, or its list, stands under."""
    pending: list[tuple[str, Any]] = [("", value)]
    while pending:
        key, item = pending.pop()
        if isinstance(item, dict):
            pending += item.items()
        elif isinstance(item, list):
            pending += [(key, inner) for inner in item]
        else:
            yield key, item


def leaves(value: Any, *, per_list: int = 1, path: JsonPath = ()) -> Iterator[tuple[JsonPath, Any]]:
    """Each scalar with its path, in the order written. Only the first `per_list` items of a list are visited."""
    if not isinstance(value, dict | list):
        yield path, value
    elif len(path) < MAX_DEPTH:
        children = value.items() if isinstance(value, dict) else enumerate(value[:per_list])
        for key, child in children:
            yield from leaves(child, per_list=per_list, path=(*path, key))


def names_in(path: JsonPath) -> list[str]:
    """The keys of a path without its indexes, innermost first."""
    return [key for key in reversed(path) if isinstance(key, str)]


def last_name(path: JsonPath) -> str:
    return next(iter(names_in(path)), "")


def common_start(one: JsonPath, other: JsonPath) -> JsonPath:
    shared = 0
    while shared < min(len(one), len(other)) and one[shared] == other[shared]:
        shared += 1
    return one[:shared]


def path_text(path: JsonPath) -> str:
    """As people write it: `$.data.rows[0]`."""
    text = "$"
    for key in path:
        is_plain = isinstance(key, str) and re.fullmatch(r"[\w@$-]+", key)
        text += f".{key}" if is_plain else f"[{json.dumps(key)}]"
    return text


def parse_path(text: str) -> JsonPath:
    if not re.fullmatch(rf"\$(?:{_SEGMENT.pattern})*", text):
        raise ValueError(f"`{text}` is not a path like $.data.id")
    return tuple(name or json.loads(bracketed) for name, bracketed in _SEGMENT.findall(text[1:]))
