"""A named model: its replies, its retries and its cost."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import get_args

from explorer.config.models import Api, Effort
from explorer.config.price import Price
from explorer.core.errors import InputError
from explorer.core.usage import Usage
from explorer.llm.connection import Target, checked_url
from explorer.llm.conversation import Conversation, Reply
from explorer.llm.endpoints import Endpoint, open_endpoint
from explorer.llm.prices import price_list
from explorer.llm.retries import Retries
from explorer.llm.tool_input import decoded_input

MOST_OUTPUT_TOKENS = 64_000
WINDOW_STEP = 256  # llama.cpp rounds its window to this, and the usual sizes elsewhere are multiples too


class Model:
    """Without `url` this is the service of the vendor that `api` stands for."""

    def __init__(
        self,
        name: str,
        url: str | None = None,
        api_key: str | None = None,
        effort: str | None = None,
        prices: Mapping[str, Price] | None = None,
        *,
        api: Api = "messages",
        region: str | None = None,
        project: str | None = None,
        retries: Retries | None = None,
        silence: float = 300,
    ) -> None:
        if effort is not None and effort not in get_args(Effort):
            raise InputError(f"There is no effort {effort!r}. Choose one of {', '.join(get_args(Effort))}.")
        base, api_version = (None, None) if url is None else checked_url(url)
        self.name = name
        self.target = Target(name, api, base, api_version, api_key, effort, region, project, silence)
        self._price = (prices or {}).get(name)
        self._retries = retries or Retries()
        # Other servers often have small windows, and some refuse a limit that would not fit.
        self._max_tokens = 32_000 if self.target.is_claude else 16_000
        self._endpoint: Endpoint | None = None
        self._opening = asyncio.Lock()

    async def endpoint(self) -> Endpoint:
        async with self._opening:
            self._endpoint = self._endpoint or await asyncio.to_thread(open_endpoint, self.target)
        return self._endpoint

    async def reply(
        self, conversation: Conversation, *, on_text: Callable[[str], None], on_retry: Callable[[str], None]
    ) -> Reply:
        """Asks once, retrying only transport faults, and leaves the conversation as it is.

        `on_text` gets each whole remark as soon as it ends, while the rest of the reply still streams.
        """
        endpoint = await self.endpoint()
        limit = self._max_tokens
        reply = await self._retries.run(partial(endpoint.reply, conversation, limit, on_text), on_retry)
        if reply.stop == "cut_off" and _filled_window(reply.usage, limit):
            detail = f"its window of {reply.usage.total} tokens filled during the reply"
            return Reply(text=reply.text, stop="context_full", detail=detail, usage=reply.usage)
        if reply.stop == "cut_off":
            self._max_tokens = min(2 * self._max_tokens, MOST_OUTPUT_TOKENS)
        calls = [
            call.model_copy(update={"input": decoded_input(conversation.tools, call.name, call.input)})
            for call in reply.calls
        ]
        return reply.model_copy(update={"calls": calls})

    def cost(self, usage: Usage) -> float | None:
        """Dollars for one call, or None if unknown. Add costs, not usages: price can depend on length."""
        price = self._price or price_list().find(self.name, usage.prompt)
        return price.cost(usage) if price else None

    async def aclose(self) -> None:
        endpoint, self._endpoint = self._endpoint, None
        if endpoint:
            await endpoint.aclose()


def _filled_window(usage: Usage, limit: int) -> bool:
    """Local servers report a full window as the output limit, but asking again with a higher one cannot help."""
    return 0 < usage.output < min(limit, usage.prompt) and usage.total % WINDOW_STEP == 0
