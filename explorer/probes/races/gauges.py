"""Reads that show what a request does to the things around it, and the numbers in them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe
from explorer.apimap.paths import shape
from explorer.core.json_paths import JsonPath, subscripts
from explorer.core.naming import collection_of, is_id_name, number_in
from explorer.core.text import words
from explorer.scenario.model import Step

MAX_GAUGES = 3
MAX_DEPTH = 3
EPOCH_SIZED = 10**9

# Two writes that overlap may rightly share one of these.
_STAMPS = frozenset({"version", "revision", "rev", "etag", "sequence", "seq", "time", "timestamp", "at"})


@dataclass(frozen=True)
class Meter:
    """A number in a gauge's answer, or the length of a list there."""

    gauge: str
    path: JsonPath
    is_length: bool = False
    is_text: bool = False

    @property
    def name(self) -> str:
        return str(self.path[-1])

    @property
    def label(self) -> str:
        return f"the {self.gauge.replace('_', ' ')}'s `{self.name}`"

    def as_sent(self, moment: str) -> str:
        return f"{self.gauge}_{moment}{subscripts(self.path)}"

    def read(self, moment: str) -> str:
        value = self.as_sent(moment)
        return f"len({value})" if self.is_length else f"float({value})" if self.is_text else value

    def change(self, start: str, end: str) -> str:
        return f"{self.read(end)} - {self.read(start)}"


def gauges_for(api_map: ApiMap, recipe: Recipe, setup: list[Step]) -> list[Step]:
    """Reads of the nearest things that the set-up makes. Each has the name of its thing as its id."""
    bound = {name for step in setup for name in step.binds}
    fixture_of = {use.id: use.use for use in recipe.given if use.id}
    found: dict[str, Step] = {}
    for step in reversed(setup):
        resource = api_map.resources.get(fixture_of.get(step.id, step.id))
        if resource and not resource.is_borrowed and (reader := api_map.reader(resource)):
            read = reader.step.renamed(dict(zip(resource.recipe.step.binds, step.binds, strict=False)))
            found[read.request] = read.changed(id=step.id)
    if (parent := _parent_read(api_map, recipe)) and parent.request not in found:
        found = {parent.request: parent} | found
    usable = {read.id: read for read in found.values() if read.reads() <= bound}
    return list(usable.values())[:MAX_GAUGES]


def reading(gauges: list[Step], moment: str, **changes: object) -> list[Step]:
    return [gauge.changed(id=f"{gauge.id}_{moment}", **changes) for gauge in gauges]


def meters_in(gauge: str, body: Any, path: JsonPath = ()) -> Iterator[tuple[Meter, float]]:
    if not isinstance(body, dict) or len(path) >= MAX_DEPTH:
        return
    for key, value in body.items():
        if isinstance(value, list):
            yield Meter(gauge, (*path, key), is_length=True), len(value)
        elif isinstance(value, dict):
            yield from meters_in(gauge, value, (*path, key))
        elif (number := number_in(value)) is not None and _is_quantity(key, number):
            yield Meter(gauge, (*path, key), is_text=isinstance(value, str)), number


def _is_quantity(name: str, number: float) -> bool:
    return abs(number) < EPOCH_SIZED and not is_id_name(name) and _STAMPS.isdisjoint(words(name)[-1:])


def _parent_read(api_map: ApiMap, recipe: Recipe) -> Step | None:
    """The read of what the path names, where that arose as a side effect and so has no fixture of its own."""
    if recipe.target or len(recipe.address) != 1 or recipe.address[0].person or recipe.address[0].is_borrowed:
        return None
    prefix = "".join(shape(recipe.operation.path).partition("{}")[:2])
    for reader in api_map.recipes.values():
        if reader.role == "read" and shape(reader.operation.path) == prefix:
            path = prefix.replace("{}", str(recipe.address[0].template))
            name = collection_of(reader.operation.path) or "parent"
            return reader.step.changed(id=name, request=f"GET {path}{'/' * reader.operation.path.endswith('/')}")
    return None
