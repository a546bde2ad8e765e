"""One audit: starting it, steering it, and carrying it on."""

from __future__ import annotations

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from typing import get_args

from explorer.apimap.document import MapDocument
from explorer.apimap.mending import save_request
from explorer.apimap.overlay import Overlay
from explorer.client.budget import Budget
from explorer.client.client import Client, open_client
from explorer.client.connecting import check_access, idle_patterns, keeping_api_up
from explorer.client.context import Context
from explorer.client.fetching import read_description
from explorer.config.models import Role
from explorer.config.settings import Config
from explorer.core.errors import BudgetSpentError, ExplorerError, InputError
from explorer.core.text import counted
from explorer.discover.draft import drafted_context
from explorer.discover.storing import current_document
from explorer.llm.model import Model
from explorer.llm.opening import open_model
from explorer.llm.preflight import require_working
from explorer.planning.checklists.model import Checklist
from explorer.planning.checklists.reading import read_checklist
from explorer.planning.revisions import revisions
from explorer.records.events import Phase
from explorer.records.model import Ending, Item, Session
from explorer.runner.runner import Runner
from explorer.scenario.model import ANONYMOUS, INVALID
from explorer.session.campaign import PASSES
from explorer.session.review import BAD_INPUT, INCOMPLETE, Review
from explorer.session.work import AGENT, KEPT, PROBES, Task, Work, parts_left
from explorer.spec.model import Description
from explorer.store.check_files import checks_in
from explorer.store.checks import KeptChecks
from explorer.store.decisions import Decisions
from explorer.store.journal import Journal
from explorer.store.lease import lease
from explorer.store.store import Store
from explorer.tools.agenda import Agenda
from explorer.tools.steering import Approve, Permit, Steering
from explorer.tools.toolbox import Toolbox
from explorer.verify.examiner import Examiner
from explorer.verify.remembering import recall

__all__ = ["Audit", "Task"]

HEARTBEAT_SECONDS = 0.5

_WRITES = {
    "none": "Writes are off, so only reads are tested. --writes own allows them.",
    "own": "Writes are on: explorer creates, changes and deletes records of its own. --writes none only reads.",
    "any": "Writes are on, with no guard: explorer may change or delete existing data.",
}


class Audit:
    """Construct it, subscribe to `review`, then await `run`. After it has ended, `run` carries it on."""

    def __init__(self, config: Config, task: Task, store: Store, session: Session | None = None) -> None:
        if not config.url:
            raise InputError("Which API? Give its URL, as in `explorer http://127.0.0.1:8000`, or try `explorer demo`.")
        self.task = task
        self.is_new = session is None
        self.approve: Approve | None = None
        self.permit: Permit | None = None  # asks the person to `allow` an operation
        Decisions().rulings()  # a damaged file is bad input, to be reported before anything is sent
        Overlay.read()
        KeptChecks(config.url)
        for check in checks_in(map(str, task.files)):
            check.require_actors([*config.actors, ANONYMOUS, INVALID])
        self._checklist = read_checklist(task.checklist) if task.checklist else Checklist()
        self._journal = Journal(store, session or store.add_session(_new_session(config, task)))
        self.review = Review(self._journal)
        self.budget = Budget(config, self._journal.session.spent)
        self.budget.pause()  # its clock runs only while the audit does
        self._agenda = Agenda(self._journal)
        self._steering = Steering()
        self._has_started = not self.is_new
        self._is_running = False
        self._bad_input = False
        self._context: Context | None = None  # while it runs

    @classmethod
    def reopen(cls, store: Store, name: str | None, current: Config) -> Audit:
        """A stored session. `current` supplies the secrets that are written out in today's config."""
        session = store.session(name)
        session.config = session.config.with_secrets_of(current)
        task = Task(explores=session.explores, probes=session.probes, approve_writes=session.approves_writes)
        return cls(session.config, task, store, session)

    @property
    def exit_code(self) -> int:
        code = self.review.exit_code
        return BAD_INPUT if self._bad_input and code == INCOMPLETE else code

    @property
    def can_continue(self) -> bool:
        left = parts_left(self._journal.session)
        return not self._is_running and bool(left) and self.budget.allows(turn=left == [AGENT])

    @property
    def paused(self) -> bool:
        return self._is_running and self.budget.paused

    def pause(self) -> None:
        self.budget.pause()

    def resume(self) -> None:
        if self._is_running:
            self.budget.resume()

    def stop(self) -> None:
        """End soon, after cleaning up."""
        self.budget.stop()

    def instruct(self, text: str) -> None:
        """The model reads it before its next turn."""
        self._reopen_agent()
        self._steering.instructions.append(text.strip())
        self._journal.notice("info", f"You told the agent: {text.strip()}")

    def add_turns(self, count: int) -> None:
        self._reopen_agent()
        self._journal.session.config.turns += count
        self._journal.record_spent(self.budget.spent)

    def switch_model(self, name: str | None, url: str | None, key: str | None) -> None:
        """Have another model take up the agent's work."""
        session = self._journal.session
        if not session.hosted:
            session.config.switch_model(name, url, key)
            session.model = session.config.model_name
        if session.model:
            self._reopen_agent()

    def allow(self, operation: str) -> None:
        """Admit an unknown write for the rest of this session, and have the probes take it up."""
        self._journal.session.config.allow.append(operation)
        self._probe_again()

    def give_value(self, scope: str, name: str, value: object) -> None:
        """As in `[values]`, for the rest of this session. `scope` is a pattern of operations, or empty for all."""
        values = self._journal.session.config.values
        (values.setdefault(scope, {}) if scope else values)[name] = value
        self._probe_again()

    def mend(self, operation: str, request: str) -> None:
        """Keep a person's request for an operation in the map's file, and have the probes try it."""
        save_request(operation, request)
        self._probe_again()

    def _probe_again(self) -> None:
        self._steering.unblockings += 1
        self._reopen(PROBES, *PASSES)
        self._journal.record_spent(self.budget.spent)

    def current_map(self) -> MapDocument | None:
        if self._context and self._context.api_map.recipes:
            return current_document(self._context).model_copy(update={"questions": self.review.gaps()})
        return self.review.stored_map()

    async def _allow_if(self, permit: Permit, operation: str, why: str) -> bool:
        if is_allowed := await permit(operation, why):
            self.allow(operation)
        return is_allowed

    def add_item(self, text: str) -> None:
        self._agenda.add_own(text)
        self._reopen(KEPT, AGENT)

    def edit_item(self, item: Item, text: str) -> None:
        if text.split() != item.text.split():
            self._agenda.add_own(text, beside=item)
            self._reopen(KEPT, AGENT)

    def drop_item(self, item: Item) -> None:
        self._agenda.drop(item)

    def _reopen_agent(self) -> None:
        if self._journal.session.hosted:
            raise InputError("This audit's model is an MCP client's, which explorer cannot call. Ask it there.")
        if not self._journal.session.model:
            raise InputError("This audit has no model. Set ANTHROPIC_API_KEY, or give --model-url, and start another.")
        self._reopen(AGENT)

    def _reopen(self, *parts: str) -> None:
        finished = self._journal.session.finished
        finished[:] = [part for part in finished if part not in parts]

    async def run(self) -> None:
        """Raises InputError if the audit cannot start. After that, how it ended is in the session."""
        journal, session = self._journal, self._journal.session
        self.budget.restart()
        self._is_running = True
        try:
            async with AsyncExitStack() as resources:
                resources.enter_context(lease(journal.store, session))
                models = self._open_models(resources)
                runner = Runner(await self._connect(resources))
                if self.budget.turns_left:
                    await require_working(models.values(), partial(journal.notice, "warning"))
                self._has_started, session.ending, session.reason = True, Ending.UNFINISHED, ""
                resources.callback(asyncio.create_task(self._beat()).cancel)
                self._context = runner.context
                ending, reason = await self._work(runner, models)
                journal.announce(Phase("cleaning up"))
                await runner.cleanup.sweep()
                await runner.client.watch.finish()
                session.ending, session.reason = ending, runner.context.secrets.mask(reason)
        finally:
            self._is_running, self._context = False, None
            self.budget.pause()
            if not self._has_started:
                journal.store.discard_session(session)
        journal.record_spent(self.budget.spent)
        journal.announce(Phase("done"))

    def _open_models(self, resources: AsyncExitStack) -> dict[Role, Model]:
        session, models = self._journal.session, {}
        for role in get_args(Role) if session.model and not session.hosted else ():
            if not (model := open_model(session.config, role)):
                raise InputError(f"This audit uses {session.model}. Set ANTHROPIC_API_KEY to carry it on.")
            resources.push_async_callback(model.aclose)
            models[role] = model
        return models

    async def _connect(self, resources: AsyncExitStack) -> Client:
        journal, session = self._journal, self._journal.session
        journal.announce(Phase("starting the server" if session.config.server.start else "connecting"))
        await resources.enter_async_context(keeping_api_up(session.config))
        if journal.store.description(session) is None:
            self.review.description = await read_description(session.config, journal)
            session.api = self.review.description.title or session.api
            _require_work(session, self.review.description)
            journal.store.save_description(session, self.review.description.dump())
        context = drafted_context(session.config, self.review.description, journal)
        client = await resources.enter_async_context(open_client(context))
        await check_access(client)
        context.budget = self.budget  # signing in is outside the limits
        context.is_watched = True
        return client

    async def _beat(self) -> None:
        while True:
            self._journal.record_spent(self.budget.spent)
            await asyncio.sleep(HEARTBEAT_SECONDS)

    async def _work(self, runner: Runner, models: dict[Role, Model]) -> tuple[Ending, str]:
        self._steering.approve = self.approve if self.task.approve_writes else None
        self._steering.permit = partial(self._allow_if, self.permit) if self.permit else None
        try:
            self._introduce(runner.context)
            self._take_checklist()
            toolbox = Toolbox(Examiner(runner, recall(self._journal)), self._agenda, self._steering)
            await Work(toolbox, self.task, models).run()
        except BudgetSpentError as spent:
            return Ending.STOPPED if self.budget.stopped.is_set() else Ending.COMPLETE, str(spent)
        except ExplorerError as fault:
            self._bad_input = isinstance(fault, InputError)
            return Ending.FAULT, str(fault)
        if self._was_shut_out():
            return Ending.FAULT, "no operation answered with a success. `explorer coverage` says why."
        return Ending.COMPLETE, ""

    def _was_shut_out(self) -> bool:
        """Whether the probes tried every operation, and nobody got into one."""
        session, reach = self._journal.session, self.review.reach()
        return session.explores and session.probes and reach.total > 0 and not reach.reached

    def _take_checklist(self) -> None:
        """Where explorer wrote the file, each change that was made to it is a decision."""
        journal, items = self._journal, self._checklist.items
        store, session = journal.store, journal.session
        if items and session.checklist and not self._agenda.items:
            journal.notice("info", f"Read {counted(len(items), 'item')} from {session.checklist}.")
            for part in self._checklist.left_out:
                journal.notice("warning", f"Left out of {session.checklist}: {part}")
            written, was_run = store.remembered_plan(session.api, session.checklist)
            changes = revisions(written, items, count_kept=not was_run)
            for change in changes:
                journal.put(change)
            if changes:
                store.remember_plan(session.api, session.checklist, items, was_run=True)
        self._agenda.add(items)

    def _introduce(self, context: Context) -> None:
        notice, session = self._journal.notice, self._journal.session
        if session.finished:
            return
        if self.task.intro:
            notice("info", self.task.intro)
        elif not session.config.model and not session.model:
            notice("info", "ANTHROPIC_API_KEY is not set, so no model is used.")
        for warning in (*context.description.warnings, *idle_patterns(context.config, context.description)):
            notice("warning", warning)
        if not (context.description.operations or session.files):
            notice("warning", "No description of the API was found. Give one with --spec.")
        if not (session.probes or session.model or session.checklist or session.files):
            notice("warning", "With no probes, no model and no checklist, nothing is tested.")
        for complaint in context.overlay.take_complaints():
            notice("warning", context.secrets.mask(complaint))
        if context.config.insecure:
            notice("warning", "Certificates are not checked, so anyone on the way to the API could read the logins.")
        notice("info", _WRITES[context.config.write_mode])


def _new_session(config: Config, task: Task) -> Session:
    return Session(
        api=config.url,
        config=config,
        explores=task.explores,
        probes=task.probes,
        kind="map" if task.only_maps else "audit",
        only=task.only,
        approves_writes=task.approve_writes,
        checklist=task.checklist.name if task.checklist else None,
        files=list(map(str, task.files)),
        demo_bugs=task.demo_bugs,
        model=config.model_name,
    )


def _require_work(session: Session, description: Description) -> None:
    """An audit that can test nothing must not pass for a clean one."""
    if session.model or session.checklist or session.files or description.covered_by(session.config):
        return
    if description.operations:
        raise InputError("--include and --exclude leave no operation to test. `explorer operations` lists them.")
    raise InputError(f"No description was found at {session.config.url}, and the probes need one. Give it with --spec.")
