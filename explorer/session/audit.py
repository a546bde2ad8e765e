"""One audit, from checking its inputs to cleaning up after it."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from explorer.agent.loop import Agent
from explorer.core.config import Config
from explorer.core.errors import BudgetSpentError, ExplorerError, InputError
from explorer.core.events import Phase
from explorer.core.records import Claim, Ending, Item, ItemStatus, Session, Verdict
from explorer.core.scenario import Scenario
from explorer.core.text import counted
from explorer.core.usage import Usage
from explorer.llm.calls import Consultant
from explorer.llm.model import Model
from explorer.planning.checklist import read_checklist
from explorer.probes.campaign import Campaign
from explorer.run.budget import Budget
from explorer.run.client import Client
from explorer.run.runner import Runner
from explorer.session.discovery import check_access, read_description
from explorer.session.review import BAD_INPUT, INCOMPLETE, Review
from explorer.store.journal import Journal
from explorer.store.store import Store
from explorer.toolbox.agenda import Agenda
from explorer.toolbox.toolbox import Toolbox
from explorer.verify.examiner import Examiner

HEARTBEAT_SECONDS = 0.5


@dataclass(frozen=True)
class Task:
    """What to do. `stored` holds scenarios that come with the checklist, by the text of their item."""

    checklist: Path | None = None
    explores: bool = True
    probes: bool = True
    stored: Mapping[str, Sequence[Scenario]] = field(default_factory=dict)
    intro: str = ""
    before_tests: str = ""  # a command that starts the API again, for one that ends with the audit


class Audit:
    """Construct it, subscribe to `review`, then await `run`."""

    def __init__(self, config: Config, task: Task, store: Store) -> None:
        if not config.url:
            raise InputError("Which API? Give its URL, as in `explorer http://127.0.0.1:8000`, or try `explorer demo`.")
        self._task = task
        self._items = read_checklist(task.checklist) if task.checklist else []
        self._model = _model(config)
        self._bad_input = False
        session = Session(
            api=config.url,
            config=config,
            explores=task.explores,
            probes=task.probes,
            checklist=task.checklist.name if task.checklist else None,
            model=config.model_name,
        )
        self._journal = Journal(store, store.add_session(session))
        self.budget = Budget(config)
        self.review = Review(self._journal)

    @property
    def exit_code(self) -> int:
        code = self.review.exit_code
        return BAD_INPUT if self._bad_input and code == INCOMPLETE else code

    def stop(self) -> None:
        """End soon, after cleaning up."""
        self.budget.stop()

    async def run(self) -> None:
        """Raises InputError if the audit cannot start. After that, how it ended is in the session."""
        try:
            client = await self._connect()
        except BaseException:
            self._journal.store.discard_session(self._journal.session)
            raise
        runner = Runner(client)
        heartbeat = asyncio.create_task(self._beat())
        try:
            ending, reason = await self._work(Toolbox(Examiner(runner), Agenda(self._journal)))
            self._journal.announce(Phase("cleaning up"))
            await runner.janitor.sweep()
            self._journal.session.ending, self._journal.session.reason = ending, client.secrets.mask(reason)
        finally:
            heartbeat.cancel()
            await client.aclose()
            if self._model:
                await self._model.aclose()
        self._journal.record_spent(self.budget.spent)
        self._journal.announce(Phase("done"))

    async def _connect(self) -> Client:
        journal, session = self._journal, self._journal.session
        journal.announce(Phase("connecting"))
        description = await read_description(session.config, journal)
        session.api = description.title or session.api
        journal.store.save_description(session, description.dump())
        self.review.description = description
        client = Client(session.config, description, journal, Budget(Config()))
        try:
            await check_access(client)
        except BaseException:
            await client.aclose()
            raise
        client.budget = self.budget
        return client

    async def _beat(self) -> None:
        while True:
            self._journal.record_spent(self.budget.spent)
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _work(self, toolbox: Toolbox) -> tuple[Ending, str]:
        try:
            self._introduce(toolbox)
            toolbox.agenda.add(self._items)
            await self._run_kept(toolbox)
            if self._task.probes and self._task.explores:
                campaign = Campaign(toolbox.examiner, toolbox.operations, toolbox.fixtures)
                await campaign.run()
                toolbox.probe_further = campaign.extend
            if self._model and (self._task.explores or toolbox.agenda.open):
                self._journal.announce(Phase("agent"))
                await Agent(Consultant(self._model, toolbox.client), toolbox, explores=self._task.explores).run()
        except BudgetSpentError as spent:
            return Ending.STOPPED if self.budget.stopped.is_set() else Ending.COMPLETE, str(spent)
        except ExplorerError as fault:
            self._bad_input = isinstance(fault, InputError)
            return Ending.FAULT, str(fault)
        return Ending.COMPLETE, ""

    def _introduce(self, toolbox: Toolbox) -> None:
        config, notice = toolbox.client.config, self._journal.notice
        if self._task.intro:
            notice("info", self._task.intro)
        for warning in toolbox.client.description.warnings:
            notice("warning", warning)
        if not toolbox.client.description.operations:
            notice("warning", "No description of the API was found. Give one with --spec.")
        if config.write_mode == "none":
            notice("info", "Writes are off, so only reads are tested. --writes own allows them.")

    async def _run_kept(self, toolbox: Toolbox) -> None:
        """Run the scenarios that earlier audits wrote for unchanged items."""
        items = toolbox.agenda.open
        for done, item in enumerate(items):
            self._journal.announce(Phase("checklist", done, len(items)))
            results = [await toolbox.examiner.examine(claim) for claim in self._kept_claims(item)]
            for result in results:
                toolbox.agenda.record(result, keep=False)
            stale = [result.check for result in results if result.check.verdict in (Verdict.BLOCKED, Verdict.ERROR)]
            if stale and item.status is not ItemStatus.VIOLATED:
                reason = f"{counted(len(stale), 'kept scenario')} could not run: {stale[0].reason}"
                toolbox.agenda.mark(item, ItemStatus.BLOCKED, reason)
            elif not results and not self._model:
                toolbox.agenda.mark(item, ItemStatus.NOT_REACHED, "it has no kept scenarios, and there is no model")

    def _kept_claims(self, item: Item) -> list[Claim]:
        stored = [Claim(scenario=s, origin="checklist", item=item.key) for s in self._task.stored.get(item.text, [])]
        kept = self._journal.store.kept(self._journal.session.api, item.key)
        return stored or [claim.model_copy(update={"origin": "checklist"}) for claim in kept]


def _model(config: Config) -> Model | None:
    if not (name := config.model_name):
        return None
    model = Model(name, config.model_url, config.reveal(config.model_key), prices=config.prices)
    if config.max_cost and model.cost(Usage()) is None:
        raise InputError(f'--max-cost needs a price for {name}. Add [prices."{name}"] to the config, or use --turns.')
    return model
