"""Sending an attempt on shared set-up, and looking at what it made before that is removed."""

from __future__ import annotations

import asyncio
import json
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import httpx

from explorer.apimap.model import Field, Resource
from explorer.apimap.steps import bound_by
from explorer.client.messages import Response
from explorer.core.errors import BlockedError, ScenarioError
from explorer.core.json_paths import value_at
from explorer.discover.attempts import STEP_ID, Attempt
from explorer.discover.bystanders import require_no_bystander, require_safe_guesses
from explorer.discover.knowledge import Knowledge
from explorer.discover.refusals import Refusal
from explorer.runner.execution import Execution
from explorer.runner.parent_pool import ParentPool
from explorer.runner.runner import Runner
from explorer.runner.shared_setup import SharedSetup
from explorer.scenario import templates
from explorer.scenario.fixture import Use
from explorer.scenario.model import Step

_LOOK = "look"


class Trials:
    """Reads share their set-up for as long as learning lasts, and each search has set-up of its own for writes."""

    def __init__(self, known: Knowledge, runner: Runner) -> None:
        self.known = known
        self.runner = runner
        self.parents = ParentPool(runner, lasts=True)
        self._for_reads: dict[str, tuple[SharedSetup, asyncio.Lock]] = {}

    async def close(self) -> None:
        while self._for_reads:
            await self._for_reads.popitem()[1][0].close()
        await self.parents.close()

    @asynccontextmanager
    async def bench(self) -> AsyncIterator[Bench]:
        bench = Bench(self)
        try:
            yield bench
        finally:
            await bench.close()

    def new_setup(self, given: Iterable[Use], step: Step, renewed: Iterable[str] = ()) -> SharedSetup:
        steps = self.known.api_map.setup(given)
        return SharedSetup(self.runner, steps, renewed, partial(self.parents.lend, steps, [step]))

    async def ready_for_reads(self, given: list[Use], read: Step) -> Execution:
        steps = self.known.api_map.setup(given)
        shared = SharedSetup(self.runner, steps, read.reads(), partial(self.parents.lend_for_reads, steps))
        setup, making = self._for_reads.setdefault(_signature(steps), (shared, asyncio.Lock()))
        async with making:
            try:
                return await setup.ready()
            except BlockedError:
                if not setup.is_lent:
                    raise
            alone = SharedSetup(self.runner, steps, read.reads())  # another read's set-up was in the way
            self._for_reads[_signature(steps)] = (alone, making)
            return await alone.ready()


class Bench:
    """The set-up of one search."""

    def __init__(self, trials: Trials) -> None:
        self._trials = trials
        self._setups: dict[str, SharedSetup] = {}

    async def close(self) -> None:
        while self._setups:
            await self._setups.popitem()[1].close()

    @asynccontextmanager
    async def perform(self, attempt: Attempt) -> AsyncIterator[Trial]:
        """Send the attempt and fill in its outcome. What it made lasts until the block ends."""
        known, setup = self._trials.known, None
        if known.api_map.outline.effect(attempt.operation) == "read":
            shared = await self._trials.ready_for_reads(attempt.given, attempt.step)
        else:
            await require_no_bystander(known, self._trials.runner.client, attempt)
            renewed = [resource.name for resource in attempt.resources[:1]]
            renewed += [source.resource.name for source in attempt.draft.sources if source.resource]
            new = self._trials.new_setup(attempt.given, attempt.step, renewed)
            setup = self._setups.setdefault(_signature(new.setup), new)
            shared = await setup.ready()
            require_safe_guesses(known, attempt, shared)
            _tell_the_guard(known, attempt)
        async with AsyncExitStack() as made:
            trial = await _perform(self._trials, attempt, shared, made)
            _read_outcome(known, trial)
            yield trial
        if setup and (attempt.succeeded or attempt.status >= 500):
            await setup.spoil()


@dataclass
class Trial:
    """An attempt that has been sent."""

    attempt: Attempt
    response: Response
    execution: Execution
    _trials: Trials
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
        execution = self._trials.runner.begin(self.execution)
        self._made.push_async_callback(execution.clean_up)
        setup = self._trials.known.api_map.setup(needs)
        try:
            await self._trials.runner.prepare(execution, [s for s in setup if s.id not in execution.answers])
            await execution.perform([step.renamed({step.id: _LOOK}) if step.id != _LOOK else step])
        except (BlockedError, ScenarioError):
            return None
        return execution.answers[_LOOK][0]

    async def again(self, attempt: Attempt | None = None, *, apart: bool = False) -> Trial | None:
        """The same request once more, if it succeeds. One that is `apart` has set-up of its own."""
        attempt, shared = attempt or self.attempt, self._shared
        try:
            if apart:
                setup = await self._made.enter_async_context(
                    self._trials.new_setup(attempt.given, attempt.step, attempt.step.reads())
                )
                shared = await setup.ready()
            repeat = await _perform(self._trials, attempt, shared, self._made)
        except (BlockedError, ScenarioError):
            return None
        self.repeats.append(repeat)
        return repeat if repeat.response.is_success else None

    async def succeeds_without(self, resource: Resource) -> bool:
        """Whether the request is accepted even after the record that it names has been removed."""
        if not (removal := resource.removal):
            return False
        steps = self._trials.known.api_map.setup(self.attempt.given)
        try:
            setup = SharedSetup(self._trials.runner, steps, bound_by(steps))
            shared = self._trials.runner.begin(await (await self._made.enter_async_context(setup)).ready())
            await self._trials.runner.prepare(shared, [Step(id=_LOOK, **{"as": resource.owner} | removal.as_data())])
            repeat = await _perform(self._trials, self.attempt, shared, self._made)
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


async def _perform(trials: Trials, attempt: Attempt, shared: Execution, made: AsyncExitStack) -> Trial:
    execution = trials.runner.begin(shared)
    made.push_async_callback(execution.clean_up)
    step = attempt.step.changed(until=f"{STEP_ID}.is_success") if attempt.plan.waits else attempt.step
    await execution.perform([step])
    return Trial(attempt, execution.answers[STEP_ID][0], execution, trials, shared, made)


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


def _signature(steps: list[Step]) -> str:
    return json.dumps([step.as_data() for step in steps], default=str)
