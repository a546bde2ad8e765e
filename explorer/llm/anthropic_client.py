"""Sets up the SDK's client so that each credential goes only where it is meant to go."""

from __future__ import annotations

import os
from dataclasses import dataclass

import anthropic

from explorer.core.errors import InputError
from explorer.llm.connection import (
    CONNECT_SECONDS,
    UNSENT_KEY,
    Target,
    ambient_header_names,
    checked_key,
    setup_fault,
    transport_options,
)
from explorer.llm.faults import Faults

NO_KEY = "The model needs a key. Set ANTHROPIC_API_KEY, or give --model-url or --model none."


@dataclass(frozen=True)
class MessagesClient:
    """The errors are those of a cloud's own library, which the SDK lets through."""

    sdk: anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex
    faults: Faults
    sign_in_errors: tuple[type[Exception], ...] = ()
    frame_errors: tuple[type[Exception], ...] = ()


def open_client(target: Target) -> MessagesClient:
    try:
        return _elsewhere(target, target.url) if target.url else _hosted(target)
    except anthropic.CredentialsError:
        raise InputError(f"Anthropic's stored profile cannot be read. {NO_KEY}") from None
    except (anthropic.AnthropicError, ValueError, OSError, ImportError) as error:
        raise setup_fault(error, "ANTHROPIC") from None


def timeout_of(target: Target) -> anthropic.Timeout:
    return anthropic.Timeout(target.silence, connect=CONNECT_SECONDS)


def without_ambient_headers() -> dict[str, str | anthropic.Omit]:
    return dict.fromkeys(ambient_header_names("ANTHROPIC_CUSTOM_HEADERS"), anthropic.omit)


def _hosted(target: Target) -> MessagesClient:
    api_key = checked_key(target.key or os.environ.get("ANTHROPIC_API_KEY"))
    sdk = anthropic.AsyncAnthropic(api_key=api_key, timeout=timeout_of(target), max_retries=0)
    key = sdk.api_key or sdk.auth_token
    if not (key or sdk.credentials):
        raise InputError(NO_KEY)
    # The SDK reads this variable for a profile or for federation, but not for a key.
    if key and (workspace := checked_key(os.environ.get("ANTHROPIC_WORKSPACE_ID"))):
        sdk = sdk.with_options(default_headers={"anthropic-workspace-id": workspace})
    if api_key:
        source = "ANTHROPIC_API_KEY, or `key` under [models]"
    else:
        source = "ANTHROPIC_AUTH_TOKEN" if key else "your Anthropic profile or federation variables"
    return MessagesClient(sdk, Faults(target, key, source))


def _elsewhere(target: Target, url: str) -> MessagesClient:
    key = checked_key(target.key)
    headers = without_ambient_headers()
    # Servers differ in which of the two they read.
    headers["Authorization"] = f"Bearer {key}" if key else anthropic.omit
    headers["X-Api-Key"] = key or anthropic.omit
    sdk = anthropic.AsyncAnthropic(
        base_url=url.removesuffix("/v1/messages").removesuffix("/v1"),  # the SDK appends these
        api_key=key or UNSENT_KEY,
        default_headers=headers,  # type: ignore[arg-type]  # the SDK honours `omit` here too
        default_query=target.query,
        http_client=anthropic.DefaultAsyncHttpxClient(**transport_options(url)),
        timeout=timeout_of(target),
        max_retries=0,
    )
    return MessagesClient(sdk, Faults(target, key, "model_key, or `key` under [models]"))
