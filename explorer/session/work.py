"""The work of an audit, in order. Each part notes that it is finished, so that a resumed audit skips it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from explorer.agent.loop import Agent
from explorer.core.errors import ScenarioError
from explorer.core.events import Phase
from explorer.core.records import Claim, Item, ItemStatus, Session, Verdict
from explorer.core.scenario import Scenario
from explorer.core.text import counted
from explorer.llm.calls import Consultant
from explorer.llm.model import Model
from explorer.probes.campaign import Campaign
from explorer.toolbox.toolbox import Toolbox

KEPT, PROBES, AGENT = "kept scenarios", "probes", "agent"


@dataclass(frozen=True)
class Task:
    """What to do. `stored` holds scenarios that come with the checklist, by the text of their item."""

    checklist: Path | None = None
    explores: bool = True
    probes: bool = True
    approve_writes: bool = False
    stored: Mapping[str, Sequence[Scenario]] = field(default_factory=dict)
    intro: str = ""
    before_tests: str = ""  # a command that starts the API again, for one that ends with the audit


def parts_left(session: Session) -> list[str]:
    wanted = [KEPT, *[PROBES] * (session.probes and session.explores), *[AGENT] * bool(session.model)]
    return [part for part in wanted if part not in session.finished]


class Work:
    def __init__(self, toolbox: Toolbox, task: Task, model: Model | None) -> None:
        self._toolbox = toolbox
        self._task = task
        self._model = model
        self._journal = toolbox.journal

    async def run(self) -> None:
        session = self._journal.session
        parts = {KEPT: self._run_kept, PROBES: self._probe, AGENT: self._consult}
        while left := parts_left(session):
            await parts[left[0]]()
            session.finished.append(left[0])

    async def _run_kept(self) -> None:
        """Run the scenarios that earlier audits wrote for unchanged items."""
        agenda = self._toolbox.agenda
        for done, item in enumerate(items := agenda.open):
            self._journal.announce(Phase("checklist", done, len(items)))
            if claims := self._kept_claims(item):
                await self._run_claims(item, claims)
            elif not self._model and item.is_owed:
                agenda.mark(item, ItemStatus.NOT_REACHED, "it has no kept scenarios, and there is no model")

    async def _run_claims(self, item: Item, claims: list[Claim]) -> None:
        toolbox, faults = self._toolbox, []
        for claim in claims:
            try:
                await toolbox.steering.clear(claim.scenario)
            except ScenarioError:
                faults.append("its writes were declined")
                continue
            toolbox.agenda.record(result := await toolbox.examiner.examine(claim), keep=False)
            faults += [result.check.reason] * (result.check.verdict in (Verdict.BLOCKED, Verdict.ERROR))
        if faults and item.status not in (ItemStatus.VIOLATED, ItemStatus.DROPPED):
            reason = f"{counted(len(faults), 'kept scenario')} could not run: {faults[0]}"
            toolbox.agenda.mark(item, ItemStatus.BLOCKED, reason)

    def _kept_claims(self, item: Item) -> list[Claim]:
        stored = [Claim(scenario=s, origin="checklist", item=item.key) for s in self._task.stored.get(item.text, [])]
        kept = self._journal.store.kept(self._journal.session.api, item.key)
        return stored or [claim.model_copy(update={"origin": "checklist"}) for claim in kept]

    async def _probe(self) -> None:
        toolbox = self._toolbox
        toolbox.fixtures.clear()  # an interrupted audit learns them again, under the same names
        campaign = Campaign(toolbox.examiner, toolbox.operations, toolbox.fixtures)
        await campaign.run()
        toolbox.probe_further = campaign.extend

    async def _consult(self) -> None:
        toolbox, explores = self._toolbox, self._journal.session.explores
        if self._model and (explores or toolbox.agenda.open or toolbox.steering.instructions):
            self._journal.announce(Phase("agent"))
            await Agent(Consultant(self._model, toolbox.client), toolbox, explores=explores).run()
