"""One attempt at a Messages API call through Anthropic's SDK, and what each of its failures means."""

from __future__ import annotations

import json
import re
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import Any

import anthropic

from explorer.core.errors import ExplorerError, InputError, ModelError
from explorer.llm.anthropic_client import open_client
from explorer.llm.conversation import Conversation, Reply, encodable
from explorer.llm.messages_request import request_body
from explorer.llm.messages_stream import CHECK_URL, StreamedReply, malformed_stream
from explorer.llm.retries import TransientError

# These think adaptively, and show none of it unless asked to.
THINKING_MODELS = re.compile(r"claude-(sonnet|opus|haiku|fable)-5(-|$)")
# As Anthropic, llama.cpp and vLLM put it.
PROMPT_TOO_LONG = re.compile(r"prompt is too long|exceed_context_size_error|maximum context length", re.I)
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
LONGEST_QUOTE = 300


class MessagesEndpoint:
    def __init__(self, model: str, url: str | None, api_key: str | None, effort: str | None, silence: float) -> None:
        self._model = model
        self._url = url
        self._client = open_client(url, api_key, silence)
        self._messages = self._client.messages  # its first use imports more of the SDK
        self._key = (self._client.api_key or self._client.auth_token) if api_key or not url else None
        self._has_answered = False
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
            self._has_answered = True
            if _is_too_long(error):
                return Reply(stop="context_full", detail=self._quote(error))
            raise self._status_fault(error) from None
        except anthropic.APIConnectionError as error:
            raise self._connection_fault(error) from None
        except anthropic.AnthropicError as error:
            raise InputError(
                f"The model's credentials could not be used ({type(error).__name__}). Set ANTHROPIC_API_KEY."
            ) from None
        return streamed.finish()

    async def aclose(self) -> None:
        await self._client.close()

    async def _events(self, body: dict[str, Any]) -> AsyncGenerator[dict[str, Any]]:
        async with await self._messages.create(**body, stream=True) as stream:
            self._has_answered = True
            try:
                async for event in stream:
                    yield event.to_dict(warnings=False)
            except (ValueError, AttributeError):  # not JSON, or not an object
                raise malformed_stream() from None

    def _connection_fault(self, error: anthropic.APIConnectionError) -> ExplorerError:
        if isinstance(error, anthropic.APITimeoutError):
            return TransientError("timed out", advice="Check the network and the model's server.")
        if self._url and not self._has_answered:
            cause = self._masked(str(error.__cause__ or "")) or "connection lost"
            return InputError(f"No model answers at {self._url} ({cause}). Start its server, or correct --model-url.")
        return TransientError("connection lost", advice="Check the network and the model's server.")

    def _status_fault(self, error: anthropic.APIStatusError) -> ExplorerError:
        status = STATUS_OF_ERROR.get(str(error.type), 500) if error.status_code == 200 else error.status_code
        where, said = self._url or "Anthropic", self._quote(error)
        if status == 402 or "spend_limit" in (error.error_code or ""):
            return ModelError(f"The model's account cannot spend more ({said}). Raise its limit or add credit.")
        if status in (401, 403):
            key = "model_key in explorer.toml" if self._url else "ANTHROPIC_API_KEY"
            return InputError(f"{where} refused access to {self._model} ({said}). Check {key}.")
        if status in (404, 405, 501) or status < 400:
            check = f"Check --model. {CHECK_URL}" if self._url else "Check --model."
            return InputError(f"{where} does not serve a model {self._model} ({said}). {check}")
        if (status in (408, 409, 429) or status >= 500) and _allows_retry(error):
            cause = {429: "rate limited", 529: "overloaded"}.get(status, f"server error {status}")
            advice = f"The server said: {said}. Try again later."
            return TransientError(cause, advice=advice, retry_after=_retry_after(error))
        return ModelError(f"{where} rejected the request ({said}). Correct what it names, or choose another --model.")

    def _quote(self, error: anthropic.APIStatusError) -> str:
        text = self._masked(str(error.api_message or error.body or "no explanation"))
        parts = [] if error.status_code == 200 else [f"HTTP {error.status_code}"]
        parts.append(" ".join(text.split())[:LONGEST_QUOTE].rstrip("."))
        parts += [f"request {error.request_id}"] if error.request_id else []
        return ", ".join(parts)

    def _masked(self, text: str) -> str:
        """Some servers quote the key that they reject."""
        clean: str = encodable(text)
        return clean.replace(self._key, "***") if self._key else clean


def _is_too_long(error: anthropic.APIStatusError) -> bool:
    if error.status_code == 413:
        return True
    return error.status_code in (200, 400) and bool(PROMPT_TOO_LONG.search(json.dumps(error.body)))


def _allows_retry(error: anthropic.APIStatusError) -> bool:
    return bool(error.response.headers.get("x-should-retry") != "false")


def _retry_after(error: anthropic.APIStatusError) -> float:
    """Zero when the header is missing or a date, which leaves the wait to the usual backoff."""
    value = error.response.headers.get("retry-after", "")
    return float(value) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value) else 0
