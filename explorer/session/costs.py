"""Which operations are quick to probe, going by how long their requests took while they were learnt."""

from __future__ import annotations

from collections.abc import Iterable
from statistics import median

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe
from explorer.runner.setup_graph import Containers, SetupGraph

SLOW = 4  # times the usual write
NEVER_SLOW = 0.3  # seconds


class Costs:
    def __init__(self, api_map: ApiMap, containers: Containers) -> None:
        self._map = api_map
        self._containers = containers
        self._seconds: dict[Recipe, float] = {}

    def split(self, recipes: Iterable[Recipe]) -> tuple[list[Recipe], list[Recipe]]:
        """The quick ones and the slow ones, each with writes first, as reads have fewer faults."""
        writes = [recipe.seconds for recipe in self._map.recipes.values() if not recipe.is_read]
        limit = max(NEVER_SLOW, SLOW * median(writes or [0]))
        ranked = sorted(recipes, key=lambda recipe: (recipe.is_read, self._of(recipe)))
        return [each for each in ranked if self._of(each) <= limit], [each for each in ranked if self._of(each) > limit]

    def _of(self, recipe: Recipe) -> float:
        """Its own request, and the steps of its set-up that are not shared."""
        if recipe not in self._seconds:
            graph = SetupGraph(self._containers, self._map.setup(recipe.given), [recipe.step])
            own = graph.steps.keys() - graph.shared
            steps = [each for each in self._map.all_recipes if each.name in own]
            self._seconds[recipe] = recipe.seconds + sum(step.seconds for step in steps)
        return self._seconds[recipe]
