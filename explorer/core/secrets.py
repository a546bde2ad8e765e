"""Keeping secrets out of everything that is stored, shown or sent to a model."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterable, Iterator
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
_PASSWORD_WORDS = frozenset({"password", "passwd", "pwd", "passphrase", "salt"})
_ABOUT_PASSWORDS = frozenset({"at", "url", "changed", "expires", "policy", "hint", "reset", "required", "type"})
_AMBIGUOUS_WORDS = frozenset({"session", "auth", "pass", "cookie"})  # these also name ordinary records
_URL_LOGIN = re.compile(r"(?<=://)([^\s/:@\"']*:)[^\s/@\"']+(?=@)")
_QUERY_PAIR = re.compile(r"(?:^|(?<=[?&]))([\w.-]{3,40})=([^&\s\"'<>\\]+)")
_QUOTED_PAIR = re.compile(r"""(["'])([\w.-]{3,40})\1(\]? ?(?::|is) ?)(?:(["'])[^\s"'\\]+\4|\d+)""")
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


def holds_a_password(name: str) -> bool:
    """Or its hash, which no answer should show either."""
    parts = set(words(name))
    is_hashed_secret = not parts.isdisjoint({"hash", "hashed"}) and not parts.isdisjoint({"key", *_SECRET_WORDS})
    return (not parts.isdisjoint(_PASSWORD_WORDS) or is_hashed_secret) and parts.isdisjoint(_ABOUT_PASSWORDS)


@lru_cache(maxsize=4096)
def holds_a_secret(name: str) -> bool:
    """Whether anything under this name is secret, whatever it looks like. True of `api_keys`, not of `token_ttl`."""
    *first, last = words(name) or [""]
    last = last.removesuffix("s") if last not in _SECRET_WORDS and last != "tokens" else last
    ends_so = last in _SECRET_WORDS - _AMBIGUOUS_WORDS or last == "key"
    return ends_so and is_secret_name("_".join([*first, last]))


class Secrets:
    """The known secrets, in each spelling in which a server might echo them."""

    def __init__(self) -> None:
        self._configured: dict[str, None] = {}
        self._issued: dict[str, None] = {}

    def add(self, secret: str) -> None:
        """Register a credential that the user configured or that an actor signed in with."""
        self._configured.update(dict.fromkeys(_spellings(secret)))

    def add_all(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            self.add(secret)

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
        if "eyJ" in text:  # a substring is found much faster than a pattern
            text = _JWT.sub(MASK, text)
        if "@" in text:
            text = _URL_LOGIN.sub(rf"\1{MASK}", text)
        if "=" in text:
            text = _QUERY_PAIR.sub(_masked_query, text)
        return _QUOTED_PAIR.sub(_masked_pair, text)

    def is_spelt_out_in(self, text: str) -> bool:
        """Whether it holds a configured secret that is too long to be there by chance."""
        return any(len(secret) >= MIN_ISSUED_LENGTH and secret in text for secret in self._configured)

    def mask_header(self, name: str, value: str) -> str:
        return MASK if is_secret_name(name) and name.lower() != "www-authenticate" else self.mask(value)


def without_secrets(value: Any, *, keeps_messages: bool = False, is_secret: bool = False) -> Any:
    """A JSON value with all that it holds under secret names masked. A refusal may have its complaints there."""
    if isinstance(value, dict):
        return {
            name: without_secrets(inner, keeps_messages=keeps_messages, is_secret=_is_secret_in(name, is_secret))
            for name, inner in value.items()
        }
    if isinstance(value, list):
        return [without_secrets(inner, keeps_messages=keeps_messages, is_secret=is_secret) for inner in value]
    is_telling = not isinstance(value, bool) and value not in (None, "")
    is_message = keeps_messages and " " in str(value)
    return MASK if is_secret and is_telling and not is_message else value


def credentials_in(value: Any, *, with_phrases: bool = False) -> Iterator[str]:
    """The values that a JSON value holds under secret names. In a refusal, those with spaces are messages."""
    pending = [("", value, False)]
    while pending:
        name, item, is_secret = pending.pop()
        if isinstance(item, list):
            pending += [(name if is_secret else "", inner, is_secret) for inner in item]
        elif isinstance(item, dict):
            pending += [(key, inner, _is_secret_in(key, is_secret)) for key, inner in item.items()]
        elif isinstance(item, str) and (
            holds_a_secret(name) or is_secret_name(name) or (is_secret and name == "value")
        ):
            token = item.removeprefix("Bearer ")
            if " " not in token or (with_phrases and is_secret):
                yield token


def _is_secret_in(name: str, is_inside_secret: bool) -> bool:
    is_harmless = not (_HARMLESS_WORDS | {"id"}).isdisjoint(words(name)) if is_inside_secret else True
    return holds_a_secret(name) or not is_harmless


def _masked_query(pair: re.Match[str]) -> str:
    is_secret = (holds_a_secret(pair[1]) or pair[1].lower() in ("sig", "signature")) and "${" not in pair[2]
    return f"{pair[1]}={MASK}" if is_secret else pair[0]


def _masked_pair(pair: re.Match[str]) -> str:
    """As JSON and Python write a field. A template holds no secret yet."""
    mark, name, between = pair[1], pair[2], pair[3]
    is_secret = holds_a_secret(name) and "${" not in pair[0]
    return f"{mark}{name}{mark}{between}{mark}{MASK}{mark}" if is_secret else pair[0]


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
