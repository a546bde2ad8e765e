"""A named model: its replies, its retries and its cost."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import Literal, Protocol

from explorer.config.price import Price
from explorer.core.errors import InputError
from explorer.core.usage import Usage
from explorer.llm.connection import checked_url
from explorer.llm.conversation import Conversation, Reply
from explorer.llm.prices import price_list
from explorer.llm.retries import Retries

EFFORTS = ("low", "medium", "high", "xhigh", "max")
MOST_OUTPUT_TOKENS = 64_000
WINDOW_STEP = 256  # llama.cpp rounds its window to this, and the usual sizes elsewhere are multiples too
NEEDS_EXTRA = (
    'A model with api = "chat" needs the openai package. '
    "In explorer's source folder, install it with: pip install '.[openai]'"
)


class Endpoint(Protocol):
    """One protocol's way to make a single attempt at a reply."""

    async def reply(self, conversation: Conversation, max_tokens: int, on_text: Callable[[str], None]) -> Reply: ...

    async def aclose(self) -> None: ...


class Model:
    """Without `url` this is Anthropic's service, or OpenAI's for `chat`. With it, only `api_key` is ever sent."""

    def __init__(
        self,
        name: str,
        url: str | None = None,
        api_key: str | None = None,
        effort: str | None = None,
        prices: Mapping[str, Price] | None = None,
        *,
        api: Literal["messages", "chat"] = "messages",
        retries: Retries | None = None,
        silence: float = 300,
    ) -> None:
        """`silence` is the number of seconds without a byte after which a call counts as stalled."""
        if effort is not None and effort not in EFFORTS:
            raise InputError(f"There is no effort {effort!r}. Choose one of {', '.join(EFFORTS)}.")
        self.name = name
        self._url = None if url is None else checked_url(url)
        self._api = api
        self._api_key = api_key
        self._effort = effort
        self._price = (prices or {}).get(name)
        self._retries = retries or Retries()
        self._silence = silence
        # Other servers often have small windows, and some refuse a limit that would not fit.
        self._max_tokens = 32_000 if url is None and api == "messages" else 16_000
        self._endpoint: Endpoint | None = None
        self._opening = asyncio.Lock()

    async def reply(
        self, conversation: Conversation, *, on_text: Callable[[str], None], on_retry: Callable[[str], None]
    ) -> Reply:
        """Asks once, retrying only transport faults, and leaves the conversation as it is.

        `on_text` gets each whole remark as soon as it ends, while the rest of the reply still streams.
        """
        async with self._opening:
            self._endpoint = self._endpoint or await asyncio.to_thread(self._open)
        limit = self._max_tokens
        reply = await self._retries.run(partial(self._endpoint.reply, conversation, limit, on_text), on_retry)
        if reply.stop == "cut_off" and _filled_window(reply.usage, limit):
            detail = f"its window of {reply.usage.total} tokens filled during the reply"
            return Reply(text=reply.text, stop="context_full", detail=detail, usage=reply.usage)
        if reply.stop == "cut_off":
            self._max_tokens = min(2 * self._max_tokens, MOST_OUTPUT_TOKENS)
        return reply

    def cost(self, usage: Usage) -> float | None:
        """Dollars for one call, or None if unknown. Add costs, not usages: price can depend on length."""
        price = self._price or price_list().find(self.name, usage.prompt)
        return price.cost(usage) if price else None

    async def aclose(self) -> None:
        endpoint, self._endpoint = self._endpoint, None
        if endpoint:
            await endpoint.aclose()

    def _open(self) -> Endpoint:
        # An SDK takes seconds to import, so this runs off the event loop and only when needed.
        settings = self.name, self._url, self._api_key, self._effort, self._silence
        if self._api == "messages":
            from explorer.llm.anthropic_messages import MessagesEndpoint

            return MessagesEndpoint(*settings)
        try:
            from explorer.llm.openai_chat import ChatEndpoint
        except ImportError:
            raise InputError(NEEDS_EXTRA) from None
        return ChatEndpoint(*settings)


def _filled_window(usage: Usage, limit: int) -> bool:
    """Local servers report a full window as the output limit, but asking again with a higher one cannot help."""
    return 0 < usage.output < min(limit, usage.prompt) and usage.total % WINDOW_STEP == 0
