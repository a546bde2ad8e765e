"""One attempt at a chat completion through OpenAI's SDK."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import aclosing
from typing import Any

from explorer.llm.chat_request import request_body
from explorer.llm.chat_stream import StreamedCompletion
from explorer.llm.connection import Target
from explorer.llm.conversation import Conversation, Reply, encodable
from explorer.llm.faults import RejectedError
from explorer.llm.openai_client import OpenAIEndpoint

# vLLM and DeepSeek count the limit against the window, and call that an overflow though the prompt fits.
ABOUT_THE_LIMIT = re.compile(r"max_(completion_)?tokens|in the completion|output tokens")
WANTS_NEW_NAME = re.compile(r"use .?max_completion_tokens", re.I)


class ChatEndpoint(OpenAIEndpoint):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._completions = self._client.chat.completions  # its first use imports more of the SDK
        self._model = encodable(target.model)
        # OpenAI has retired the old name, which is the only one that several other servers know.
        self._limit_name: str | None = "max_tokens" if target.url else "max_completion_tokens"
        self._options: dict[str, Any] = {"model": self._model, "stream_options": {"include_usage": True}}
        if target.effort:
            self._options["reasoning_effort"] = target.effort

    async def reply(self, conversation: Conversation, max_tokens: int, on_text: Callable[[str], None]) -> Reply:
        """An output limit that the server refuses is renamed, or else left to the server, from then on."""
        body = request_body(conversation, self._model) | self._options
        while True:
            name = self._limit_name
            try:
                return await self._stream(body | ({name: max_tokens} if name else {}), on_text)
            except RejectedError as error:
                rejection = error.rejection
            said = str(rejection.body)
            if not (name and rejection.status in (400, 422) and ABOUT_THE_LIMIT.search(said)):
                return self._faults.reply_or_raise(rejection)
            self._limit_name = "max_completion_tokens" if name == "max_tokens" and WANTS_NEW_NAME.search(said) else None

    async def _stream(self, body: dict[str, Any], on_text: Callable[[str], None]) -> Reply:
        streamed = StreamedCompletion(limit=body.get("max_tokens") or body.get("max_completion_tokens"))
        async with aclosing(self._events(self._completions.create, body)) as chunks:
            async for chunk in chunks:
                for remark in streamed.take(chunk):
                    on_text(remark)
        return streamed.finish()
