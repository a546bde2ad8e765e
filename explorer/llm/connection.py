"""How a model's server is reached, whichever protocol it speaks."""

from __future__ import annotations

import os
from typing import Any

import httpx

from explorer.config.addresses import is_loopback
from explorer.core.errors import InputError

CONNECT_SECONDS = 10
UNSENT_KEY = "never-sent"  # any explicit key stops an SDK's search for an ambient one


def checked_url(text: str) -> str:
    try:
        url = httpx.URL(text.strip())
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    has_host = url.host and "%" not in url.host  # httpx escapes what cannot be in a host
    if url.scheme not in ("http", "https") or not has_host or not 0 <= (url.port or 0) < 2**16:
        raise InputError("The model URL is not an HTTP address. Give one such as http://127.0.0.1:11434.")
    if url.userinfo or url.query or url.fragment:
        raise InputError("The model URL cannot hold a password, a query or a fragment. Give its base alone.")
    return str(url).rstrip("/")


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
