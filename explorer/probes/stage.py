"""The first runs of one job, on set-up that they share. Replays make their own."""

from __future__ import annotations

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
        """Worn set-up may be why a run is blocked. Each further try drops some, so they come to an end."""
        while True:
            async with self._shared.ready_or_none(scenario.setup, scenario.steps) as ready:
                self._shared.take_undos()
                was_worn = ready is not None and self._shared.lent_something_worn
                outcome = await self._examiner.run(scenario, ready)
            outcome.run.exchanges += self._shared.take_undos()
            if not (was_worn and outcome.run.verdict is Verdict.BLOCKED):
                return outcome
            await self._shared.drop_last_lent()
