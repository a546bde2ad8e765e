"""What each protocol provides, and which one a model gets."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from explorer.core.errors import InputError
from explorer.llm.connection import Target
from explorer.llm.conversation import Conversation, Reply

EXTRAS = {"chat": "openai", "responses": "openai", "bedrock": "bedrock", "vertex": "vertex"}


class Endpoint(Protocol):
    async def reply(self, conversation: Conversation, max_tokens: int, on_text: Callable[[str], None]) -> Reply:
        """A single attempt."""

    async def is_full_service(self) -> bool:
        """False for a server that shows no sign of any route but the one for replies. Asking costs no tokens."""

    async def aclose(self) -> None: ...


def open_endpoint(target: Target) -> Endpoint:
    """An SDK takes seconds to import, so this belongs off the event loop."""
    try:
        return _open(target)
    except ImportError:
        if target.api not in EXTRAS:
            raise
        extra = EXTRAS[target.api]
        raise InputError(
            f'A model with api = "{target.api}" needs the {extra} extra. '
            f"In explorer's source folder, install it with: pip install '.[{extra}]'"
        ) from None


def _open(target: Target) -> Endpoint:
    if target.api == "chat":
        from explorer.llm.openai_chat import ChatEndpoint

        return ChatEndpoint(target)
    if target.api == "responses":
        from explorer.llm.openai_responses import ResponsesEndpoint

        return ResponsesEndpoint(target)

    from explorer.llm.anthropic_client import open_client
    from explorer.llm.anthropic_messages import MessagesEndpoint
    from explorer.llm.cloud_clients import open_bedrock, open_vertex

    openers = {"messages": open_client, "bedrock": open_bedrock, "vertex": open_vertex}
    return MessagesEndpoint(target, openers[target.api](target))
