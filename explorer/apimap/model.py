"""The parts of the map: resources, the recipes that make and use them, and where each value comes from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import httpx

from explorer.apimap.behaviour import Behaviour, Lifecycle
from explorer.apimap.listing import Listing
from explorer.apimap.views import Shape, View
from explorer.core.json_paths import JsonPath, body_expression, last_name, subscripts, value_at
from explorer.core.naming import is_id_name
from explorer.scenario.fixture import Use
from explorer.scenario.model import Step, Undo
from explorer.spec.model import Operation
from explorer.spec.schemas import Schema, schema_at

Role = Literal["create", "read", "list", "update", "delete", "action"]
Origin = Literal["name", "description", "trial", "model", "person"]
InputPlace = Literal["body", "query", "header", "cookie"]
InputKey = tuple[InputPlace, JsonPath]


class Sample(Protocol):
    """A response that was seen."""

    status_code: int
    headers: httpx.Headers

    @property
    def data(self) -> Any: ...

    @property
    def is_success(self) -> bool: ...


@dataclass(frozen=True, eq=False)
class Source:
    """Where a value comes from: a template, and the fixtures that it reads."""

    template: Any
    needs: tuple[Use, ...] = ()
    resource: Resource | None = None
    person: str | None = None  # the actor whom it names
    is_new: bool = False  # a key that the request itself chooses
    is_borrowed: bool = False  # it names something that the audit did not make
    is_fixed: bool = False  # the config gives it
    is_guess: bool = False  # nothing but a trial speaks for it
    is_perishable: bool = False  # any write outdates it, so it is fetched last

    @property
    def is_reference(self) -> bool:
        return bool(self.needs or self.person or self.is_fixed)

    @property
    def is_ours(self) -> bool:
        return self.is_new or (bool(self.needs) and not self.person and not self.is_borrowed)


Address = tuple[Source, ...]  # the values of a path's parameters, in order


@dataclass(frozen=True)
class Handle:
    """A value by which a request might name a record: its key, a name or a link."""

    name: str
    expression: str
    sample: Any
    path: JsonPath | None = None  # where the response's body holds it, if it does


@dataclass(eq=False)
class Resource:
    """A kind of record, with the fixture called `name` that gives one. `record` is a sample."""

    name: str
    kinds: list[str]
    recipe: Recipe
    record_path: JsonPath
    record: dict[str, Any]
    handles: list[Handle] = field(default_factory=list)  # its key first
    origin: Origin = "trial"  # of the key
    alias: str = ""  # what the summary of its creation calls it
    is_borrowed: bool = False
    is_catalogue: bool = False  # borrowed, and no operation creates or deletes one
    selector: str = ""  # the expression for its record, where no fixed path leads there
    key: Source | None = None  # the last value in its URL
    key_fields: set[str] = field(default_factory=set)  # the fields that its URL is made of
    homes: list[str] = field(default_factory=list)  # the path prefixes that address it
    removal: Undo | None = None  # written for its recipe's step
    lag: float = 0  # seconds from its creation until it can be read
    view: View | None = None
    lifecycle: Lifecycle | None = None

    @property
    def is_made(self) -> bool:
        """False of one that was only found in a list."""
        return self.recipe.made is self

    @property
    def owner(self) -> str:
        return self.recipe.actor

    @property
    def label(self) -> str:
        return self.kinds[-1].replace("_", " ")

    @property
    def key_path(self) -> JsonPath | None:
        """Where its record holds its key."""
        depth = len(self.record_path)
        paths = (handle.path for handle in self.handles if handle.path is not None)
        return next((path[depth:] for path in paths if path[:depth] == self.record_path), None)

    @property
    def own_link(self) -> JsonPath | None:
        """Where its record holds the link that its key is cut from, if it has no key of its own."""
        is_cut = bool(self.handles) and self.handles[0].path is None
        links = [h.path for h in self.handles if is_cut and h.path and h.expression in self.handles[0].expression]
        return links[0][len(self.record_path) :] if links else None

    def read(self, *path: str | int, of: str | None = None) -> str:
        """The expression for one of its fields, in its fixture or in another response of that shape."""
        if self.selector and not of:
            return self.selector + subscripts(path)
        return body_expression(of or self.name, (*self.record_path, *path))

    def source(self, *path: str | int) -> Source:
        return self.source_of(self.read(*path))

    def is_named_in(self, template: str) -> bool:
        """A number that merely differs from record to record, such as a balance, names none."""
        keys = [h for h in self.handles if type(h.sample) is str or h.name in self.key_fields or is_id_name(h.name)]
        return any(handle.expression in template for handle in [*self.handles[:1], *keys])

    def source_of(self, expression: str) -> Source:
        return Source(f"${{{expression}}}", (Use(use=self.name),), self, is_borrowed=self.is_borrowed)


@dataclass(frozen=True)
class Mention:
    """A key that a response showed beside its record, such as that of a parcel's receipt."""

    operation: str
    path: JsonPath
    source: Source
    sample: Any


@dataclass(frozen=True, eq=False)
class Field:
    """One input of a request. `value` is a valid template for it, whether or not the recipe sends it."""

    place: InputPlace
    path: JsonPath
    schema: Schema
    required: bool
    value: Any
    source: Source | None = None  # set where it refers to something
    is_inferred: bool = False  # a refusal seemed to ask for it, and the description does not

    @property
    def key(self) -> InputKey:
        return self.place, self.path

    @property
    def name(self) -> str:
        return last_name(self.path) or "body"

    @property
    def label(self) -> str:
        return label_of(self.path)

    @property
    def referent(self) -> Resource | None:
        """The resource of ours that it names. Some other value of a record, in an optional input, may be chance."""
        resource = self.source.resource if self.source and not self.source.is_borrowed else None
        return resource if self.required or self.is_by_key else None

    @property
    def is_by_key(self) -> bool:
        resource = self.source.resource if self.source else None
        if not (resource and self.source):
            return False
        keys = [handle.expression for handle in resource.handles[:1]]
        keys += [resource.key.template] if resource.key else []
        keys += [resource.read(*resource.own_link)] if resource.own_link else []
        return any(key in str(self.source.template) for key in keys)


@dataclass(eq=False)
class Recipe:
    """A request that is known to succeed after `given`. Its step's id is also the name of its fixture."""

    operation: Operation
    role: Role
    given: list[Use]
    step: Step
    address: Address
    fields: list[Field]
    answer: Sample
    origin: Origin = "trial"
    seconds: float = 0  # that its answer took
    target: Resource | None = None  # what it reads or acts on, or else the last resource in its path
    is_direct: bool = False  # it addresses the target itself, not a link to it from another record
    record_path: JsonPath = ()  # where its answer holds the record
    entries_path: JsonPath = ()  # where a list's answer holds the entries
    lists: Resource | None = None
    refused: list[str] = field(default_factory=list)  # the actors who were tried first and not allowed
    reserved: str = ""  # why it is taken to be for administrators
    preparations: list[Recipe] = field(default_factory=list)  # the writes that must come before it
    settling: list[Step] = field(default_factory=list)  # reads that wait for it to take effect
    rich: Step | None = None  # the same with as many optional fields as were accepted
    rich_given: list[Use] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # the optional fields that were not accepted
    variants: list[Recipe] = field(default_factory=list)  # the same with other branches of a oneOf
    made: Resource | None = None
    move: str = ""  # the value that it sends, if it is one of its operation's moves
    location: str = ""  # how to cut the path under the base URL from its answer's Location
    rich_answer: Sample | None = None
    plain: list[Field] = field(default_factory=list)  # the single values that a caller owns, and may read again
    replacement: Recipe | None = None  # of a write that chooses its key: the same request for a record that exists
    is_replacement: bool = False
    calls_off: bool = False  # it cancels its target, which should then hold nothing
    behaviour: Behaviour | None = None
    listing: Listing | None = None

    @property
    def key(self) -> str:
        return f"{self.operation.key} {self.move}" if self.move else self.operation.key

    @property
    def name(self) -> str:
        return self.step.id

    @property
    def is_derived(self) -> bool:
        """Whether it is a further use of an operation whose inputs another recipe covers."""
        return bool(self.move) or self.is_replacement

    @property
    def shape(self) -> Shape:
        """Of the record in its answer."""
        fullest = value_at((self.rich_answer or self.answer).data, self.record_path)
        sample = fullest if isinstance(fullest, dict) else {}
        return Shape(self.record_path, sample, schema_at(self.operation.success_schema or {}, self.record_path))

    @property
    def own_target(self) -> Resource | None:
        """The record of ours that it addresses itself, as opposed to through a link from another."""
        return self.target if self.target and self.is_direct and not self.target.is_borrowed else None

    def input(self, label: str) -> Field | None:
        return next((field for field in self.fields if field.label == label), None)

    @property
    def is_read(self) -> bool:
        """True also of a read that is sent by POST."""
        return self.role in ("read", "list")

    @property
    def record(self) -> dict[str, Any]:
        """The record in its sample answer. It is empty if there is none."""
        found = value_at(self.answer.data, self.record_path)
        return found if isinstance(found, dict) else {}

    @property
    def is_partial(self) -> bool:
        """Whether it is an update that leaves alone what it does not send."""
        return self.role == "update" and self.operation.method != "PUT"

    @property
    def actor(self) -> str:
        return self.step.actors[0]

    @property
    def touched(self) -> list[Resource]:
        """Its target, and the resources that its inputs refer to."""
        used = {use.use for use in self.given}
        referred = (field.source.resource for field in self.fields if field.source)
        sent = [resource for resource in referred if resource and resource.name in used]
        return list(dict.fromkeys([self.target, *sent] if self.target else sent))


@dataclass(frozen=True)
class Crash:
    """A request that crashed while its operation was being learnt."""

    operation: Operation
    given: list[Use]
    step: Step


def label_of(path: JsonPath) -> str:
    """`items[].price`."""
    return "".join(f".{key}" if isinstance(key, str) else "[]" for key in path).lstrip(".")


def merge_needs(*groups: Iterable[Use]) -> list[Use]:
    """Each instance once. One that is customised wins over a plain one."""
    merged: dict[str, Use] = {}
    for group in groups:
        for use in group:
            name = use.id or use.use
            if name not in merged or use.changes or use.using or use.actor:
                merged[name] = use
    return list(merged.values())
