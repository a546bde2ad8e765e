"""Top-level containers, such as a project with dozens of operations below it, shared between first runs.

They are often slow to make. Each worker has its own, so that no two writes use one at the same time.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

from explorer.apimap.paths import shape
from explorer.runner.execution import Execution
from explorer.runner.runner import Runner
from explorer.runner.workers import side_by_side
from explorer.scenario.model import Step
from explorer.scenario.templates import names_read
from explorer.spec.mismatches import operation_of

MIN_OPERATIONS_BELOW = 15

Job = TypeVar("Job")
Shelf = dict[str, Execution]  # one worker's containers, by the request that made each


class ParentPool:
    def __init__(self, runner: Runner, *, lasts: bool = False) -> None:
        """A pool that `lasts` keeps its containers from one batch of jobs to the next, until `close`."""
        self._api_map = runner.context.api_map
        self._runner = runner
        self._lasts = lasts
        self._in_use: dict[object, Shelf] = {}  # by worker
        self._idle: list[Shelf] = []
        self._for_reads: Shelf = {}
        self._making_for_reads = asyncio.Lock()
        self._is_container: dict[str, bool] = {}

    async def side_by_side(self, work: Callable[[Job], Awaitable[object]], jobs: Iterable[Job], count: int = 0) -> None:
        workers: set[object] = set()

        async def as_worker(job: Job) -> None:
            worker = asyncio.current_task()
            if worker not in workers:
                workers.add(worker)
                self._in_use[worker] = self._idle.pop() if self._idle else {}
            await work(job)

        try:
            await side_by_side(as_worker, jobs, count or self._runner.context.config.workers)
        finally:
            shelves = [self._in_use.pop(worker) for worker in workers]
            if self._lasts:
                self._idle += shelves
            else:
                await self._empty(shelves)

    async def close(self) -> None:
        await self._empty([*self._idle, self._for_reads])

    async def lend(self, setup: Sequence[Step], steps: Sequence[Step]) -> Execution | None:
        """An execution that has made the set-up's container, if these steps only work inside it."""
        shelf = self._in_use.get(asyncio.current_task())
        return None if shelf is None else await self._lend_from(shelf, setup, steps)

    async def lend_for_reads(self, setup: Sequence[Step]) -> Execution | None:
        """The same from a container that all workers share."""
        async with self._making_for_reads:
            return await self._lend_from(self._for_reads, setup, [])

    def would_alter(self, setup: Sequence[Step], steps: Sequence[Step]) -> bool:
        containers = [step for step in setup if self._holds_much(step)]
        return any(self._alters(step, container) for container in containers for step in [*setup, *steps])

    async def _lend_from(self, shelf: Shelf, setup: Sequence[Step], steps: Sequence[Step]) -> Execution | None:
        container = next((step for step in setup if self._holds_much(step)), None)
        if not container or self.would_alter(setup, steps):
            return None
        request = container.model_dump_json()
        if request not in shelf:
            shelf[request] = self._runner.begin()
            try:
                await self._runner.prepare(shelf[request], [container])
            except BaseException:
                await self._runner.dismiss(shelf.pop(request))
                raise
        return shelf[request]

    async def _empty(self, shelves: list[Shelf]) -> None:
        for shelf in shelves:
            while shelf:
                await self._runner.dismiss(shelf.popitem()[1])

    def _holds_much(self, step: Step) -> bool:
        resource = self._api_map.resources.get(step.id)
        if not resource or resource.is_borrowed or resource.recipe.given or step != resource.recipe.step:
            return False
        if step.id not in self._is_container:
            homes = tuple(f"{prefix}/" for prefix in resource.homes)
            below = 0
            for operation in self._api_map.operations:
                referred = self._api_map.outline.facts[operation.key].references.values()
                below += shape(operation.path).startswith(homes) or any(kind in resource.kinds for kind in referred)
            self._is_container[step.id] = below >= MIN_OPERATIONS_BELOW
        return self._is_container[step.id]

    def _alters(self, step: Step, container: Step) -> bool:
        """A write to the container itself, as opposed to one that adds to it or changes something in it."""
        named = names_read(step.path) or names_read(step.payload)
        if step.is_read or step is container or not named.intersection(container.binds):
            return False
        operation = operation_of(step, self._runner.context.description)
        is_action = not operation or self._api_map.outline.effect(operation) == "action"
        return is_action and named <= set(container.binds)
