"""The patterns of `include` and `exclude`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from explorer.scenario.model import READ_METHODS


def checked_pattern(text: str) -> str:
    """A pattern that can match nothing would leave unprotected what it was meant to protect."""
    pattern = " ".join(text.split())
    if tag_in(pattern):
        return pattern
    if pattern.upper() in {*READ_METHODS, "POST", "PUT", "PATCH", "DELETE"}:
        return f"{pattern} *"
    if "://" in pattern or not re.fullmatch(r"([A-Za-z*]+ )?[^ ?]+", pattern):
        raise ValueError(f"`{text}` is not a pattern like `DELETE /books/*`: one method or *, and a path under the URL")
    return pattern


def tag_in(pattern: str) -> str:
    """The name in a pattern like `tag:Pet store`, in lower case."""
    return pattern.removeprefix("tag:").strip().casefold() if pattern.startswith("tag:") else ""


def matches(pattern: str, method: str, path: str, tags: Iterable[str] = ()) -> bool:
    if tag := tag_in(pattern):
        return tag in map(str.casefold, tags)
    verb, _, glob = pattern.strip().rpartition(" ")
    if not fnmatchcase(method, verb.strip().upper() or "*"):
        return False
    parts = re.split(r"(\*|\{[^}/]*\})", glob.rstrip("/"))
    shape = "".join(".*" if p == "*" else "[^/]+" if p.startswith("{") else re.escape(p) for p in parts)
    return re.fullmatch(f"/?{shape}/?", path, re.DOTALL) is not None
