"""Laying out a body line by line, with the values that an expression reads marked."""

from __future__ import annotations

import ast
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from explorer.core.text import counted, printable
from explorer.scenario import expressions
from explorer.scenario.expressions import Kinds

MAX_LINE = 2000

# The keys that lead from the top of a body to a value. None stands for every item of a list.
BodyPath = tuple[str | int | None, ...]


@dataclass(frozen=True)
class BodyLine:
    text: str
    marked: bool = False
    is_json: bool = False


def body_lines(body: str, marks: Collection[BodyPath] = (), limit: int = 60) -> list[BodyLine]:
    """At most about `limit` printable lines. A longer body keeps its start and the first marked values."""
    try:
        lines = list(_json_lines(json.loads(body, parse_float=_Number, parse_int=_Number), (), marks))
    except (ValueError, RecursionError):
        lines = [BodyLine(_shortened(line.expandtabs(4))) for line in printable(body).splitlines()]
    return lines if len(lines) <= limit else list(_excerpt(lines, limit))


def places_read(source: str, kinds: Kinds) -> dict[str, set[BodyPath]]:
    """For each step, the places in its response body that an expression reads."""
    found: dict[str, set[BodyPath]] = {}

    def visit(node: ast.AST, loops: Mapping[str, _Reference]) -> None:
        if isinstance(node, ast.ListComp | ast.DictComp):
            for loop in node.generators:
                if isinstance(loop.target, ast.Name) and (items := _reference(loop.iter, loops)):
                    loops = {**loops, loop.target.id: items.at(None)}
        if (reference := _reference(node, loops)) and reference.place:
            found.setdefault(reference.step, set()).add(reference.place)
            return
        for child in ast.iter_child_nodes(node):
            visit(child, loops)

    visit(expressions.plain(source, kinds), {})
    return {step: _innermost(places) for step, places in found.items()}


@dataclass(frozen=True)
class _Reference:
    """A step's response or, once it has a `place`, a value in that response's body."""

    step: str
    place: BodyPath | None = None

    def at(self, key: str | int | None) -> _Reference:
        return self if self.place is None else _Reference(self.step, (*self.place, key))


def _reference(node: ast.AST, loops: Mapping[str, _Reference]) -> _Reference | None:
    match node:
        case ast.Name(name):
            return loops.get(name, _Reference(name))
        case ast.Call(ast.Attribute(owner, "json")):
            return (response := _reference(owner, loops)) and _Reference(response.step, ())
        case ast.Subscript(owner, ast.Constant(str(key) | int(key))) | ast.Call(
            ast.Attribute(owner, "get"), [ast.Constant(str(key)), *_]
        ):
            return (parent := _reference(owner, loops)) and parent.at(key)
    return None


def _innermost(places: set[BodyPath]) -> set[BodyPath]:
    return {place for place in places if not any(other != place == other[: len(place)] for other in places)}


class _Number(str):
    """A number as the API wrote it: 1.10 and 1e999 do not survive a float."""


def _json_lines(value: Any, place: BodyPath, marks: Collection[BodyPath], comma: str = "") -> Iterator[BodyLine]:
    indent = "  " * len(place)
    label = f"{_literal(place[-1])}: " if place and isinstance(place[-1], str) else ""
    marked = any(_is_at(place, mark) for mark in marks)
    if not (value and isinstance(value, dict | list)):
        yield BodyLine(_shortened(f"{indent}{label}{_literal(value)}{comma}"), marked, is_json=True)
        return
    opening, closing = ("{", "}") if isinstance(value, dict) else ("[", "]")
    yield BodyLine(_shortened(f"{indent}{label}{opening}"), marked, is_json=True)
    for count, (key, item) in enumerate(value.items() if isinstance(value, dict) else enumerate(value), 1):
        yield from _json_lines(item, (*place, key), marks, "," if count < len(value) else "")
    yield BodyLine(f"{indent}{closing}{comma}", is_json=True)


def _literal(value: Any) -> str:
    return str(value) if isinstance(value, _Number) else printable(json.dumps(value, ensure_ascii=False))


def _is_at(place: BodyPath, mark: BodyPath) -> bool:
    return len(place) == len(mark) and all(wanted in (None, key) for key, wanted in zip(place, mark, strict=True))


def _shortened(line: str) -> str:
    return line if len(line) <= MAX_LINE else f"{line[:MAX_LINE]}… ({len(line) - MAX_LINE:,} more characters)"


def _excerpt(lines: list[BodyLine], limit: int) -> Iterator[BodyLine]:
    marked = [index for index, line in enumerate(lines) if line.marked][: limit // 6]
    kept = {near for index in marked for near in range(max(0, index - 1), min(len(lines), index + 2))}
    kept.update(range(limit - len(kept)))
    shown = 0
    for index in [*sorted(kept), len(lines)]:
        if index > shown:
            yield BodyLine(f"… {counted(index - shown, 'more line')}")
        yield from lines[index : index + 1]
        shown = index + 1
