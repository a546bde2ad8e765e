"""OpenAI's SDK, set up so that each credential goes only where it is meant to go."""

from __future__ import annotations

import os
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import openai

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
from explorer.llm.faults import Faults, RejectedError, Rejection, checked_the_caller
from explorer.llm.streams import malformed_stream

NO_KEY = "The model needs a key. Set OPENAI_API_KEY, or give it a `key` or a `url` under [models]."
# An error inside a stream arrives under status 200, with only its code to go by.
STATUS_OF_CODE = {"rate_limit_exceeded": 429, "data_residency_mismatch": 400, "model_not_found": 404}


class OpenAIEndpoint:
    """What chat completions and the Responses API share."""

    def __init__(self, target: Target) -> None:
        key = _key_for(target)
        self._client = _open_client(target, key)
        self._headers = _request_headers(target, key)
        source = "`key` under [models]" if target.url else "OPENAI_API_KEY, or `key` under [models]"
        self._faults = Faults(target, key, source)

    async def is_full_service(self) -> bool:
        try:
            with self._explained():
                listing = await self._client.get("/models", cast_to=object, options={"headers": self._headers})
        except RejectedError as error:
            return checked_the_caller(error.rejection.status, self._faults.target)
        except ValueError:  # not JSON
            return False
        return isinstance(listing, dict) and "data" in listing

    async def aclose(self) -> None:
        await self._client.close()

    async def _events(
        self, create: Callable[..., Awaitable[Any]], body: dict[str, Any]
    ) -> AsyncGenerator[dict[str, Any]]:
        with self._explained():
            async with await create(**body, stream=True, extra_headers=self._headers) as stream:
                self._faults.has_answered = True
                try:
                    async for event in stream:
                        yield event.to_dict(warnings=False)
                except (ValueError, AttributeError):  # not JSON, or not an object
                    raise malformed_stream() from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except openai.APITimeoutError:
            raise self._faults.timed_out() from None
        except openai.APIConnectionError as error:
            raise self._faults.disconnected(error) from None
        except openai.APIError as error:
            raise RejectedError(_rejection(error)) from None


def rejection_in_stream(code: str | None, message: str | None, body: object) -> Rejection:
    if code and re.fullmatch(r"[45][0-9][0-9]", code):  # vLLM and llama.cpp give the status as the code
        return Rejection(int(code), message, body, code, in_stream=True)
    return Rejection(STATUS_OF_CODE.get(code or "", 500), message, body, code, in_stream=True)


def _rejection(error: openai.APIError) -> Rejection:
    message = error.body.get("message") if isinstance(error.body, dict) else None
    if isinstance(error, openai.APIStatusError):
        headers = error.response.headers
        return Rejection(error.status_code, message, error.body, error.code, False, error.request_id, headers)
    return rejection_in_stream(error.code, message, error.body)


def _key_for(target: Target) -> str | None:
    if target.url:
        return checked_key(target.key)
    if key := checked_key(target.key or os.environ.get("OPENAI_API_KEY")):
        return key
    raise InputError(NO_KEY)


def _open_client(target: Target, key: str | None) -> openai.AsyncOpenAI:
    url = target.url
    try:
        return openai.AsyncOpenAI(
            base_url=_base(url) if url else None,
            api_key=key or UNSENT_KEY,
            default_query=target.query,
            http_client=openai.DefaultAsyncHttpxClient(**transport_options(url)) if url else None,
            timeout=openai.Timeout(target.silence, connect=CONNECT_SECONDS),
            max_retries=0,
        )
    except (openai.OpenAIError, ValueError, OSError, ImportError) as error:
        raise setup_fault(error, "OPENAI") from None


def _request_headers(target: Target, key: str | None) -> dict[str, str | openai.Omit]:
    """Takes back what the SDK reads from the environment. It lets only a request go without `Authorization`."""
    if target.url is None:
        return {}
    ambient = [*ambient_header_names("OPENAI_CUSTOM_HEADERS"), "OpenAI-Organization", "OpenAI-Project"]
    headers: dict[str, str | openai.Omit] = {name: openai.omit for name in ambient if name.lower() != "authorization"}
    headers["Authorization"] = f"Bearer {key}" if key else openai.omit
    if key and target.query:  # Azure's dated routes read a key from here
        headers["api-key"] = key
    return headers


def _base(url: str) -> str:
    """The SDK appends the route. Servers keep that under /v1, and gateways under a path of their own."""
    if not urlsplit(url).path:
        return f"{url}/v1"
    return url.removesuffix("/chat/completions").removesuffix("/responses")
