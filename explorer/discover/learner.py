"""Reaching as many operations as possible, and keeping what that taught."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial

from explorer.apimap.document import OperationEntry
from explorer.apimap.model import Crash, Recipe
from explorer.core.errors import BlockedError, ScenarioError
from explorer.discover import refining, side_effects, storing
from explorer.discover.attempts import STEP_ID, Attempt, Plan
from explorer.discover.casting import reservation
from explorer.discover.gaps import WRITES_ARE_OFF, gaps_of, wanted_kinds
from explorer.discover.knowledge import Knowledge
from explorer.discover.lessons import Lessons
from explorer.discover.moves import moves_of
from explorer.discover.outcome import crash_rule, success_rule
from explorer.discover.people import login_step, meet_actors
from explorer.discover.promises.stated import check_overlay
from explorer.discover.schedule import Round, Schedule
from explorer.discover.search import Search
from explorer.discover.suggestions import Suggestion
from explorer.discover.trials import Bench, Trials
from explorer.records.events import Phase
from explorer.runner.runner import Runner
from explorer.runner.workers import defects_contained, side_by_side
from explorer.scenario.fixture import Fixture, Use
from explorer.scenario.model import READ_METHODS
from explorer.spec.mismatches import operation_of


class Learner:
    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._context = runner.context
        self._map = runner.context.api_map
        self._known = Knowledge(runner.context)
        self._trials = Trials(self._known, runner)
        self._lessons = Lessons(self._known)
        self._schedule = Schedule(self._known)
        self._searches = {operation.key: Search(self._known, operation) for operation in self._map.operations}
        self._suggestions: dict[str, Suggestion] = {}  # by search
        self._successes: dict[Recipe, Attempt] = {}  # of the recipes that have not been refined
        self._looked_after: set[tuple[str, str]] = set()
        self._settings = storing.settings_digest(runner.context)
        self._has_begun = False
        self._is_complete = False

    async def learn(self) -> None:
        """Go on until no operation has anything new to try. It may be called again once more is known."""
        self._is_complete = False
        try:
            if not self._has_begun:
                await self._begin()
            while await self._next_wave():
                continue
            self._report_unused_suggestions()
            check_overlay(self._context)
            self._is_complete = True
        finally:
            self._map.gaps = gaps_of(self._known, [search for search in self._open() if not search.move])
            self.store()

    async def learn_from(self, fixture: Fixture) -> bool:
        """Take the steps of a working fixture as recipes for operations without one. Says whether any was new."""
        known = len(self._map.recipes)
        for index, step in enumerate(fixture.steps):
            operation = operation_of(step, self._context.description)
            search = self._searches.get(operation.key) if operation else None
            if search and search.name not in self._map.recipes and not (step.is_repeated or step.query_from):
                given = fixture.given
                if index:
                    name = self._map.new_name(f"before_{step.id}")
                    self._map.fixtures[name] = Fixture(name=name, given=given, steps=fixture.steps[:index])
                    given = [Use(use=name)]
                self._suggestions[search.name] = Suggestion(OperationEntry.of_step(step, given), "model")
                await self._follow(search)
        if len(self._map.recipes) > known:
            await self.learn()
        return len(self._map.recipes) > known

    async def learn_recipe(self, key: str, entry: OperationEntry) -> str:
        """Try a model's request for an operation without a recipe. Returns why it is not kept, if it is not."""
        if key in self._map.recipes:
            return "it has a working request already"
        if self._searches[key].obstacle:
            return self._searches[key].obstacle
        self._suggestions[key] = Suggestion(entry, "model")
        return await self._follow(self._searches[key])

    def store(self) -> None:
        storing.store(self._context, self._settings, is_complete=self._is_complete)

    async def refine(self, recipes: list[Recipe], workers: int) -> None:
        """Learn what probes need of these recipes, beyond what it took to reach them."""
        await side_by_side(self._refine, recipes, workers)

    def settled(self) -> list[Recipe]:
        """The recipes whose resources have had each of their own operations tried."""
        waiting = set()
        for search in self._open():
            if not self._schedule.was_tried(search):
                waiting.add(self._map.outline.facts[search.operation.key].kinds[0])
        recipes = self._map.recipes.values()
        return [r for r in recipes if self._map.outline.facts[r.operation.key].kinds[0] not in waiting]

    def crashes(self) -> list[Crash]:
        """For each operation that crashed while it was being learnt, the plainest request that made it."""
        found = []
        for search in self._searches.values():
            crashed = [a for a in search.failures.values() if a.response and a.response.is_crash(self._map.crashes)]
            crashed.sort(key=lambda attempt: not attempt.is_as_described)
            found += [Crash(search.operation, attempt.given, attempt.step) for attempt in crashed[:1]]
        return found

    async def _begin(self) -> None:
        self._has_begun = True
        overlay, config = self._known.overlay, self._context.config
        earlier = storing.earlier_map(self._context)
        self._schedule.settled = earlier.unreached
        self._suggestions = {
            name: Suggestion(e, e.source or "trial", is_stored=True) for name, e in earlier.recipes.items()
        }
        self._suggestions |= {name: Suggestion(entry, "person") for name, entry in overlay.recipes.items()}
        for name in self._map.recipes.keys() | self._map.moves.keys():  # learnt before the person stepped in
            self._suggestions.pop(name, None)
        stored_names = {search: entry.name for search, entry in earlier.recipes.items() if entry.name}
        for search_name, name in (stored_names | overlay.names).items():
            if self._map.is_free(name):
                self._map.reserve(name)
                self._lessons.names[search_name] = name
        for search in self._searches.values():
            is_write = search.operation.method not in READ_METHODS and not self._login(search)
            search.obstacle = (
                WRITES_ARE_OFF if is_write and config.write_mode == "none" else search.operation.unsupported
            )
        if not self._map.succeeds:
            self._map.succeeds = await success_rule(self._known, self._runner)
        self._map.crashes = self._map.crashes or crash_rule(self._map.succeeds, self._context.description)
        self._map.marks_nulls = self._context.description.marks_nulls
        await meet_actors(self._known, self._runner)

    def _open(self) -> list[Search]:
        reached = self._map.recipes.keys() | self._map.moves.keys()
        return [search for name, search in self._searches.items() if name not in reached]

    async def _next_wave(self) -> bool:
        schedule, workers = self._schedule, self._context.config.workers
        for key in self._known.actor_keys:
            self._runner.client.ledger.note_actor_key(key)
        for search in filter(None, map(self._searches.get, self._known.take_outdated())):
            schedule.reopen(search)
        if by_products := self._known.by_products:
            self._known.by_products = set()
            await self._find_side_effects(by_products)
            return True
        searches = [search for search in self._open() if not search.obstacle]
        suggested = [search for search in searches if search.name in self._suggestions]
        if ready := [search for search in suggested if self._suggestions[search.name].is_ready(self._map)]:
            tier = min(schedule.tier(search.operation) for search in ready)
            await side_by_side(self._follow, [s for s in ready if schedule.tier(s.operation) is tier], workers)
            return True
        for search in searches:
            search.was_considered = True
        own = [search for search in searches if search not in suggested]
        wave = schedule.first_tries(own, patient=True) or schedule.first_tries(own, patient=False)
        wave = wave or schedule.second_tries(own, creations=True)
        if not wave and (await self._recast_reserved() or await self._find_side_effects(self._wanted_by(own))):
            return True
        wave = wave or schedule.second_tries(own, creations=False)
        if not wave and suggested:  # what they need never came, so they are searched for like any other
            self._drop(suggested[0], "what it is `given` could not be made")
            return True
        await side_by_side(self._run, wave, workers)
        return bool(wave)

    async def _run(self, each: Round) -> None:
        search = each.search
        async with self._trials.bench(each.firsts[0].given) as bench:
            with defects_contained(self._context, f"Learning {search.operation.key}"):
                if login := self._login(search):
                    with suppress(BlockedError, ScenarioError):
                        await self._send(search, bench, login)
                    search.closest = login
                else:
                    search.begin(partial(self._send, search, bench), each.requests)
                    await search.run(each.firsts)
        self._announce_progress()

    async def _follow(self, search: Search) -> str:
        """Returns why the suggestion did not work, if it did not."""
        suggestion = self._suggestions[search.name]
        async with self._trials.bench() as bench:
            try:
                attempt = self._login(search) or suggestion.attempt(search, self._map)
                if attempt:
                    await self._send(search, bench, attempt)
                fault = attempt.reason if attempt else "nothing was found for its path"
            except (BlockedError, ValueError) as error:
                fault = str(error)
        if recipe := self._map.recipes.get(search.name) or self._map.moves.get(search.name):
            recipe.origin, recipe.left_out = suggestion.origin, list(suggestion.entry.left_out)
            recipe.refused = list(suggestion.entry.refused)
            del self._suggestions[search.name]
        else:
            self._drop(search, fault)
        self._announce_progress()
        return "" if recipe else fault

    def _announce_progress(self) -> None:
        self._context.journal.announce(Phase("learning", len(self._map.recipes), len(self._map.operations)))

    def _drop(self, search: Search, fault: str) -> None:
        suggestion = self._suggestions.pop(search.name)
        if suggestion.origin == "person" and not suggestion.is_stored:
            self._known.overlay.complain_of_recipe(search.name, fault)

    def _report_unused_suggestions(self) -> None:
        for name in list(self._suggestions):
            if search := self._searches.get(name):
                self._drop(search, search.obstacle or "it was not tried")

    async def _send(self, search: Search, bench: Bench, attempt: Attempt) -> None:
        """Perform an attempt, and learn from its success before cleaning up."""
        async with bench.perform(attempt) as trial:
            if not attempt.succeeded:
                return
            if search.move:
                await self._lessons.learn_move(trial, search.name, search.move)
            elif recipe := await self._lessons.learn(trial):
                recipe.refused = search.refused_before(attempt)
                recipe.reserved = reservation(self._known, recipe.operation)
                self._successes[recipe] = attempt
                for further in (Search(self._known, search.operation, move) for move in moves_of(recipe)):
                    self._searches.setdefault(further.name, further)
            else:
                raise BlockedError("what it accepted was a coincidence")

    def _login(self, search: Search) -> Attempt | None:
        config = self._context.config
        step = login_step(config, config.default_actor, STEP_ID) if config.actors else None
        if not step or step.request != search.operation.key:
            return None
        attempt = replace(search.attempt(Plan((), step.actors[0])), step=step, given=[])
        attempt.draft.fields, attempt.draft.sent = [], {}  # probing its fields could lock the actor out
        return attempt

    async def _recast_reserved(self) -> bool:
        """Hand to an administrator what a user got away with, now that its marks are known to reserve it."""
        config, has_changed = self._context.config, False
        for recipe, success in list(self._successes.items()):
            if recipe.reserved or recipe.actor not in config.actors_in("user") or not config.actors_in("admin"):
                continue
            recipe.reserved = reservation(self._known, recipe.operation)
            if recipe.reserved:
                admin = config.actors_in("admin")[0]
                attempt = self._searches[recipe.operation.key].attempt(replace(success.plan, actor=admin))
                async with self._trials.bench() as bench:
                    with suppress(BlockedError, ScenarioError):
                        await _perform(bench, attempt)
                if attempt.succeeded:
                    recipe.step, self._successes[recipe], has_changed = recipe.step.changed(actor=admin), attempt, True
                    if recipe.name in self._map.fixtures:
                        self._map.offer(recipe)
        return has_changed

    def _wanted_by(self, searches: list[Search]) -> set[str]:
        return {kind for search in searches for kind in wanted_kinds(self._known, search)}

    async def _find_side_effects(self, wanted: set[str]) -> bool:
        known = len(self._map.resources)

        async def look(lister: Recipe) -> None:
            for write in side_effects.likely_causes(self._trials, lister):
                if (lister.name, write.name) not in self._looked_after:
                    self._looked_after.add((lister.name, write.name))
                    if await side_effects.find_after(self._trials, lister, write):
                        return

        with defects_contained(self._context, "Looking for side effects"):
            await side_by_side(look, side_effects.unexplained_lists(self._trials, wanted), self._context.config.workers)
        return len(self._map.resources) > known

    async def _refine(self, recipe: Recipe) -> None:
        if not (success := self._successes.pop(recipe, None)) or (not recipe.fields and not recipe.is_read):
            return
        search = self._searches[recipe.operation.key]
        with defects_contained(self._context, f"Learning {recipe.operation.key}"):
            if recipe.role == "list":
                await refining.find_listed(self._trials, recipe)
            async with self._trials.bench(recipe.given) as bench:
                if recipe.role in ("create", "update"):
                    await refining.enrich(search, partial(_perform, bench), recipe, success)
                await refining.find_variants(search, partial(_perform, bench), recipe, success)


async def _perform(bench: Bench, attempt: Attempt) -> None:
    async with bench.perform(attempt):
        pass
