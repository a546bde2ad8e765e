"""Running probes over the map: each on each recipe is one job, which an interrupted audit does not do again."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass

from explorer.apimap.model import Crash, Recipe
from explorer.core.errors import BlockedError
from explorer.probes import crashes
from explorer.probes.consensus import Consensus, Doubt
from explorer.probes.experiment import Experiment, Kind, Probe, Skip
from explorer.probes.judge import Judge
from explorer.probes.stage import Stage
from explorer.records.events import Phase
from explorer.records.model import Probed
from explorer.runner.workers import Job, defects_contained, side_by_side
from explorer.verify.examiner import Examiner
from explorer.verify.identity import fingerprint_of

RunProbe = Callable[[Judge, Probe, Recipe, Stage], Awaitable[None]]


@dataclass(frozen=True)
class Pass:
    name: str
    kind: Kind
    probes: Sequence[Probe]
    writes: bool = False  # it has nothing to say where writes are off


class Prober:
    def __init__(self, examiner: Examiner) -> None:
        self._examiner = examiner
        self._context = examiner.context
        self._done = set(examiner.journal.entries(Probed))
        self._phase = Phase("")
        self._workers = asyncio.Semaphore(self._context.config.workers)  # shared by passes that overlap
        self._consensus: dict[str, Consensus] = defaultdict(Consensus)
        self._held: dict[int, bool] = {}  # by the gist of each check that has been made

    def begin(self, phase: str) -> None:
        self._phase = Phase(phase)

    async def run(self, each: Pass, recipes: Sequence[Recipe], workers: int = 0) -> None:
        """What is left to its peers waits for `settle`."""

        async def run_once(judge: Judge, probe: Probe, recipe: Recipe, stage: Stage) -> None:
            if (record := _record_of(each, probe, recipe)) in self._done:
                return
            judged = await self._do(judge, recipe, probe(self._context.api_map, recipe), stage)
            if judged:
                self._done.add(record)
            if judged and judge.deferred.isdisjoint(judged):  # doubts are not stored
                self._examiner.journal.put(record)

        await self._for_each_probe(run_once, each, recipes, workers)

    async def run_what_is_new(self, each: Pass, recipes: Sequence[Recipe]) -> None:
        """Only the checks that the map's latest promises have added to a pass."""

        async def run_new(judge: Judge, probe: Probe, recipe: Recipe, stage: Stage) -> None:
            await self._do(judge, recipe, probe(self._context.api_map, recipe), stage, only_new=True)

        await self._for_each_probe(run_new, each, recipes)

    async def _for_each_probe(self, run: RunProbe, each: Pass, recipes: Sequence[Recipe], workers: int = 0) -> None:
        if each.writes and self._context.config.write_mode == "none":
            return
        judge = Judge(self._examiner, each.kind, self._consensus[each.name])

        async def work(recipe: Recipe) -> None:
            async with self._stage_for(recipe) as stage:
                for probe in each.probes:
                    await run(judge, probe, recipe, stage)

        self._advance(0, len(recipes))
        await self._side_by_side(work, recipes, workers)

    async def settle(self, each: Pass) -> None:
        consensus = self._consensus[each.name]
        judge = Judge(self._examiner, each.kind, consensus)

        by_cause: dict[str, list[tuple[Doubt, str]]] = defaultdict(list)
        for doubt, reason in consensus.settle():
            by_cause[doubt.rule.cause].append((doubt, reason))

        async def work(of_one_cause: list[tuple[Doubt, str]]) -> None:
            for doubt, reason in of_one_cause:  # in turn, so that the same one names the finding in every audit
                with defects_contained(self._context, "A probe"):
                    async with self._workers:
                        await judge.settle(doubt, reason)

        await self._side_by_side(work, by_cause.values())
        for note in consensus.take_notes():
            self._examiner.journal.notice("note", self._context.secrets.mask(note))

    async def follow_crashes(self, met: Iterable[Crash], workers: int = 0) -> None:
        """Those that were met while learning."""
        judge = Judge(self._examiner, "response", Consensus())
        experiments = [crashes.of_learning(self._context.api_map, crash) for crash in met]

        async def work(experiment: Experiment) -> None:
            async with self._stage_for(experiment.recipe) as stage:
                await self._do(judge, experiment.recipe, [experiment], stage)

        self._advance(0, len(experiments))
        await self._side_by_side(work, experiments, workers)

    async def _side_by_side(self, work: Callable[[Job], Awaitable[None]], jobs: Iterable[Job], count: int = 0) -> None:
        await side_by_side(work, jobs, count or self._context.config.workers)

    @asynccontextmanager
    async def _stage_for(self, recipe: Recipe) -> AsyncIterator[Stage]:
        likely = self._context.api_map.setup(recipe.given)
        async with self._workers, self._examiner.runner.setups.borrow(likely) as shared:
            yield Stage(self._examiner, shared)
        self._advance(1, 0)

    async def _do(
        self,
        judge: Judge,
        recipe: Recipe,
        checks: Iterable[Experiment | Skip],
        stage: Stage,
        *,
        only_new: bool = False,
    ) -> list[Experiment]:
        """Returns those that were run."""
        held: dict[Experiment, bool] = {}
        with defects_contained(self._context, f"A probe of {recipe.operation.key}"):
            for check in checks:
                gist = _gist_of(recipe, check)
                if only_new and gist in self._held:
                    held |= {check: self._held[gist]} if isinstance(check, Experiment) else {}
                    continue
                self._held[gist] = False
                if isinstance(check, Skip):
                    judge.record_skip(recipe.operation.key, check.must, check.missing)
                elif failed := next((other for other in check.after if not held.get(other)), None):
                    judge.skip(check, f"it rests on a check that failed or was not judged ({failed.must})")
                elif not self._is_known_race(check):
                    held[check] = self._held[gist] = await self._judge(judge, check, stage)
        return list(held)

    async def _judge(self, judge: Judge, experiment: Experiment, stage: Stage) -> bool:
        try:
            return await judge.judge(experiment, stage)
        except BlockedError as fault:
            return judge.skip(experiment, str(fault))

    def _is_known_race(self, experiment: Experiment) -> bool:
        """Further contests would only show the same missing lock."""
        return experiment.is_race and any(self._examiner.has_filed(rule.cause) for rule in experiment.rules)

    def _advance(self, done: int, total: int) -> None:
        self._phase = Phase(self._phase.name, self._phase.done + done, self._phase.total + total)
        if self._phase.name:
            self._examiner.journal.announce(self._phase)


def _gist_of(recipe: Recipe, check: Experiment | Skip) -> int:
    rules = check.rules if isinstance(check, Experiment) else ()
    return hash((recipe.key, check.must, *((rule.holds, rule.peers) for rule in rules)))


def _record_of(each: Pass, probe: Probe, recipe: Recipe) -> Probed:
    name = getattr(probe, "__name__", "")
    request = f"{recipe.key} {recipe.role} {recipe.actor} {recipe.step.data}"
    return Probed(job=fingerprint_of(f"{each.name} {name} {request}"))
