"""What one sign-in gave an actor, and how it goes onto a request."""

from __future__ import annotations

import base64
import json
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote, urlencode

import httpx

from explorer.client.messages import Response
from explorer.config.auth import Csrf
from explorer.core.errors import InputError

RENEW_SECONDS_AHEAD = 30


@dataclass(eq=False)
class Credential:
    """`cookies` is None for all but a login that keeps them."""

    fixed_headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    cookies: dict[str, str] | None = None
    csrf: Csrf | None = None
    csrf_token: str = ""
    lifetime: float = math.inf
    issued: float = field(default_factory=time.time)
    is_dead: bool = False

    @property
    def headers(self) -> dict[str, str]:
        headers = dict(self.fixed_headers)
        if self.cookies:
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        if self.csrf and self.csrf_token:
            headers[self.csrf.header] = self.csrf_token
        return headers

    @property
    def has_expired(self) -> bool:
        return time.time() - self.issued >= self.lifetime

    @property
    def is_due(self) -> bool:
        """Whether a scenario that starts now should get a new one."""
        ahead = min(RENEW_SECONDS_AHEAD, self.lifetime / 4)
        return self.is_dead or time.time() - self.issued >= self.lifetime - ahead

    def add_query(self, request: httpx.Request) -> None:
        """What the request says itself wins, and keeps its spelling."""
        if self.query and not any(name in request.url.params for name in self.query):
            parts = (request.url.query, urlencode(self.query, quote_via=quote).encode())
            request.url = request.url.copy_with(query=b"&".join(filter(None, parts)))

    def observe(self, answer: Response) -> None:
        """Keep the cookies and the CSRF token up to date."""
        if self.cookies is None:
            return
        self.cookies |= cookies_of(answer)
        if self.csrf and self.csrf.from_cookie:
            self.csrf_token = unquote(self.cookies.get(self.csrf.from_cookie, ""))
        elif self.csrf and self.csrf.from_header:
            self.csrf_token = answer.headers.get(self.csrf.from_header, self.csrf_token)


def cookies_of(answer: Response) -> dict[str, str]:
    pairs = (line.partition(";")[0].partition("=") for line in answer.headers.get_list("set-cookie"))
    return {name.strip(): value.strip() for name, _, value in pairs}


def basic(username: str, password: str) -> str:
    return base64.b64encode(f"{username}:{password}".encode(errors="surrogateescape")).decode()


def lifetime_of(token: str, expires_in: Any = None) -> float:
    """The seconds that a token has left: as its issuer says, else by its JWT claim, else infinity."""
    with suppress(TypeError, ValueError, OverflowError):
        if (seconds := float(expires_in)) > 0:
            return seconds
    with suppress(LookupError, TypeError, ValueError, OverflowError, RecursionError):
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        if (seconds := float(claims["exp"]) - time.time()) > 0:  # or else the two clocks disagree
            return seconds
    return math.inf


def sendable(headers: dict[str, str], place: str) -> dict[str, str]:
    """Headers without stray spaces. The error shows no value, since that may be secret."""
    for name, value in headers.items():
        if not (value.strip().isascii() and value.strip().isprintable()):
            fault = "a line break or control character" if value.isascii() else "a character that is not ASCII"
            raise InputError(f"The {name} header of {place} holds {fault}, so it cannot be sent. Check its value.")
    return {name: value.strip() for name, value in headers.items()}
