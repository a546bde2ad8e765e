"""The shared set-ups of an audit. A job has one to itself, so that no two writes use a record at the same time."""

from __future__ import annotations

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from explorer.runner.setup_graph import Containers
from explorer.runner.shared_setup import Family, SharedSetup
from explorer.scenario.model import Step

if TYPE_CHECKING:
    from explorer.runner.runner import Runner


class SetupPool:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self.containers = Containers(runner.context)
        self._idle: list[SharedSetup] = []

    @asynccontextmanager
    async def borrow(self, likely: Sequence[Step] = ()) -> AsyncIterator[SharedSetup]:
        """The one that holds most of the set-up that the job is likely to need."""
        if not self._idle:
            self._idle.append(SharedSetup(self._runner, self.containers))
        shared = max(reversed(self._idle), key=lambda each: each.count_of(likely))
        self._idle.remove(shared)
        try:
            yield shared
        finally:
            await shared.keep_only(self._is_worth_keeping)
            self._idle.append(shared)

    async def empty(self) -> None:
        while self._idle:
            await self._idle.pop().keep_only(lambda _: False)

    def _is_worth_keeping(self, family: Family) -> bool:
        """A record that waits between jobs counts against quotas, so it must be dear to make, or stay anyway."""
        if self._runner.context.api_map.is_large:
            return True
        leftovers = [leftover for each in family for leftover in each.performed.leftovers]
        return family[0].is_shared or any(map(self._runner.cleanup.is_likely_to_stay, leftovers))
