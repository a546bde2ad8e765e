"""What one sign-in gave an actor."""

import base64
import json
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

import httpx

from .secrets import SHORT, hide
from .state import BlockedError

RENEW_SECONDS_AHEAD = 30


@dataclass(repr=False)
class Credential:
    """`cookies` is None for all but a login that keeps them."""

    fixed_headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    cookies: dict[str, str] | None = None
    csrf: dict[str, Any] = field(default_factory=dict)
    csrf_token: str = ""
    lifetime: float = math.inf
    issued: float = field(default_factory=time.time)

    @property
    def headers(self) -> dict[str, str]:
        headers = dict(self.fixed_headers)
        if self.cookies:
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        if self.csrf_token:
            headers[self.csrf["header"]] = self.csrf_token
        return sendable(headers)

    @property
    def has_expired(self) -> bool:
        return time.time() - self.issued >= self.lifetime

    @property
    def is_due(self) -> bool:
        return time.time() - self.issued >= self.lifetime - min(RENEW_SECONDS_AHEAD, self.lifetime / 4)

    def observe(self, response: httpx.Response) -> None:
        """Keeps the cookies and the CSRF token up to date."""
        if self.cookies is None:
            return
        pairs = (line.partition(";")[0].partition("=") for line in response.headers.get_list("set-cookie"))
        self.cookies = self.cookies | {name.strip(): value.strip() for name, _, value in pairs}
        if "from_cookie" in self.csrf:
            self.csrf_token = unquote(self.cookies.get(self.csrf["from_cookie"], ""))
        elif "from_header" in self.csrf:
            self.csrf_token = response.headers.get(self.csrf["from_header"], self.csrf_token)
        for value in (*self.cookies.values(), self.csrf_token):
            if len(value) >= SHORT:
                hide(value)


def lifetime_of(token: str, expires_in: Any = None) -> float:
    """The seconds that a token has left: as its issuer says, else by its JWT claim, else infinity."""
    with suppress(TypeError, ValueError):
        if (seconds := float(expires_in)) > 0:
            return seconds
    with suppress(LookupError, TypeError, ValueError):
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        if (seconds := float(claims["exp"]) - time.time()) > 0:  # or else the two clocks disagree
            return seconds
    return math.inf


def sendable(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not (value.strip().isascii() and value.strip().isprintable()):
            raise BlockedError(f"The {name} header holds a line break or a character that is not ASCII. Check it.")
    return {name: value.strip() for name, value in headers.items()}
