"""How a model's server is reached, whichever protocol it speaks."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from typing import Any

import httpx

from explorer.config.addresses import is_loopback
from explorer.config.models import VENDORS, Api
from explorer.core.errors import InputError

API_VERSION = "api-version"
CONNECT_SECONDS = 10
UNSENT_KEY = "never-sent"  # any explicit key stops an SDK's search for an ambient one


@dataclass(frozen=True)
class Target:
    """A model and where it is served. `silence` is the number of seconds without a byte that count as a stall."""

    model: str
    api: Api
    url: str | None
    api_version: str | None
    key: str | None = field(repr=False)
    effort: str | None
    region: str | None
    project: str | None
    silence: float

    @property
    def place(self) -> str:
        return self.url or VENDORS[self.api]

    @property
    def is_claude(self) -> bool:
        """Whether Anthropic's own models serve it, rather than anything that speaks their protocol."""
        return self.api in ("bedrock", "vertex") or (self.api == "messages" and self.url is None)

    @property
    def query(self) -> dict[str, str]:
        return {API_VERSION: self.api_version} if self.api_version else {}


def checked_url(text: str) -> tuple[str, str | None]:
    """The base, and the version that Azure wants in the query. Any other query could hold a key."""
    try:
        url = httpx.URL(text.strip())
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    has_host = url.host and "%" not in url.host  # httpx escapes what cannot be in a host
    if url.scheme not in ("http", "https") or not has_host or not 0 <= (url.port or 0) < 2**16:
        raise InputError("The model URL is not an HTTP address. Give one such as http://127.0.0.1:11434.")
    if url.userinfo or url.fragment or set(url.params) - {API_VERSION}:
        raise InputError(f"The model URL cannot hold a password, a fragment or any query but {API_VERSION}.")
    return str(url.copy_with(query=None)).rstrip("/"), url.params.get(API_VERSION)


def checked_key(api_key: str | None) -> str | None:
    """The HTTP library would quote a key that cannot be a header in its error."""
    key = (api_key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError("The model's key holds a line break or a character outside ASCII. Copy it again.")
    return key or None


def ambient_header_names(variable: str) -> list[str]:
    """An SDK adds the headers in this variable to every request, and people keep gateways' tokens there."""
    return [line.partition(":")[0].strip() for line in os.environ.get(variable, "").split("\n") if ":" in line]


def transport_options(url: str) -> dict[str, Any]:
    """A redirect would carry the conversation elsewhere, and a proxy cannot reach this machine's loopback."""
    return {"follow_redirects": False, "trust_env": not is_loopback(url)}


def setup_fault(error: Exception, prefix: str) -> InputError:
    return InputError(
        f"The model's client could not be set up ({type(error).__name__}). "
        f"Check the {prefix}_*, proxy and certificate variables in the environment."
    )
