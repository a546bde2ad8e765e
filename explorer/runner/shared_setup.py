"""Set-up that several first runs share, so that costly parents are made once. Replays never use it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Self

from explorer.apimap.steps import bound_by, dependants
from explorer.core.errors import BlockedError, ScenarioError
from explorer.records.model import Exchange
from explorer.runner.execution import Execution
from explorer.runner.runner import Runner
from explorer.scenario.model import Step

LAYERS = 2

Lend = Callable[[], Awaitable[Execution | None]]


class SharedSetup:
    """The `volatile` steps, and those that build on them, are made anew after `spoil`; the rest last.

    What no write has changed, and could not be removed anyway, is kept as a spare when it closes.
    """

    def __init__(
        self, runner: Runner, setup: Sequence[Step], volatile: Iterable[str] = (), lend: Lend | None = None
    ) -> None:
        """`lend` may offer an execution that has already made a part of the set-up."""
        self.setup = list(setup)
        self._runner = runner
        self._volatile = set(volatile)
        self._lend = lend
        self.is_lent = False
        self._ready: list[Execution] = []
        self._is_used = False  # what lasts has served before
        self._named_by_writes: set[str] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def ready(self) -> Execution:
        """The execution that holds the set-up. Raises BlockedError or ScenarioError if that cannot be made."""
        if len(self._ready) == LAYERS:
            return self._ready[-1]
        try:
            return await self._build()
        except (BlockedError, ScenarioError):
            await self._dismantle(keep=0)
            if not self._is_used:
                raise
        return await self.ready()  # what lasts may have been used up

    async def spoil(self) -> list[Exchange]:
        """Returns the undos that this took."""
        return await self._dismantle(keep=1)

    async def close(self) -> None:
        if len(self._ready) == LAYERS and self._ready[-1].later_writes:
            await self.spoil()
        layers = self._layers(self.setup)
        is_unchanged = self._named_by_writes.isdisjoint(bound_by(layers[0]))
        if self._ready and is_unchanged and not self.is_lent and self._ready[-1].holds_what_stays:
            self._runner.spares.keep(layers, self._ready)
            self._ready = []
        await self._dismantle(keep=0)

    async def _build(self) -> Execution:
        self._is_used = bool(self._ready)
        lent = await self._lend() if self._lend else None
        self.is_lent = lent is not None
        layers = self._layers([step for step in self.setup if not lent or step.id not in lent.answers])
        if not (self._ready or lent):
            self._ready = self._runner.spares.take(layers)
            self._is_used = bool(self._ready)
        for steps in layers[len(self._ready) :]:
            self._ready.append(self._runner.begin(self._ready[-1] if self._ready else lent))
            try:
                await self._runner.prepare(self._ready[-1], steps)
            except BaseException:
                await self._dismantle(keep=len(self._ready) - 1)  # half a layer is no spare
                raise
        return self._ready[-1]

    def _layers(self, steps: list[Step]) -> list[list[Step]]:
        renewed = dependants(steps, self._volatile & {step.id for step in steps})
        return [[step for step in steps if step.id not in renewed], [step for step in steps if step.id in renewed]]

    async def _dismantle(self, keep: int) -> list[Exchange]:
        undos = []
        while len(self._ready) > keep:
            execution = self._ready.pop()
            for write in execution.later_writes:
                self._named_by_writes |= write.reads()
            await self._runner.dismiss(execution)
            undos += [exchange for exchange in execution.exchanges if exchange.purpose == "undo"]
        if not self._ready:
            self._named_by_writes.clear()
        return undos


def named_in(steps: Iterable[Step]) -> set[str]:
    return {name for step in steps for name in step.reads()}
