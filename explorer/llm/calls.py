"""Model calls as turns: each one is counted, priced, recorded, and given up when the audit ends."""

from __future__ import annotations

import asyncio

from explorer.client.context import Context
from explorer.core.errors import BudgetSpentError
from explorer.llm.conversation import Conversation, Reply
from explorer.llm.model import Model
from explorer.records.events import Speaking
from explorer.records.model import Turn


class Consultant:
    def __init__(self, model: Model, context: Context) -> None:
        self.model = model
        self.has_asked = asyncio.Event()
        self._budget = context.budget
        self._journal = context.journal
        self._mask = context.secrets.mask

    async def ask(self, conversation: Conversation, role: str) -> Reply:
        """Take one turn, and add the reply to the conversation if it belongs there."""
        number = await self._budget.take_turn()
        self._journal.record_spent(self._budget.spent)
        reply = await self._reply_in_time(conversation)
        self.has_asked.set()
        cost = self.model.cost(reply.usage)
        self._budget.charge(reply.usage, cost)
        self._journal.record(
            Turn(
                number=number,
                role=role,
                model=self.model.name,
                stop=reply.stop,
                text=self._mask(reply.text),
                calls=[call.model_dump() for call in reply.calls],
                usage=reply.usage,
                cost=cost,
            )
        )
        self._journal.record_spent(self._budget.spent)
        conversation.accept(reply)
        return reply

    async def _reply_in_time(self, conversation: Conversation) -> Reply:
        replying = asyncio.create_task(
            self.model.reply(
                conversation,
                on_text=lambda text: self._journal.announce(Speaking(self._mask(text))),
                on_retry=lambda text: self._journal.notice("warning", f"Model: {self._mask(text)}"),
            )
        )
        ending = asyncio.create_task(self._budget.ended())
        try:
            await asyncio.wait((replying, ending), return_when=asyncio.FIRST_COMPLETED)
            if replying.done():
                return replying.result()
            raise BudgetSpentError(ending.result())
        finally:
            replying.cancel()
            ending.cancel()
            await asyncio.gather(replying, ending, return_exceptions=True)
