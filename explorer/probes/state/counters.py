"""Watching the numbers of the things that a request touches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Resource
from explorer.core.json_paths import JsonPath, subscripts, value_at
from explorer.core.naming import is_id_name
from explorer.core.text import words
from explorer.probes.state import records
from explorer.probes.state.experiment import Seen, reading, resources_in
from explorer.scenario.model import Step
from explorer.spec import values

MAX_WATCHED = 4

_SUPPLIES = values.SUPPLIES | {"left", "remaining"}


@dataclass(frozen=True)
class Counter:
    resource: Resource
    path: JsonPath
    is_text: bool = False

    @property
    def label(self) -> str:
        return f"the {self.resource.label}'s `{self.path[-1]}`"

    @property
    def is_supply(self) -> bool:
        return not _SUPPLIES.isdisjoint(words(str(self.path[-1])))

    def step_id(self, moment: str) -> str:
        return f"{self.resource.name}_{moment}"

    def expression(self, moment: str) -> str:
        value = self.step_id(moment) + subscripts(self.path)
        return f"float({value})" if self.is_text else value

    def value(self, seen: Seen, moment: str) -> float:
        return float(value_at(seen[self.step_id(moment)].data, self.path))


class Watch:
    """Reads the things in a set-up at named moments."""

    def __init__(self, api_map: ApiMap, setup: Sequence[Step]) -> None:
        readers = [
            (resource, step)
            for resource in resources_in(api_map, setup)
            if (step := reading(api_map, resource, "peek"))
        ]
        self._readers = dict(readers[-MAX_WATCHED:])

    def __bool__(self) -> bool:
        return bool(self._readers)

    def at(self, moment: str) -> list[Step]:
        return [step.changed(id=f"{resource.name}_{moment}") for resource, step in self._readers.items()]

    def counters(self, seen: Seen, *moments: str) -> Iterator[Counter]:
        """The numbers that were there at each of the moments."""
        for resource in self._readers:
            found = [records.record_of(seen[f"{resource.name}_{moment}"], resource) for moment in moments]
            for name in found[0][1]:
                if not is_id_name(name) and all(name in records.numbers_in(record) for _, record in found):
                    yield Counter(resource, (*found[0][0], name), isinstance(found[0][1][name], str))

    def narrowed(self, steps: Sequence[Step], counter: Counter) -> list[Step]:
        """The steps without the reads of other things."""
        others = {step.request for resource, step in self._readers.items() if resource is not counter.resource}
        return [step for step in steps if step.request not in others]
