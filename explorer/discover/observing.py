"""Sending known requests to see what they do, claiming nothing."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.client.messages import Response
from explorer.runner.runner import Outcome, Runner
from explorer.scenario.model import Scenario, Step


class Observer:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.api_map = runner.context.api_map

    async def run(self, setup: Sequence[Step], steps: Sequence[Step]) -> Outcome:
        scenario = Scenario(title="A trial", setup=list(setup), steps=list(steps))
        async with self.runner.setups.borrow(setup) as shared, shared.ready_or_none(setup, steps) as ready:
            return await self.runner.run(scenario, ready)

    async def successes(self, setup: Sequence[Step], steps: Sequence[Step]) -> dict[str, Response]:
        """By step, the answers that were successes."""
        answers = (await self.run(setup, steps)).answers
        return {name: found[0] for name, found in answers.items() if found and found[0].is_success}
