"""Evaluating expressions, with simpleeval and a bound on the work."""

from __future__ import annotations

import ast
import builtins
import operator
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

import simpleeval

from explorer.core.errors import ScenarioError
from explorer.core.secrets import holds_a_secret, without_secrets
from explorer.scenario import expressions, functions
from explorer.scenario.expressions import MAX_BITS, Kind, Kinds

MAX_WORK = 20_000_000  # characters and items that one evaluation may build
MAX_LENGTH = 1_000_000
MAX_RANDOM_LENGTH = 10_000
MAX_SHOWN_ITEMS = 20

_BUILDERS = (ast.BinOp, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.ListComp, ast.DictComp, ast.Call)


class Scope:
    """The variables of one run."""

    def __init__(self, kinds: Kinds, actor_field: Callable[[str, str], Any], on_fresh: Callable[[str], None]):
        self.kinds = kinds
        self.values: dict[str, Any] = {}
        self._evaluator = _Evaluator(actor_field, on_fresh)

    def evaluate(self, source: str, **extra: Any) -> Any:
        return self._evaluate(source, self._tree(source), extra)

    def explain(self, source: str) -> list[str]:
        """The values that decided an expression, as lines like `loan.status_code is 201`."""
        values: dict[str, Any] = {}
        for node in _operands(tree := self._tree(source)):
            with suppress(ScenarioError):  # an operand that short-circuiting skipped
                values[ast.unparse(node)] = without_secrets(
                    self._evaluate(source, node, {}), is_secret=_is_secret(node)
                )
        lines = [f"{operand} is {_brief(value)}" for operand, value in values.items()]
        return _first_difference(*values.values()) + lines if _is_equality(tree) and len(values) == 2 else lines

    def _tree(self, source: str) -> ast.expr:
        kinds = frozenset((name, self.kinds.get(name, Kind.VALUE)) for name in expressions.names_in(source))
        return _cached_plain(source, kinds)

    def _evaluate(self, source: str, tree: ast.expr, extra: Mapping[str, Any]) -> Any:
        self._evaluator.names = {**self.values, **extra} if extra else self.values
        self._evaluator.work = 0
        try:
            return self._evaluator.eval(source, previously_parsed=tree)
        except KeyError as error:
            raise ScenarioError(f"`{source}`: there is no key {error}") from None
        except (
            simpleeval.InvalidExpression,
            ArithmeticError,
            AttributeError,
            LookupError,
            RecursionError,
            TypeError,
            ValueError,
        ) as error:
            raise ScenarioError(f"`{source}`: {error}") from None


@lru_cache(maxsize=8192)
def _cached_plain(source: str, kinds: frozenset[tuple[str, Kind]]) -> ast.expr:
    return expressions.plain(source, dict(kinds))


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


def _is_equality(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare) and [type(operator) for operator in node.ops] == [ast.Eq]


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
    shortener.maxstring = shortener.maxother = MAX_LENGTH
    return shortener.repr(value)


def _multiply(left: Any, right: Any) -> Any:
    for repeated, count in ((left, right), (right, left)):
        if isinstance(repeated, str | bytes | list | tuple) and len(repeated) * count > MAX_LENGTH:
            raise ValueError("the result is too long")
    if isinstance(left, int) and isinstance(right, int) and left.bit_length() + right.bit_length() > MAX_BITS:
        raise ValueError("the result is too large")
    return left * right


def _power(base: Any, exponent: Any) -> Any:
    if abs(exponent) * int(abs(base) + 1).bit_length() > MAX_BITS or exponent != int(exponent):
        raise ValueError("the exponent must be a small whole number")
    return base**exponent


def _remainder(left: Any, right: Any) -> Any:
    if isinstance(left, str | bytes):
        raise TypeError("% does not format text here")
    return left % right


def _range(*bounds: int) -> range:
    if len(numbers := range(*bounds)) > MAX_LENGTH:
        raise ValueError("the range is too long")
    return numbers


def _round(number: float, ndigits: int | None = None) -> float:
    if abs(ndigits or 0) > MAX_BITS:
        raise ValueError("too many digits")
    return round(number, ndigits)


def _sum(items: Iterable[Any], start: Any = 0) -> Any:
    if not isinstance(start, list | tuple):
        return sum(items, start)
    parts = [start, *items]  # the built-in joins sequences in quadratic time
    if any(type(part) is not type(start) for part in parts):
        raise TypeError("sum() can only join sequences of one type")
    return type(start)(item for part in parts for item in part)


def _isinstance(value: Any, kinds: Any) -> bool:
    """simpleeval refuses the built-in itself."""
    return isinstance(value, kinds)


_OPERATORS = simpleeval.DEFAULT_OPERATORS | {
    ast.Add: operator.add,
    ast.Mult: _multiply,
    ast.Pow: _power,
    ast.Mod: _remainder,
}
_FUNCTIONS: dict[str, Any] = (
    {name: getattr(builtins, name) for name in expressions.BUILT_INS}
    | {name: getattr(functions, name) for name in expressions.OWN_FUNCTIONS}
    | {"range": _range, "round": _round, "sum": _sum, "isinstance": _isinstance}
)


class _Evaluator(simpleeval.EvalWithCompoundTypes):  # type: ignore[misc]
    def __init__(self, actor_field: Callable[[str, str], Any], on_fresh: Callable[[str], None]) -> None:
        fresh = {name: self._reporting(_FUNCTIONS[name], on_fresh) for name in expressions.FRESH_FUNCTIONS}
        super().__init__(_OPERATORS, _FUNCTIONS | fresh, {})
        self.ATTR_INDEX_FALLBACK = False
        self.actor_field = actor_field
        self.names: Mapping[str, Any] = {}
        self.work = 0

    @staticmethod
    def _reporting(function: Callable[..., str], on_fresh: Callable[[str], None]) -> Callable[..., str]:
        def call(*args: Any, **named: Any) -> str:
            if any(isinstance(size, int) and size > MAX_RANDOM_LENGTH for size in [*args, *named.values()]):
                raise ValueError("the result is too long")
            on_fresh(value := function(*args, **named))
            return value

        return call

    def _eval(self, node: ast.AST) -> Any:
        # Replaces simpleeval's scan of every result for modules, which the allow-list cannot reach.
        if field := expressions.actor_field(node):
            return self.actor_field(*field)
        result = self.nodes[type(node)](node)
        if isinstance(node, _BUILDERS) and not _reads_body(node):
            self._charge(result)
        elif isinstance(node, ast.Name) and isinstance(result, str | bytes | list | tuple | range):
            self._spend(len(result))  # a loop can walk one long value again and again, building nothing
        return result

    def _spend(self, work: int) -> None:
        self.work += work
        if self.work > MAX_WORK:
            raise ValueError("it takes too much work")

    def _charge(self, value: Any) -> None:
        pending = [value]
        while pending:
            item = pending.pop()
            self._spend(len(item) if isinstance(item, str | bytes | range) else 10)
            if isinstance(item, list | tuple | set):
                pending += item
            elif isinstance(item, dict):
                pending += [*item, *item.values()]


def _reads_body(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in ("json", "get")
