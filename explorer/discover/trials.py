"""Sending an attempt on shared set-up, and looking at what it made before that is removed."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx

from explorer.apimap.model import Field, Resource
from explorer.client.messages import Response
from explorer.core.errors import BlockedError, ScenarioError
from explorer.core.json_paths import value_at
from explorer.discover.attempts import STEP_ID, Attempt
from explorer.discover.bystanders import require_no_bystander, require_safe_guesses
from explorer.discover.knowledge import Knowledge
from explorer.discover.refusals import Refusal
from explorer.runner.execution import Execution
from explorer.runner.runner import Runner
from explorer.runner.shared_setup import SharedSetup
from explorer.scenario import templates
from explorer.scenario.fixture import Use
from explorer.scenario.model import Step

_LOOK = "look"


class Trials:
    def __init__(self, known: Knowledge, runner: Runner) -> None:
        self.known = known
        self.runner = runner

    @asynccontextmanager
    async def bench(self, likely: Iterable[Use] = ()) -> AsyncIterator[Bench]:
        async with self.runner.setups.borrow(self.known.api_map.setup(likely)) as shared:
            yield Bench(self.known, self.runner, shared)

    @asynccontextmanager
    async def after(self, given: list[Use], read: Step) -> AsyncIterator[Execution]:
        """An execution that has sent a read after its set-up. Raises BlockedError or ScenarioError if either fails."""
        async with self.bench(given) as bench, bench.ready(given, read) as ready:
            execution = self.runner.begin(ready)
            await self.runner.prepare(execution, [read])
            yield execution


@dataclass(frozen=True)
class Bench:
    """The set-up of one search."""

    known: Knowledge
    runner: Runner
    _shared: SharedSetup

    def ready(self, given: Iterable[Use], *steps: Step) -> AbstractAsyncContextManager[Execution]:
        return self._shared.ready(self.known.api_map.setup(given), steps)

    @asynccontextmanager
    async def perform(self, attempt: Attempt) -> AsyncIterator[Trial]:
        """Send the attempt and fill in its outcome. What it made lasts until the block ends."""
        known = self.known
        is_write = known.api_map.outline.effect(attempt.operation) != "read"
        if is_write:
            await require_no_bystander(known, self.runner.client, attempt)
        async with self.ready(attempt.given, attempt.step) as shared, AsyncExitStack() as made:
            if is_write:
                require_safe_guesses(known, attempt, shared)
                _tell_the_guard(known, attempt)
            trial = await _perform(self, attempt, shared, made)
            _read_outcome(known, trial)
            yield trial


@dataclass
class Trial:
    """An attempt that has been sent."""

    attempt: Attempt
    response: Response
    execution: Execution
    _bench: Bench
    _shared: Execution
    _made: AsyncExitStack
    repeats: list[Trial] = field(default_factory=list)

    def fresh(self, step_id: str = STEP_ID) -> list[str]:
        """The values that were made up for a step, and are long enough to be found nowhere else."""
        return self.execution.fresh.get(step_id, [])

    def value(self, template: Any) -> Any:
        return templates.render(template, self.execution.scope.evaluate)

    def key_of(self, resource: Resource) -> Any:
        """The key of the instance that the set-up made."""
        try:
            return self.execution.scope.evaluate(resource.handles[0].expression) if resource.handles else None
        except ScenarioError:
            return None

    async def look(self, step: Step, needs: Iterable[Use] = ()) -> Response | None:
        """Send a further step beside the attempt. None if it cannot be sent."""
        execution = self._bench.runner.begin(self.execution)
        self._made.push_async_callback(execution.clean_up)
        setup = self._bench.known.api_map.setup(needs)
        try:
            await self._bench.runner.prepare(execution, [s for s in setup if s.id not in execution.answers])
            await execution.perform([step.renamed({step.id: _LOOK}) if step.id != _LOOK else step])
        except (BlockedError, ScenarioError):
            return None
        return execution.answers[_LOOK][0]

    async def again(self, attempt: Attempt | None = None, *, apart: bool = False) -> Trial | None:
        """The same request once more, if it succeeds. One that is `apart` has set-up of its own."""
        attempt, shared = attempt or self.attempt, self._shared
        try:
            if apart:
                shared = await self._made.enter_async_context(self._bench.ready(attempt.given, attempt.step))
            repeat = await _perform(self._bench, attempt, shared, self._made)
        except (BlockedError, ScenarioError):
            return None
        self.repeats.append(repeat)
        return repeat if repeat.response.is_success else None

    async def succeeds_without(self, resource: Resource) -> bool:
        """Whether the request is accepted even after the record that it names has been removed."""
        if not (removal := resource.removal):
            return False
        removing = Step(id=_LOOK, **{"as": resource.owner} | removal.as_data())
        try:
            setup = self._bench.ready(self.attempt.given, removing, self.attempt.step)
            shared = self._bench.runner.begin(await self._made.enter_async_context(setup))
            await self._bench.runner.prepare(shared, [removing])
            repeat = await _perform(self._bench, self.attempt, shared, self._made)
        except (BlockedError, ScenarioError):
            return False
        self.repeats.append(repeat)
        return repeat.response.is_success


def sent_value(response: Response, field: Field) -> Any:
    """What went out for a field. None where that cannot be told."""
    request = response.request
    if field.place == "query":
        return request.url.params.get(field.name)
    if field.place != "body":
        return request.headers.get(field.name)
    if "urlencoded" in request.headers.get("content-type", ""):
        return httpx.QueryParams(request.content).get(field.name)
    return value_at(_json_sent(response), field.path)


async def _perform(bench: Bench, attempt: Attempt, shared: Execution, made: AsyncExitStack) -> Trial:
    execution = bench.runner.begin(shared)
    made.push_async_callback(execution.clean_up)
    step = attempt.step.changed(until=f"{STEP_ID}.is_success") if attempt.plan.waits else attempt.step
    await execution.perform([step])
    return Trial(attempt, execution.answers[STEP_ID][0], execution, bench, shared, made)


def _read_outcome(known: Knowledge, trial: Trial) -> None:
    attempt, response = trial.attempt, trial.response
    attempt.response = response
    attempt.sent = {field: sent_value(response, field) for field in attempt.draft.sent.values()}
    if response.is_success:
        return
    attempt.refusal = refusal = Refusal.of(response, _json_sent(response), trial.fresh())
    names = {field.name for field in attempt.draft.fields}
    for key in refusal.keys:
        if key not in names:
            known.error_keys[key].add(attempt.operation.key)
    frame = {key for key in refusal.keys if known.error_keys[key]} & names
    attempt.blamed = refusal.blames(attempt.draft.fields, attempt.sent, frame)


def _json_sent(response: Response) -> Any:
    try:
        return json.loads(response.request.content)
    except ValueError:
        return None


def _tell_the_guard(known: Knowledge, attempt: Attempt) -> None:
    """Which inputs name which kind of record, where the draft of the map did not see it."""
    facts = known.api_map.outline.facts[attempt.operation.key]
    for each in attempt.draft.sent.values():
        if each.source and each.source.resource and not each.source.is_guess and not attempt.is_suggested:
            label, resource = each.label.removesuffix("[]"), each.source.resource
            # Any handle counts, even a number that may name nothing: the guard had better refuse than guess.
            is_by_key = any(handle.expression in str(each.source.template) for handle in resource.handles)
            if is_by_key and facts.references.get(label) not in known.api_map.outline.kinds:
                facts.references[label] = resource.kinds[-1]
