"""What the names in a REST API usually mean."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from explorer.core.text import words

JsonPath = tuple[str | int, ...]

# The last segments of paths that describe the caller, and the nouns that stand for a person.
SELF = frozenset({"me", "self", "user", "profile", "account", "whoami", "current"})
PEOPLE = frozenset({"user", "member", "customer", "owner", "author", "person", "creator", "client"})

KEY_ENDINGS = frozenset({"code", "slug", "key", "number", "no", "ref", "name", "sku", "isbn"})

STATUS_WORDS = frozenset({"status", "state", "stage", "phase"})
_ID_WORDS = frozenset({"id", "ids", "uuid", "uuids", "uid", "guid", "pk"})
_KEY_WORDS = ("slug", "key", "code", "ref", "reference", "handle", "number", "no", "username", "login", "name")
_ENVELOPES = ("data", "result", "item", "payload", "response", "value", "record", "object")
_IRREGULAR = {"people": "person", "children": "child", "statuses": "status", "movies": "movie", "shelves": "shelf"}


def singular(word: str) -> str:
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if word.endswith("ies"):
        return word[:-3] + "y"
    if re.search("(ss|sh|ch|x|zz)es$", word):
        return word[:-2]
    return word if word.endswith(("ss", "us", "is")) else word.removesuffix("s")


@lru_cache(maxsize=4096)
def noun(name: str) -> str:
    """The thing that a segment or key names: `line-items` and `lineItemId` both give `line_item`."""
    parts = words(name)
    if parts and parts[-1] in _ID_WORDS:
        parts.pop()
    return "_".join([*parts[:-1], singular(parts[-1])]) if parts else ""


@lru_cache(maxsize=4096)
def is_id_name(name: str) -> bool:
    """`id`, `bookId`, `tag_ids` and the like."""
    parts = words(name)
    return bool(parts) and parts[-1] in _ID_WORDS


@lru_cache(maxsize=4096)
def keyed_noun(name: str) -> str:
    """`shelf` for a name such as `shelfNo` or `shelf_code`; otherwise as `noun`."""
    parts = words(name)
    return noun("_".join(parts[:-1])) if len(parts) > 1 and parts[-1] in KEY_ENDINGS - {"name"} else noun(name)


def is_id_value(value: Any) -> bool:
    return isinstance(value, str | int) and not isinstance(value, bool) and value != ""


def number_in(value: Any) -> float | None:
    """A number, or an amount that travels as text, such as "12.50"."""
    if isinstance(value, str):
        return float(value) if re.fullmatch(r"-?\d{1,15}\.\d{1,8}", value) else None
    return value if type(value) in (int, float) else None


def collection_of(template: str, parameter: str | None = None) -> str:
    """The noun of the last literal segment of a path, or of the last one before `parameter`."""
    before = template.partition(f"{{{parameter}}}")[0] if parameter else template
    literals = [segment for segment in before.split("/") if segment and "{" not in segment]
    return noun(literals[-1]) if literals else ""


def records_in(body: Any, kind: str) -> Iterator[tuple[JsonPath, dict[str, Any]]]:
    """The objects in a response that may be the thing itself: the body, then what it wraps."""
    if not isinstance(body, dict):
        return
    wrapped = [
        ((key, *path), record)
        for key, value in body.items()
        if key in _ENVELOPES or noun(key) == kind or len(body) == 1
        for path, record in records_in(value, kind)
    ]
    has_id = any(is_id_name(key) and noun(key) in ("", kind) for key in body)
    yield from [((), body), *wrapped] if has_id else [*wrapped, ((), body)]


def identifier_paths(body: Any, kind: str, parameter: str = "id") -> list[JsonPath]:
    """Where a response may hold the value that fills `parameter` in the thing's own URL, likeliest first."""
    wanted = words(parameter)
    ranked: list[tuple[int, JsonPath]] = []
    for path, record in records_in(body, kind):
        for key, value in record.items():
            if is_id_value(value) and (rank := _rank(words(key), kind, wanted)) is not None:
                ranked.append((rank, (*path, key)))
    return [path for _, path in sorted(ranked, key=lambda pair: pair[0])]


def _rank(key: list[str], kind: str, wanted: list[str]) -> int | None:
    own = [word for word in key if singular(word) not in kind.split("_")]
    if key == wanted:
        return 0
    if len(own) != 1:
        return None
    if own == wanted[-1:]:
        return 1
    if own[0] in _ID_WORDS:
        return 2
    return 3 + _KEY_WORDS.index(own[0]) if own[0] in _KEY_WORDS else None


def listing_in(body: Any) -> JsonPath | None:
    """Where a response holds its list: bare, or under a key or two beside paging details."""
    if isinstance(body, list):
        return ()
    if not isinstance(body, dict) or "id" in body:
        return None
    lists = [key for key, value in body.items() if isinstance(value, list) and key not in ("links", "errors")]
    if lists:
        return (max(lists, key=lambda key: len(body[key])),)
    inner = ((key, listing_in(body[key])) for key in (*_ENVELOPES, "_embedded") if key in body)
    return next(((key, *path) for key, path in inner if path is not None), None)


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
