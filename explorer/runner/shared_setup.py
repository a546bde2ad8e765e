"""Set-up that several first runs share, so that costly parents are made once. Replays never use it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Self

from explorer.apimap.steps import dependants
from explorer.core.errors import BlockedError, ScenarioError
from explorer.records.model import Exchange
from explorer.runner.execution import Execution
from explorer.runner.runner import Runner
from explorer.scenario.model import Step

LAYERS = 2

Lend = Callable[[], Awaitable[Execution | None]]


class SharedSetup:
    """The `volatile` steps, and those that build on them, are made anew after `spoil`; the rest last."""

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

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def ready(self) -> Execution:
        """The execution that holds the set-up. Raises BlockedError or ScenarioError if that cannot be made."""
        if len(self._ready) == LAYERS:
            return self._ready[-1]
        was_used = bool(self._ready)
        try:
            return await self._build()
        except (BlockedError, ScenarioError):
            await self.close()
            if not was_used:
                raise
        return await self.ready()  # what lasts may have been used up

    async def spoil(self) -> list[Exchange]:
        """Returns the undos that this took."""
        return await self._dismantle(keep=1)

    async def close(self) -> None:
        await self._dismantle(keep=0)

    async def _build(self) -> Execution:
        lent = await self._lend() if self._lend else None
        self.is_lent = lent is not None
        own = [step for step in self.setup if not lent or step.id not in lent.answers]
        renewed = dependants(own, self._volatile & {step.id for step in own})
        layers = [[s for s in own if s.id not in renewed], [s for s in own if s.id in renewed]]
        for steps in layers[len(self._ready) :]:
            self._ready.append(self._runner.begin(self._ready[-1] if self._ready else lent))
            await self._runner.prepare(self._ready[-1], steps)
        return self._ready[-1]

    async def _dismantle(self, keep: int) -> list[Exchange]:
        undos = []
        while len(self._ready) > keep:
            await self._runner.dismiss(execution := self._ready.pop())
            undos += [exchange for exchange in execution.exchanges if exchange.purpose == "undo"]
        return undos
