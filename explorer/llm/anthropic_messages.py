"""One attempt at a Messages API call through Anthropic's SDK."""

from __future__ import annotations

import re
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any

import anthropic

from explorer.core.errors import InputError
from explorer.llm.anthropic_client import open_client
from explorer.llm.conversation import Conversation, Reply, encodable
from explorer.llm.faults import Faults, Rejection
from explorer.llm.messages_request import request_body
from explorer.llm.messages_stream import StreamedReply
from explorer.llm.streams import malformed_stream

# These think adaptively, and show none of it unless asked to.
THINKING_MODELS = re.compile(r"claude-(sonnet|opus|haiku|fable)-5(-|$)")
# An error inside a stream arrives under status 200, with only its type to go by.
STATUS_OF_ERROR = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}


class MessagesEndpoint:
    def __init__(self, model: str, url: str | None, api_key: str | None, effort: str | None, silence: float) -> None:
        self._client = open_client(url, api_key, silence)
        self._messages = self._client.messages  # its first use imports more of the SDK
        key = (self._client.api_key or self._client.auth_token) if api_key or not url else None
        self._faults = Faults("Anthropic", model, url, key)
        self._options: dict[str, Any] = {"model": encodable(model)}
        if effort:
            self._options["output_config"] = {"effort": effort}
        if url is None and THINKING_MODELS.match(model):
            self._options["thinking"] = {"type": "adaptive", "display": "summarized"}

    async def reply(self, conversation: Conversation, max_tokens: int, on_text: Callable[[str], None]) -> Reply:
        body = request_body(conversation) | self._options | {"max_tokens": max_tokens}
        streamed = StreamedReply()
        try:
            async with aclosing(self._events(body)) as events:
                async for event in events:
                    if remark := streamed.take(event):
                        on_text(remark)
        except anthropic.APIStatusError as error:
            return self._faults.overflow_or_raise(_rejection(error))
        except anthropic.APITimeoutError:
            raise self._faults.timed_out() from None
        except anthropic.APIConnectionError as error:
            raise self._faults.disconnected(error) from None
        except anthropic.AnthropicError as error:
            raise InputError(
                f"The model's credentials could not be used ({type(error).__name__}). Set ANTHROPIC_API_KEY."
            ) from None
        return streamed.finish()

    async def aclose(self) -> None:
        await self._client.close()

    async def _events(self, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any]]:
        async with await self._messages.create(**body, stream=True) as stream:
            self._faults.has_answered = True
            try:
                async for event in stream:
                    yield event.to_dict(warnings=False)
            except (ValueError, AttributeError):  # not JSON, or not an object
                raise malformed_stream() from None


def _rejection(error: anthropic.APIStatusError) -> Rejection:
    in_stream = error.status_code == 200
    status = STATUS_OF_ERROR.get(str(error.type), 500) if in_stream else error.status_code
    headers = error.response.headers
    return Rejection(status, error.api_message, error.body, error.error_code, in_stream, error.request_id, headers)
