"""The one shape of a probe: a function from a part of the map to experiments, or to a skip that says what is missing.

A rule is written once, as the expression that is judged and later exported.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe
from explorer.apimap.promises import Promise
from explorer.runner.runner import Outcome
from explorer.scenario.model import Basis, Severity, Step
from explorer.spec.model import Operation

Kind = Literal["input", "response", "state", "list", "access", "race"]
NEVER = 10**9
ALLOWED_NULL = "an allowed null"  # the one oddity that is valid
CLOCK_TICK = 1.1  # seconds, for a clock that counts whole ones to move on


@dataclass(frozen=True)
class Grounds:
    basis: Basis
    because: str = ""

    @classmethod
    def of(cls, promise: Promise) -> Grounds:
        return cls(promise.basis, promise.because)


SPEC = Grounds("spec")
HTTP = Grounds("http")
CONSISTENCY = Grounds("consistency")
ASSUMPTION = Grounds("assumption")


@dataclass(frozen=True)
class Premise:
    """What must be true of a run for a rule to say anything. `otherwise` is the reason that it was not judged."""

    holds: str
    otherwise: str


@dataclass(frozen=True)
class Peers:
    """A rule that many APIs break on purpose is a finding only where this API keeps it nearly everywhere else."""

    name: str
    note: str = ""  # how the description disagrees, if it is broken more widely
    needed: int = 3  # other places that keep it
    share: float = 0.85
    most: int = 4  # causes that break it

    @property
    def only_votes(self) -> bool:
        return self.needed == 0 and self.most == NEVER


@dataclass(frozen=True, eq=False)
class Rule:
    """`says` is what a correct API does, and `fault` the finding's title. `holds` names the deciding step first.

    Rules with one `cause`, or a `related` one in common, share a finding. Stored decisions are matched by these, so
    their wording must not change.
    """

    says: str
    holds: str
    fault: str
    cause: str
    grounds: Grounds = CONSISTENCY
    severity: Severity = "medium"
    related: Sequence[str] = ()
    only_if: Sequence[Premise] = ()
    peers: Peers | None = None
    operation: Operation | None = None  # where it is not the experiment's own


@dataclass(frozen=True, eq=False)
class Experiment:
    """`must` completes "<operation> must ...", and `situation` completes "Crash on ...". No step may crash."""

    recipe: Recipe
    must: str
    situation: str
    setup: Sequence[Step]
    steps: Sequence[Step]
    rules: Sequence[Rule] = ()
    fields: Sequence[str] = ()  # the inputs that it varies
    oddity: str = ""  # the kind of input, by which crashes that look alike are put together
    is_general: bool = False  # the situation is the same on every resource, as with a paging parameter
    plain: Step | None = None  # its step of the same id, without what is on trial
    quick: int | None = None  # how many steps mostly settle it; the rest are sent if they do not
    exclusive: bool = False
    after: Sequence[Experiment] = ()  # it says nothing unless these held
    rules_from: Callable[[Outcome], Iterable[Rule]] | None = None  # for rules that only an answer can name
    smaller: Callable[[], Iterable[Experiment]] | None = field(default=None, repr=False)

    @property
    def is_invalid(self) -> bool:
        return self.oddity not in ("", ALLOWED_NULL)

    @property
    def is_race(self) -> bool:
        return any(step.together for step in self.steps)


@dataclass(frozen=True)
class Skip:
    must: str
    missing: str


Checks = Iterator[Experiment | Skip]
Probe = Callable[[ApiMap, Recipe], Checks]


def accepted(step_id: str) -> Premise:
    return Premise(f"{step_id}.is_success", f"`{step_id}` was not accepted")


def refused(step_id: str) -> str:
    return f"{step_id}.is_client_error"
