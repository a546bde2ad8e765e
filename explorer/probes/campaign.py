"""The probes of an audit, in order. Each pass covers every operation, so a limit cuts depth before breadth."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping

from explorer.core.text import counted
from explorer.discover import caution
from explorer.discover.catalog import Catalog
from explorer.discover.learner import Learner
from explorer.probes import access, inputs, lists, races, responses, state
from explorer.probes.prober import Prober
from explorer.records.events import Phase
from explorer.runner.workers import defects_contained, side_by_side
from explorer.scenario.fixture import Fixture
from explorer.spec.model import Operation
from explorer.verify.examiner import Examiner

MAX_ANNOUNCED = 8

PASSES: dict[str, Callable[[Prober], Awaitable[None]]] = {
    "responses": responses.probe,
    "access": access.probe,
    "state": state.probe,
    "inputs": inputs.probe,
    "lists": lists.probe,
    "races": races.probe,
    "extremes": inputs.probe_extremes,
}
# With no limit to cut the run short, passes share the workers. Lists want a quiet API, and
# responses go first because a crash is best named by the plainest request that causes it.
OVERLAPPING = (("responses",), ("races", "inputs", "access", "state", "extremes"), ("lists",))


class Campaign:
    def __init__(self, examiner: Examiner, operations: list[Operation], fixtures: MutableMapping[str, Fixture]) -> None:
        self.catalog = Catalog(operations, fixtures)
        self._examiner = examiner
        self._learner = Learner(self.catalog, examiner.runner)
        self._probed: set[str] = set()
        self._extending = asyncio.Lock()

    async def run(self, only: set[str] | None = None) -> None:
        """With `only`, other operations are learnt, for the set-up that they give, but not probed."""
        self._probed = {operation.key for operation in self.catalog.operations if only is not None} - (only or set())
        self._announce_undeletable()
        self._examiner.journal.announce(Phase("learning", 0, len(self.catalog.operations)))
        await self._learner.learn()
        await self._probe_new(first=True)

    async def extend(self, fixture: Fixture) -> list[str]:
        """Probe the operations that someone else's fixture opens up, and name them."""
        async with self._extending:
            return await self._probe_new(first=False) if await self._learner.learn_from(fixture) else []

    async def _probe_new(self, *, first: bool) -> list[str]:
        keys = [o.key for o in self.catalog.operations if o.key in self.catalog.recipes and o.key not in self._probed]
        crashes = [crash for crash in self._learner.crashes() if crash[0].key not in self._probed]
        self._probed.update(keys)
        prober = Prober(self.catalog, self._examiner, [self.catalog.recipes[key] for key in keys])
        finished = self._examiner.journal.session.finished if first else []
        if first:
            prober.begin("probing unreached operations")
            await responses.probe_unreached(prober, crashes)
        is_limited = prober.config.max_time or prober.config.max_requests

        async def run_pass(name: str) -> None:
            with defects_contained(self._examiner.context, f"Probing {name}"):
                await PASSES[name](prober)
            finished.append(name)

        for group in [(name,) for name in PASSES] if is_limited else OVERLAPPING:
            if names := [name for name in group if name not in finished]:
                prober.begin(f"probing {names[0] if len(names) == 1 else 'in depth'}")
                await side_by_side(run_pass, names, len(names))
        return keys

    def _announce_undeletable(self) -> None:
        context = self._examiner.context
        lasting = caution.undeletable(self.catalog, context.description.kinds)
        if lasting and context.config.write_mode != "none":
            named = ", ".join(lasting[:MAX_ANNOUNCED]) + ", …" * (len(lasting) > MAX_ANNOUNCED)
            what = f"What {counted(len(lasting), 'operation')} create{'s' * (len(lasting) == 1)}"
            context.journal.notice("warning", f"{what} has no DELETE and may stay on the server: {named}.")
