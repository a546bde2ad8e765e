"""The things made for one list. First runs share them; each scenario names the ones it needs, for replays."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe, Resource, Source
from explorer.core.errors import BlockedError, ScenarioError
from explorer.core.json_paths import JsonPath, subscripts, value_at
from explorer.core.naming import collection_of
from explorer.probes.prober import Prober
from explorer.runner.execution import Execution
from explorer.runner.shared_setup import dependants
from explorer.scenario import expressions, templates
from explorer.scenario.fixture import Use, merged
from explorer.scenario.model import Step


@dataclass(frozen=True)
class Row:
    """One thing of ours. `record` is the expression for its fields, and `sample` what they were this time."""

    name: str
    setup: list[Step]
    record: str
    sample: dict[str, Any]
    key: str | None  # the expression for the last value in its URL

    def read(self, field: str) -> str:
        return f"{self.record}[{field!r}]"


class Rows:
    def __init__(self, prober: Prober, lister: Recipe) -> None:
        self.lister = lister
        self.resource = _listed_resource(prober.api_map, lister)
        self.parents = prober.api_map.setup(lister.given)
        self._api_map = prober.api_map
        self._runner = prober.examiner.runner
        self._people = [*prober.users, *prober.admins]
        self._layers: list[Execution] = []
        self._made: list[Row] = []
        self._shares_parents = bool(self.resource and self.resource.recipe.role == "create")

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        while self._layers:
            await self._runner.dismiss(self._layers.pop())

    @property
    def shared(self) -> Execution | None:
        return self._layers[-1] if self._layers else None

    @property
    def inputs(self) -> dict[str, Field]:
        """The fields that can be chosen when a row is made."""
        fields = self.resource.recipe.fields if self.resource else []
        return {field.name: field for field in fields if field.place == "body" and self._is_chosen(field.path)}

    async def prepare(self, steps: Iterable[Step]) -> bool:
        """Perform the steps that have not been performed yet."""
        layer = self._runner.begin(self.shared)
        self._layers.append(layer)
        try:
            await self._runner.prepare(layer, [step for step in steps if step.id not in layer.answers])
        except (BlockedError, ScenarioError):
            await self._runner.dismiss(self._layers.pop())
            return False
        return True

    async def add(self, label: str, changes: Mapping[str, Any] | None = None, needs: Sequence[Use] = ()) -> Row | None:
        """Make one more. Where a parent takes only one, it gets parents of its own, or else another maker."""
        if not (resource := self.resource):
            return None
        body: dict[str, Any] = {}
        for name, value in (changes or {}).items():
            body = merged(body, _nested(self.inputs[name].path, value))
        steps = self._api_map.setup([*self.lister.given, *needs, Use(use=resource.name, changes=body)])
        chain = {step.id for step in steps} - {step.id for step in self.parents}
        ways = [({resource.name}, "")] if self._shares_parents or not self._made else []
        ways += [(chain, "")] if chain != {resource.name} or not ways else []
        makers = {step.actors[0] for row in self._made for step in row.setup if step.id == row.name}
        if self.parents and self._made and resource.recipe.role == "create":
            ways += [({resource.name}, person) for person in self._people if person not in makers][:1]
        for fresh, maker in ways:
            own = [step.changed(actor=maker) if maker and step.id == resource.name else step for step in steps]
            if row := await self._make(resource, label, own, fresh):
                self._shares_parents &= len(fresh) == 1
                self._made.append(row)
                return row
        return None

    async def another(self, source: Source) -> tuple[list[Step], str] | None:
        """A second instance of the thing that a source names: its set-up, and the template that names it."""
        if not source.resource or source.is_borrowed:
            return None
        steps = self._api_map.setup(source.needs)
        names = {name: f"other_{name}" for name in dependants(steps, [source.resource.name])}
        steps = [step.renamed(names) for step in steps]
        return (steps, templates.rename(source.template, names)) if await self.prepare(steps) else None

    async def _make(self, resource: Resource, label: str, steps: list[Step], fresh: set[str]) -> Row | None:
        reader = self._api_map.reader(resource)
        source, where = resource.name, resource.record_path
        if reader and len(resource.record) <= 1:  # its creation says too little about it
            steps, source = [*steps, reader.step], reader.name
            where = reader.record_path
        names = {name: f"{label}_{name}" for name in dependants(steps, [*fresh, source])}
        steps = [step.renamed(names) for step in steps]
        if not await self.prepare(steps):
            return None
        sample = value_at(self._layers[-1].answers[names[source]][0].data, where)
        keys = (expressions.rename(handle.expression, names) for handle in resource.handles)
        record = names[source] + subscripts(where)
        return Row(names[resource.name], steps, record, sample if isinstance(sample, dict) else {}, next(keys, None))

    def _is_chosen(self, path: JsonPath) -> bool:
        """At the top of the body, or inside the envelope that responses have too."""
        return len(path) == 1 or bool(self.resource and path[:-1] == self.resource.record_path)


def _listed_resource(api_map: ApiMap, lister: Recipe) -> Resource | None:
    """The thing that is made in this collection, or else one of its kind that has no list of its own."""
    made = [resource for resource in api_map.resources.values() if resource.recipe.made is resource]
    at_home = [resource for resource in made if api_map.lister(resource) is lister]
    kind = collection_of(lister.operation.path)
    homeless = [resource for resource in made if kind in resource.kinds and not api_map.lister(resource)]
    parents = {step.id for step in api_map.setup(lister.given)}
    return next((resource for resource in [*at_home, *homeless] if resource.name not in parents), None)


def _nested(path: JsonPath, value: Any) -> Any:
    return {path[0]: _nested(path[1:], value)} if path else value
