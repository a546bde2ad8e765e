"""Top-level containers, such as a project with dozens of operations below it, shared between first runs.

They are often slow to make. Each worker has its own, so that no two runs use one at the same time.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

from explorer.discover.catalog import Catalog, shape
from explorer.runner.execution import Execution
from explorer.runner.runner import Runner
from explorer.runner.workers import side_by_side
from explorer.scenario.model import Step
from explorer.scenario.templates import names_read

MIN_OPERATIONS_BELOW = 15

Job = TypeVar("Job")


class ParentPool:
    def __init__(self, catalog: Catalog, runner: Runner) -> None:
        self._catalog = catalog
        self._runner = runner
        self._held: dict[object, dict[str, Execution]] = {}  # by worker, then by fixture
        self._is_container: dict[str, bool] = {}

    async def side_by_side(self, work: Callable[[Job], Awaitable[object]], jobs: Iterable[Job]) -> None:
        """Do the jobs, and then remove the containers that their workers shared."""
        workers: set[object] = set()

        async def as_worker(job: Job) -> None:
            workers.add(worker := asyncio.current_task())
            self._held.setdefault(worker, {})
            await work(job)

        try:
            await side_by_side(as_worker, jobs, self._runner.context.config.workers)
        finally:
            for execution in [held for worker in workers for held in self._held.pop(worker).values()]:
                await self._runner.dismiss(execution)

    async def lend(self, setup: Sequence[Step], steps: Sequence[Step]) -> Execution | None:
        """An execution that has made the set-up's container, if these steps only work inside it."""
        held = self._held.get(asyncio.current_task())
        container = next((step for step in setup if self._holds_much(step)), None)
        if held is None or not container or self.would_alter(setup, steps):
            return None
        if container.id not in held:
            held[container.id] = self._runner.begin()
            try:
                await self._runner.prepare(held[container.id], [container])
            except BaseException:
                await self._runner.dismiss(held.pop(container.id))
                raise
        return held[container.id]

    def would_alter(self, setup: Sequence[Step], steps: Sequence[Step]) -> bool:
        containers = [step for step in setup if self._holds_much(step)]
        return any(self._alters(step, container) for container in containers for step in [*setup, *steps])

    def _holds_much(self, step: Step) -> bool:
        thing = self._catalog.things.get(step.id)
        if not thing or thing.is_borrowed or thing.recipe.given or step != thing.recipe.step:
            return False
        if step.id not in self._is_container:
            homes = tuple(
                f"{p}/" for p, known in self._catalog.addresses.items() if any(a[-1] is thing.key for a in known)
            )
            below = sum(shape(operation.path).startswith(homes) for operation in self._catalog.operations)
            self._is_container[step.id] = below >= MIN_OPERATIONS_BELOW
        return self._is_container[step.id]

    def _alters(self, step: Step, container: Step) -> bool:
        """A write to the container itself, as opposed to one that adds to it or changes something in it."""
        named = names_read(step.path)
        if step.is_read or step is container or not named.intersection(container.binds):
            return False
        return step.method != "POST" and named <= set(container.binds)
