"""The first runs of one job, on set-up that they share. Replays make their own."""

from __future__ import annotations

from contextlib import AsyncExitStack, suppress

from explorer.core.errors import BlockedError, ScenarioError
from explorer.records.model import Verdict
from explorer.runner.runner import Outcome
from explorer.runner.shared_setup import SharedSetup
from explorer.scenario.model import Scenario
from explorer.verify.examiner import Examiner


class Stage:
    def __init__(self, examiner: Examiner, shared: SharedSetup) -> None:
        self._examiner = examiner
        self._shared = shared

    async def run(self, scenario: Scenario) -> Outcome:
        async with AsyncExitStack() as lease:
            ready = None
            with suppress(BlockedError, ScenarioError):  # the run will meet the fault again, and report it
                ready = await lease.enter_async_context(self._shared.ready(scenario.setup, scenario.steps))
            self._shared.take_undos()
            was_worn = ready is not None and self._shared.lent_something_worn
            outcome = await self._examiner.run(scenario, ready)
        outcome.run.exchanges += self._shared.take_undos()
        if was_worn and outcome.run.verdict is Verdict.BLOCKED:
            await self._shared.drop_last_lent()
            return await self.run(scenario)
        return outcome
