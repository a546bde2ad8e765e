"""The probes of an audit, in order. Each pass covers every operation, so a limit cuts depth before breadth."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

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
from explorer.verify.examiner import Examiner

MAX_ANNOUNCED = 8
HEAD_START = 8.0  # seconds in which a small API is learnt whole, so that its probes see all of it
POLL_SECONDS = 0.5
EARLY_BATCH = 8  # recipes that share their containers
WALKS = 2  # rounds, where there is no limit to use up
MAX_WALKS = 12

# Each pass, after what it needs studied.
ORDER: list[tuple[Sequence[Topic], Pass]] = [
    ((), passes.RESPONSES),
    (("records", "privacy"), passes.ACCESS),
    (("records",), passes.INPUTS),
    (("records", "changes"), passes.STATE),
    ((), passes.EXTREMES),
    (TOPICS, passes.LISTS),
    (TOPICS, passes.RACES),
]
PASSES = [each.name for _, each in ORDER]
# With no limit to cut the run short, passes share the workers. Lists want a quiet API, and
# responses go first because a crash is best named by the plainest request that causes it.
OVERLAPPING = (
    [passes.RESPONSES],
    [passes.RACES, passes.INPUTS, passes.ACCESS, passes.STATE, passes.EXTREMES],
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
        self._probed_early: set[Recipe] = set()
        self._crashed: set[str] = set()
        self._extending = asyncio.Lock()

    async def run(self, only: set[str] | None = None) -> None:
        """With `only`, other operations are learnt, for the set-up that they give, but not probed."""
        if only is not None:
            self._probed = {operation.key for operation in self.api_map.operations} - only
        self._announce_undeletable()
        self._context.journal.announce(Phase("learning", 0, len(self.api_map.operations)))
        is_learnt = asyncio.Event()

        async def learn() -> None:
            try:
                await self._learner.learn()
            finally:
                is_learnt.set()

        halves: list[Callable[[], Awaitable[None]]] = [learn, partial(self._probe_meanwhile, is_learnt)]
        await side_by_side(lambda half: half(), halves, len(halves))
        await self._probe_new(first=True)

    async def map(self) -> None:
        """Learn all that `run` would, and probe nothing."""
        self._announce_undeletable()
        self._context.journal.announce(Phase("learning", 0, len(self.api_map.operations)))
        await self._learner.learn()
        await self._learner.refine(list(self.api_map.recipes.values()), self._context.config.workers)
        await self._study.cover(TOPICS)
        self._learner.store()

    async def extend(self, fixture: Fixture) -> list[str]:
        """Probe the operations that someone else's fixture opens up, and name them."""
        async with self._extending:
            return await self._probe_new(first=False) if await self._learner.learn_from(fixture) else []

    async def _probe_meanwhile(self, is_learnt: asyncio.Event) -> None:
        """While a large API is being learnt, one worker probes each resource whose own operations have been tried."""
        pause = HEAD_START
        while not await _is_set_within(is_learnt, pause):
            await self._probe_crashes(workers=1)
            recipes = list(islice(self._settled_recipes(), EARLY_BATCH))
            pause = 0 if recipes else POLL_SECONDS
            if recipes:
                self._probed_early.update(recipes)
                await self._learner.refine(recipes, workers=1)
                await self._prober.run(passes.RESPONSES, recipes, workers=1)

    def _settled_recipes(self) -> Iterator[Recipe]:
        for recipe in self._learner.settled():
            if recipe not in self._probed_early and recipe.operation.key not in self._probed:
                yield recipe

    async def _probe_crashes(self, workers: int = 0) -> None:
        done = self._probed | self._crashed
        crashes = [crash for crash in self._learner.crashes() if crash.operation.key not in done]
        self._crashed.update(crash.operation.key for crash in crashes)
        await self._prober.follow_crashes(crashes, workers)

    async def _probe_new(self, *, first: bool) -> list[str]:
        api_map, config = self.api_map, self._context.config
        keys = [o.key for o in api_map.operations if o.key in api_map.recipes and o.key not in self._probed]
        recipes = [api_map.recipes[key] for key in keys]
        await self._probe_crashes()
        await self._learner.refine(recipes, config.workers)
        await self._probe_crashes()
        self._probed.update(keys)
        finished = self._context.journal.session.finished if first else []
        is_limited = bool(config.max_time or config.max_requests or config.max_leftovers)
        groups = [(topics, [each]) for topics, each in ORDER] if is_limited else [(TOPICS, g) for g in OVERLAPPING]
        try:
            for topics, group in groups:
                if waiting := [each for each in group if each.name not in finished]:
                    self._prober.begin(f"probing {waiting[0].name if len(waiting) == 1 else 'in depth'}")
                    await self._study.cover(topics)
                    recipes = [recipe for recipe in api_map.all_recipes if recipe.operation.key in keys]
                    await side_by_side(partial(self._run_pass, recipes, finished), waiting, len(waiting))
            has_budget = bool(config.max_time or config.max_requests)
            await self._walk(recipes, has_spare=has_budget and not self._context.journal.session.model)
            await self._examiner.runner.setups.empty()
        finally:
            self._learner.store()
        return keys

    async def _run_pass(self, recipes: list[Recipe], finished: list[str], each: Pass) -> None:
        await self._prober.run(each, recipes)
        await self._prober.settle(each)
        finished.append(each.name)

    async def _walk(self, recipes: list[Recipe], *, has_spare: bool) -> None:
        """What is left of a limit goes to further rounds, unless a model is waiting for it."""
        await self._study.cover(TOPICS)
        self._prober.begin("walking")
        rounds = [passes.walks_of(number) for number in range(MAX_WALKS if has_spare else WALKS)]
        await side_by_side(lambda each: self._prober.run(each, recipes), rounds, WALKS)

    def _announce_undeletable(self) -> None:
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
