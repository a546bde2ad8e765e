"""What the ways of getting a token share."""

import base64
import json
import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import httpx

from explorer.signin.credential import Credential, Hide, Table

RENEW_SECONDS_AHEAD = 30

Send = Callable[..., httpx.Response]  # takes a method, a path or URL, and httpx's `headers`, `json` and `data`


class SignInError(Exception):
    """`said` is the other side's own text, which may hold a secret. One that `may_pass` is worth another try."""

    def __init__(self, cause: str, suspect: str, said: str = "", *, may_pass: bool = False) -> None:
        super().__init__(cause)
        self.suspect = suspect
        self.said = said
        self.may_pass = may_pass


def carrying(credential: Credential, auth: Table, token: str, hide: Hide, expires_in: Any = None) -> Credential:
    bare = token.removeprefix(auth["prefix"])
    hide(bare)
    credential.headers[auth["header"]] = auth["prefix"] + bare
    return lasting(credential, lifetime_of(bare, expires_in))


def lasting(credential: Credential, seconds: float) -> Credential:
    credential.expires = time.time() + seconds
    credential.due = credential.expires - min(RENEW_SECONDS_AHEAD, seconds / 4)
    return credential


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


def require_accepted(response: httpx.Response, request: str, suspect: str) -> None:
    if response.is_error:
        said = response.content[:4000].decode(errors="replace")
        may_pass = response.is_server_error or response.status_code == httpx.codes.TOO_MANY_REQUESTS
        raise SignInError(f"{request} answered {response.status_code}", suspect, said, may_pass=may_pass)


def found_in(response: httpx.Response, keys: Sequence[str | int]) -> Any:
    try:
        found = response.json()
        for key in keys:
            found = found[key]
    except (LookupError, TypeError, ValueError):
        return None
    return found
