"""Reading a record back, and finding in it what a request sent."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from explorer.core.json_paths import JsonPath, body_expression, subscripts, value_at
from explorer.core.text import words
from explorer.scenario import expressions
from explorer.scenario.model import Step
from explorer.spec.schemas import Schema, is_constant, properties_of

if TYPE_CHECKING:
    from explorer.apimap.model import Field

MAX_DEPTH = 4


@dataclass(frozen=True, eq=False)
class Shape:
    """Where an answer holds a record, and what one looks like."""

    where: JsonPath
    sample: dict[str, Any]
    schema: Schema = field(default_factory=dict)
    match: str = ""  # where the answer is a list, true of the `entry` that is the record

    def record(self, step_id: str) -> str:
        found = body_expression(step_id, self.where)
        return f"[entry for entry in {found} if {self.match}][0]" if self.match else found

    def value(self, step_id: str, path: JsonPath) -> str:
        """The expression for a field, which is None where the record lacks it."""
        if self.match:
            holder = self.record(step_id) + subscripts(path[:-1])
        else:
            holder = body_expression(step_id, (*self.where, *path[:-1]))
        return f"({holder} or [None])[{path[-1]}]" if isinstance(path[-1], int) else f"{holder}.get({path[-1]!r})"

    def places(self, fields: Sequence[Field]) -> dict[Field, JsonPath]:
        """Where the record shows each input. The request may have an envelope, and the record an inner part."""
        known = {_spelling(path): path for path in (*_described(self.schema, ()), *_present(self.sample, ()))}
        parts = [name for name, inner in self.sample.items() if isinstance(inner, dict) and "id" not in inner]
        found: dict[Field, JsonPath] = {}
        for start in ((), *((name,) for name in parts)):
            for stripped in range(MAX_DEPTH - 1):
                for each in fields:
                    inner = each.path[stripped:]
                    is_free = each.place == "body" and each not in found and inner and isinstance(inner[0], str)
                    path = known.get(_spelling((*start, *inner))) if is_free else None
                    if (
                        path
                        and path not in found.values()
                        and (not stripped or is_envelope(each.path[:stripped], fields))
                    ):
                        found[each] = path
        return found


@dataclass(frozen=True, eq=False)
class View:
    """The read that shows the record which a set-up calls `name`."""

    name: str
    label: str
    step: Step
    shape: Shape
    volatile: frozenset[str] = frozenset()  # the fields that change with no write
    created_at: JsonPath = ()
    changed_at: JsonPath = ()

    def read(self, step_id: str, *, control: bool = True) -> Step:
        return self.step.changed(id=step_id, control=control)

    def value(self, step_id: str, path: JsonPath) -> str:
        return self.shape.value(step_id, path)

    def is_there(self, step_id: str) -> str:
        if not self.shape.match:
            return f"{step_id}.is_success"
        return f"any([{self.shape.match} for entry in {body_expression(step_id, self.shape.where)}])"

    def is_gone(self, step_id: str) -> str:
        return f"not {self.is_there(step_id)}" if self.shape.match else f"{step_id}.is_client_error"

    def is_unchanged(self, step_id: str, earlier: str) -> str:
        return f"{self._steady(step_id)} == {self._steady(earlier)}"

    def renamed(self, names: dict[str, str]) -> View:
        """The view of another instance."""
        match = expressions.rename(self.shape.match, names) if self.shape.match else ""
        name = names.get(self.name, self.name)
        shape = replace(self.shape, match=match)
        return replace(self, name=name, step=self.step.renamed(names), shape=shape)

    def _steady(self, step_id: str) -> str:
        record = self.shape.record(step_id)
        if not self.volatile:
            return record
        return f"{{name: value for name, value in {record}.items() if name not in {sorted(self.volatile)!r}}}"


def is_envelope(holder: JsonPath, fields: Sequence[Field]) -> bool:
    """An object with no plain value beside it, as opposed to a part of a record such as its address."""
    beside = [each for each in fields if each.place == "body" and each.path[:-1] == holder[:-1] and each.path != holder]
    return all(_is_about_the_envelope(each) for each in beside)


def _is_about_the_envelope(each: Field) -> bool:
    """A reference, a constant such as a type, or another object."""
    return bool(each.source) or is_constant(each.schema) or isinstance(each.value, dict) or each.name == "id"


def _spelling(path: JsonPath) -> JsonPath:
    return tuple(key if isinstance(key, int) else "".join(words(key)) or key for key in path)


def _present(value: Any, path: JsonPath) -> Iterator[JsonPath]:
    keys = list(value) if isinstance(value, dict) else [0] if isinstance(value, list) and value else []
    for key in keys if len(path) < MAX_DEPTH else ():
        yield (*path, key)
        yield from _present(value_at(value, (key,)), (*path, key))


def _described(schema: Schema, path: JsonPath) -> Iterator[JsonPath]:
    """Only near the top: an optional object that is absent could not be looked into."""
    for name, inner in properties_of(schema).items():
        if not inner.get("writeOnly"):
            yield (*path, name)
        if "items" in inner and not properties_of(inner["items"]) and not inner.get("writeOnly"):
            yield (*path, name, 0)
        if not path and name in schema.get("required", ()):
            yield from _described(inner, (name,))
