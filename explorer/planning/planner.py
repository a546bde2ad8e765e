"""Drafting a plan: the model's judgment where there is one, area by area, and rules for the rest."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence

from explorer.config.settings import Config
from explorer.core.errors import BudgetSpentError, ModelError
from explorer.core.text import counted, one_line
from explorer.llm.calls import Consultant
from explorer.llm.conversation import Conversation, Reply, ToolResult
from explorer.llm.prompts import prompt
from explorer.planning.answers import Answers, plan_tool
from explorer.planning.plan import Intent, Plan
from explorer.planning.ranking import evened, ranked
from explorer.planning.rules import derived_intents, probe_passes
from explorer.spec.areas import Area, areas
from explorer.spec.model import Description, Operation
from explorer.spec.outline import outline
from explorer.store.docs import Docs

ROOM = 50_000  # characters of the description in one conversation
MIN_ROOM = 2_000
TRIES = 2
MAX_NAMED_AREAS = 6

_FAILURES = {
    "tools": "the model's answer was malformed",
    "invalid": "the model's answer was malformed",
    "cut_off": "the model's answer was cut off",
    "done": "the model handed in no plan",
    "paused": "the model handed in no plan",
    "refused": "the model refused",
    "context_full": "the model's context is too small",
}


async def draft_plan(
    description: Description,
    operations: Sequence[Operation],
    config: Config,
    consultant: Consultant | None,
    docs: Docs,
    examples: str = "",
) -> Plan:
    """`examples` tells of the person's past decisions. Raises ModelError only if the model gave nothing at all."""
    derived = derived_intents(description, operations, config, docs)
    probes = {operation.key: probe_passes(operation) for operation in operations}
    if consultant is None or not operations:
        return Plan(description.title, ranked(derived), probes)
    drafting = _Drafting(description, operations, config, consultant, docs, examples)
    await drafting.run()
    left = {operation.key for missed in drafting.missed.values() for area in missed for operation in area.operations}
    judged = evened(ranked(drafting.intents), [intent for intent in derived if intent.subject not in left], probes)
    fallback = [intent for intent in derived if intent.subject in left or (left and not intent.operations)]
    return Plan(description.title, ranked(judged + fallback), probes, drafting.shortfalls())


def _fitting(operations: Sequence[Operation], room: int, estimate: int) -> list[Area]:
    """Areas go by an estimate of their size, so a wordy one is split again."""
    fitting = []
    for area in areas(operations, estimate):
        fits = len(area.operations) == 1 or len(outline(area.operations)) <= room
        fitting += [area] if fits else _fitting(area.operations, room, estimate // 2)
    return fitting


class _Drafting:
    def __init__(
        self,
        description: Description,
        operations: Sequence[Operation],
        config: Config,
        consultant: Consultant,
        docs: Docs,
        examples: str,
    ) -> None:
        self.missed: dict[str, list[Area]] = defaultdict(list)  # by the reason
        self._description = description
        self._operations = operations
        self._config = config
        self._consultant = consultant
        self._docs = docs
        self._examples = examples
        self._answers = Answers(operations, docs)
        self._lost: list[str] = []

    @property
    def intents(self) -> list[Intent]:
        return self._answers.intents

    async def run(self) -> None:
        pending = deque((area, ROOM) for area in _fitting(self._operations, ROOM, ROOM))
        while pending:
            area, room = pending.popleft()
            try:
                failure = await self._plan(area, room)
            except (BudgetSpentError, ModelError) as error:
                if isinstance(error, ModelError) and not self.intents:
                    raise
                self.missed[one_line(str(error))] += [area, *(later for later, _ in pending)]
                return
            if failure and failure.stop == "context_full" and (room := room // 4) >= MIN_ROOM:
                pending.extendleft((part, room) for part in reversed(_fitting(area.operations, room, room)))
            elif failure:
                self.missed[_FAILURES[failure.stop]].append(area)

    def shortfalls(self) -> list[str]:
        notes = []
        for reason, missed in self.missed.items():
            count = counted(sum(len(area.operations) for area in missed), "operation")
            names = ", ".join(one_line(area.name, 60) for area in missed[:MAX_NAMED_AREAS])
            more = ", …" * (len(missed) > MAX_NAMED_AREAS)
            notes.append(f"Rules alone planned {count} ({names}{more}), because {reason.rstrip('.')}.")
        return notes + self._lost

    async def _plan(self, area: Area, room: int) -> Reply | None:
        """Gives the last reply if the area got no plan."""
        conversation = Conversation(system=prompt("planner"), tools=(plan_tool(),))
        conversation.say(self._briefing(area, room))
        before = len(self.intents)
        faults: list[str] = []
        for _ in range(TRIES):
            reply = await self._consultant.ask(conversation, "planner")
            if reply.stop in ("refused", "context_full"):
                break
            if reply.stop == "done":
                conversation.say(prompt("planner_retry", faults=[]))
            elif reply.stop == "tools" and not (faults := self._read(reply, conversation)):
                return None
        if len(self.intents) == before:
            return reply
        self._lost.append(f"Some of the model's items were malformed and are left out. {one_line(faults[0])}")
        return None

    def _read(self, reply: Reply, conversation: Conversation) -> list[str]:
        faults = {call.id: self._answers.read(call) for call in reply.calls}
        conversation.answer(
            ToolResult(call_id=call, text=prompt("planner_retry", faults=own) if own else "Kept.", is_error=bool(own))
            for call, own in faults.items()
        )
        return [fault for own in faults.values() for fault in own]

    def _briefing(self, area: Area, room: int) -> str:
        return prompt(
            "planner_briefing",
            api=self._description,
            about=self._description.about[: room // 5],
            operations=outline(area.operations)[: 2 * room],
            count=len(area.operations),
            is_part=len(area.operations) < len(self._operations),
            config=self._config,
            passages=self._docs.about(area.operations, room // 2),
            examples=self._examples[: room // 5],
        )
