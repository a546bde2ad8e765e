"""Set-up that first runs share, one after another, so that a record is made again only after a write has changed it.

Replays never use it.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import count, takewhile
from typing import TYPE_CHECKING

from explorer.core.errors import BlockedError, ScenarioError
from explorer.records.model import Exchange
from explorer.runner.execution import Execution, Performed
from explorer.runner.setup_graph import Containers, SetupGraph
from explorer.scenario.expressions import FRESH_FUNCTIONS, functions_in
from explorer.scenario.model import Step

if TYPE_CHECKING:
    from explorer.runner.runner import Runner

MAX_HELD = 40


@dataclass(eq=False)
class Held:
    """A set-up step that has been performed."""

    performed: Performed
    parents: list[Held]
    is_shared: bool
    restarts: int  # of the server, when it was made. One more may have wiped it
    is_worn: bool = False  # a write beside it may have changed it, so no step may be aimed at it
    is_lent: bool = False
    used_at: int = 0

    @property
    def step(self) -> Step:
        return self.performed.step


Family = list[Held]  # those that build on each other, apart from what is shared. It is used whole or not at all.


class SharedSetup:
    def __init__(self, runner: Runner, containers: Containers) -> None:
        self._runner = runner
        self._containers = containers
        self._held: list[Held] = []  # in the order of their making
        self._clock = count(1)
        self._undos: list[Exchange] = []
        self._last_lent: list[Held] = []

    def count_of(self, setup: Sequence[Step]) -> int:
        """How many of these steps it has performed."""
        held = {each.step.id for each in self._held if not each.is_worn}
        return sum(step.id in held for step in setup)

    @asynccontextmanager
    async def ready(self, setup: Sequence[Step], steps: Sequence[Step]) -> AsyncIterator[Execution]:
        """An execution for the steps to build on. Raises BlockedError or ScenarioError if it cannot be made."""
        graph = SetupGraph(self._containers, setup, steps)
        await self._dismiss(self._in_the_way(steps))
        execution, lent = await self._build(graph)
        for each in lent.values():
            each.is_lent, each.used_at = not each.is_shared, next(self._clock)
        self._last_lent = list(lent.values())
        try:
            yield execution
        finally:
            for each in lent.values():
                each.is_lent = False
            if execution.later_writes:
                await self._wear(graph, lent, execution.later_writes)
            await self._trim()

    @asynccontextmanager
    async def ready_or_none(self, setup: Sequence[Step], steps: Sequence[Step]) -> AsyncIterator[Execution | None]:
        """For a run that can make its own set-up: it will meet the fault again, and report it."""
        async with AsyncExitStack() as lease:
            execution = None
            with suppress(BlockedError, ScenarioError):
                execution = await lease.enter_async_context(self.ready(setup, steps))
            yield execution

    @property
    def lent_something_worn(self) -> bool:
        return any(each.is_worn for each in self._last_lent)

    async def drop_last_lent(self) -> None:
        await self._dismiss(each for each in self._last_lent if not each.is_shared)

    def take_undos(self) -> list[Exchange]:
        undos, self._undos = self._undos, []
        return undos

    async def keep_only(self, is_worth_keeping: Callable[[Family], bool]) -> None:
        families = [*self._families(), *([each] for each in self._held if each.is_shared)]
        kept = [each for family in families if is_worth_keeping(family) for each in family]
        kept += [parent for each in kept for parent in each.parents]
        await self._dismiss(each for each in self._held if each not in kept)
        self._undos = []

    async def _build(self, graph: SetupGraph, *, is_second: bool = False) -> tuple[Execution, dict[str, Held]]:
        lent = self._usable(graph, with_worn=not is_second)
        reused, execution = list(lent.values()), self._runner.begin()
        for step in graph.steps.values():
            if step.id in lent:
                execution.adopt(lent[step.id].performed)
                continue
            await self._dismiss(each for each in self._in_the_way([step]) if each not in lent.values())
            try:
                await self._runner.prepare(execution, [step])
            except BaseException as fault:
                await self._runner.dismiss(execution)
                suspects = self._suspects(step, reused, list(lent.values()))
                if is_second or not (suspects and isinstance(fault, BlockedError | ScenarioError)):
                    raise
                await self._dismiss(suspects)
                return await self._build(graph, is_second=True)
            parents = [lent[parent] for parent in graph.parents[step.id]]
            lent[step.id] = Held(execution.hand_over(step), parents, step.id in graph.shared, execution.restarts)
            self._held.append(lent[step.id])
        return execution, {name: lent[name] for name in graph.steps}

    def _usable(self, graph: SetupGraph, *, with_worn: bool) -> dict[str, Held]:
        is_pending = self._runner.cleanup.is_pending
        gone = [each for each in self._held if not all(map(is_pending, each.performed.leftovers))]
        gone += [each for each in self._held if each.restarts != self._runner.client.supervision.restarts]
        self._forget(self._with_dependants(gone))
        usable = {}
        for each in self._held:
            if each.is_shared and each.step.id in graph.shared and graph.steps[each.step.id] == each.step:
                usable[each.step.id] = each
        order = list(graph.steps)
        families = [family for family in self._families() if all(each.step.id in order for each in family)]
        families.sort(key=lambda family: (min(order.index(each.step.id) for each in family), -len(family)))
        for family in families:
            is_fit = all(_fits(each, graph, usable) and (with_worn or not each.is_worn) for each in family)
            if is_fit and _lacks_nothing(family, graph) and self._came_after_other_users(family, graph, usable):
                usable |= {each.step.id: each for each in family}
        return usable

    def _came_after_other_users(self, family: Family, graph: SetupGraph, chosen: dict[str, Held]) -> bool:
        """One user's record, such as an export, may show what another had made by then."""
        users, made = self._runner.context.api_map.users, chosen | {each.step.id: each for each in family}
        for each in (each for each in family if each.step.actors[0] in users):
            for step in takewhile(each.step.__ne__, graph.steps.values()):
                is_anothers = step.actors[0] in users and step.actors != each.step.actors and not step.is_read
                if is_anothers and made.get(step.id) not in self._held[: self._held.index(each)]:
                    return False
        return True

    def _in_the_way(self, steps: Iterable[Step]) -> list[Held]:
        """A write with no fresh value clashes with the record that the same write made before."""
        requests = {step.request for step in steps if not step.is_read and not _has_fresh_values(step)}
        return self._idle_from(requests)

    def _suspects(self, refused: Step, reused: list[Held], lent: list[Held]) -> list[Held]:
        """What may be why a step was refused: a parent that is used up, an outdated read, or a record of its kind."""
        named = refused.reads()
        stale = [each for each in reused if each.is_worn or (each.step.is_read and each.step.id in named)]
        return [*stale, *(each for each in self._idle_from({refused.request}) if each not in lent)]

    def _idle_from(self, requests: set[str]) -> list[Held]:
        """The families with a record that one of these requests made, and that can be removed."""
        found = []
        for family in self._families() if requests else ():
            made = [each for each in family if each.step.request in requests and not each.is_lent]
            if any(leftover.undo for each in made for leftover in each.performed.leftovers):
                found += family
        return found

    async def _wear(self, graph: SetupGraph, lent: dict[str, Held], writes: list[Step]) -> None:
        own = {name: each for name, each in lent.items() if not each.is_shared}
        changed = graph.aims_of(writes) & own.keys()
        for name in reversed(own):
            if name in changed and not own[name].performed.leftovers:  # an action or a read stands for its parents
                changed |= graph.parents[name] & own.keys()
        needed = set().union(*graph.parents.values(), *map(graph.named_by, writes))
        for name, each in own.items():
            each.is_worn = True
            # What nothing names, such as a deposit, was there to be used up.
            if each.step.is_read or not (name in needed or graph.parents[name] & own.keys()):
                changed.add(name)
        await self._dismiss(own[name] for name in changed)

    async def _trim(self) -> None:
        while len(self._held) > MAX_HELD:
            idle = [family for family in self._families() if family[0] not in self._last_lent and not family[0].is_lent]
            if not idle:
                return
            await self._dismiss(min(idle, key=lambda family: family[-1].used_at))

    def _families(self) -> list[Family]:
        families: list[Family] = []
        for each in (each for each in self._held if not each.is_shared):
            related = [family for family in families if any(parent in family for parent in each.parents)]
            families = [family for family in families if family not in related]
            families.append([*(member for family in related for member in family), each])
        return families

    def _with_dependants(self, roots: Iterable[Held]) -> list[Held]:
        found = set(roots)
        for each in self._held:
            if not found.isdisjoint(each.parents):
                found.add(each)
        return [each for each in self._held if each in found]

    def _forget(self, gone: list[Held]) -> None:
        self._held = [each for each in self._held if each not in gone]
        for parent in (parent for each in gone for parent in each.parents if not parent.is_shared):
            parent.is_worn = True

    async def _dismiss(self, roots: Iterable[Held]) -> None:
        if gone := self._with_dependants(roots):
            self._forget(gone)
            self._undos += await self._runner.remove([made for each in gone for made in each.performed.leftovers])


def _fits(held: Held, graph: SetupGraph, chosen: dict[str, Held]) -> bool:
    name = held.step.id
    if held.is_lent or name in chosen or name in graph.shared or graph.steps.get(name) != held.step:
        return False
    has_its_parents = {parent.step.id for parent in held.parents} == graph.parents[name]
    shares_them = all(chosen.get(parent.step.id) is parent for parent in held.parents if parent.is_shared)
    return has_its_parents and shares_them and not (held.is_worn and name in graph.aimed_at)


def _lacks_nothing(family: Family, graph: SetupGraph) -> bool:
    """A line cannot be added to an order afterwards, where the set-up adds it before the order is sent."""
    names, order = {each.step.id for each in family}, list(graph.steps)
    last = max(map(order.index, names))
    return all(name in names or names.isdisjoint(graph.parents[name]) for name in order[:last])


def _has_fresh_values(step: Step) -> bool:
    return any(functions_in(source) & FRESH_FUNCTIONS for source in step.sources())
