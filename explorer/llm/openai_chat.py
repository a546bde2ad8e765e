"""One attempt at a chat completion through OpenAI's SDK."""

from __future__ import annotations

import re
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any

import openai

from explorer.llm.chat_request import request_body
from explorer.llm.chat_stream import StreamedCompletion
from explorer.llm.conversation import Conversation, Reply, encodable
from explorer.llm.faults import Faults, Rejection
from explorer.llm.openai_client import key_for, open_client, request_headers
from explorer.llm.streams import malformed_stream

# vLLM and DeepSeek count the limit against the window, and call that an overflow though the prompt fits.
ABOUT_THE_LIMIT = re.compile(r"max_(completion_)?tokens|in the completion|output tokens")
WANTS_NEW_NAME = re.compile(r"use .?max_completion_tokens", re.I)


class ChatEndpoint:
    def __init__(self, model: str, url: str | None, api_key: str | None, effort: str | None, silence: float) -> None:
        key = key_for(url, api_key)
        self._client = open_client(url, key, silence)
        self._completions = self._client.chat.completions  # its first use imports more of the SDK
        self._headers = request_headers(url, key)
        self._faults = Faults("OpenAI", model, url, key)
        # OpenAI has retired the old name, which is the only one that several other servers know.
        self._limit_name: str | None = "max_tokens" if url else "max_completion_tokens"
        self._options: dict[str, Any] = {"model": encodable(model), "stream_options": {"include_usage": True}}
        if effort:
            self._options["reasoning_effort"] = effort

    async def reply(self, conversation: Conversation, max_tokens: int, on_text: Callable[[str], None]) -> Reply:
        """An output limit that the server refuses is renamed, or else left to the server, from then on."""
        body = request_body(conversation) | self._options
        while True:
            name = self._limit_name
            try:
                return await self._stream(body | ({name: max_tokens} if name else {}), on_text)
            except openai.APITimeoutError:
                raise self._faults.timed_out() from None
            except openai.APIConnectionError as error:
                raise self._faults.disconnected(error) from None
            except openai.APIError as error:
                rejection = _rejection(error)
            said = str(rejection.body)
            if not (name and rejection.status in (400, 422) and ABOUT_THE_LIMIT.search(said)):
                return self._faults.overflow_or_raise(rejection)
            self._limit_name = "max_completion_tokens" if name == "max_tokens" and WANTS_NEW_NAME.search(said) else None

    async def aclose(self) -> None:
        await self._client.close()

    async def _stream(self, body: dict[str, Any], on_text: Callable[[str], None]) -> Reply:
        streamed = StreamedCompletion(limit=body.get("max_tokens") or body.get("max_completion_tokens"))
        async with aclosing(self._chunks(body)) as chunks:
            async for chunk in chunks:
                for remark in streamed.take(chunk):
                    on_text(remark)
        return streamed.finish()

    async def _chunks(self, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any]]:
        async with await self._completions.create(**body, stream=True, extra_headers=self._headers) as stream:
            self._faults.has_answered = True
            try:
                async for chunk in stream:
                    yield chunk.to_dict(warnings=False)
            except (ValueError, AttributeError):  # not JSON, or not an object
                raise malformed_stream() from None


def _rejection(error: openai.APIError) -> Rejection:
    message = error.body.get("message") if isinstance(error.body, dict) else None
    if isinstance(error, openai.APIStatusError):
        headers = error.response.headers
        return Rejection(error.status_code, message, error.body, error.code, False, error.request_id, headers)
    # Inside a stream, vLLM and llama.cpp give the status as the code.
    status = int(error.code) if error.code and re.fullmatch(r"[45][0-9][0-9]", error.code) else 500
    return Rejection(status, message, error.body, error.code, in_stream=True)
