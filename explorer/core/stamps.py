"""The first line of a file that explorer wrote, by which it tells whether someone has edited the rest."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable

STAMP_PATTERN = re.compile(r"^# Written by explorer, .*\((?P<key>\w+) (?P<checksum>\w+)\)\n", re.MULTILINE)

_STAMP = "# Written by explorer, and left alone once it is edited. ({key} {checksum})\n"


def stamped(source: str, key: str, meaning: str | None = None) -> str:
    """`meaning` is the part of the source that an edit would change. By default that is all of it."""
    return _STAMP.format(key=key, checksum=digest(meaning or source)) + source


def is_unedited(text: str, meaning_of: Callable[[str], str] = str) -> bool:
    stamp = STAMP_PATTERN.match(text)
    return stamp is not None and stamp["checksum"] == digest(meaning_of(text[stamp.end() :]))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:8]
