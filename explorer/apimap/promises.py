"""What a correct API does. Operations, resources and inputs go by name, so that a person can write these too."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import AfterValidator, Field

from explorer.apimap.model import Origin, Recipe, Resource
from explorer.core.errors import ScenarioError
from explorer.scenario import expressions
from explorer.scenario.model import Basis, Part

RECORD = "it"  # what an invariant calls the record


class Promise(Part):
    identity: ClassVar[tuple[str, ...]]  # two that agree in these are about the same thing

    because: str = ""  # the words that it rests on
    source: Origin = "description"
    assumed: bool = False  # `because` is its writer's reasoning, and no quotation
    waived: bool = False  # it cancels the one that explorer would infer

    @property
    def basis(self) -> Basis:
        if self.source == "trial":
            return "consistency"
        if self.source == "name" or self.assumed or not self.because:
            return "assumption"
        return "docs" if self.source == "person" else "spec"

    @property
    def subject(self) -> list[object]:
        return [getattr(self, name) for name in self.identity]


class OfOperation(Promise):
    identity: ClassVar[tuple[str, ...]] = ("operation",)

    operation: str  # a move has its value after its operation


class OfResource(Promise):
    identity: ClassVar[tuple[str, ...]] = ("resource",)

    resource: str


class Access(OfOperation):
    """Who may call an operation, or with `input`, who may set it, or name another's record or account in it."""

    identity = ("operation", "input")

    who: Literal["anyone", "owner", "admin"]
    input: str = ""


class Private(OfResource):
    """Other users cannot see it. One that is `only_unlisted` may still show elsewhere, as on its parent's page."""

    only_unlisted: bool = False


class ReadOnlyRole(OfOperation):
    """A member whom the operation gives this role can change nothing in the record that they join."""

    input: str
    role: str


class Move(OfOperation):
    """The states of a resource in which an operation does nothing to it."""

    identity = ("operation", "resource")

    resource: str
    never_from: list[str]
    refuses: bool = True  # else it may also succeed and change nothing


class Unique(OfResource):
    identity = ("resource", "fields")

    fields: list[str] = Field(min_length=1)
    ignores_case: bool = False


class Once(OfOperation):
    """A second call for the same records is refused, or makes nothing new."""


class Supply(OfResource):
    """A number of a resource that an operation draws on. `level` is what is left, unless it `counts_up`."""

    identity = ("resource", "level", "taken_by")

    level: str
    taken_by: str
    set_by: str = ""  # the input of the resource's creation that says how much there is
    counts_up: bool = False
    returned_by: list[str] = []
    keeps_a_part: bool = False  # as a fee is kept


class Deletion(OfOperation):
    """What a delete does to its record, or to one kind of record that refers to it."""

    identity = ("operation", "other")

    does: Literal["archives", "leaves no orphan", "keeps", "unlinks"]
    other: str = ""


class Order(OfOperation):
    """Of two inputs, `low` is never above or after `high`."""

    identity = ("operation", "low", "high")

    low: str
    high: str


class Limit(OfOperation):
    """What an input must be beyond its schema, perhaps only `when` other inputs have certain values."""

    identity = ("operation", "input", "when")

    input: str
    when: dict[str, Any] = {}
    required: bool = False
    at_least: int | float | None = None
    at_most: int | float | None = None
    format: str = ""


class Exclusive(OfOperation):
    """At most one of these inputs may be sent."""

    identity = ("operation", "inputs")

    inputs: list[str] = Field(min_length=2)


class Reference(OfOperation):
    """An input must name a record that exists."""

    identity = ("operation", "input")

    input: str


class ReadOnly(OfOperation):
    """A field of the record that the caller cannot set."""

    identity = ("operation", "field")

    field: str


class NullClears(OfOperation):
    """A null in an update empties the field."""


class Merges(OfOperation):
    """An update of one field of an inner object keeps its other fields."""


class Versioned(OfOperation):
    """An update that names an outdated version in this input is refused."""

    input: str


class Idempotent(OfOperation):
    """Requests with one value in this input have one effect."""

    input: str


def _checked_invariant(source: str) -> str:
    if expressions.names_in(source) != {RECORD}:
        raise ScenarioError(f"It must be an expression about `{RECORD}`, like {RECORD}['total'] >= 0.")
    return source


class Invariant(OfResource):
    """True of the record after every write."""

    identity = ("resource", "holds")

    says: str
    holds: Annotated[str, AfterValidator(_checked_invariant)]


class Promises(Part):
    access: list[Access] = []
    private: list[Private] = []
    read_only_roles: list[ReadOnlyRole] = []
    moves: list[Move] = []
    unique: list[Unique] = []
    once: list[Once] = []
    supplies: list[Supply] = []
    deletions: list[Deletion] = []
    orders: list[Order] = []
    limits: list[Limit] = []
    exclusive: list[Exclusive] = []
    references: list[Reference] = []
    read_only: list[ReadOnly] = []
    null_clears: list[NullClears] = []
    merges: list[Merges] = []
    versioned: list[Versioned] = []
    idempotent: list[Idempotent] = []
    invariants: list[Invariant] = []

    def add(self, promises: Iterable[Promise]) -> None:
        """The first promise on a subject stands, and a person's come first."""
        for promise in promises:
            known = getattr(self, SECTIONS[type(promise)])
            if all(other.subject != promise.subject for other in known):
                known.append(promise)

    def teach(self, promise: Promise) -> None:
        """A model's takes the place of explorer's own on its subject, but not of a person's."""
        known = getattr(self, SECTIONS[type(promise)])
        known[:] = [other for other in known if other.subject != promise.subject or other.source == "person"]
        self.add([promise])

    def retract(self, promise: Promise) -> None:
        getattr(self, SECTIONS[type(promise)]).remove(promise)

    @property
    def taught(self) -> list[Promise]:
        return [promise for name in SECTIONS.values() for promise in getattr(self, name) if promise.source == "model"]


SECTIONS: dict[type[Promise], str] = {
    field.annotation.__args__[0]: name  # type: ignore[union-attr]
    for name, field in Promises.model_fields.items()
}

KINDS = {name: kind for kind, name in SECTIONS.items()}

ForOperation = TypeVar("ForOperation", bound=OfOperation)
ForResource = TypeVar("ForResource", bound=OfResource)


def of_recipe(promises: list[ForOperation], recipe: Recipe) -> list[ForOperation]:
    return [promise for promise in promises if promise.operation == recipe.key and not promise.waived]


def of_resource(promises: list[ForResource], resource: Resource | None) -> list[ForResource]:
    return [promise for promise in promises if resource and promise.resource == resource.name and not promise.waived]
