"""Three records of ours for one list, which differ in whatever it can filter or sort by."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any, Self

from explorer.apimap.api_map import ApiMap
from explorer.apimap.listing import Row
from explorer.apimap.model import Field, Recipe, Resource, merge_needs
from explorer.apimap.steps import bound_by, copied, later, remembering, replacing, sent_in, with_inputs
from explorer.core.errors import BlockedError, ScenarioError
from explorer.core.json_paths import JsonPath
from explorer.core.naming import collection_of, is_exclusive_flag
from explorer.core.text import words
from explorer.runner.execution import Execution
from explorer.runner.runner import Runner
from explorer.scenario import expressions, templates
from explorer.scenario.fixture import Use
from explorer.scenario.model import Step
from explorer.spec import values

RANKS = ("first", "second", "third")
# Neither the order of making, nor that of the digits as text, is the right one in either direction.
_NUMBERS = ((90, 100, 8), (9000, 10000, 800), (2, 3, 1))
_TEXTS = tuple(f"${{unique({letter!r})}}" for letter in "mzb")
_DAYS_LATER = (7, 14, 0)  # whole weeks, as some days of the week may be closed


class Rows:
    def __init__(self, runner: Runner, lister: Recipe, resource: Resource | None) -> None:
        self.parents = runner.context.api_map.setup(lister.given)
        self.made: list[Row] = []
        self._runner = runner
        self._map = runner.context.api_map
        self._lister = lister
        self._resource = resource
        self._layers: list[Execution] = []
        self._shares_parents = bool(resource and resource.is_made)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._layers:
            await self._runner.dismiss(self._layers.pop())

    def next_number(self) -> int:
        """For the id of a step that has to be sent anew."""
        return len(self._layers)

    async def perform(self, steps: Iterable[Step]) -> Execution | None:
        """Those that have not been performed yet. None if one fails."""
        layer = self._runner.begin(self._layers[-1] if self._layers else None)
        self._layers.append(layer)
        try:
            await self._runner.prepare(layer, [step for step in steps if step.id not in layer.answers])
        except (BlockedError, ScenarioError):
            await self._runner.dismiss(self._layers.pop())
            return None
        return layer

    async def add(self, places: dict[Field, JsonPath], varied: Collection[Field], way: Iterable[Use] = ()) -> None:
        """Make one more. Where a parent takes only one, it gets parents of its own, or else another maker."""
        assert self._resource
        name, rank = self._resource.name, len(self.made)
        spread = {field: _spread(field, rank) for field in varied}
        for inputs in (spread, {field: field.value for field in varied}, {}) if varied else ({},):
            needs = [field.source.needs for field in inputs if field.source]
            setup = self._map.setup(merge_needs(self._lister.given, *needs, [Use(use=name)], way))
            creation, kept = self._creation(next(step for step in setup if step.id == name), inputs, places, varied)
            # So that a filter by the parent has something to leave out.
            is_apart = rank == 1 and any(field.source and not field.source.is_borrowed for field in varied)
            for roots, maker in sorted(self._ways(setup), key=lambda way: is_apart and len(way[0]) == 1):
                own = replacing(setup, creation.changed(actor=maker) if maker else creation)
                steps, names = copied(own, roots, RANKS[rank])
                key = expressions.rename(_key_in_lists(self._resource), names)
                if await self._makes_another(steps, f"str({key})"):
                    self._shares_parents &= is_apart or len(roots) == 1
                    self.made.append(Row(names[name], steps, f"str({key})", templates.rename(kept, names)))
                    return

    async def _makes_another(self, steps: list[Step], key: str) -> bool:
        """A creation may answer with the record that an earlier one made."""
        if not (layer := await self.perform(steps)):
            return False
        with suppress(ScenarioError):
            if layer.scope.evaluate(key) in [layer.scope.evaluate(row.key) for row in self.made]:
                self._layers.insert(0, self._layers.pop())  # removed last, as it is an earlier row too
                return False
        return True

    def _ways(self, setup: list[Step]) -> list[tuple[set[str], str]]:
        assert self._resource
        own = {self._resource.name}
        chain = {step.id for step in setup} - bound_by(self.parents)
        ways = [(own, "")] if self._shares_parents or (not self.made and self._resource.is_made) else []
        ways += [(chain, "")] if chain != own or not ways else []
        makers = {step.actors[0] for row in self.made for step in row.setup if step.id == row.name}
        others = [person for person in (*self._map.users, *self._map.admins) if person not in makers]
        return ways + [(own, person) for person in others[:1] if self.parents and self.made and self._resource.is_made]

    def _creation(
        self, step: Step, inputs: dict[Field, Any], places: dict[Field, JsonPath], varied: Collection[Field]
    ) -> tuple[Step, dict[JsonPath, Any]]:
        """The step, and a template for what each field of the entry then holds."""
        assert self._resource
        recipe, kept = self._resource.recipe, {}
        if not self._resource.is_made:
            return step, {}
        step = with_inputs(recipe, step, inputs)
        if shift := _shift(inputs, len(self.made)):
            step = step.with_data(later(step.data, shift))
        for field, path in places.items():
            value = sent_in(step, field)
            if values.is_fresh(value) and field in varied:
                variable = "_".join([recipe.name, *words(field.label)])
                step = remembering(recipe, step, field, value, variable)
                value = f"${{{variable}}}"
            if value is not None and not values.is_fresh(value):
                kept[path] = value
        return step, kept


def listed_resource(api_map: ApiMap, lister: Recipe) -> Resource | None:
    """What is made in this collection, or else one of its kind that has no list of its own."""
    ours = [resource for resource in api_map.resources.values() if not resource.is_borrowed and resource.handles]
    kind = collection_of(lister.operation.path)
    at_home = [resource for resource in ours if api_map.lister(resource) is lister]
    homeless = [resource for resource in ours if kind in resource.kinds and not api_map.lister(resource)]
    parents = bound_by(api_map.setup(lister.given))
    return next((resource for resource in [*at_home, *homeless] if resource.name not in parents), None)


def _key_in_lists(resource: Resource) -> str:
    return resource.read(*resource.own_link) if resource.own_link else resource.handles[0].expression


def _shift(inputs: dict[Field, Any], rank: int) -> int:
    """All dates move together, so that no end comes before its start."""
    is_spread = any(values.time_kind(field.name, field.schema) for field in inputs)
    return _DAYS_LATER[rank] if is_spread else 0


def _spread(field: Field, rank: int) -> Any:
    if field.source or values.time_kind(field.name, field.schema) or is_exclusive_flag(field.name):
        return field.value
    if choices := [choice for choice in templates.escape(field.schema.get("enum", [])) if choice is not None]:
        others = [choice for choice in choices if choice != field.value]
        return others[0] if others and rank == 1 else field.value
    ideas = _NUMBERS if type(field.value) in (int, float) else (_TEXTS,) if values.is_fresh(field.value) else ()
    return next((idea[rank] for idea in ideas if all(values.fits(value, field.schema) for value in idea)), field.value)
