"""One attempt at a Responses API call through OpenAI's SDK."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import aclosing
from typing import Any

from explorer.llm.connection import Target
from explorer.llm.conversation import Conversation, Reply, encodable
from explorer.llm.faults import RejectedError
from explorer.llm.openai_client import OpenAIEndpoint
from explorer.llm.responses_request import request_body
from explorer.llm.responses_stream import StreamedResponse


class ResponsesEndpoint(OpenAIEndpoint):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._responses = self._client.responses  # its first use imports more of the SDK
        # The API's data is not to be kept at OpenAI, so the model's reasoning travels with the conversation.
        self._options: dict[str, Any] = {"model": encodable(target.model), "store": False}
        self._options["include"] = ["reasoning.encrypted_content"]
        if target.effort:
            self._options["reasoning"] = {"effort": target.effort}

    async def reply(self, conversation: Conversation, max_tokens: int, on_text: Callable[[str], None]) -> Reply:
        """A model that does not reason may refuse `include`, which is then left out from then on."""
        while True:
            body = request_body(conversation) | self._options | {"max_output_tokens": max_tokens}
            try:
                return await self._stream(body, on_text)
            except RejectedError as error:
                rejection = error.rejection
            is_about_include = isinstance(rejection.body, dict) and rejection.body.get("param") == "include"
            if not (is_about_include and "include" in body):
                return self._faults.reply_or_raise(rejection)
            self._options.pop("include", None)

    async def _stream(self, body: dict[str, Any], on_text: Callable[[str], None]) -> Reply:
        streamed = StreamedResponse()
        async with aclosing(self._events(self._responses.create, body)) as events:
            async for event in events:
                if remark := streamed.take(event):
                    on_text(remark)
        return streamed.finish()
