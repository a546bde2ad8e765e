"""One attempt at a Messages API call through Anthropic's SDK."""

from __future__ import annotations

import re
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

import anthropic

from explorer.llm.anthropic_client import MessagesClient
from explorer.llm.connection import Target
from explorer.llm.conversation import Conversation, Reply, encodable
from explorer.llm.faults import Rejection, checked_the_caller
from explorer.llm.messages_request import request_body
from explorer.llm.messages_stream import StreamedReply
from explorer.llm.streams import malformed_stream

# These think adaptively, and show none of it unless asked to.
THINKING_MODELS = re.compile(r"claude-(sonnet|opus|haiku|fable)-5(-|@|$)")
# An error inside a stream arrives under status 200, with only its type to go by.
STATUS_OF_ERROR = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "rate_limit_error": 429,
    "overloaded_error": 529,
    "validationException": 400,  # these two are Bedrock's
    "throttlingException": 429,
}


class MessagesEndpoint:
    def __init__(self, target: Target, client: MessagesClient) -> None:
        self._client = client
        self._faults = client.faults
        self._messages = client.sdk.messages  # its first use imports more of the SDK
        self._options: dict[str, Any] = {"model": encodable(target.model)}
        if target.effort:
            self._options["output_config"] = {"effort": target.effort}
        if target.is_claude and THINKING_MODELS.search(target.model):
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
            return self._faults.reply_or_raise(_rejection(error))
        return streamed.finish()

    async def is_full_service(self) -> bool:
        if not isinstance(self._client.sdk, anthropic.AsyncAnthropic):
            return True  # a cloud, which keeps its list of models elsewhere
        try:
            with self._explained():
                listing = await self._client.sdk.get("/v1/models", cast_to=object)
        except anthropic.APIStatusError as error:
            return checked_the_caller(error.status_code, self._faults.target)
        except ValueError:  # not JSON
            return False
        return isinstance(listing, dict) and "data" in listing

    async def aclose(self) -> None:
        await self._client.sdk.close()

    async def _events(self, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any]]:
        with self._explained():
            async with await self._messages.create(**body, stream=True) as stream:
                self._faults.has_answered = True
                try:
                    async for event in stream:
                        yield event.to_dict(warnings=False)
                except (ValueError, AttributeError):  # not JSON, or not an object
                    raise malformed_stream() from None
                except self._client.frame_errors:
                    raise malformed_stream() from None

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Explains every failure but an answer of the server's, whose meaning depends on the route."""
        try:
            yield
        except anthropic.APIStatusError:
            raise
        except anthropic.APITimeoutError:
            raise self._faults.timed_out() from None
        except anthropic.APIConnectionError as error:
            raise self._faults.disconnected(error) from None
        except anthropic.AnthropicError as error:
            raise self._faults.unusable_credentials(error) from None
        except self._client.sign_in_errors as error:
            raise self._faults.unusable_credentials(error) from None


def _rejection(error: anthropic.APIStatusError) -> Rejection:
    in_stream = error.status_code == 200
    status = STATUS_OF_ERROR.get(str(error.type), 500) if in_stream else error.status_code
    headers = error.response.headers
    message = error.api_message
    if not message and isinstance(error.body, dict):
        message = error.body.get("message")  # where Bedrock puts it
    return Rejection(status, message, error.body, error.error_code, in_stream, error.request_id, headers)
