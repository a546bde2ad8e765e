"""The patterns of `include` and `exclude`."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from explorer.scenario.model import READ_METHODS


def checked_pattern(text: str) -> str:
    """A pattern that can match nothing would leave unprotected what it was meant to protect."""
    pattern = " ".join(text.split())
    if pattern.upper() in {*READ_METHODS, "POST", "PUT", "PATCH", "DELETE"}:
        return f"{pattern} *"
    if "://" in pattern or not re.fullmatch(r"([A-Za-z*]+ )?[^ ?]+", pattern):
        raise ValueError(f"`{text}` is not a pattern like `DELETE /books/*`: one method or *, and a path under the URL")
    return pattern


def matches(pattern: str, method: str, path: str) -> bool:
    verb, _, glob = pattern.strip().rpartition(" ")
    if not fnmatchcase(method, verb.strip().upper() or "*"):
        return False
    parts = re.split(r"(\*|\{[^}/]*\})", glob.rstrip("/"))
    shape = "".join(".*" if p == "*" else "[^/]+" if p.startswith("{") else re.escape(p) for p in parts)
    return re.fullmatch(f"/?{shape}/?", path, re.DOTALL) is not None
