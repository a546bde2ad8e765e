"""The work of an audit, in order. Each part notes that it is finished, so that a resumed audit skips it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from explorer.agent import critic
from explorer.agent.team import Team
from explorer.apimap.overlay import Overlay
from explorer.config.models import Role
from explorer.core.errors import BudgetSpentError, ExplorerError, RefusalError
from explorer.llm.calls import Consultant
from explorer.llm.model import Model
from explorer.planning.checklists.markdown import parse_markdown
from explorer.planning.planner import draft_plan
from explorer.recheck.missed import retest_missed
from explorer.records.events import REVIEWING_PLAN, Phase
from explorer.records.model import Claim, Item, ItemStatus, Session
from explorer.scenario.model import ANONYMOUS, Scenario
from explorer.session import kept
from explorer.session.campaign import PASSES, Campaign
from explorer.session.probing import Probing
from explorer.store.check_files import checks_in
from explorer.store.checks import KeptChecks
from explorer.tools.toolbox import Toolbox
from explorer.verify.fresh_start import FreshStart

PLAN, KEPT, PROBES, AGENT = "plan", "kept scenarios", "probes", "agent"
TURNS_PER_CRITIC_TURN = 5


@dataclass(frozen=True)
class Task:
    """What to do. `stored` holds scenarios that come with the checklist, by the text of their item."""

    checklist: Path | None = None
    files: Sequence[Path] = ()  # of scenarios, to run in place of all else
    explores: bool = True
    probes: bool = True
    approve_writes: bool = False
    review_plan: bool = False
    only_maps: bool = False  # learn the API, and probe nothing
    only: list[str] | None = None  # see Session.only
    stored: Mapping[str, Sequence[Scenario]] = field(default_factory=dict)
    causes: Mapping[str, str] = field(default_factory=dict)  # what the probes would call the bug behind such an item
    keeps_the_map: bool = True  # False for a passing API, whose map would be laid over the person's own
    demo_bugs: str | None = None  # see Session.demo_bugs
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
        try:
            await self._do_parts()
            if self._task.guest:
                await self._task.guest(self._toolbox)
        finally:
            self._toolbox.notebook.save(self._toolbox.agenda.items)
            if self._task.keeps_the_map:
                self._toolbox.teacher.save()

    async def _do_parts(self) -> None:
        """A person may reopen a part at any time, also while the closing checks run."""
        session = self._journal.session
        parts = {PLAN: self._plan, KEPT: self._run_kept, PROBES: self._probe, AGENT: self._consult}
        while left := parts_left(session):
            try:
                await parts[left[0]]()
            except BudgetSpentError:
                with suppress(BudgetSpentError):  # where only the turns have run out, requests can still be sent
                    await self._close()
                raise
            if left[0] != PROBES:  # which may have to run again
                session.finished.append(left[0])
            if not parts_left(session):
                await self._close()

    async def _close(self) -> None:
        examiner, session = self._toolbox.examiner, self._journal.session
        if self._task.only_maps:
            return
        if session.covers_everything and not session.hosted:
            await retest_missed(examiner)
        await FreshStart(examiner, self._toolbox.retract).run()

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
            toolbox.agenda.add(item for item in parse_markdown(plan.markdown()).items if not item.probed_operation)
        context.budget.pause()
        self._journal.announce(Phase(REVIEWING_PLAN))
        self._journal.notice("info", "Review the plan in pane 2: a adds, e edits, x drops. Then p starts the audit.")
        await context.budget.unpaused()
        toolbox.agenda.keep_the_rest()

    async def _run_kept(self) -> None:
        """Run the files of `explorer run`, or else the scenarios that exist already for open items."""
        toolbox, session = self._toolbox, self._journal.session
        if session.files:
            await kept.run_files(toolbox, checks_in(session.files))
            return
        checks = KeptChecks(session.api)
        for done, item in enumerate(items := toolbox.agenda.open):
            self._journal.announce(Phase("checklist", done, len(items)))
            if claims := self._stored_claims(item) or await kept.claims_for(toolbox, item, checks):
                await kept.run_for_item(toolbox, item, claims)
            elif not session.model and item.is_owed:
                toolbox.agenda.mark(item, ItemStatus.NOT_REACHED, "it has no scenario yet")
        if session.explores and not session.probes:  # else they wait for the map
            await kept.run_the_rest(toolbox)

    def _stored_claims(self, item: Item) -> list[Claim]:
        related = [cause for text, cause in self._task.causes.items() if text == item.text]
        scenarios = self._task.stored.get(item.text, [])
        return [Claim(scenario=scenario, origin="checklist", item=item.key, related=related) for scenario in scenarios]

    async def _probe(self) -> None:
        """In an exploration with a model, the agent works beside the probes."""
        toolbox, session = self._toolbox, self._journal.session
        if self._task.only_maps:
            await Campaign(toolbox.examiner).map()
        if self._task.only_maps or not (session.explores or toolbox.agenda.for_probes):
            session.finished.append(PROBES)
            return
        api_map = toolbox.context.api_map
        self._take_mended_requests()
        if not api_map.recipes:
            api_map.fixtures.clear()  # an interrupted audit tries its stored recipes again, under the same names
        probing = Probing(toolbox, partial(self._after_probes, toolbox.steering.unblockings))
        toolbox.probes = probing if session.explores else None
        try:
            if session.explores and AGENT in parts_left(session):
                await probing.draft()
                await self._consult()
                session.finished.append(AGENT)
            await probing.finish()
        finally:
            await probing.cancel()

    def _take_mended_requests(self) -> None:
        context = self._toolbox.context
        if self._toolbox.steering.unblockings and (overlay := Overlay.read()).text != context.overlay.text:
            context.overlay = overlay
            overlay.lay_over(context.api_map, context.description, [*context.config.actors, ANONYMOUS])

    async def _after_probes(self, unblockings: int) -> None:
        session = self._journal.session
        if unblockings != self._toolbox.steering.unblockings:  # the person has opened up more meanwhile
            session.finished[:] = [part for part in session.finished if part not in PASSES]
            return
        if session.explores:
            await kept.run_the_rest(self._toolbox)
        session.finished.append(PROBES)

    async def _consult(self) -> None:
        toolbox, explores, budget = self._toolbox, self._journal.session.explores, self._toolbox.context.budget
        agent, judge = self._consultant("execution"), self._consultant("judgment")
        if not (agent and judge and (explores or toolbox.agenda.open or toolbox.steering.instructions)):
            return
        has_critic = toolbox.context.config.critic
        budget.reserved = min(critic.MAX_TURNS, budget.turns_left // TURNS_PER_CRITIC_TURN) * has_critic
        ending: ExplorerError | None = None
        try:
            await Team(agent, toolbox, explores=explores).run()
        except ExplorerError as error:  # the probes need no model, so they go on
            ending = error
        finally:
            budget.reserved = 0
        if toolbox.probes:
            await toolbox.probes.finish()
        has_model = ending is None or isinstance(ending, BudgetSpentError | RefusalError)
        if has_critic and has_model and budget.allows(turn=True) and not budget.stopped.is_set():
            self._journal.announce(Phase("critic"))
            try:
                await critic.Critic(judge, toolbox).run()
            except BudgetSpentError as error:
                ending = ending or error
        if ending:
            raise ending
