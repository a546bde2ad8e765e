"""Set-up that the first runs of one job share. Replays make their own."""

from __future__ import annotations

from functools import partial
from typing import Self

from explorer.apimap.model import Recipe
from explorer.core.errors import BlockedError, ScenarioError
from explorer.runner.execution import Execution
from explorer.runner.parent_pool import ParentPool
from explorer.runner.runner import Outcome
from explorer.runner.shared_setup import SharedSetup, named_in
from explorer.scenario.model import Scenario, Step
from explorer.verify.examiner import Examiner


class Stage:
    def __init__(self, examiner: Examiner, parents: ParentPool) -> None:
        self._examiner = examiner
        self._runner = examiner.runner
        self._parents = parents
        self._for_writes: SharedSetup | None = None
        self._for_reads: SharedSetup | None = None
        self._added_for_reads: list[Execution] = []  # each holds those before it
        self._read_steps: dict[str, Step] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._close_for_writes()
        await self._close_for_reads()

    async def run(self, scenario: Scenario, recipe: Recipe) -> Outcome:
        if recipe.is_read and all(step.is_read or step.request == recipe.step.request for step in scenario.steps):
            shared = await self._ready_for_reads(scenario)
            return await self._examiner.run(scenario, shared)
        shared = await self._ready_for_writes(scenario, recipe)
        outcome = await self._examiner.run(scenario, shared)
        written = {
            answer.exchange.operation
            for step in scenario.steps
            for answer in outcome.answers.get(step.id, ())
            if not (step.is_read or answer.is_client_error)
        }
        if written and self._for_writes:
            outcome.run.exchanges += await self._for_writes.spoil()
        if written - {recipe.operation.key}:
            await self._close_for_writes()
        return outcome

    async def _ready_for_writes(self, scenario: Scenario, recipe: Recipe) -> Execution | None:
        """What the recipe touches is made anew after each write that may have taken effect."""
        setup = scenario.setup
        if self._for_writes and self._for_writes.setup != setup:
            await self._close_for_writes()
        if not self._for_writes:
            lend = partial(self._parents.lend, setup, scenario.steps)
            self._for_writes = SharedSetup(self._runner, setup, [each.name for each in recipe.touched], lend)
        try:
            shared = await self._for_writes.ready()
        except (BlockedError, ScenarioError):
            return None  # the run will meet the fault again, and report it
        return None if self._for_writes.is_lent and self._parents.would_alter(setup, scenario.steps) else shared

    async def _ready_for_reads(self, scenario: Scenario) -> Execution | None:
        """Reads spoil nothing, so each adds what it lacks to what is there."""
        setup = scenario.setup
        if any(self._read_steps.get(step.id, step) != step for step in setup):
            await self._close_for_reads()
        if not self._for_reads:
            lend = partial(self._parents.lend, setup, [])
            self._for_reads = SharedSetup(self._runner, setup, named_in(scenario.steps), lend)
            self._read_steps = {step.id: step for step in setup}
        try:
            first = await self._for_reads.ready()
        except (BlockedError, ScenarioError):
            await self._close_for_reads()
            return None
        below = self._added_for_reads[-1] if self._added_for_reads else first
        missing = [step for step in setup if step.id not in self._read_steps]
        if not missing:
            return below
        if self._parents.would_alter(setup, []):
            return None
        self._added_for_reads.append(layer := self._runner.begin(below))
        try:
            await self._runner.prepare(layer, missing)
        except (BlockedError, ScenarioError):
            await self._runner.dismiss(self._added_for_reads.pop())
            return None
        self._read_steps |= {step.id: step for step in missing}
        return layer

    async def _close_for_writes(self) -> None:
        if setup := self._for_writes:
            self._for_writes = None
            await setup.close()

    async def _close_for_reads(self) -> None:
        self._read_steps = {}
        while self._added_for_reads:
            await self._runner.dismiss(self._added_for_reads.pop())
        if setup := self._for_reads:
            self._for_reads = None
            await setup.close()
