"""Sets up the SDK's client so that each credential goes only where it is meant to go."""

from __future__ import annotations

import os

import anthropic

from explorer.core.errors import InputError
from explorer.llm.connection import (
    CONNECT_SECONDS,
    UNSENT_KEY,
    ambient_header_names,
    checked_key,
    setup_fault,
    transport_options,
)

NO_KEY = "The model needs a key. Set ANTHROPIC_API_KEY, or give --model-url or --model none."


def open_client(url: str | None, api_key: str | None, silence: float) -> anthropic.AsyncAnthropic:
    timeout = anthropic.Timeout(silence, connect=CONNECT_SECONDS)
    try:
        if url is None:
            return _hosted(checked_key(api_key or os.environ.get("ANTHROPIC_API_KEY")), timeout)
        return _elsewhere(url, checked_key(api_key), timeout)
    except anthropic.CredentialsError:
        raise InputError(f"Anthropic's stored profile cannot be read. {NO_KEY}") from None
    except (anthropic.AnthropicError, ValueError, OSError, ImportError) as error:
        raise setup_fault(error, "ANTHROPIC") from None


def _hosted(api_key: str | None, timeout: anthropic.Timeout) -> anthropic.AsyncAnthropic:
    client = anthropic.AsyncAnthropic(api_key=api_key, timeout=timeout, max_retries=0)
    if not (client.api_key or client.auth_token or client.credentials):
        raise InputError(NO_KEY)
    return client


def _elsewhere(url: str, api_key: str | None, timeout: anthropic.Timeout) -> anthropic.AsyncAnthropic:
    ambient = ambient_header_names("ANTHROPIC_CUSTOM_HEADERS")
    headers: dict[str, str | anthropic.Omit] = dict.fromkeys(ambient, anthropic.omit)
    # Servers differ in which of the two they read.
    headers["Authorization"] = f"Bearer {api_key}" if api_key else anthropic.omit
    headers["X-Api-Key"] = api_key or anthropic.omit
    return anthropic.AsyncAnthropic(
        base_url=url.removesuffix("/v1/messages").removesuffix("/v1"),  # the SDK appends these
        api_key=api_key or UNSENT_KEY,
        default_headers=headers,  # type: ignore[arg-type]  # the SDK honours `omit` here too
        http_client=anthropic.DefaultAsyncHttpxClient(**transport_options(url)),
        timeout=timeout,
        max_retries=0,
    )
