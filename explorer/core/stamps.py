"""The first line of a file that explorer wrote, by which it tells whether someone has edited the rest."""

from __future__ import annotations

import hashlib
import re

STAMP_PATTERN = re.compile(r"^# Written by explorer, .*\((?P<key>\w+) (?P<checksum>\w+)\)\n", re.MULTILINE)

_STAMP = "# Written by explorer, which leaves this file alone once it is edited. ({key} {checksum})\n"


def stamped(source: str, key: str) -> str:
    return _STAMP.format(key=key, checksum=digest(source)) + source


def is_unedited(text: str) -> bool:
    stamp = STAMP_PATTERN.match(text)
    return stamp is not None and stamp["checksum"] == digest(text[stamp.end() :])


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:8]
