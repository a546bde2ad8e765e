"""Running the audit, and what a person does to it while it runs or once it has ended."""

from __future__ import annotations

import asyncio
from typing import Literal

from textual.app import App

from explorer.core.errors import ExplorerError, InputError
from explorer.core.text import counted, one_line
from explorer.records.model import Item
from explorer.scenario.model import Scenario
from explorer.session.audit import Audit
from explorer.tui.dialogs import Choice, Form, Interruption, Question
from explorer.tui.lines import Line, paragraph
from explorer.tui.overview import NEEDS_MODEL
from explorer.tui.proposal import proposal_page
from explorer.tui.state import ViewState
from explorer.tui.styles import DOUBTFUL, plain
from explorer.tui.unblocking import RISK

SUGGESTED_TURNS = 10
PATIENCE_SECONDS = 0.2

Leaving = Literal["quit", "stay"]
Consent = Literal["no", "yes", "all", "stop"]

WAYS_TO_STOP: list[Choice[Leaving]] = [
    Choice("q", "quit", "Stop and quit", "after removing what the audit created"),
    Choice("s", "stay", "Stop and stay", "to go on reviewing"),
]
CONSENTS: list[Choice[Consent]] = [
    Choice("n", "no", "No", "none of it is sent"),
    Choice("y", "yes", "Yes", "run it, and replay it if it fails"),
    Choice("a", "all", "Yes to all", "do not ask again"),
    Choice("s", "stop", "No, and stop", "end the audit"),
]
PERMITS: list[Choice[Consent]] = [Choice("n", "no", "No", "it stays refused"), Choice("y", "yes", "Yes", "allow it")]


class Steering:
    def __init__(self, app: App[None], state: ViewState, audit: Audit) -> None:
        self._app = app
        self._state = state
        self._audit = audit
        self._has_session = not audit.is_new  # a new audit that cannot start leaves nothing to look at
        self._leaves_when_over = False
        self._approves_all = False
        self._asking = asyncio.Lock()
        self._running: asyncio.Task[None] | None = None
        audit.permit = self._permit
        if audit.task.approve_writes:
            audit.approve = self._approve
        state.can_continue = not audit.is_new and audit.can_continue
        if not audit.is_new:
            self._note_reach()

    def start(self) -> None:
        state = self._state
        state.running, state.stopping, state.can_continue, state.obstacle = True, False, False, ""
        self._app.run_worker(self._run())

    def pause(self) -> None:
        if not self._state.stopping:
            self._audit.pause()
            self._state.paused = True
        self._state.say(None)

    def resume(self) -> None:
        if self._state.running:
            self._audit.resume()
            self._state.paused = False
        else:
            self.start()
        self._state.say(None)

    def instruct(self) -> None:
        async def submit(text: str) -> None:
            self._audit.instruct(text)
            self._carry_on("The agent reads that on its next turn.")

        self._ask_of_model(Form("Instruct the agent", "What should it do next?", {"Instruction": ""}, submit))

    def add_turns(self) -> None:
        async def submit(text: str) -> None:
            if not (text.isdecimal() and len(text) < 7 and int(text)):
                raise InputError("Give a number of turns, such as 10.")
            self._audit.add_turns(int(text))
            self._carry_on(f"Added {counted(int(text), 'turn')}.")

        text = f"{self._state.spent.turns} of {counted(self._state.session.config.turns, 'turn')} used."
        self._ask_of_model(Form("Add turns", text, {"How many more": str(SUGGESTED_TURNS)}, submit))

    def add_item(self) -> None:
        async def submit(text: str) -> None:
            self._audit.add_item(text)
            self._state.plan.move_to(len(self._state.plan.rows))
            self._carry_on("Added to the plan.")

        self._app.push_screen(Form("Add to the plan", "Say what a correct API does.", {"Item": ""}, submit))

    def edit_item(self) -> None:
        item = self._item

        async def submit(text: str) -> None:
            self._audit.edit_item(item, text)
            if text.split() != item.text.split():
                self._state.plan.move_to(len(self._state.plan.rows))
                self._carry_on("The new wording takes its place.")

        self._app.push_screen(Form("Edit the item", "Say what a correct API does.", {"Item": item.text}, submit))

    def drop_item(self) -> None:
        self._audit.drop_item(item := self._item)
        self._state.can_continue = not self._state.running and self._audit.can_continue
        self._state.say(plain(f"Dropped: {one_line(item.text)}"))

    def interrupt(self) -> None:
        """Leave without asking. Clean-up goes on after the UI has closed, unless this comes a second time."""
        if self._running and self._state.stopping:
            self._running.cancel()
        self._stop("stay")
        self._app.exit()

    async def wind_down(self) -> None:
        """However the UI has ended, let the audit remove what it created."""
        if self._running and not self._running.done():
            self._stop("stay")
            await asyncio.wait([self._running])

    def quit(self) -> None:
        if self._state.stopping or not self._state.running:
            self.interrupt()
        elif not isinstance(self._app.screen, Question):
            text = "The findings and decisions so far are kept."
            self._app.push_screen(Question("The audit is still running", text, WAYS_TO_STOP), self._stop)

    @property
    def _item(self) -> Item:
        assert self._state.plan.selected
        return self._state.plan.selected

    async def _run(self) -> None:
        state = self._state
        try:
            self._running = asyncio.create_task(self._audit.run())
            await asyncio.shield(self._running)  # a write that is cut off midway could not be undone
        except ExplorerError as fault:
            if not self._has_session:
                raise
            state.obstacle = str(fault)
        self._has_session = True
        state.running = state.paused = state.stopping = False
        state.can_continue, state.advice = self._audit.can_continue, self._audit.review.advice()
        self._note_reach()
        state.say(None)
        if self._leaves_when_over:
            self._app.exit()

    def _note_reach(self) -> None:
        self._state.reach = self._audit.review.reach() if self._state.session.covers_everything else None

    def _stop(self, leaving: Leaving | None) -> None:
        if leaving is None:
            return
        self._leaves_when_over = leaving == "quit"
        if self._state.running:
            self._state.stopping, self._state.paused = True, False
            self._audit.stop()
            self._state.say(None)
        elif self._leaves_when_over:  # it ended while the question was open
            self._app.exit()

    def _ask_of_model(self, form: Form) -> None:
        if self._state.session.model:
            self._app.push_screen(form)
        else:
            self._state.say(plain(f"There is no agent without a model. {NEEDS_MODEL}", DOUBTFUL))

    def _carry_on(self, message: str) -> None:
        state = self._state
        if not state.session.model:
            message += f" Testing it takes a model. {NEEDS_MODEL}"
        elif not state.running and self._audit.can_continue:
            self.start()
        elif not state.running:
            message += " The budget is spent; + adds turns."
        state.say(plain(message))

    async def _approve(self, scenario: Scenario) -> bool:
        async with self._asking:
            if self._approves_all:
                return not self._state.stopping
            consent = await self._interrupt_with("Allow these writes?", list(proposal_page(scenario)), CONSENTS)
            self._approves_all = consent == "all"
            if consent == "stop":
                self._stop("stay")
            return consent in ("yes", "all")

    async def _permit(self, operation: str, why: str) -> bool:
        lines = [paragraph(operation, "bold"), paragraph(f"The agent says: {why}"), paragraph(RISK)]
        async with self._asking:
            consent = await self._interrupt_with("Allow a write for this session?", lines, PERMITS)
        return consent == "yes"

    async def _interrupt_with(self, title: str, lines: list[Line], choices: list[Choice[Consent]]) -> Consent | None:
        # A question that took over would swallow what is being typed.
        while not self._state.stopping and (self._app.screen.is_modal or self._state.filtering):
            await asyncio.sleep(PATIENCE_SECONDS)
        if self._state.stopping:
            return None
        answer: asyncio.Future[Consent | None] = asyncio.get_running_loop().create_future()
        question = Interruption(title, lines, choices)
        self._app.push_screen(question, lambda consent: None if answer.done() else answer.set_result(consent))
        while not (answer.done() or self._state.stopping):
            await asyncio.wait([answer], timeout=PATIENCE_SECONDS)
        return answer.result() if answer.done() else None
