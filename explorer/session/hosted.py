"""An audit that someone else's model runs, one tool call at a time.

A call is never cancelled, because a write that is cut off midway could not be undone. One that outlasts the
caller's patience goes on in the background, and `wait` collects its result.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from explorer.agent.briefing import briefing
from explorer.core.errors import BudgetSpentError, ExplorerError
from explorer.core.text import counted, one_line, suggestion
from explorer.core.usage import Usage
from explorer.llm.conversation import ToolSpec
from explorer.llm.prompts import prompt
from explorer.records.events import Event, Phase
from explorer.records.model import Ending, Finding
from explorer.session.audit import Audit, Task
from explorer.session.probing import Probing
from explorer.session.work import PROBES
from explorer.tools.toolbox import Output, Toolbox, tool_specs

MAX_START = 45_000  # coding agents cut a result, Claude Code at 50,000 characters
RECAP_ROOM = 2_000  # `start` has shown the description, so `probe` repeats little of it

OWN_TOOLS = {
    "start": "Call this first. Returns the guide that the other tools need, the API's description and your task.",
    "probe": "Run the programmed probes on every operation, then list their findings and the fixtures they learned.",
    "findings": "List this audit's findings, with what a person has decided on each.",
    "wait": "Collect the results of calls that were still running, or that timed out.",
}


def hosted_specs() -> list[ToolSpec]:
    no_input = {"type": "object", "properties": {}}
    own = [ToolSpec(name=name, description=text, input_schema=no_input) for name, text in OWN_TOOLS.items()]
    return [*own, *tool_specs()]


def instructions() -> str:
    return prompt("mcp_instructions")


class HostedAudit:
    """Nothing is sent or stored before the first call. `close` cleans up and ends the session."""

    def __init__(self, new_audit: Callable[[Task], Audit], task: Task, patience: float) -> None:
        self.guest = "mcp"  # recorded as the session's model
        self._new_audit = new_audit
        self._task = replace(task, probes=False, guest=self._host)
        self._patience = patience
        self._audit: Audit | None = None
        self._running: asyncio.Task[None] | None = None
        self._toolbox: Toolbox | None = None
        self._calls: list[asyncio.Task[Output]] = []  # those whose results have not been handed over
        self._one_at_a_time = asyncio.Lock()
        self._settled = asyncio.Event()  # the audit is ready for calls, or has ended without getting there
        self._leaving = asyncio.Event()
        self._phase: Phase | None = None
        self._has_guide = False

    @property
    def progress(self) -> str:
        if not (phase := self._phase):
            return "running scenarios"
        return f"{phase.name}, {phase.done} of {phase.total}" if phase.total else phase.name

    async def call(self, name: str, arguments: Any) -> Output:
        if name not in (known := [spec.name for spec in hosted_specs()]):
            return Output(f"There is no tool `{one_line(name, 60)}`.{suggestion(name, known)}", is_error=True)
        if name == "findings":
            return Output(self._findings())
        if name == "wait":
            return await self._collect(list(self._calls))
        if not (name == "probe" and (calls := [call for call in self._calls if call.get_name() == name])):
            calls = [asyncio.create_task(self._take_turn(name, arguments), name=name)]
            self._calls += calls
        return await self._collect(calls)

    async def close(self) -> None:
        if self._audit and not all(call.done() for call in self._calls):
            self._audit.stop()
        self._leaving.set()
        await asyncio.gather(*self._calls)
        if self._running:
            await self._running

    async def _collect(self, calls: list[asyncio.Task[Output]]) -> Output:
        if not calls:
            return Output("No call is running.")
        done, pending = await asyncio.wait(calls, timeout=self._patience)
        self._calls = [call for call in self._calls if call not in done]
        outputs = [call.result() for call in calls if call in done]
        texts = [output.text for output in outputs]
        if pending:
            texts.append(f"Still running ({self.progress}). Do not send it again: call `wait` for the result.")
        return Output("\n\n".join(texts), is_error=any(output.is_error for output in outputs))

    async def _take_turn(self, name: str, arguments: Any) -> Output:
        async with self._one_at_a_time:
            try:
                return await self._run(await self._connected(), name, arguments)
            except BudgetSpentError as spent:
                self._leaving.set()
                return Output(f"The audit ended because {spent}. `findings` lists what it found.", is_error=True)
            except ExplorerError as fault:
                text = self._toolbox.context.secrets.mask(str(fault)) if self._toolbox else str(fault)
                return Output(f"{text} After that, call `{name}` again.", is_error=True)

    async def _connected(self) -> Toolbox:
        if not (self._toolbox or self._leaving.is_set()):
            await self._connect()
        if self._leaving.is_set() or not self._toolbox:
            if self._audit:
                self._audit.budget.check()
            raise BudgetSpentError("it was stopped")
        return self._toolbox

    async def _connect(self) -> None:
        """Raises if the API cannot be audited now, which leaves the next call free to try again."""
        self._audit = audit = self._new_audit(self._task)
        session = audit.review.session
        session.model, session.hosted = self.guest, True
        audit.budget.charge(Usage(), cost=None)  # only the client knows what its model costs
        audit.review.subscribe(self._follow)
        self._settled.clear()
        self._running = running = asyncio.create_task(audit.run())
        running.add_done_callback(lambda _: self._settled.set())
        await self._settled.wait()
        if running.done():
            self._running = None
            if fault := running.exception():
                self._audit = None
                raise fault
            if session.ending is Ending.FAULT:
                raise ExplorerError(session.reason)

    async def _host(self, toolbox: Toolbox) -> None:
        """Stands where the agent would, and keeps the audit open until the guest leaves or the budget is spent."""
        self._toolbox, budget = toolbox, toolbox.context.budget
        if self._task.explores:
            toolbox.probes = self._new_probing(toolbox)
        budget.pause()
        self._settled.set()
        await self._leaving.wait()
        await asyncio.gather(*self._calls)
        budget.check()

    def _new_probing(self, toolbox: Toolbox) -> Probing:
        async def note_finished() -> None:
            toolbox.journal.session.finished.append(PROBES)

        return Probing(toolbox, note_finished, patience=None)

    def _follow(self, event: Event) -> None:
        if isinstance(event, Phase):
            self._phase = event

    async def _run(self, toolbox: Toolbox, name: str, arguments: Any) -> Output:
        budget, self._phase = toolbox.context.budget, None
        budget.resume()  # the time limit leaves out the time that the guest takes to think
        try:
            if name == "start":
                return Output(self._start(toolbox))
            if name == "probe":
                return Output(await self._probe(toolbox))
            output = await toolbox.call(name, arguments)
        finally:
            budget.pause()
        status = prompt("mcp_status", has_guide=self._has_guide, items=toolbox.agenda.open)
        return replace(output, text="\n\n".join(filter(None, [output.text, toolbox.news.take(), status])))

    def _start(self, toolbox: Toolbox) -> str:
        self._has_guide, explores = True, self._task.explores
        needs_probes = (explores or toolbox.agenda.for_probes) and PROBES not in toolbox.journal.session.finished
        room = MAX_START
        while True:
            text = prompt("mcp", briefing=briefing(toolbox, explores=explores, room=room), needs_probes=needs_probes)
            if len(text) <= MAX_START or room <= RECAP_ROOM:
                return text
            room = room * 2 // 3

    async def _probe(self, toolbox: Toolbox) -> str:
        session, explores = toolbox.journal.session, self._task.explores
        if not (explores or toolbox.agenda.for_probes):
            return "No item of the checklist is left for the probes."
        try:
            if PROBES not in session.finished:
                await (toolbox.probes or self._new_probing(toolbox)).finish()
        except ExplorerError:
            toolbox.probes = toolbox.probes and self._new_probing(toolbox)  # so that the guest can call it again
            raise
        finally:
            session.probes = True  # no sooner, or `explorer open` would offer to resume them while they run
        toolbox.news.catch_up()  # the briefing tells it all
        return f"The probes are done.\n\n{briefing(toolbox, explores=explores, room=RECAP_ROOM)}"

    def _findings(self) -> str:
        if not (self._audit and (findings := self._audit.review.findings())):
            return "No findings yet."
        heading = f"{self._audit.review.session.id} has {counted(len(findings), 'finding')}."
        return "\n".join([f"{heading} A person reviews them with `explorer open`.", *map(_finding_text, findings)])


def _finding_text(finding: Finding) -> str:
    reason = finding.decisions[-1].reason if finding.decisions else ""
    status = f"{finding.status}: {one_line(reason)}" if reason else finding.status
    violation = finding.evidence.violations[0]
    return (
        f"{finding.id} {finding.severity} ({status}) {finding.operation}: {one_line(finding.title)}\n"
        f"  expected {one_line(violation.expectation.holds)}; saw {one_line(', '.join(violation.observed))}"
    )
