"""What the probes need to know beyond a working request. Each topic is studied when a pass first asks for it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal

from explorer.apimap.model import Recipe
from explorer.discover import changes, lifecycles, privacy, reading_back
from explorer.discover.lists import listings, scopes
from explorer.discover.observing import Observer
from explorer.discover.promises import stated, states, supplies
from explorer.runner.runner import Runner
from explorer.runner.workers import defects_contained, side_by_side

Topic = Literal["records", "privacy", "changes", "lists"]
TOPICS: tuple[Topic, ...] = ("records", "privacy", "changes", "lists")  # each may rest on those before it


class Study:
    def __init__(self, runner: Runner) -> None:
        self._context = runner.context
        self._map = runner.context.api_map
        self._observer = Observer(runner)
        self._studied: dict[Topic, set[Recipe]] = defaultdict(set)

    async def cover(self, topics: Sequence[Topic], recipes: Sequence[Recipe] | None = None) -> None:
        """For these recipes and those that their set-ups need, or else for all."""
        needed = self._map.needed_by(use for recipe in recipes or () for use in recipe.given)
        wanted = [each for each in self._map.all_recipes if recipes is None or each in recipes or each.name in needed]
        studies = {"records": self._records, "privacy": self._privacy, "changes": self._changes, "lists": self._lists}
        for topic in topics:
            if new := [recipe for recipe in wanted if recipe not in self._studied[topic]]:
                self._studied[topic].update(new)
                with defects_contained(self._context, f"Learning {topic}"):
                    await studies[topic](new)

    def reopen(self) -> None:
        """More has been learnt, so a record may now have a read, and a promise something to be about."""
        unread = {resource.recipe for resource in self._map.resources.values() if not resource.view}
        self._studied["records"] -= unread
        for recipe in self._map.all_recipes:
            if recipe in self._studied["records"]:
                self._note_stated(recipe)

    def heed_promises(self) -> None:
        """Someone has added promises since the ways to each state were learnt."""
        for resource in self._map.resources.values():
            lifecycles.keep_ways_valid(self._map, resource)

    async def _records(self, recipes: list[Recipe]) -> None:
        await self._each(reading_back.learn_view, recipes)
        for recipe in recipes:
            self._note_stated(recipe)

    def _note_stated(self, recipe: Recipe) -> None:
        if recipe.role == "list":
            scopes.note_parents(self._map, recipe)
        self._map.promises.add(stated.promises_of(self._context, recipe))

    async def _privacy(self, recipes: list[Recipe]) -> None:
        await self._each(privacy.try_as_stranger, recipes)
        privacy.conclude(self._context, recipes)

    async def _changes(self, recipes: list[Recipe]) -> None:
        await self._each(changes.watch, [recipe for recipe in recipes if not recipe.is_read])
        for resource in self._map.resources.values():
            resource.lifecycle = lifecycles.lifecycle_of(self._map, resource)
        await self._each(lifecycles.try_whole_amounts, recipes)
        for resource in self._map.resources.values():
            self._map.promises.add(states.promises_of(self._map, resource))
            lifecycles.keep_ways_valid(self._map, resource)
        await self._each(states.try_other_ends, recipes)
        for recipe in recipes:
            recipe.calls_off = supplies.calls_off(recipe)
            self._map.promises.add(supplies.promises_of(self._map, recipe))

    async def _lists(self, recipes: list[Recipe]) -> None:
        await self._each(listings.learn, [recipe for recipe in recipes if recipe.role == "list"])

    async def _each(self, trial: Callable[[Observer, Recipe], Awaitable[None]], recipes: list[Recipe]) -> None:
        async def contained(recipe: Recipe) -> None:
            with defects_contained(self._context, f"Learning {recipe.operation.key}"):
                await trial(self._observer, recipe)

        await side_by_side(contained, recipes, self._context.config.workers)
