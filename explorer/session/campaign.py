"""The probes of an audit, in order. Each pass covers every operation, so a limit cuts depth before breadth."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

from explorer.apimap.document import OperationEntry
from explorer.apimap.model import Recipe
from explorer.core.text import counted
from explorer.discover import caution
from explorer.discover.learner import Learner
from explorer.discover.study import TOPICS, Study, Topic
from explorer.probes import passes
from explorer.probes.prober import Pass, Prober
from explorer.records.events import Phase
from explorer.runner.workers import side_by_side
from explorer.scenario.fixture import Fixture
from explorer.session.costs import Costs
from explorer.verify.examiner import Examiner

MAX_ANNOUNCED = 8
HEAD_START = 8.0  # seconds in which a small API is learnt whole, so that its probes see all of it
POLL_SECONDS = 0.5
EARLY_BATCH = 8  # recipes
WALKS = 2  # rounds, where there is no limit to use up
MAX_WALKS = 12

# Each pass, with the topics that must be studied before it.
ORDER: list[tuple[Sequence[Topic], Pass]] = [
    ((), passes.RESPONSES),
    (("records", "privacy"), passes.ACCESS),
    (("records",), passes.INPUTS),
    (("records",), passes.STORAGE),
    ((), passes.EXTREMES),
    (("records", "changes"), passes.STATE),
    (TOPICS, passes.LISTS),
    (TOPICS, passes.RACES),
]
PASSES = [each.name for _, each in ORDER]
NEEDS = {each.name: topics for topics, each in ORDER}
PROMISED = (passes.ACCESS, passes.INPUTS, passes.STORAGE, passes.STATE, passes.RACES)  # these read promises
# These need to know only the resource at hand.
EARLY = (passes.OUTSIDERS, passes.STORAGE, passes.INPUTS, passes.EXTREMES)
# With no limit to cut the run short, passes share the workers. Lists want a quiet API, and
# responses go first because a crash is best named by the plainest request that causes it.
OVERLAPPING = (
    [passes.RESPONSES],
    [passes.RACES, passes.INPUTS, passes.ACCESS, passes.STORAGE, passes.STATE, passes.EXTREMES],
    [passes.LISTS],
)


class Campaign:
    def __init__(self, examiner: Examiner) -> None:
        self.api_map = examiner.context.api_map
        self._examiner = examiner
        self._context = examiner.context
        self._learner = Learner(examiner.runner)
        self._study = Study(examiner.runner)
        self._prober = Prober(examiner)
        self._probed: set[str] = set()  # the operations that every pass has had, or is not to have
        self._probed_early: dict[str, set[Recipe]] = defaultdict(set)  # by pass
        self._costs = Costs(self.api_map, examiner.runner.setups.containers)
        self._crashed: set[str] = set()  # the operations whose crash has been followed up, or is not to be
        self._left_out: set[str] = set()
        self._has_probed = False

    async def learn(self, only: set[str] | None = None) -> None:
        """With `only`, other operations are learnt, for the set-up that they give, but will not be probed."""
        if only is not None:
            self._probed = {operation.key for operation in self.api_map.operations} - only
        self._left_out, self._crashed = set(self._probed), set(self._probed)
        self._announce_learning()
        is_learnt = asyncio.Event()

        async def learn() -> None:
            try:
                await self._learner.learn()
            finally:
                is_learnt.set()

        halves: list[Callable[[], Awaitable[None]]] = [learn, partial(self._probe_meanwhile, is_learnt)]
        await side_by_side(lambda half: half(), halves, len(halves))

    async def probe(self) -> None:
        await self._probe_new(first=True)
        self._has_probed = True

    async def learn_only(self) -> None:
        """As much as it takes to have the fixtures."""
        self._announce_learning()
        await self._learner.learn()

    async def map(self) -> None:
        """Learn all that an audit would, and probe nothing."""
        await self.learn_only()
        await self._learner.refine(list(self.api_map.recipes.values()), self._context.config.workers)
        await self._study.cover(TOPICS)
        self._learner.store()

    async def extend(self, fixture: Fixture) -> list[str]:
        """Take up the operations that someone else's fixture opens up, and name them."""
        known = set(self.api_map.recipes)
        if await self._learner.learn_from(fixture) and self._has_probed:
            await self._probe_new(first=False)
        return [key for key in self.api_map.recipes if key not in known]

    async def try_recipe(self, operation: str, entry: OperationEntry) -> str:
        """Returns why it is not kept, if it is not."""
        if not (fault := await self._learner.learn_recipe(operation, entry)):
            await self._learner.learn()
        return fault

    async def heed_lesson(self) -> None:
        """After the map has been taught more. If the probes have run, they make the checks that this adds."""
        await self._learner.learn()  # which hands to an administrator what is now reserved
        if not self._has_probed:
            return
        self._study.heed_promises()
        recipes = [r for r in self.api_map.all_recipes if r.operation.key in self._probed - self._left_out]
        self._prober.begin("probing what was taught")
        for each in (*PROMISED, *map(passes.walks_of, range(WALKS))):
            await self._prober.run_what_is_new(each, recipes)
            await self._prober.settle(each)
        await self._probe_new(first=False)

    async def _probe_meanwhile(self, is_learnt: asyncio.Event) -> None:
        """While a large API is being learnt, the quick operations of each settled resource are probed."""
        pause, workers = HEAD_START, max(1, self._context.config.workers // 2)
        while not await _is_set_within(is_learnt, pause):
            await self._probe_crashes(workers=1)
            pause = POLL_SECONDS
            if job := self._next_early_job():
                each, recipes = job
                pause = 0
                self._probed_early[each.name].update(recipes)
                await self._learner.refine(recipes, workers)
                await self._study.cover(NEEDS[each.name], recipes)
                await self._prober.run(each, recipes, workers)

    def _next_early_job(self) -> tuple[Pass, list[Recipe]] | None:
        quick, _ = self._costs.split(each for each in self._learner.settled() if each.operation.key not in self._probed)
        writes = [recipe for recipe in quick if not recipe.is_read]
        jobs = [(passes.RESPONSES, quick)]
        if self.api_map.is_large:
            jobs += [(each, recipes) for recipes in (writes, quick) for each in EARLY]
        for each, recipes in jobs:
            if waiting := [recipe for recipe in recipes if recipe not in self._probed_early[each.name]]:
                return each, waiting[:EARLY_BATCH]
        return None

    async def _probe_crashes(self, workers: int = 0) -> None:
        crashes = [crash for crash in self._learner.crashes() if crash.operation.key not in self._crashed]
        self._crashed.update(crash.operation.key for crash in crashes)
        await self._prober.follow_crashes(crashes, workers)

    async def _probe_new(self, *, first: bool) -> None:
        api_map, config = self.api_map, self._context.config
        keys = [o.key for o in api_map.operations if o.key in api_map.recipes and o.key not in self._probed]
        await self._probe_crashes()
        self._probed.update(keys)
        self._study.reopen()
        finished = self._context.journal.session.finished if first else []
        # Slow operations would use up a time limit before the deeper passes had reached any other.
        quick, slow = self._costs.split(api_map.recipes[key] for key in keys)
        groups = [quick, slow] if config.max_time and slow else [[api_map.recipes[key] for key in keys]]
        try:
            for group in groups:
                await self._learner.refine(group, config.workers)
                await self._run_passes(group, finished, is_last=group is groups[-1])
                await self._probe_crashes()  # those of refining come last, as a pass may name the input at fault
            has_budget = bool(config.max_time or config.max_requests)
            has_spare = has_budget and not self._context.journal.session.model
            await self._walk(self._with_derived(groups), has_spare=has_spare)
            await self._examiner.runner.setups.empty()
        finally:
            self._learner.store()

    async def _run_passes(self, learnt: list[Recipe], finished: list[str], *, is_last: bool) -> None:
        config = self._context.config
        is_limited = bool(config.max_time or config.max_requests or config.max_leftovers)

        async def run(each: Pass) -> None:
            await self._prober.run(each, self._with_derived([learnt]))
            await self._prober.settle(each)
            if is_last:
                finished.append(each.name)

        for group in [[each] for _, each in ORDER] if is_limited else OVERLAPPING:
            if waiting := [each for each in group if each.name not in finished]:
                self._prober.begin(f"probing {waiting[0].name if len(waiting) == 1 else 'in depth'}")
                topics = NEEDS[waiting[0].name] if is_limited else TOPICS
                await self._study.cover(topics, None if is_last else self._with_derived([learnt]))
                await side_by_side(run, waiting, len(waiting))

    def _with_derived(self, groups: list[list[Recipe]]) -> list[Recipe]:
        """The recipes in their order, each with its operation's moves and replacement."""
        ranks = {recipe.operation: rank for rank, recipe in enumerate(chain(*groups))}
        found = [recipe for recipe in self.api_map.all_recipes if recipe.operation in ranks]
        return sorted(found, key=lambda recipe: ranks[recipe.operation])

    async def _walk(self, recipes: list[Recipe], *, has_spare: bool) -> None:
        """What is left of a limit goes to further rounds, unless a model is waiting for it."""
        await self._study.cover(TOPICS)
        self._prober.begin("walking")
        # In turn, so that a fault is found by the same walk each time.
        for number in range(MAX_WALKS if has_spare else WALKS):
            await self._prober.run(passes.walks_of(number), recipes)

    def _announce_learning(self) -> None:
        self._warn_of_undeletable()
        self._context.journal.announce(Phase("learning", 0, len(self.api_map.operations)))

    def _warn_of_undeletable(self) -> None:
        context = self._context
        lasting = caution.undeletable(self.api_map)
        if lasting and context.config.write_mode != "none":
            named = ", ".join(lasting[:MAX_ANNOUNCED]) + ", …" * (len(lasting) > MAX_ANNOUNCED)
            what = f"What {counted(len(lasting), 'operation')} create{'s' * (len(lasting) == 1)}"
            advice = "" if context.config.max_leftovers else " --max-leftovers limits how many."
            context.journal.notice("warning", f"{what} has no DELETE and may stay on the server: {named}.{advice}")


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
