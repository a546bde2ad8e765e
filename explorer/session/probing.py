"""The probes at work beside a model. Their jobs take turns, and the model waits for one only so long."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

from explorer.apimap.document import OperationEntry
from explorer.scenario.fixture import Fixture
from explorer.session.campaign import HEAD_START, Campaign
from explorer.session.probed_items import settle_probed_items
from explorer.tools.toolbox import Toolbox

PATIENCE = 90.0  # seconds

Job = Callable[[], Awaitable[str | None]]


class Probing:
    def __init__(self, toolbox: Toolbox, afterwards: Job, *, patience: float | None = PATIENCE) -> None:
        """`afterwards` follows the first passes. With no `patience`, every job is waited for."""
        self.is_done = False
        self._toolbox = toolbox
        self._afterwards = afterwards
        self._patience = patience
        self._campaign = Campaign(toolbox.examiner)
        self._jobs: list[asyncio.Task[str | None]] = []
        self._early_fixtures: list[Fixture] = []  # defined before anything was learnt
        self._is_released = False

    async def draft(self) -> None:
        """Start learning. A large API is not waited for."""
        if not self._jobs:
            is_large = self._patience and self._toolbox.context.api_map.is_large
            await self._outcome(self._start(self._learn), HEAD_START if is_large else self._patience)

    async def release(self) -> None:
        """The probes wait for this, so that no set-up rests on what the model's first promises forbid."""
        await self.draft()
        if not self._is_released:
            self._is_released = True
            await self.run(self._probe)

    async def extend(self, fixture: Fixture) -> str | None:
        if not self._jobs:
            self._early_fixtures.append(fixture)
            return ""
        return await self.run(partial(self._extend, fixture))

    async def try_recipe(self, operation: str, entry: OperationEntry) -> str:
        return await self._campaign.try_recipe(operation, entry)

    async def heed_lesson(self) -> None:
        await self._campaign.heed_lesson()

    async def run(self, job: Job) -> str | None:
        """What the job says, or None if it is not over in time. What it says then comes as news."""
        is_busy = not all(each.done() for each in self._jobs)
        task = self._start(job)
        said = await self._outcome(task, 0 if is_busy and self._patience else self._patience)
        if not task.done():
            task.add_done_callback(self._pass_on)
        return said

    async def finish(self) -> None:
        """Raises the fault that ended the probes, if one did."""
        await self.release()
        await self._jobs[-1]

    async def cancel(self) -> None:
        for job in self._jobs:
            job.cancel()
        await asyncio.gather(*self._jobs, return_exceptions=True)

    def _start(self, job: Job) -> asyncio.Task[str | None]:
        async def in_turn(earlier: list[asyncio.Task[str | None]]) -> str | None:
            await asyncio.gather(*earlier)  # a fault of one is that of all that follow
            return await job()

        self._jobs.append(asyncio.create_task(in_turn(self._jobs[-1:])))
        return self._jobs[-1]

    async def _outcome(self, task: asyncio.Task[str | None], seconds: float | None) -> str | None:
        await asyncio.wait([task], timeout=seconds)
        return task.result() if task.done() else None

    def _pass_on(self, task: asyncio.Task[str | None]) -> None:
        if not (task.cancelled() or task.exception()) and (said := task.result()):
            self._toolbox.late_results.append(said)

    async def _learn(self) -> None:
        agenda, session = self._toolbox.agenda, self._toolbox.journal.session
        only = session.only if session.explores else [item.probed_operation or "" for item in agenda.for_probes]
        await self._campaign.learn(None if only is None else set(only))
        for fixture in self._early_fixtures:
            await self._campaign.extend(fixture)

    async def _probe(self) -> None:
        try:
            await self._campaign.probe()
            self.is_done = True
        finally:
            settle_probed_items(self._toolbox, is_complete=self.is_done)
        await self._afterwards()

    async def _extend(self, fixture: Fixture) -> str:
        opened = await self._campaign.extend(fixture)
        return f"The fixture `{fixture.name}` lets the probes cover {', '.join(opened)}." if opened else ""
