"""Sets up OpenAI's SDK so that each credential goes only where it is meant to go."""

from __future__ import annotations

import os
from urllib.parse import urlsplit

import openai

from explorer.core.errors import InputError
from explorer.llm.connection import (
    CONNECT_SECONDS,
    UNSENT_KEY,
    ambient_header_names,
    checked_key,
    setup_fault,
    transport_options,
)

NO_KEY = "The model needs a key. Set OPENAI_API_KEY, or give it a `key` or a `url` under [models]."


def key_for(url: str | None, api_key: str | None) -> str | None:
    if url:
        return checked_key(api_key)
    if key := checked_key(api_key or os.environ.get("OPENAI_API_KEY")):
        return key
    raise InputError(NO_KEY)


def open_client(url: str | None, key: str | None, silence: float) -> openai.AsyncOpenAI:
    try:
        return openai.AsyncOpenAI(
            base_url=_base(url) if url else None,
            api_key=key or UNSENT_KEY,
            http_client=openai.DefaultAsyncHttpxClient(**transport_options(url)) if url else None,
            timeout=openai.Timeout(silence, connect=CONNECT_SECONDS),
            max_retries=0,
        )
    except (openai.OpenAIError, ValueError, OSError, ImportError) as error:
        raise setup_fault(error, "OPENAI") from None


def request_headers(url: str | None, key: str | None) -> dict[str, str | openai.Omit]:
    """Takes back what the SDK reads from the environment. It lets only a request go without `Authorization`."""
    if url is None:
        return {}
    ambient = [*ambient_header_names("OPENAI_CUSTOM_HEADERS"), "OpenAI-Organization", "OpenAI-Project"]
    headers: dict[str, str | openai.Omit] = {name: openai.omit for name in ambient if name.lower() != "authorization"}
    return headers | {"Authorization": f"Bearer {key}" if key else openai.omit}


def _base(url: str) -> str:
    """The SDK appends /chat/completions. Servers keep that under /v1, and gateways under a path of their own."""
    return url.removesuffix("/chat/completions") if urlsplit(url).path else f"{url}/v1"
