"""Why an expression was false, in lines like `loan.status_code is 201`."""

from __future__ import annotations

import ast
import reprlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from explorer.core.errors import ScenarioError
from explorer.core.secrets import holds_a_secret, without_secrets
from explorer.scenario import expressions

MAX_SHOWN_ITEMS = 20
MAX_SHOWN_FIELDS = 6
MAX_SHOWN_LENGTH = 1_000_000
MAX_DEPTH = 20

Evaluate = Callable[[ast.expr, Mapping[str, Any]], Any]  # a plain tree, with the values of its loop variables
Keys = tuple[Any, ...]


class Explainer:
    def __init__(self, evaluate: Evaluate, loop_values: Mapping[str, Any]) -> None:
        self._evaluate = evaluate
        self._loop_values = loop_values

    def lines(self, tree: ast.expr) -> list[str]:
        with suppress(ScenarioError):  # with a fresh value or the time in it, a part may now come out otherwise
            if lines := self._of_parts(tree):
                return list(dict.fromkeys(lines))
        return self._differing_fields(tree) or self._operand_values(tree)

    def _of_parts(self, tree: ast.expr) -> list[str]:
        match tree:
            case ast.BoolOp(ast.And(), parts):
                return next((self._of_false_part(part) for part in parts if not self._value(part)), [])
            case ast.BoolOp(ast.Or(), parts):
                return [line for part in parts for line in self.lines(part)]
            case ast.Call(ast.Name("all"), [ast.ListComp(ast.BoolOp(ast.And()) as test, loops)]):
                return self._of_first_false_item(test, loops)
        return []

    def _of_false_part(self, part: ast.expr) -> list[str]:
        if differences := self._differing_fields(part):
            return differences
        lines, source = self.lines(part), ast.unparse(part)
        is_named = any(line.startswith(f"{source} is ") for line in lines)
        return lines if is_named else [f"({source}) is False", *lines]

    def _of_first_false_item(self, test: ast.expr, loops: list[ast.comprehension]) -> list[str]:
        if any(_is_secret(loop.iter) for loop in loops):
            return []
        names = [node.id for loop in loops for node in ast.walk(loop.target) if isinstance(node, ast.Name)]
        row = ast.Tuple([test, *(ast.Name(name, ast.Load()) for name in names)], ast.Load())
        for holds, *values in self._value(ast.ListComp(row, loops)):
            if not holds:
                bound = {**self._loop_values, **dict(zip(names, values, strict=True))}
                return Explainer(self._evaluate, bound).lines(test)
        return []

    def _operand_values(self, tree: ast.expr) -> list[str]:
        values: dict[str, Any] = {}
        for node in _operands(tree):
            with suppress(ScenarioError):  # an operand that short-circuiting skipped
                values[ast.unparse(node)] = _masked(node, self._value(node))
        lines = [f"{operand} is {_brief(value)}" for operand, value in values.items()]
        return _first_difference(*values.values()) + lines if _sides(tree) and len(values) == 2 else lines

    def _differing_fields(self, tree: ast.expr) -> list[str]:
        """For an equality of records, or of lists of them: each side's value wherever they differ."""
        try:
            sides = [self._branch_taken(side) for side in _sides(tree)]
            values = [self._value(side) for side in sides]
        except ScenarioError:
            return []
        if not (sides and all(map(expressions.reads_variables, sides)) and _have_fields(*values)):
            return []
        shown = {ast.unparse(side): _masked(side, value) for side, value in zip(sides, values, strict=True)}
        places = list(islice(_differences(values[0], values[1], ()), MAX_SHOWN_FIELDS + 1))
        lines = [_field_line(side, value, keys) for keys in places[:MAX_SHOWN_FIELDS] for side, value in shown.items()]
        return [*lines, "more fields differ"] if len(places) > MAX_SHOWN_FIELDS else lines

    def _branch_taken(self, node: ast.expr) -> ast.expr:
        while isinstance(node, ast.IfExp):
            node = node.body if self._value(node.test) else node.orelse
        return node

    def _value(self, node: ast.expr) -> Any:
        return self._evaluate(node, self._loop_values)


def _masked(node: ast.expr, value: Any) -> Any:
    return without_secrets(value, is_secret=_is_secret(node))


def _is_secret(node: ast.expr) -> bool:
    """Whether it is a field with a secret's name, or a part of one."""
    if not isinstance(node, ast.Subscript):
        return False
    key = node.slice.value if isinstance(node.slice, ast.Constant) else None
    return (isinstance(key, str) and holds_a_secret(key)) or (key in (0, "value") and _is_secret(node.value))


def _operands(node: ast.expr) -> Iterator[ast.expr]:
    match node:
        case ast.BoolOp(values=parts):
            for part in parts:
                yield from _operands(part)
        case ast.UnaryOp(op=ast.Not(), operand=inner):
            yield from _operands(inner)
        case ast.Compare(left=left, comparators=rest):
            yield from (side for side in [left, *rest] if expressions.reads_variables(side))
        case ast.Call(ast.Name("all" | "any"), [ast.ListComp(ast.Compare(left=left), loops)]):
            yield ast.ListComp(left, loops)
        case ast.Attribute(value=response, attr=name) if name.startswith("is_"):
            yield ast.Attribute(response, "status_code", ast.Load())
        case ast.Call(ast.Name("isinstance" | "all" | "any"), [first, *_]):
            yield first
        case _:
            yield node


def _sides(node: ast.expr) -> list[ast.expr]:
    """Empty unless it is an equality."""
    match node:
        case ast.Compare(left, [ast.Eq()], [right]):
            return [left, right]
    return []


def _have_fields(left: Any, right: Any) -> bool:
    if isinstance(left, list) and isinstance(right, list):
        return any(isinstance(item, dict) for item in [*left, *right])
    return isinstance(left, dict) and isinstance(right, dict)


def _differences(left: Any, right: Any, keys: Keys) -> Iterator[Keys]:
    if left == right:
        return
    if len(keys) == MAX_DEPTH or not _have_fields(left, right):
        yield keys
    elif isinstance(left, dict):
        for key in left | right:
            if key in left and key in right:
                yield from _differences(left[key], right[key], (*keys, key))
            else:
                yield (*keys, key)
    elif len(left) == len(right):
        for index, pair in enumerate(zip(left, right, strict=True)):
            yield from _differences(*pair, (*keys, index))
    else:  # an item that came or went shifts all those after it, so only the first says anything
        differing = (index for index, (one, other) in enumerate(zip(left, right, strict=False)) if one != other)
        yield (*keys, next(differing, min(len(left), len(right))))


def _field_line(source: str, value: Any, keys: Keys) -> str:
    place = source + "".join(f"[{key!r}]" for key in keys)
    try:
        for key in keys:
            value = value[key]
    except LookupError:
        return f"{place} is missing"
    return f"{place} is {_brief(value)}"


def _first_difference(left: Any, right: Any) -> list[str]:
    """Long lists are shown cut short, perhaps before the place that matters."""
    if not (isinstance(left, list) and isinstance(right, list) and max(len(left), len(right)) > MAX_SHOWN_ITEMS):
        return []
    differing = ((index, pair) for index, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1])
    return [f"they first differ at [{index}]: {_brief(a)} and {_brief(b)}" for index, (a, b) in islice(differing, 1)]


def _brief(value: Any) -> str:
    shortener = reprlib.Repr()
    shortener.maxlist = shortener.maxtuple = shortener.maxset = shortener.maxdict = MAX_SHOWN_ITEMS
    # Strings stay whole until they have been masked: half a secret would not be recognised.
    shortener.maxstring = shortener.maxother = MAX_SHOWN_LENGTH
    return shortener.repr(value)
