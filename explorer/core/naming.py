"""What the names in a REST API usually mean."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any

from explorer.core.text import words

# The last segments of paths that describe the caller, and the nouns that stand for a person.
SELF = frozenset({"me", "self", "user", "profile", "account", "whoami", "current"})
PEOPLE = frozenset({"user", "member", "customer", "owner", "author", "person", "creator", "client"})

KEY_ENDINGS = frozenset({"code", "slug", "key", "number", "no", "ref", "name", "sku", "isbn"})

VERSIONS = frozenset({"sha", "version", "revision", "rev", "etag"})
STATUS_WORDS = frozenset({"status", "state", "stage", "phase"})
ID_WORDS = frozenset({"id", "ids", "uuid", "uuids", "uid", "guid", "pk"})
_KEY_WORDS = ("slug", "key", "code", "ref", "reference", "handle", "number", "no", "username", "login", "name")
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
    if parts and parts[-1] in ID_WORDS:
        parts.pop()
    return "_".join([*parts[:-1], singular(parts[-1])]) if parts else ""


@lru_cache(maxsize=4096)
def is_id_name(name: str) -> bool:
    """`id`, `bookId`, `tag_ids` and the like."""
    parts = words(name)
    return bool(parts) and parts[-1] in ID_WORDS


def is_id_value(value: Any) -> bool:
    return isinstance(value, str | int) and not isinstance(value, bool) and value != ""


def is_exclusive_flag(name: str) -> bool:
    """As `is_default` and `primary` are. No trial can show this without taking the flag from an existing record."""
    return (
        re.fullmatch(r"((is|make|set)_(as_)?(default|primary|main)(_\w+)?|default|primary)", "_".join(words(name)))
        is not None
    )


def number_in(value: Any) -> float | None:
    """A number, or an amount that travels as text, such as "12.50"."""
    if isinstance(value, str):
        return float(value) if re.fullmatch(r"-?\d{1,15}\.\d{1,8}", value) else None
    return value if type(value) in (int, float) else None


@lru_cache(maxsize=4096)
def collection_of(template: str) -> str:
    """The noun of the last fixed part of a path: `shelf` for `/shelves/{id}` and `/Shelves({id})`."""
    segments = re.sub(r"\}:", "}/", template).split("/")
    literals = [text for segment in segments if (text := re.split(r"[({]", segment)[0])]
    return noun(literals[-1]) if literals else ""


@lru_cache(maxsize=4096)
def key_rank(name: str, kind: str) -> int | None:
    """How much a field's name suggests the key of a record of this kind: 0 for its id, None for not at all."""
    own = [word for word in words(name) if singular(word) not in kind.split("_")]
    if len(own) != 1:
        return None
    if own[0] in ID_WORDS:
        return 0
    return 1 + _KEY_WORDS.index(own[0]) if own[0] in _KEY_WORDS else None
