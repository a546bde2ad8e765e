"""What one sign-in gave an actor, and the credentials that take no request."""

import base64
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, urlencode

import httpx

WRONG = "not-a-valid-credential"  # what the actor `invalid` sends
RENEWABLE = ("login", "oauth2", "command")

Table = dict[str, Any]
Hide = Callable[[str], object]  # is told of each secret that comes to light


class SettingError(Exception):
    """A setting does not work. The message names it, and shows no secret."""


@dataclass(eq=False, repr=False)
class Credential:
    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    expires: float = math.inf
    due: float = math.inf  # from then on, a scenario starts with a new one

    @property
    def has_expired(self) -> bool:
        return time.time() >= self.expires

    def add_query(self, request: httpx.Request) -> None:
        """What the request says itself wins, and keeps its spelling."""
        if self.query and self.query.keys().isdisjoint(request.url.params):
            parts = (request.url.query, urlencode(self.query, quote_via=quote).encode())
            request.url = request.url.copy_with(query=b"&".join(filter(None, parts)))

    def observe(self, response: httpx.Response) -> None:
        """Only a login's cookies change with the responses."""


def fixed_credential(auth: Table, hide: Hide) -> Credential:
    if auth["type"] == "query":
        return Credential(query={auth["name"]: auth["value"]})
    if auth["type"] == "header":
        return Credential({auth["name"]: auth["value"]})
    if auth["type"] == "basic":
        return Credential(basic_header(auth["username"], auth["password"], hide))
    return Credential({"Authorization": f"Bearer {auth['token']}"})


def wrong_credential(auth: Table) -> Credential:
    """One of the same kind, which cannot lock any real account."""
    if auth["type"] in RENEWABLE:
        return Credential({auth["header"]: auth["prefix"] + WRONG})
    scheme = auth.get("value", "").partition("${")[0] if auth["type"] == "header" else ""
    wrong = dict.fromkeys(("username", "password", "token", "value"), scheme + WRONG)
    return fixed_credential(auth | wrong | {"username": "no-such-user"}, hide=str)


def basic_header(username: str, password: str, hide: Hide) -> dict[str, str]:
    pair = f"{username}:{password}".encode(errors="surrogateescape")
    hide(encoded := base64.b64encode(pair).decode())
    return {"Authorization": f"Basic {encoded}"}


def sendable(headers: dict[str, str], place: str) -> dict[str, str]:
    for name, value in headers.items():
        if not (value.strip().isascii() and value.strip().isprintable()):
            fault = "a line break or a character that is not ASCII"
            raise SettingError(f"The {name} header of {place} holds {fault}. Check its value.")
    return {name: value.strip() for name, value in headers.items()}
