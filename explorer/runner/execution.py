"""Sending the steps of one run, and remembering what they answered and made."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from explorer.apimap.model import Resource
from explorer.client.client import Cleared, Client
from explorer.client.ledger import MIN_FRESH_LENGTH
from explorer.client.messages import Call, Response
from explorer.core.errors import BlockedError, ScenarioError, StalledError
from explorer.records.model import Exchange, Leftover, Purpose, TrailStep
from explorer.runner.cleanup import Cleanup
from explorer.runner.removing import Removal
from explorer.runner.rendering import Renderer
from explorer.runner.undoing import aids_to_removal, derived_undo, has_created, may_have_created, undo_in_place
from explorer.scenario import templates
from explorer.scenario.evaluation import Scope
from explorer.scenario.expressions import Kind
from explorer.scenario.model import DROPPED, READ_METHODS, UNTIL_INTERVAL, UNTIL_SECONDS, Step, Undo
from explorer.scenario.request_parts import MAX_TIMES
from explorer.spec.mismatches import operation_of
from explorer.spec.model import Operation
from explorer.spec.step_encoding import with_encoding

Made = tuple[Step, Undo | None, Leftover]


@dataclass(frozen=True)
class Performed:
    """All that a run knows of one step, for another run to build on."""

    step: Step
    answers: list[Response]
    values: dict[str, Any]
    fresh: list[str]
    operation: Operation | None
    made: list[Made]

    @property
    def leftovers(self) -> list[Leftover]:
        return [leftover for _, _, leftover in self.made]


class Execution:
    def __init__(self, client: Client, cleanup: Cleanup, parent: Execution | None = None) -> None:
        """With a `parent`, this run reads what the parent made, and leaves it for the parent to remove."""
        self._client = client
        self._context = client.context
        self._cleanup = cleanup
        self._parent = parent
        self.restarts: int = parent.restarts if parent else client.supervision.restarts  # of the server, at its start
        self._kinds: dict[str, Kind] = dict(parent._kinds) if parent else {}
        self.scope = Scope(self._kinds, client.actors.field, self._note_fresh)
        self.scope.values |= parent.scope.values if parent else {}
        self._renderer = Renderer(self.scope, self._context.config.url)
        self.answers: dict[str, list[Response]] = dict(parent.answers) if parent else {}
        self._operations: dict[str, Operation] = dict(parent._operations) if parent else {}  # by step
        self._trail: int | None = parent._trail if parent else None
        self.fresh: dict[str, list[str]] = dict(parent.fresh) if parent else {}  # the values made up for each step
        self.succeeds: str | None = None  # the scenario's own rule
        self.judges: Sequence[int] = ()
        self.is_replay = False  # it may go past the limit on leftovers, or no finding could be filed
        self.exchanges: list[Exchange] = []
        self.later_writes: list[Step] = []  # those that may have taken effect, of the runs that built on this one
        self._step_id = ""
        self._resources: dict[str, Resource] = {}  # by step, those that are still being learnt
        self._made: list[Made] = []
        self._borrowed: list[Made] = [*parent._borrowed, *parent._made] if parent else []  # not this run's to remove

    async def perform(self, group: Sequence[Step], purpose: Purpose = "step") -> None:
        """Send one step, or a group of `together` steps at once."""
        self._step_id = group[0].id
        self.fresh[self._step_id] = []
        for step in group:
            for name, value in step.let.items():
                self.scope.values[name] = templates.render(value, self.scope.evaluate)
        if delay := max(step.wait for step in group):
            await asyncio.sleep(delay)
        sends = [(step, await self._clear(call, purpose)) for step in group for call in self._calls(step)]
        trails = {step.id: self._extend_trail(step, purpose) for step in group}
        sends = [(step, replace(cleared, step=step.id, trail=trails[step.id])) for step, cleared in sends]
        self._start_answers(group)
        for step, cleared in sends:
            if not step.undo and (leftover := await self._cleanup.note_change(cleared)):
                self._made.append((step, None, leftover))
        try:
            if group[0].together and len(sends) > 1:
                await self._release_together(sends)
            else:
                for step, cleared in sends:
                    self._take(step, await self._send(step, cleared))
                    if step.follow:
                        await self._follow(step, step.follow, cleared)
        finally:
            for step in group:
                await self._note_effects(step)
            self._tell_parents_of([step for step, cleared in sends if self._may_have_written(step, cleared)])

    def hand_over(self, step: Step) -> Performed:
        """Leave it to the caller to remove what a step made."""
        made = [entry for entry in self._made if entry[0].id == step.id]
        self._made = [entry for entry in self._made if entry[0].id != step.id]
        self._borrowed += made
        values = {name: self.scope.values[name] for name in step.binds}
        return Performed(step, self.answers[step.id], values, self.fresh[step.id], self._operations.get(step.id), made)

    def adopt(self, performed: Performed) -> None:
        """Go on as if this run had performed the set-up step."""
        step = performed.step
        self.answers[step.id], self.fresh[step.id] = performed.answers, performed.fresh
        self._kinds[step.id] = step.kind
        self.scope.values |= performed.values
        self._operations |= {step.id: performed.operation} if performed.operation else {}
        self._borrowed += performed.made
        self._extend_trail(step, "setup")

    async def clean_up(self) -> None:
        answers = await self._cleanup.sweep([leftover for _, _, leftover in self._made])
        self.exchanges += [answer.exchange for answer in answers]

    async def reconsider(self, step: Step, resource: Resource) -> None:
        """Note anew what a step made, now that a trial has shown its key and the way to undo it."""
        for answer in self.answers[step.id]:
            if answer.is_success:
                answer.new_keys = ()
                self._client.ledger.claim_resource(resource, answer)
        self._resources[step.id] = resource
        self.forget(step.id)
        await self._note_effects(step, is_creation=True)

    def forget(self, step_id: str) -> None:
        """Take back that a step made something."""
        for made, _, leftover in self._made:
            if made.id == step_id:
                self._cleanup.forget(leftover.number)
        self._made = [entry for entry in self._made if entry[0].id != step_id]

    def as_run(self, step: Step) -> Step:
        """The step with all that this run worked out for it, so that it needs no description."""
        return self._with_encoding(self.with_undo(step))

    def with_undo(self, step: Step) -> Step:
        """The step with the undo that this run worked out for it, and the actor who was allowed to send it."""
        for made, undo, leftover in [*self._made, *self._borrowed]:
            if made.id == step.id and undo and leftover.undo and (step.undo or self._called_one_operation(step)):
                actor = None if leftover.actor in step.actors else leftover.actor
                return step.model_copy(update={"undo": undo.model_copy(update={"actor": actor})})
        return step

    def _start_answers(self, group: Sequence[Step]) -> None:
        for step in group:
            self.answers[step.id] = []
            if step.each:  # its list may be empty
                self._kinds[step.id], self.scope.values[step.id] = step.kind, []

    def _called_one_operation(self, step: Step) -> bool:
        """If not, what undoes one copy could delete what another only read."""
        return step.names_its_operation or len({answer.exchange.operation for answer in self.answers[step.id]}) == 1

    async def _clear(self, call: Call, purpose: Purpose) -> Cleared:
        cleared = await self._client.clear(call, purpose)
        if not self.is_replay:
            self._cleanup.stuck.require_room(cleared.target.key)
        return cleared

    def _may_have_written(self, step: Step, cleared: Cleared) -> bool:
        answers = self.answers[step.id]
        was_refused = len(answers) == step.times and all(answer.is_client_error for answer in answers)
        return cleared.target.facts.effect != "read" and (bool(step.each) or not was_refused)

    def _tell_parents_of(self, writes: list[Step]) -> None:
        if self._parent and writes:
            self._parent.later_writes += writes
            self._parent._tell_parents_of(writes)

    def _note_fresh(self, value: str) -> None:
        self._client.ledger.note_fresh(value)
        if len(value) >= MIN_FRESH_LENGTH:
            self.fresh.setdefault(self._step_id, []).append(value)

    def _with_encoding(self, step: Step) -> Step:
        """The step with what the description says of how to send it. One that was never sent goes by its template."""
        operation = self._operations.get(step.id) or operation_of(step, self._context.description)
        return with_encoding(step, operation, self._context.config.headers)

    def _extend_trail(self, step: Step, purpose: Purpose) -> int:
        entry = TrailStep(previous=self._trail, step=step, is_setup=purpose == "setup")
        self._trail = self._context.journal.store.add_to_trail(entry)
        return self._trail

    def _calls(self, step: Step) -> list[Call]:
        calls = self._renderer.calls(step)
        if calls and (match := self._context.description.match(calls[0].method, calls[0].path)):
            self._operations[step.id] = match[0]
        encoding = self._with_encoding(step).encoding
        return [replace(call, encoding=encoding, succeeds=self.succeeds, judges=self.judges) for call in calls]

    async def _send(self, step: Step, cleared: Cleared) -> Response:
        deadline = time.monotonic() + UNTIL_SECONDS
        while True:
            try:
                answer = await self._client.transmit(cleared)
            except StalledError:
                if may_have_created(self._context, lost := _unanswered(cleared)):
                    await self._note_uncertain(step, lost)
                raise
            if not step.until:
                return answer
            self._kinds[step.id] = Kind.RESPONSE
            with suppress(ScenarioError):  # what it reads may not be there yet
                if self.scope.evaluate(step.until, **{step.id: answer}):
                    return answer
            if time.monotonic() > deadline:
                self.exchanges.append(answer.exchange)
                raise BlockedError(f"`{step.until}` did not come true within {UNTIL_SECONDS} s")
            await asyncio.sleep(UNTIL_INTERVAL)

    async def _follow(self, step: Step, follow: str, first: Cleared) -> None:
        pages, call = self.answers[step.id], first.call
        while pages[-1].is_success and (following := self._renderer.next_page(follow, call, pages[-1])):
            if len(pages) == MAX_TIMES:
                raise BlockedError(f"the pages of `{step.id}` did not end within {MAX_TIMES}. Ask for larger ones")
            call = following
            cleared = await self._clear(call, first.purpose)
            self._take(step, await self._send(step, replace(cleared, step=step.id, trail=first.trail)))

    async def _release_together(self, sends: list[tuple[Step, Cleared]]) -> None:
        await self._client.pacing.wait(self._context.budget, count=len(sends))
        waiting = set(range(len(sends)))
        connected = asyncio.Event()

        def arrive(index: int) -> None:
            waiting.discard(index)
            if not waiting:
                connected.set()

        async def send(index: int, cleared: Cleared) -> Response:
            async def gate() -> None:
                arrive(index)
                await connected.wait()

            try:
                return await self._client.transmit(cleared, gate)
            finally:
                arrive(index)  # one that fails to connect must not hold up the rest

        sending = (send(index, cleared) for index, (_, cleared) in enumerate(sends))
        results = await asyncio.gather(*sending, return_exceptions=True)
        for (step, _), result in zip(sends, results, strict=True):
            if isinstance(result, Response):
                self._take(step, result)
        for result in results:
            if isinstance(result, BaseException):
                raise result

    def _take(self, step: Step, answer: Response) -> None:
        answers = self.answers[step.id]
        answers.append(answer)
        self.exchanges.append(answer.exchange)
        kind = self._kinds[step.id] = step.kind
        self.scope.values[step.id] = answers if kind is Kind.RESPONSES else answer

    async def _note_effects(self, step: Step, *, is_creation: bool = False) -> None:
        for index, answer in enumerate(self.answers[step.id]):
            if answer.is_success and answer.exchange.method == "DELETE":
                self._cleanup.note_deleted(answer)
                self._cleanup.doubt(leftover for _, _, leftover in [*self._borrowed, *self._made])
            elif answer.is_success and answer.exchange.method not in READ_METHODS:
                self._cleanup.note_sent(answer)
            if answer.is_success and (undo := self._undo_of(step, answer)):
                await self._note_made(step, undo, answer, index)
            elif answer.is_success and (is_creation or has_created(self._context, answer)):
                await self._note_made(step, None, answer, index)
            elif may_have_created(self._context, answer):
                await self._note_uncertain(step, answer)

    async def _note_made(self, step: Step, undo: Undo | None, answer: Response, index: int) -> None:
        leftover = await self._cleanup.note(answer, partial(self._removal, step, answer, index))
        self._made.append((step, undo, leftover))

    async def _note_uncertain(self, step: Step, answer: Response) -> None:
        self._made.append((step, None, await self._cleanup.note(answer, lambda: None, is_certain=False)))

    def _undo_of(self, step: Step, answer: Response) -> Undo | None:
        return step.undo or derived_undo(self._context, step, answer, self._resources.get(step.id))

    def _removal(self, step: Step, answer: Response, index: int) -> Removal | None:
        """It may be asked for again, when more has been learnt."""
        undo = self._undo_of(step, answer)
        call = self._call_of(undo, answer, index) if undo else undo_in_place(self._context, answer)
        aids = aids_to_removal(self._context, step, answer)
        read, preparation = (self._call_of(aid, answer, index) if aid else None for aid in aids)
        return Removal(call, read, preparation) if call else None

    def _call_of(self, request: Undo, answer: Response, index: int) -> Call | None:
        try:
            return replace(self._renderer.undo(request, answer.exchange.actor, index), succeeds=self.succeeds)
        except (ScenarioError, BlockedError):
            return None


def _unanswered(cleared: Cleared) -> Response:
    call, lost = cleared.call, Response(DROPPED, request=cleared.request)
    lost.exchange = Exchange(actor=call.actor, method=call.method, target=call.path, operation=cleared.target.key)
    return lost
