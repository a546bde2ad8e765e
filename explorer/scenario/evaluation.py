"""Evaluating expressions, with simpleeval and a bound on the work."""

from __future__ import annotations

import ast
import builtins
import operator
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

import simpleeval

from explorer.core.errors import ScenarioError
from explorer.scenario import expressions, functions
from explorer.scenario.explaining import Explainer
from explorer.scenario.expressions import MAX_BITS, Kind, Kinds

MAX_WORK = 20_000_000  # characters and items that one evaluation may build
MAX_LENGTH = 1_000_000
MAX_RANDOM_LENGTH = 10_000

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
        return Explainer(partial(self._evaluate, source), {}).lines(self._tree(source))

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


def _replace(text: Any, old: Any, new: Any, count: int = -1, /) -> Any:
    places = text.count(old) if count < 0 else min(count, text.count(old))
    if places * (len(new) - len(old)) > MAX_LENGTH:
        raise ValueError("the result is too long")
    return text.replace(old, new, count)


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
        elif isinstance(node, ast.Attribute) and node.attr == "replace":
            return partial(_replace, result.__self__)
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
