"""The agent loop. Verdicts are stored by the tools as they happen, so it may end at any point."""

from __future__ import annotations

from explorer.agent.briefing import ROOM, briefing
from explorer.core.errors import ModelError
from explorer.core.records import Item, ItemStatus
from explorer.llm.calls import Consultant
from explorer.llm.conversation import Conversation, Reply, ToolResult
from explorer.llm.prompts import prompt
from explorer.toolbox.toolbox import Toolbox, tool_specs

MAX_NUDGES = 2
MAX_BROKEN_REPLIES = 3
MIN_ROOM = 2_000


class Agent:
    def __init__(self, consultant: Consultant, toolbox: Toolbox, *, explores: bool) -> None:
        self._consultant = consultant
        self._toolbox = toolbox
        self._explores = explores
        self._journal = toolbox.journal
        self._room = ROOM
        self._briefed: set[str] = set()  # the items that the model has been shown
        self._nudges = 0
        self._broken = 0

    async def run(self) -> None:
        """Work until the model is done. A spent budget ends it with BudgetSpentError."""
        conversation = self._begin()
        while True:
            await self._toolbox.client.budget.await_turn()
            self._pass_on_news(conversation)
            reply = await self._consultant.ask(conversation, "agent")
            self._broken = self._broken + 1 if reply.stop in ("cut_off", "invalid") else 0
            match reply.stop:
                case "tools":
                    conversation.answer(await self._run_calls(reply))
                case "done" if not (self._has_news or self._nudge(conversation)):
                    return
                case "cut_off" | "invalid":
                    self._discard(reply)
                case "context_full":
                    conversation = self._begin_again(conversation)
                case "refused":
                    self._give_up(reply)

    def _begin(self) -> Conversation:
        conversation = Conversation(system=prompt("agent"), tools=tuple(tool_specs()))
        conversation.say(briefing(self._toolbox, explores=self._explores, room=self._room))
        self._briefed = {item.key for item in self._toolbox.agenda.items}
        return conversation

    @property
    def _has_news(self) -> bool:
        return bool(self._toolbox.steering.instructions or self._new_items)

    @property
    def _new_items(self) -> list[Item]:
        return [item for item in self._toolbox.agenda.open if item.key not in self._briefed]

    def _pass_on_news(self, conversation: Conversation) -> None:
        """What the person has typed or added to the plan since the last turn."""
        if self._has_news:
            news = prompt("steering", instructions=self._toolbox.steering.instructions, items=self._new_items)
            conversation.say(self._toolbox.client.secrets.mask(news))
            self._briefed.update(item.key for item in self._new_items)
            self._toolbox.steering.instructions.clear()

    def _begin_again(self, full: Conversation) -> Conversation:
        if len(full.turns) == 1:
            self._room //= 4
        if self._room < MIN_ROOM:
            raise ModelError("The model's context cannot hold even a short briefing. Give it a larger one.")
        self._journal.notice("info", "The model's context is full, so it starts afresh from what is known.")
        return self._begin()

    async def _run_calls(self, reply: Reply) -> list[ToolResult]:
        results = []
        for call in reply.calls:
            output = await self._toolbox.call(call.name, call.input)
            # Inside the last result: text after the results makes models end their turn empty-handed.
            status = f"\n\n{self._status()}" if call is reply.calls[-1] else ""
            results.append(ToolResult(call_id=call.id, text=output.text + status, is_error=output.is_error))
        return results

    def _status(self) -> str:
        budget, items = self._toolbox.client.budget, self._toolbox.agenda.open
        unjudged, self._toolbox.unjudged = self._toolbox.unjudged, []
        return prompt(
            "status", left=budget.describe_left(), last=budget.turns_left == 1, items=items, unjudged=unjudged
        )

    def _nudge(self, conversation: Conversation) -> bool:
        items = self._toolbox.agenda.open
        if not items or self._nudges == MAX_NUDGES:
            return False
        self._nudges += 1
        conversation.say(prompt("nudge", items=items))
        return True

    def _discard(self, reply: Reply) -> None:
        fault = "cut off" if reply.stop == "cut_off" else "malformed"
        if self._broken == MAX_BROKEN_REPLIES:
            raise ModelError(f"The model's reply was {fault} {MAX_BROKEN_REPLIES} times in a row. Try another model.")
        self._journal.notice("warning", f"The model's reply was {fault}, so none of it was run. Asking again.")

    def _give_up(self, reply: Reply) -> None:
        reason = f"not tested: the model refused ({reply.detail or 'no reason given'})"
        for item in self._toolbox.agenda.open:
            self._toolbox.agenda.mark(item, ItemStatus.BLOCKED, reason)
        raise ModelError(f"The rest was {reason}. Another model may accept it.")
