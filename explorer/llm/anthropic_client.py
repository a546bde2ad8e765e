"""Sets up the SDK's client so that each credential goes only where it is meant to go."""

from __future__ import annotations

import ipaddress
import os
from urllib.parse import urlsplit

import anthropic

from explorer.core.errors import InputError

CONNECT_SECONDS = 10
NO_KEY = "The model needs a key. Set ANTHROPIC_API_KEY, or give --model-url or --model none."


def open_client(url: str | None, api_key: str | None, silence: float) -> anthropic.AsyncAnthropic:
    timeout = anthropic.Timeout(silence, connect=CONNECT_SECONDS)
    try:
        if url is None:
            return _hosted(_checked(api_key or os.environ.get("ANTHROPIC_API_KEY")), timeout)
        return _elsewhere(url, _checked(api_key), timeout)
    except anthropic.CredentialsError:
        raise InputError(f"Anthropic's stored profile cannot be read. {NO_KEY}") from None
    except (anthropic.AnthropicError, ValueError, OSError, ImportError) as error:
        raise InputError(
            f"The model's client could not be set up ({type(error).__name__}). "
            "Check the ANTHROPIC_*, proxy and certificate variables in the environment."
        ) from None


def _hosted(api_key: str | None, timeout: anthropic.Timeout) -> anthropic.AsyncAnthropic:
    client = anthropic.AsyncAnthropic(api_key=api_key, timeout=timeout, max_retries=0)
    if not (client.api_key or client.auth_token or client.credentials):
        raise InputError(NO_KEY)
    return client


def _elsewhere(url: str, api_key: str | None, timeout: anthropic.Timeout) -> anthropic.AsyncAnthropic:
    # The SDK always adds these headers, and gateways' tokens are what people keep there.
    ambient = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").split("\n")
    headers: dict[str, str | anthropic.Omit] = {
        line.partition(":")[0].strip(): anthropic.omit for line in ambient if ":" in line
    }
    # Servers differ in which of the two they read.
    headers["Authorization"] = f"Bearer {api_key}" if api_key else anthropic.omit
    headers["X-Api-Key"] = api_key or anthropic.omit
    return anthropic.AsyncAnthropic(
        base_url=url,
        api_key=api_key or "never-sent",  # any explicit key stops the search for an ambient one
        default_headers=headers,  # type: ignore[arg-type]  # the SDK honours `omit` here too
        http_client=anthropic.DefaultAsyncHttpxClient(follow_redirects=False, trust_env=not _is_local(url)),
        timeout=timeout,
        max_retries=0,
    )


def _checked(api_key: str | None) -> str | None:
    """The HTTP library would quote a key that cannot be a header in its error."""
    key = (api_key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError("The model's key holds a line break or a character outside ASCII. Copy it again.")
    return key or None


def _is_local(url: str) -> bool:
    """A proxy from the environment cannot reach this machine's loopback."""
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
