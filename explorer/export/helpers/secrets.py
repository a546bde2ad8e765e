"""Reading secrets from the environment, and keeping them out of pytest's output."""

import json
import os
import re
from typing import Any
from urllib.parse import quote, quote_plus

from explorer.export.helpers.state import BlockedError

MASK = "[secret]"
SHORT = 8  # a shorter secret may be part of an innocent word
TELLING = 4  # so many characters of a secret are worth hiding
VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
USER_NAME = re.compile(r"(?i)user(_?name)?|login|e-?mail|client_id")

_spellings: set[str] = set()


def secret(name: str, *, hidden: bool = True) -> str:
    """The value of an environment variable."""
    if not (value := os.environ.get(name, "").strip("\r\n")):
        raise BlockedError(f"The environment variable {name} is not set. Export it.")
    return hide(value) if hidden else value


def reveal(value: Any, *, hidden: bool = True) -> Any:
    """A setting with each `${NAME}` read from the environment."""
    if isinstance(value, dict):
        is_api_key = value.get("type") == "basic" and not value.get("password")
        shown = [] if is_api_key else list(filter(USER_NAME.fullmatch, value))
        return {key: reveal(value[key], hidden=key not in shown) for key in value}
    if isinstance(value, str):
        return VARIABLE.sub(lambda match: secret(match[1], hidden=hidden), value)
    return list(map(reveal, value)) if isinstance(value, list) else value


def hide(value: str) -> str:
    """Has `mask` hide a value from now on, in each of its spellings."""
    data = value.encode(errors="replace")
    escaped = {repr(value)[1:-1], repr(data)[2:-1], json.dumps(value)[1:-1]}
    _spellings.update({value, *escaped, quote(data, safe=""), quote_plus(data)} - {""})
    return value


def mask(text: str) -> str:
    for spelling in sorted(_spellings, key=len, reverse=True):
        alone = rf"(?<![A-Za-z0-9\[]){re.escape(spelling)}(?![A-Za-z0-9])"
        text = re.sub(alone if len(spelling) < SHORT else re.escape(spelling), MASK, text)
    # Pytest shortens a long value with `...`, which can leave part of a secret.
    for spelling in _spellings if "..." in text else ():
        for size in range(len(spelling), TELLING - 1, -1):
            text = text.replace(f"{spelling[:size]}...", f"{MASK}...")
            text = text.replace(f"...{spelling[-size:]}", f"...{MASK}")
    return text
