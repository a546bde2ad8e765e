"""Reading secrets from the environment, and keeping them out of pytest's output."""

import json
import os
import re
from typing import Any
from urllib.parse import quote, quote_plus

from .state import BlockedError

MASK = "[secret]"
SHORT = 8  # a shorter secret may be part of an innocent word
TELLING = 4  # so many characters of a secret are worth hiding

_spellings: set[str] = set()


def secret(name: str) -> str:
    """The value of an environment variable."""
    return hide(_variable(name))


def _variable(name: str) -> str:
    if not (value := os.environ.get(name, "").strip("\r\n")):
        raise BlockedError(f"The environment variable {name} is not set. Export it and run the tests again.")
    return value


def reveal(value: Any, is_secret: bool = True) -> Any:
    """A setting with each `${NAME}` read from the environment."""
    if isinstance(value, dict):
        return {key: reveal(item, not _names_the_user(key, value)) for key, item in value.items()}
    if isinstance(value, list):
        return [reveal(item) for item in value]
    if isinstance(value, str):
        read = secret if is_secret else _variable
        return re.sub(r"\$\{([A-Za-z_]\w*)\}", lambda match: read(match[1]), value)
    return value


def _names_the_user(key: str, table: dict[str, Any]) -> bool:
    """Without a password, a Basic username is an API key."""
    is_api_key = table.get("type") == "basic" and not table.get("password")
    return not is_api_key and re.fullmatch(r"(?i)user(_?name)?|login|e-?mail|client_id", key) is not None


def hide(value: str) -> str:
    """Has `mask` hide a value from now on, in each spelling in which it might be printed."""
    data = value.encode(errors="replace")
    escaped = {repr(value)[1:-1], repr(data)[2:-1], json.dumps(value)[1:-1]}
    _spellings.update({value, *escaped, quote(data, safe=""), quote_plus(data)} - {""})
    return value


def mask(text: str) -> str:
    for spelling in sorted(_spellings, key=len, reverse=True):
        if len(spelling) < SHORT:
            text = re.sub(rf"(?<![A-Za-z0-9\[]){re.escape(spelling)}(?![A-Za-z0-9])", MASK, text)
        else:
            text = text.replace(spelling, MASK)
    return "...".join(_mask_ends(piece) for piece in text.split("...")) if "..." in text else text


def _mask_ends(piece: str) -> str:
    """Pytest shortens a long value with `...`, which can leave part of a secret on either side."""
    for spelling in _spellings:
        for size in range(min(len(spelling), len(piece)), TELLING - 1, -1):
            if piece.endswith(spelling[:size]):
                piece = piece[:-size] + MASK
            if piece.startswith(spelling[-size:]):
                piece = MASK + piece[size:]
    return piece
