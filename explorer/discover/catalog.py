"""What has been learnt: the things that can be made, and a proven request for each operation."""

from __future__ import annotations

import keyword
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, MutableMapping
from dataclasses import dataclass, field
from typing import Any, Literal

from explorer.client.messages import Response
from explorer.core.naming import JsonPath, collection_of, subscripts
from explorer.scenario.expressions import FUNCTIONS
from explorer.scenario.fixture import Fixture, Use, expand
from explorer.scenario.model import Step
from explorer.spec.model import Operation
from explorer.spec.schemas import Schema

Role = Literal["create", "read", "list", "update", "delete", "action"]


@dataclass(frozen=True, eq=False)
class Source:
    """Where a value comes from: a template, and the fixtures that it reads."""

    template: Any
    needs: tuple[Use, ...] = ()
    thing: Resource | None = None
    person: str | None = None  # the actor whom it names
    is_new: bool = False  # a key that the request itself chooses
    is_borrowed: bool = False  # found in a list, not made by us


Address = tuple[Source, ...]  # the values of a path's parameters, in order


@dataclass(eq=False)
class Resource:
    """A kind of thing, with the fixture called `name` that gives one. `record` is a sample."""

    name: str
    kinds: list[str]
    recipe: Recipe
    record_path: JsonPath
    record: dict[str, Any]
    is_borrowed: bool = False
    key: Source | None = None  # the last value in its URL
    key_fields: set[str] = field(default_factory=set)  # the fields that its URL is made of

    @property
    def owner(self) -> str:
        return self.recipe.actor

    @property
    def label(self) -> str:
        return self.kinds[-1].replace("_", " ")

    def read(self, *path: str | int, of: str | None = None) -> str:
        """The expression for one of its fields, in its fixture or in another response of that shape."""
        return (of or self.name) + subscripts((*self.record_path, *path))

    def source(self, *path: str | int) -> Source:
        return Source(f"${{{self.read(*path)}}}", (Use(use=self.name),), self, is_borrowed=self.is_borrowed)


@dataclass(frozen=True, eq=False)
class Field:
    """One input of a request. `value` is a valid template for it, whether or not the recipe sends it."""

    place: Literal["body", "query", "header"]
    path: JsonPath
    schema: Schema
    required: bool
    value: Any
    source: Source | None = None  # set where it refers to another thing

    @property
    def name(self) -> str:
        return next((key for key in reversed(self.path) if isinstance(key, str)), "body")

    @property
    def label(self) -> str:
        return "".join(f".{key}" if isinstance(key, str) else "[]" for key in self.path).lstrip(".")


@dataclass(eq=False)
class Recipe:
    """A request that is known to succeed after `given`. Its step's id is also the name of its fixture."""

    operation: Operation
    role: Role
    given: list[Use]
    step: Step
    address: Address
    fields: list[Field]
    answer: Response  # a sample
    refused: list[str] = field(default_factory=list)  # the actors who were tried first and not allowed
    preparations: list[Recipe] = field(default_factory=list)  # the actions that must come before it
    rich: Step | None = None  # the same with as many optional fields as were accepted
    rich_given: list[Use] = field(default_factory=list)
    variants: list[Recipe] = field(default_factory=list)  # the same with other branches of a oneOf
    made: Resource | None = None
    move: str = ""  # the value that it sends, if it is one of its operation's moves

    @property
    def name(self) -> str:
        return self.step.id

    @property
    def is_partial(self) -> bool:
        """Whether it is an update that leaves alone what it does not send."""
        return self.role == "update" and self.operation.method != "PUT"

    def does(self, verbs: Collection[str]) -> bool:
        """Whether it is called by one of these verbs, as `/cancel` and the move `cancelled` are."""
        if self.move:
            return self.move.lower().startswith(tuple(verbs))
        return collection_of(self.operation.path) in verbs

    @property
    def actor(self) -> str:
        return self.step.actors[0]

    @property
    def target(self) -> Resource | None:
        """The last thing that its path names."""
        return next((source.thing for source in reversed(self.address) if source.thing), None)

    @property
    def touched(self) -> list[Resource]:
        """Its target, and the things that its body refers to."""
        used = {use.use for use in self.given}
        referred = (f.source.thing for f in self.fields if f.source and f.source.thing and f.source.thing.name in used)
        return list(dict.fromkeys(thing for thing in (self.target, *referred) if thing))


class Catalog:
    def __init__(self, operations: list[Operation], fixtures: MutableMapping[str, Fixture]) -> None:
        """`fixtures` is shared with the agent's tools."""
        self.operations = operations
        self.fixtures = fixtures
        self.things: dict[str, Resource] = {}
        self.recipes: dict[str, Recipe] = {}
        self.moves: dict[str, Recipe] = {}  # by the name of their search
        self.gaps: dict[str, str] = {}  # why an operation has no recipe
        self.people: dict[str, dict[str, Source]] = defaultdict(dict)  # each actor's `id` and `name`
        self.addresses: dict[str, list[Address]] = defaultdict(list)  # by the shape of a path up to a parameter
        self._names: set[str] = set()

    def new_name(self, *ideas: str) -> str:
        """The first idea that is free to name a fixture, else the last with a number."""
        names = [re.sub(r"\W+", "_", idea, flags=re.ASCII).strip("_0123456789") or "thing" for idea in ideas]
        names += [f"{names[-1]}_{number}" for number in range(2, len(self._names) + len(self.fixtures) + 3)]
        taken = self._names | self.fixtures.keys() | FUNCTIONS | _PROBE_NAMES
        self._names.add(name := next(name for name in names if name not in taken and not keyword.iskeyword(name)))
        return name

    def add(self, recipe: Recipe) -> None:
        self.recipes[recipe.operation.key] = recipe
        self.gaps.pop(recipe.operation.key, None)

    def offer(self, recipe: Recipe) -> None:
        """Make a recipe available as a fixture."""
        self.fixtures[recipe.name] = Fixture(name=recipe.name, given=recipe.given, steps=[recipe.step])

    def setup(self, given: Iterable[Use | str]) -> list[Step]:
        return expand([Use.model_validate(use) for use in given], self.fixtures)

    def about(self, thing: Resource, *roles: Role) -> list[Recipe]:
        """The recipes in these roles whose target is the thing."""
        return [r for r in self.recipes.values() if r.role in roles and r.target is thing]

    def at(self, thing: Resource, *roles: Role) -> list[Recipe]:
        """The recipes in these roles for the thing's own URL, as opposed to a link to it from elsewhere."""
        family = {thing, None, *(source.thing for source in thing.recipe.address)}
        return [
            recipe
            for recipe in self.about(thing, *roles)
            if is_item(recipe.operation) and recipe.address[-1].thing is thing
            if collection_of(recipe.operation.path) in thing.kinds
            if {source.thing for source in recipe.address} <= family
        ]

    def reader(self, thing: Resource | None) -> Recipe | None:
        """The recipe that reads the thing back, with nothing more than the thing itself."""
        readers = [r for r in self.at(thing, "read") if not r.preparations] if thing else []
        return min(readers, key=lambda recipe: len(recipe.operation.path), default=None)

    def lister(self, thing: Resource) -> Recipe | None:
        """The recipe that lists the collection in which the thing was made."""
        made_at = thing.recipe.operation.path
        collection = made_at.rstrip("/").rpartition("/")[0] if is_item(thing.recipe.operation) else made_at
        lists = (r for r in self.recipes.values() if r.role == "list")
        return next((r for r in lists if shape(r.operation.path) == shape(collection)), None)


# Probes use these for their own steps and variables.
_PROBE_NAMES = frozenset({
    "n", "actor", "true", "false", "null", "response", "control", "before", "after", "first", "second", "again",
    "listing", "page", "racers", "peek", "deleted", "each", "entry", "value", "marker", "other", "change",
    "planted", "stale", "between", "once", "twice", "clear", "filling", "head",
})  # fmt: skip


def shape(path: str) -> str:
    return re.sub(r"\{[^}]*\}", "{}", path).rstrip("/")


def is_item(operation: Operation) -> bool:
    return shape(operation.path).endswith("/{}")


def merge_needs(*groups: Iterable[Use]) -> list[Use]:
    return list({use.id or use.use: use for group in groups for use in group}.values())
