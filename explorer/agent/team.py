"""Running the agent's conversations, a few side by side, and saying which the budget left out."""

from __future__ import annotations

from explorer.agent.assignments import Assignment, assignments
from explorer.agent.loop import Agent
from explorer.core.errors import BudgetSpentError, RefusalError
from explorer.core.text import counted, one_line
from explorer.llm.calls import Consultant
from explorer.records.events import LEFT_OUT, Phase
from explorer.runner.workers import side_by_side
from explorer.tools.toolbox import Toolbox

MIN_TURNS = 3  # to test, to follow up, and to withdraw
MAX_SIDE_BY_SIDE = 3


class Team:
    def __init__(self, consultant: Consultant, toolbox: Toolbox, *, explores: bool) -> None:
        self._consultant = consultant
        self._toolbox = toolbox
        self._budget = toolbox.context.budget
        self._all = assignments(toolbox, explores=explores)
        self._waiting = list(self._all)
        self._working: list[Agent] = []
        self._refusals: list[str] = []

    async def run(self) -> None:
        """A spent budget ends it with BudgetSpentError. RefusalError waits until the others are done."""
        try:
            await self._take_all()
        except BudgetSpentError:
            if not self._refusals or self._budget.stopped.is_set():
                raise
        if self._refusals:
            part = f"{len(self._refusals)} of {len(self._all)} parts" if len(self._all) > 1 else "The rest"
            verb = "was" if len(self._refusals) == 1 else "were"
            raise RefusalError(f"{part} {verb} {self._refusals[0]}. `explorer resume --model ID` asks another.")

    async def _take_all(self) -> None:
        workers = min(MAX_SIDE_BY_SIDE, self._toolbox.context.config.workers)
        try:
            await side_by_side(self._take, self._all, workers)
            while self._waiting and self._budget.turns_left >= MIN_TURNS:  # others have left turns unused
                await self._take(self._waiting[0])
        finally:
            if self._waiting and len(self._all) > 1:
                names = one_line("; ".join(assignment.name for assignment in self._waiting), 1000)
                left_out = f"{len(self._waiting)} of {counted(len(self._all), 'part')} of the work"
                self._toolbox.journal.notice("warning", f"{LEFT_OUT} {left_out}: {names}.")

    async def _take(self, assignment: Assignment) -> None:
        is_first = assignment is self._all[0]
        if not is_first:
            await self._consultant.has_asked.wait()  # the shared prefix is cached only after a first reply
        free = self._budget.turns_left - sum(agent.turns_left for agent in self._working)
        if free < MIN_TURNS and not is_first:
            return
        share = max(MIN_TURNS, free // len(self._waiting)) if len(self._all) > 1 else None
        self._waiting.remove(assignment)
        self._toolbox.journal.announce(
            Phase("agent", len(self._all) - len(self._waiting) - 1, len(self._all) * bool(share))
        )
        agent = Agent(self._consultant, self._toolbox.beside() if share else self._toolbox, assignment, share)
        self._working.append(agent)
        try:
            await agent.run()
        except RefusalError as refusal:
            self._refusals.append(str(refusal))
            self._toolbox.journal.notice(
                "warning", self._toolbox.context.secrets.mask(f"{assignment.name}: {refusal}.")
            )
        finally:
            self._working.remove(agent)
            self._consultant.has_asked.set()
