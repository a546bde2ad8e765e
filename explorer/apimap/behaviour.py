"""What a write was seen to do to the records around it, and the states that a record passes through."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from explorer.apimap.views import View
from explorer.core.json_paths import JsonPath, last_name, value_at
from explorer.scenario.fixture import Use

if TYPE_CHECKING:
    from explorer.apimap.model import Field, Resource

DECIMALS = 6


@dataclass(frozen=True, eq=False)
class Meter:
    """A number of a record, or the length of one of its lists."""

    view: View
    path: JsonPath

    @property
    def label(self) -> str:
        return f"the {self.view.label}'s `{last_name(self.path)}`"

    @property
    def sample(self) -> Any:
        return value_at(self.view.shape.sample, self.path)

    def as_shown(self, step_id: str) -> str:
        return self.view.value(step_id, self.path)

    def read(self, step_id: str) -> str:
        shown = self.as_shown(step_id)
        if isinstance(self.sample, list):
            return f"len({shown})"
        return f"float({shown})" if isinstance(self.sample, str) else shown


@dataclass(frozen=True, eq=False)
class Reading:
    """A meter before a write, after it, and after a second one."""

    meter: Meter
    before: float
    once: float
    twice: float

    @property
    def step(self) -> float:
        return round(self.once - self.before, DECIMALS)

    @property
    def adds_up(self) -> bool:
        return self.step != 0 and round(self.twice - self.once, DECIMALS) == self.step


@dataclass(frozen=True, eq=False)
class Switch:
    """A word or a flag of a record that a write changed."""

    view: View
    path: JsonPath
    before: Any
    after: Any


@dataclass(frozen=True, eq=False)
class Pool:
    """A number that may bound what an input asks for. With a `sign` of -1, a negative amount empties it."""

    amount: Field
    meter: Meter
    sign: int = 1


@dataclass
class Behaviour:
    readings: list[Reading] = field(default_factory=list)
    switches: list[Switch] = field(default_factory=list)
    repeats: bool = False  # a second one, with fresh values, was accepted
    amount: Field | None = None  # the input that says how far it moves a number
    pools: list[Pool] = field(default_factory=list)
    caps: list[tuple[Resource, Field]] = field(default_factory=list)  # inputs of its set-up that may limit it


@dataclass
class Lifecycle:
    """The field that holds a record's state. States go by their labels, which differ from numeric values."""

    path: JsonPath
    first: str
    values: dict[str, Any]
    ways: dict[str, list[Use]]  # the set-up that leaves a record in each state that was reached
    results: dict[str, str] = field(default_factory=dict)  # by operation, the state that it leads to

    def label_of(self, value: Any) -> str:
        return next((label for label, known in self.values.items() if known == value), str(value))
