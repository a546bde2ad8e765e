"""Keeping secrets out of everything that is stored, shown or sent to a model."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import quote, quote_plus

from explorer.core.text import words

MASK = "[secret]"
MIN_ISSUED_LENGTH = 8
MAX_ISSUED = 2000

_SECRET_WORDS = frozenset({
    "password", "passwd", "passphrase", "pwd", "pass", "secret", "token", "jwt", "apikey", "authorization",
    "cookie", "credential", "credentials", "otp", "pin", "session", "sessionid", "csrf", "xsrf", "auth",
})  # fmt: skip
_KEY_QUALIFIERS = frozenset({"api", "access", "private", "secret", "signing", "subscription", "x"})
_HARMLESS_WORDS = frozenset({
    "page", "next", "prev", "previous", "continuation", "cursor", "type", "url", "uri", "name", "at", "count",
    "expires", "expiry", "method", "control",
})  # fmt: skip
_JWT = re.compile(r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*")


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    """Whether a field or header of this name holds a credential."""
    parts = set(words(name))
    if parts & _HARMLESS_WORDS or ("id" in parts and "token" not in parts and parts != {"session", "id"}):
        return False
    if "key" in parts and "idempotency" not in parts and parts & _KEY_QUALIFIERS:
        return True
    return bool(parts & _SECRET_WORDS)


class Secrets:
    """The known secrets, in each spelling in which a server might echo them."""

    def __init__(self) -> None:
        self._configured: dict[str, None] = {}
        self._issued: dict[str, None] = {}

    def add(self, secret: str) -> None:
        """Register a credential that the user configured or that an actor signed in with."""
        self._configured.update(dict.fromkeys(_spellings(secret)))

    def add_issued(self, secret: str) -> None:
        """Register a credential that the API handed out. Only the latest are kept, to bound the search."""
        if len(secret) >= MIN_ISSUED_LENGTH:
            self._issued.update(dict.fromkeys(_spellings(secret)))
        while len(self._issued) > MAX_ISSUED:
            del self._issued[next(iter(self._issued))]

    def mask(self, text: str) -> str:
        present = [secret for secret in (*self._issued, *self._configured) if secret in text]
        for secret in sorted(present, key=len, reverse=True):  # one secret may be part of another
            if len(secret) >= MIN_ISSUED_LENGTH:
                text = text.replace(secret, MASK)
            else:  # a short secret may be part of an innocent word
                text = re.sub(rf"{re.escape(MASK)}|(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])", MASK, text)
        return _JWT.sub(MASK, text) if "eyJ" in text else text

    def mask_header(self, name: str, value: str) -> str:
        return MASK if is_secret_name(name) and name.lower() != "www-authenticate" else self.mask(value)


def credentials_in(value: Any) -> Iterator[str]:
    """The strings that a JSON value holds under secret names. Those with spaces are messages, not tokens."""
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += item
        elif isinstance(item, dict):
            for name, inner in item.items():
                if not isinstance(inner, str):
                    pending.append(inner)
                elif is_secret_name(name) and " " not in (token := inner.removeprefix("Bearer ")):
                    yield token


def _spellings(secret: str) -> set[str]:
    in_json = json.dumps(secret)[1:-1]
    encoded = secret.encode(errors="replace")
    forms = {secret, in_json, in_json.replace("/", "\\/"), json.dumps(secret, ensure_ascii=False)[1:-1]}
    forms |= {
        repr(secret)[1:-1],
        quote(encoded, safe=""),
        quote(encoded),
        quote_plus(encoded),
        html.escape(secret),
    }
    return forms - {""}
