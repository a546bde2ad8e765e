"""A named model: its replies, its retries and its cost."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import httpx

from explorer.core.errors import InputError
from explorer.core.price import Price
from explorer.core.usage import Usage
from explorer.llm.conversation import Conversation, Reply
from explorer.llm.prices import price_list
from explorer.llm.retries import Retries

if TYPE_CHECKING:
    from explorer.llm.anthropic_messages import MessagesEndpoint

EFFORTS = ("low", "medium", "high", "xhigh", "max")
MOST_OUTPUT_TOKENS = 64_000


class Model:
    """Without `url` this is Anthropic's service. With it, `api_key` is the only credential ever sent."""

    def __init__(
        self,
        name: str,
        url: str | None = None,
        api_key: str | None = None,
        effort: str | None = None,
        prices: Mapping[str, Price] | None = None,
        *,
        retries: Retries | None = None,
        silence: float = 300,
    ) -> None:
        """`silence` is the number of seconds without a byte after which a call counts as stalled."""
        if effort is not None and effort not in EFFORTS:
            raise InputError(f"There is no effort {effort!r}. Choose one of {', '.join(EFFORTS)}.")
        self.name = name
        self._url = None if url is None else _base_url(url)
        self._api_key = api_key
        self._effort = effort
        self._price = (prices or {}).get(name)
        self._retries = retries or Retries()
        self._silence = silence
        # Other servers often have small windows, and some refuse a limit that would not fit.
        self._max_tokens = 32_000 if url is None else 16_000
        self._endpoint: MessagesEndpoint | None = None
        self._opening = asyncio.Lock()

    async def reply(
        self, conversation: Conversation, *, on_text: Callable[[str], None], on_retry: Callable[[str], None]
    ) -> Reply:
        """Asks once, retrying only transport faults, and leaves the conversation as it is.

        `on_text` gets each whole remark as soon as it ends, while the rest of the reply still streams.
        """
        async with self._opening:
            self._endpoint = self._endpoint or await asyncio.to_thread(self._open)
        ask = partial(self._endpoint.reply, conversation, self._max_tokens, on_text)
        reply = await self._retries.run(ask, on_retry)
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

    def _open(self) -> MessagesEndpoint:
        # The SDK takes seconds to import, so this runs off the event loop and only when needed.
        from explorer.llm.anthropic_messages import MessagesEndpoint

        return MessagesEndpoint(self.name, self._url, self._api_key, self._effort, self._silence)


def _base_url(text: str) -> str:
    """The SDK appends /v1/messages, which people often include."""
    try:
        url = httpx.URL(text.strip())
    except (httpx.InvalidURL, UnicodeError):
        url = httpx.URL()
    has_host = url.host and "%" not in url.host  # httpx escapes what cannot be in a host
    if url.scheme not in ("http", "https") or not has_host or not 0 <= (url.port or 0) < 2**16:
        raise InputError("The model URL is not an HTTP address. Give one such as http://127.0.0.1:11434.")
    if url.userinfo or url.query or url.fragment:
        raise InputError("The model URL cannot hold a password, a query or a fragment. Give its base alone.")
    return str(url).rstrip("/").removesuffix("/v1/messages").removesuffix("/v1")
