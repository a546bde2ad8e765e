"""Finding a bad key or model before the work that needs it begins."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from explorer.core.errors import InputError, ModelError
from explorer.llm.conversation import Conversation, ToolSpec
from explorer.llm.model import Model
from explorer.llm.retries import TransientError

PATIENCE_SECONDS = 20
MAX_TOKENS = 16  # the least that the Responses API takes
TOOL = ToolSpec(name="wait", description="Wait.", input_schema={"type": "object", "properties": {}})
ABOUT_THE_LIMIT = re.compile(r"max_\w*tokens|budget_tokens")


@dataclass(frozen=True)
class Preflight:
    """`untried` is a server that was only reached, and `unsure` one that had a fault that may pass."""

    outcome: Literal["ok", "untried", "unsure"]
    detail: str


async def require_working(models: Iterable[Model], warn: Callable[[str], None]) -> None:
    """A model that has two roles is tried once."""
    for model in {model.target: model for model in models}.values():
        result = await preflight(model)
        if result.outcome == "unsure":
            warn(f"{model.name} could not be tried ({result.detail}). The audit goes on, and asks again later.")


async def preflight(model: Model) -> Preflight:
    """Raises InputError if the model cannot work.

    Only a reply proves the key, the name, the effort and the credit: lists of models are public on some servers,
    closed to a good key on others, and often incomplete. But a server with no such list may be a relay at which a
    person answers each call, so it is sent none.
    """
    endpoint = await model.endpoint()
    # Chat servers often take a model's plain calls and refuse its tools. Elsewhere a tool only adds tokens.
    conversation = Conversation(system="", tools=(TOOL,) if model.target.api == "chat" else ())
    conversation.say("Say OK.")
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            if not await endpoint.is_full_service():
                return Preflight("untried", "its server lists no models, so the first turn will tell")
            await endpoint.reply(conversation, MAX_TOKENS, on_text=lambda _: None)
    except TimeoutError:
        return Preflight("unsure", f"no reply in {PATIENCE_SECONDS} s")
    except TransientError as fault:
        return Preflight("unsure", str(fault))
    except ModelError as fault:
        if ABOUT_THE_LIMIT.search(str(fault)):
            return Preflight("untried", "its server refuses so short a reply, so the first turn will tell")
        raise InputError(str(fault)) from None
    return Preflight("ok", f"answered at {model.target.place}")
