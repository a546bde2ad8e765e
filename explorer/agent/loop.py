"""The agent loop. Verdicts are stored by the tools as they happen, so it may end at any point."""

from __future__ import annotations

from explorer.agent.assignments import ROOM, Assignment
from explorer.agent.briefing import briefing, items_of
from explorer.agent.waiting import WaitingCalls
from explorer.core.errors import ModelError, RefusalError
from explorer.llm.calls import Consultant
from explorer.llm.conversation import Conversation, Reply, ToolResult, ToolSpec
from explorer.llm.prompts import prompt
from explorer.records.model import Item, ItemStatus
from explorer.tools.toolbox import Output, Toolbox, tool_specs

MAX_NUDGES = 2
MAX_BROKEN_REPLIES = 3
MAX_IDLE_TURNS = 2
MAX_TOKENS = 150_000  # a longer conversation costs more for each turn than a new briefing does
MIN_ROOM = 2_000

# A reply with no call ends the work too, but that takes a turn of its own, which costs the whole conversation again.
FINISH = ToolSpec(
    name="finish",
    description="End your work with this turn. You get another only if a claim in it does not hold, or there is news.",
    input_schema={"type": "object", "properties": {}},
)


class Agent:
    def __init__(self, consultant: Consultant, toolbox: Toolbox, assignment: Assignment, share: int | None) -> None:
        """`share` is the number of turns that it may take, where there are other conversations."""
        self._consultant = consultant
        self._toolbox = toolbox
        self._calls = WaitingCalls(toolbox)
        self._assignment = assignment
        self._share = share
        self._budget = toolbox.context.budget
        self._idle_turns = 0
        self._journal = toolbox.journal
        self._room = ROOM
        self._briefed: set[str] = set()  # the items that there were when the conversation began
        self._taken_on: set[str] = set()  # those added since
        self._nudges = 0
        self._was_instructed = False  # words may then be all that is wanted
        self._broken = 0

    @property
    def turns_left(self) -> int:
        return self._budget.turns_left if self._share is None else min(self._share, self._budget.turns_left)

    @property
    def _open_items(self) -> list[Item]:
        own = items_of(self._toolbox, self._assignment)
        return own + [item for item in self._toolbox.agenda.open if item.key in self._taken_on and item not in own]

    async def run(self) -> None:
        """Work until the model is done. A spent budget ends it with BudgetSpentError."""
        conversation = self._begin()
        while self._share != 0:
            await self._budget.await_turn()
            self._pass_on_news(conversation)
            reply = await self._consultant.ask(conversation, "agent")
            self._share = self._share and self._share - 1
            self._broken = self._broken + 1 if reply.stop in ("cut_off", "invalid") else 0
            match reply.stop:
                case "tools":
                    results, has_surprises = await self._run_calls(reply)
                    if any(call.name == FINISH.name for call in reply.calls) and not (has_surprises or self._is_owed):
                        return
                    conversation.answer(results)
                    conversation = self._begin_again(conversation) if reply.usage.total > MAX_TOKENS else conversation
                case "done" if not (self._has_news or self._nudge(conversation)):
                    return
                case "cut_off" | "invalid":
                    self._discard(reply)
                case "context_full":
                    conversation = self._begin_again(conversation)
                case "refused":
                    self._give_up(reply)

    def _begin(self) -> Conversation:
        conversation = Conversation(system=prompt("agent"), tools=(*tool_specs(), FINISH))
        work, left = self._assignment, self._budget.describe_left(self.turns_left)
        conversation.say(briefing(self._toolbox, explores=work.explores, room=self._room, assignment=work, left=left))
        self._briefed = {item.key for item in self._toolbox.agenda.items}
        return conversation

    @property
    def _has_news(self) -> bool:
        return bool(self._toolbox.steering.instructions or self._new_items)

    @property
    def _has_done_nothing(self) -> bool:
        return self._assignment.explores and not (self._toolbox.claims or self._was_instructed)

    @property
    def _is_owed(self) -> bool:
        return bool(self._has_news or self._open_items or self._has_done_nothing)

    @property
    def _new_items(self) -> list[Item]:
        return [item for item in self._toolbox.agenda.open if item.key not in self._briefed | self._taken_on]

    def _pass_on_news(self, conversation: Conversation) -> None:
        """What the person has typed or added to the plan since the last turn."""
        if self._has_news:
            news = prompt("steering", instructions=self._toolbox.steering.instructions, items=self._new_items)
            conversation.say(self._toolbox.context.secrets.mask(news))
            self._taken_on.update(item.key for item in self._new_items)
            self._was_instructed |= bool(self._toolbox.steering.instructions)
            self._toolbox.steering.instructions.clear()

    def _begin_again(self, full: Conversation) -> Conversation:
        if len(full.turns) == 1:
            self._room //= 4
        if self._room < MIN_ROOM:
            raise ModelError("The model's context cannot hold even a short briefing. Give it a larger one.")
        self._journal.notice("info", "The model's context is full, so it starts afresh from what is known.")
        return self._begin()

    async def _run_calls(self, reply: Reply) -> tuple[list[ToolResult], bool]:
        """The results, and whether they hold anything that the model did not expect."""
        results, claims, unheld = [], len(self._toolbox.claims), self._toolbox.claims.unheld
        probes = self._toolbox.probes
        for call in reply.calls:
            if probes and call.name != "teach":
                await probes.release()
            if call.name == FINISH.name:
                output = Output("Not yet: see what else this turn brought, then `finish` again.")
            else:
                output = await self._calls.call(call.name, call.input)
            results.append(ToolResult(call_id=call.id, text=output.text, is_error=output.is_error))
        if probes:
            await probes.release()
        self._idle_turns = self._idle_turns + 1 if len(self._toolbox.claims) == claims else 0
        # Inside the last result: text after the results makes models end their turn empty-handed.
        news = self._toolbox.news.take({operation.key for operation in self._assignment.operations})
        parts = filter(None, [results[-1].text, news, self._status()])
        results[-1] = results[-1].model_copy(update={"text": "\n\n".join(parts)})
        has_failed = any(result.is_error for result in results) or self._toolbox.claims.unheld > unheld
        return results, has_failed or bool(news)

    def _status(self) -> str:
        claims = self._toolbox.claims
        unjudged, claims.unjudged = claims.unjudged, []
        return prompt(
            "status",
            left=self._budget.describe_left(self.turns_left),
            last=self.turns_left == 1,
            items=self._open_items,
            unjudged=unjudged,
            dawdling=self._idle_turns >= MAX_IDLE_TURNS,
        )

    def _nudge(self, conversation: Conversation) -> bool:
        if not (self._open_items or self._has_done_nothing) or self._nudges == MAX_NUDGES or not self.turns_left:
            return False
        self._nudges += 1
        conversation.say(prompt("nudge", items=self._open_items))
        return True

    def _discard(self, reply: Reply) -> None:
        fault = "cut off" if reply.stop == "cut_off" else "malformed"
        if self._broken == MAX_BROKEN_REPLIES:
            raise ModelError(f"The model's reply was {fault} {MAX_BROKEN_REPLIES} times in a row. Try another model.")
        self._journal.notice("warning", f"The model's reply was {fault}, so none of it was run. Asking again.")

    def _give_up(self, reply: Reply) -> None:
        reason = f"not tested: the model refused ({reply.detail or 'no reason given'})"
        for item in self._open_items:
            self._toolbox.agenda.mark(item, ItemStatus.BLOCKED, reason)
        raise RefusalError(reason)
