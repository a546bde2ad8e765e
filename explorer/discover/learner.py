"""Reaching as many operations as possible, in rounds: each success opens the way to others."""

from __future__ import annotations

import asyncio
import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial

from explorer.core.errors import BlockedError, ScenarioError
from explorer.core.naming import collection_of
from explorer.discover import caution, paths
from explorer.discover.catalog import Catalog, Recipe, is_item, shape
from explorer.discover.lessons import Lessons
from explorer.discover.moves import moves_of
from explorer.discover.parent_pool import ParentPool
from explorer.discover.people import login_step, meet_actors
from explorer.discover.references import is_kind, wanted_kind
from explorer.discover.search import KEY, STEP_ID, Attempt, Plan, Search
from explorer.records.events import Phase
from explorer.records.model import Gap
from explorer.runner.execution import Execution
from explorer.runner.runner import Runner
from explorer.runner.shared_setup import SharedSetup
from explorer.runner.workers import defects_contained
from explorer.scenario.fixture import Fixture, Use
from explorer.scenario.model import READ_METHODS, Step
from explorer.spec.mismatches import operation_of
from explorer.spec.model import Operation

MAX_ROUNDS = 6  # for one operation


class Learner:
    def __init__(self, catalog: Catalog, runner: Runner) -> None:
        context = runner.context
        self._catalog = catalog
        self._runner = runner
        self._config = context.config
        self._journal = context.journal
        self._parents = ParentPool(catalog, runner)
        self.lessons = Lessons(catalog, context.description.kinds, runner.cleanup)
        self._new_search = partial(
            Search, catalog, users=self._config.actors_in("user"), admins=self._config.actors_in("admin")
        )
        self.searches = {operation.key: self._new_search(operation) for operation in catalog.operations}
        self._creators = {o for o in catalog.operations if o.method == "POST" and caution.is_collection(catalog, o)}
        self._makeable = {collection_of(operation.path) for operation in self._creators}
        self._outlooks: dict[str, list[str]] = defaultdict(list)  # what each round of a search had to go on
        self._for_reads: dict[str, tuple[SharedSetup, asyncio.Lock]] = {}

    async def learn(self) -> None:
        """Go on until no operation has anything new to try. It may be called again once more is known."""
        try:
            if not self._catalog.people:
                await meet_actors(self._catalog, self._runner)
            while wave := self._next_wave(patient=True) or self._next_wave(patient=False):
                await self._parents.side_by_side(self._search, wave)
        finally:
            while self._for_reads:
                await self._for_reads.popitem()[1][0].close()
            self._store_fixtures()
            for operation in self._catalog.operations:
                if operation.key not in self._catalog.recipes:
                    reason = self._catalog.gaps.get(
                        operation.key, "the budget ran out, or a fault came, before it was tried"
                    )
                    self._journal.put(Gap(operation=operation.key, reason=reason), key=operation.key)

    async def learn_from(self, fixture: Fixture) -> bool:
        """Take the steps of a working fixture as recipes for operations without one. Says whether any was new."""
        known = len(self._catalog.recipes)
        for index, step in enumerate(fixture.steps):
            operation = operation_of(step, self._runner.context.description)
            search = self.searches.get(operation.key) if operation else None
            if search and search.operation.key not in self._catalog.recipes and step.times == 1:
                given = fixture.given
                if index:
                    earlier = Fixture(
                        name=self._catalog.new_name(f"before_{step.id}"), given=given, steps=fixture.steps[:index]
                    )
                    self._catalog.fixtures[earlier.name], given = earlier, [Use(use=earlier.name)]
                await self._search(search, search.follow(step, given))
        if len(self._catalog.recipes) > known:
            await self.learn()
        return len(self._catalog.recipes) > known

    def crashes(self) -> list[tuple[Operation, Attempt]]:
        """For each operation that answered 5xx while it was being learnt, the first request that made it."""
        failures = ((s.operation, (a for a in s.failures.values() if a.status >= 500)) for s in self.searches.values())
        return [(operation, attempt) for operation, attempts in failures if (attempt := next(attempts, None))]

    def _store_fixtures(self) -> None:
        """Keep what makes or changes something, and what those need."""
        catalog = self._catalog
        made = [thing.name for thing in catalog.things.values() if not thing.is_borrowed]
        names = made + [recipe.name for recipe in catalog.recipes.values() if recipe.role == "action" and recipe.given]
        names += [move.name for move in catalog.moves.values()]
        needed = {step.id for name in names for step in catalog.setup([name])}
        for name, fixture in catalog.fixtures.items():
            if needed.intersection(step.id for step in fixture.steps):
                self._journal.put(fixture, key=name)

    def _next_wave(self, *, patient: bool) -> list[Search]:
        """Creations first, as everything else needs them; second tries last, when most is known."""
        ranked: dict[tuple[int, int], list[tuple[Search, str]]] = defaultdict(list)
        for key, search in self.searches.items():
            tried = self._outlooks[key]
            if key in self._catalog.recipes or key in self._catalog.moves or len(tried) >= MAX_ROUNDS:
                continue
            outlook = self._outlook(search, patient)
            if outlook and outlook not in tried:
                ranked[(bool(tried), self._tier(search.operation))].append((search, outlook))
        wave = ranked[min(ranked)] if ranked else []
        for search, outlook in wave:
            self._outlooks[search.name].append(outlook)
        return [search for search, _ in wave]

    def _tier(self, operation: Operation) -> int:
        if operation.method in READ_METHODS:
            known = self._catalog.addresses.get(shape(operation.path), [])
            return -1 if any(address[-1].needs and not address[-1].thing for address in known) else 3  # a side effect
        if operation in self._creators:
            return 0
        return 4 if operation.method == "DELETE" else 1 if operation.method == "PUT" and is_item(operation) else 2

    def _outlook(self, search: Search, patient: bool) -> str | None:
        """What a search would now have to go on; None, with the reason noted, if it cannot start."""
        operation, gaps = search.operation, self._catalog.gaps
        if self._config.write_mode == "none" and operation.method not in READ_METHODS and not self._login(operation):
            gaps[operation.key] = "writes are off"
            return None
        drafts = [search.draft(plan) for plan in search.plans()]
        if not drafts:
            gaps[operation.key] = f"nothing was found for its {{{self._unfilled(operation)}}}"
            return None
        unmet = (f for f in drafts[0].sketch.sent.values() if not f.source and not isinstance(f.value, dict | list))
        awaited = self._makeable - {collection_of(operation.path)}
        if patient and any(is_kind(wanted_kind(field.name, operation)[0], awaited) for field in unmet):
            return None
        objections = [caution.objection(self._catalog, operation, draft) for draft in drafts]
        if all(objections) and not self._login(operation):
            gaps[operation.key] = objections[0] or ""
            return None
        preparations = [recipe.name for recipe in search.preparations(search.closest or drafts[0])]
        return json.dumps([[[draft.step.as_data(), draft.given] for draft in drafts], preparations], default=str)

    def _unfilled(self, operation: Operation) -> str:
        known = [bool(self._catalog.addresses.get(prefix)) for prefix in paths.prefix_shapes(operation)]
        last = max((index for index, is_known in enumerate(known) if is_known), default=-1)
        return operation.path_names[min(last + 1, len(known) - 1)]

    def _login(self, operation: Operation) -> Attempt | None:
        actor = self._config.default_actor
        step = login_step(self._config, actor, STEP_ID) if self._config.actors else None
        if not step or step.request != operation.key:
            return None
        attempt = self.searches[operation.key].draft(Plan((), step.actors[0]))
        attempt.step, attempt.sketch.fields = step, []  # probing its fields could lock the actor out
        return attempt

    async def _search(self, search: Search, suggested: Attempt | None = None) -> None:
        stages: dict[str, SharedSetup] = {}
        try:
            with defects_contained(self._runner.context, f"Learning {search.operation.key}"):
                await self._reach(search, stages, suggested)
        finally:
            for stage in stages.values():
                await stage.close()
        self._journal.announce(Phase("learning", len(self._catalog.recipes), len(self._catalog.operations)))

    async def _reach(self, search: Search, stages: dict[str, SharedSetup], suggested: Attempt | None) -> None:
        operation = search.operation
        if success := suggested or self._login(operation):
            with suppress(BlockedError, ScenarioError):
                await self._send(search, stages, success)
        else:
            success = await search.run(partial(self._send_if_safe, search, stages))
        if search.move:
            if success and success.answer:
                self.lessons.learn_move(search, success, success.answer)
        elif success and (recipe := self._catalog.recipes.get(operation.key)):
            recipe.refused = search.refused
            if not suggested:
                await self._enrich(search, stages, recipe, success)
            for further in (self._new_search(operation, move=move) for move in moves_of(recipe)):
                self.searches.setdefault(further.name, further)
        elif search.closest and not success:
            self._catalog.gaps[operation.key] = search.closest.reason

    async def _enrich(self, search: Search, stages: dict[str, SharedSetup], recipe: Recipe, success: Attempt) -> None:
        def named(attempt: Attempt) -> Step:
            return attempt.step.renamed({STEP_ID: recipe.name, KEY: f"{recipe.name}_key"}).changed(
                undo=recipe.step.undo
            )

        send = partial(self._send_if_safe, search, stages)
        if recipe.role in ("create", "update") and (rich := await search.enrich(success, send)):
            recipe.rich, recipe.rich_given = named(rich), rich.given
        for other in await search.other_branches(success, send):
            variant = replace(recipe, step=named(other), given=other.given, fields=other.sketch.fields, rich=None)
            recipe.variants.append(variant)

    async def _send_if_safe(self, search: Search, stages: dict[str, SharedSetup], attempt: Attempt) -> None:
        if objection := caution.objection(self._catalog, search.operation, attempt):
            raise BlockedError(objection)
        await self._send(search, stages, attempt)

    async def _send(self, search: Search, stages: dict[str, SharedSetup], attempt: Attempt) -> None:
        """Perform an attempt on shared set-up, and learn from its first success before cleaning up."""
        operation, step = search.operation, attempt.step
        execution = self._runner.begin(await self._ready(stages, attempt))
        try:
            known = self._catalog.recipes.get(operation.key)
            if known and known.step.undo:
                step = step.changed(undo=known.step.renamed({known.name: STEP_ID, f"{known.name}_key": KEY}).undo)
            await execution.perform([step])
            attempt.answer = answer = execution.answers[STEP_ID][0]
            if answer.is_success and not known:
                recipe = self.lessons.learn(operation, attempt, answer)
                await execution.reconsider(recipe.step.renamed({recipe.name: STEP_ID, f"{recipe.name}_key": KEY}))
        finally:
            await execution.clean_up()
        if not step.is_read and (attempt.succeeded or attempt.status >= 500):
            await stages[_signature(attempt.given)].spoil()

    async def _ready(self, stages: dict[str, SharedSetup], attempt: Attempt) -> Execution:
        signature = _signature(attempt.given)
        named = [source.thing for source in attempt.plan.address if source.thing][-1:]
        volatile = [thing.name for thing in (*named, *(s.thing for s in attempt.sketch.sources)) if thing]
        setup = self._catalog.setup(attempt.given)
        if not attempt.step.is_read:
            lend = partial(self._parents.lend, setup, [attempt.step])
            return await stages.setdefault(signature, SharedSetup(self._runner, setup, volatile, lend)).ready()
        stage, making = self._for_reads.setdefault(signature, (SharedSetup(self._runner, setup), asyncio.Lock()))
        async with making:
            return await stage.ready()


def _signature(given: list[Use]) -> str:
    return json.dumps([use.as_data() for use in given])
