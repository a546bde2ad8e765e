"""The work of an audit, in order. Each part notes that it is finished, so that a resumed audit skips it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from explorer.agent import critic
from explorer.agent.team import Team
from explorer.config.models import Role
from explorer.core.errors import BudgetSpentError, RefusalError, ScenarioError
from explorer.core.text import counted
from explorer.llm.calls import Consultant
from explorer.llm.model import Model
from explorer.planning.checklist import parse_checklist
from explorer.planning.planner import draft_plan
from explorer.records.events import REVIEWING_PLAN, Phase
from explorer.records.model import Claim, Item, ItemStatus, Session, Verdict
from explorer.scenario.model import Scenario
from explorer.session.campaign import PASSES, Campaign
from explorer.session.probed_items import run_probed_items
from explorer.tools.toolbox import Toolbox

PLAN, KEPT, PROBES, AGENT = "plan", "kept scenarios", "probes", "agent"
TURNS_PER_CRITIC_TURN = 5


@dataclass(frozen=True)
class Task:
    """What to do. `stored` holds scenarios that come with the checklist, by the text of their item."""

    checklist: Path | None = None
    explores: bool = True
    probes: bool = True
    approve_writes: bool = False
    review_plan: bool = False
    only_maps: bool = False  # learn the API, and probe nothing
    only: list[str] | None = None  # see Session.only
    stored: Mapping[str, Sequence[Scenario]] = field(default_factory=dict)
    causes: Mapping[str, str] = field(default_factory=dict)  # what the probes would call the bug behind such an item
    intro: str = ""
    before_tests: str = ""  # a command that starts the API again, for one that ends with the audit
    guest: Callable[[Toolbox], Awaitable[None]] | None = None  # works in place of the agent


def parts_left(session: Session) -> list[str]:
    wanted = [PLAN, KEPT, *[PROBES] * session.probes, *[AGENT] * bool(session.model and not session.hosted)]
    return [part for part in wanted if part not in session.finished]


class Work:
    def __init__(self, toolbox: Toolbox, task: Task, models: Mapping[Role, Model]) -> None:
        self._toolbox = toolbox
        self._task = task
        self._models = models
        self._journal = toolbox.journal

    async def run(self) -> None:
        session = self._journal.session
        parts = {PLAN: self._plan, KEPT: self._run_kept, PROBES: self._probe, AGENT: self._consult}
        while left := parts_left(session):
            allowed = list(session.config.allow)
            await parts[left[0]]()
            if left[0] != PROBES or allowed == session.config.allow:
                session.finished.append(left[0])
            else:  # the person has allowed more meanwhile
                session.finished[:] = [part for part in session.finished if part not in PASSES]
        if self._task.guest:
            await self._task.guest(self._toolbox)

    def _consultant(self, role: Role) -> Consultant | None:
        return Consultant(self._models[role], self._toolbox.context) if role in self._models else None

    async def _plan(self) -> None:
        """With --review-plan, draft a plan unless there is a checklist, and pause until the person goes on."""
        toolbox, context = self._toolbox, self._toolbox.context
        for warning in toolbox.docs.skipped:
            self._journal.notice("warning", warning)
        if not self._task.review_plan:
            return
        if not toolbox.agenda.items:
            self._journal.announce(Phase("planning"))
            judge, examples = self._consultant("judgment"), toolbox.examiner.memory.for_planner()
            plan = await draft_plan(
                context.description, toolbox.operations, context.config, judge, toolbox.docs, examples
            )
            toolbox.agenda.add(item for item in parse_checklist(plan.markdown()) if not item.probed_operation)
        context.budget.pause()
        self._journal.announce(Phase(REVIEWING_PLAN))
        self._journal.notice("info", "Review the plan in pane 2: a adds, e edits, x drops. Then p starts the audit.")
        await context.budget.unpaused()
        toolbox.agenda.keep_the_rest()

    async def _run_kept(self) -> None:
        """Run the scenarios that earlier audits wrote for unchanged items."""
        agenda = self._toolbox.agenda
        for done, item in enumerate(items := agenda.open):
            self._journal.announce(Phase("checklist", done, len(items)))
            if claims := self._kept_claims(item):
                await self._run_claims(item, claims)
            elif not self._journal.session.model and item.is_owed:
                agenda.mark(item, ItemStatus.NOT_REACHED, "testing it for the first time takes a model")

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
        related = [cause for text, cause in self._task.causes.items() if text == item.text]
        scenarios = self._task.stored.get(item.text, [])
        stored = [
            Claim(scenario=scenario, origin="checklist", item=item.key, related=related) for scenario in scenarios
        ]
        kept = self._journal.store.kept(self._journal.session.api, item.key)
        return stored or [claim.model_copy(update={"origin": "checklist"}) for claim in kept]

    async def _probe(self) -> None:
        toolbox, explores = self._toolbox, self._journal.session.explores
        if self._task.only_maps:
            await Campaign(toolbox.examiner).map()
        elif explores or toolbox.agenda.for_probes:
            toolbox.fixtures.clear()  # an interrupted audit tries its stored recipes again, under the same names
            campaign = Campaign(toolbox.examiner)
            await run_probed_items(toolbox, campaign, only_these=not explores)
            toolbox.probe_further = campaign.extend if explores else None

    async def _consult(self) -> None:
        toolbox, explores, budget = self._toolbox, self._journal.session.explores, self._toolbox.context.budget
        agent, judge = self._consultant("execution"), self._consultant("judgment")
        if not (agent and judge and (explores or toolbox.agenda.open or toolbox.steering.instructions)):
            return
        has_critic = toolbox.context.config.critic
        budget.reserved = min(critic.MAX_TURNS, budget.turns_left // TURNS_PER_CRITIC_TURN) * has_critic
        ending: Exception | None = None
        try:
            await Team(agent, toolbox, explores=explores).run()
        except (BudgetSpentError, RefusalError) as error:
            ending = error
        finally:
            budget.reserved = 0
        if has_critic and budget.allows(turn=True) and not budget.stopped.is_set():
            self._journal.announce(Phase("critic"))
            try:
                await critic.Critic(judge, toolbox).run()
            except BudgetSpentError as error:
                ending = ending or error
        if ending:
            raise ending
