"""The allow-listed subset of Python in which expectations and `${...}` templates are written.

`plain` rewrites the shorthands into ordinary Python. The runner evaluates that tree and the export prints it,
so the two cannot disagree.
"""

from __future__ import annotations

import ast
import warnings
from collections.abc import Mapping
from enum import Enum, auto
from functools import lru_cache

from explorer.core.errors import ScenarioError

MAX_LENGTH = 4000
MAX_DEPTH = 40
MAX_BITS = 4096

FRESH_FUNCTIONS = frozenset({"unique", "letters", "digits", "uuid"})
CHANGING_FUNCTIONS = FRESH_FUNCTIONS | {"today", "now"}
OWN_FUNCTIONS = CHANGING_FUNCTIONS | {"add_days", "timestamp", "quote"}
TYPES = frozenset({"bool", "dict", "float", "int", "list", "set", "str", "tuple"})
BUILT_INS = TYPES | {
    "abs", "all", "any", "enumerate", "isinstance", "len", "max", "min", "range", "round", "sorted", "sum", "zip",
}  # fmt: skip
FUNCTIONS = OWN_FUNCTIONS | BUILT_INS

RESPONSE_ATTRIBUTES = frozenset({
    "status_code", "is_success", "is_redirect", "is_client_error", "is_server_error", "is_error",
    "headers", "text", "content", "json",
})  # fmt: skip
METHODS = frozenset({
    "json", "get", "keys", "values", "items", "index", "count", "lower", "upper", "casefold", "strip", "lstrip",
    "rstrip", "startswith", "endswith", "split", "rsplit", "splitlines", "replace", "isdigit", "isalpha", "isalnum",
    "isascii", "islower", "isupper",
})  # fmt: skip

_NODES = (
    ast.Constant, ast.Name, ast.Attribute, ast.Subscript, ast.Slice, ast.Call, ast.keyword, ast.IfExp,
    ast.List, ast.Tuple, ast.Set, ast.Dict, ast.ListComp, ast.GeneratorExp, ast.SetComp, ast.DictComp,
    ast.comprehension, ast.expr_context, ast.BoolOp, ast.boolop, ast.Compare, ast.cmpop,
    ast.UnaryOp, ast.Not, ast.USub, ast.UAdd,
    ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.BitAnd, ast.BitOr,
)  # fmt: skip
_COMPREHENSIONS = (ast.ListComp, ast.GeneratorExp, ast.SetComp, ast.DictComp)
_JSON_WORDS = {"true": True, "false": False, "null": None}


class Kind(Enum):
    """What a name stands for, as far as the `response['key']` shorthand needs to know."""

    RESPONSE = auto()
    RESPONSES = auto()
    VALUE = auto()


Kinds = Mapping[str, Kind]


def parse(source: str) -> ast.expr:
    """A new tree for `source`, checked against the allow-list."""
    if len(source) > MAX_LENGTH:
        raise ScenarioError(f"An expression is over {MAX_LENGTH} characters long. Split it.")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ScenarioError(f"`{source}` is not a Python expression: {error.args[0] if error.args else ''}") from None
    if fault := _first_fault(tree, depth=0):
        raise ScenarioError(f"In `{source}`: {fault}.")
    return tree


def _first_fault(node: ast.AST, depth: int) -> str | None:
    if depth > MAX_DEPTH:
        return "it is nested too deeply"
    if actor_field(node):
        return None
    faults = (_first_fault(child, depth + 1) for child in ast.iter_child_nodes(node))
    return _fault(node) or next(filter(None, faults), None)


def _fault(node: ast.AST) -> str | None:
    match node:
        case ast.Attribute(attr=name) if name not in RESPONSE_ATTRIBUTES | METHODS:
            return f"`.{name}` is not available; read a JSON field as x['{name}']"
        case ast.Call(func=ast.Name(id=name)) if name not in FUNCTIONS:
            return f"there is no function {name}(); there are {', '.join(sorted(FUNCTIONS))}"
        case ast.Call(func=ast.Attribute(attr=name)) if name not in METHODS:
            return f"`.{name}` cannot be called"
        case ast.Call(func=function) if not isinstance(function, ast.Name | ast.Attribute):
            return "only named functions can be called"
        case ast.Name(id=name) if name.startswith("__") or name == "actor":
            return f"`{name}` is not available; an actor's details are actor.NAME.FIELD"
        case ast.Constant(value=value) if not _is_plain_literal(value):
            return "a literal must be a JSON value, and a number of modest size"
        case ast.keyword(arg=None | "key") | ast.comprehension(is_async=1):
            return "`**`, `key=` and `async` are not supported; use a list comprehension"
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            return "a comprehension can only bind plain names"
    if not isinstance(node, _NODES):
        return f"{type(node).__name__} is not supported; use comparisons, arithmetic and list comprehensions"
    return None


def _is_plain_literal(value: object) -> bool:
    return value.bit_length() <= MAX_BITS if isinstance(value, int) else isinstance(value, str | float | bytes | None)


def actor_field(node: ast.AST) -> tuple[str, str] | None:
    """The actor and field, if `node` is `actor.NAME.FIELD`."""
    match node:
        case ast.Attribute(ast.Attribute(ast.Name("actor"), name), field, ast.Load()):
            return name, field
    return None


@lru_cache(maxsize=8192)
def names_in(source: str) -> frozenset[str]:
    """The variables that an expression reads."""
    return frozenset(name.id for name in _free_names(parse(source))) - _JSON_WORDS.keys()


@lru_cache(maxsize=8192)
def functions_in(source: str) -> frozenset[str]:
    """The functions and types that an expression uses."""
    return frozenset(name.id for name in _function_names(parse(source)))


def reads_variables(tree: ast.expr) -> bool:
    return bool(_free_names(tree))


def rename(source: str, names: Mapping[str, str]) -> str:
    """`source` with its variables renamed."""
    if names_in(source).isdisjoint(names):
        return source
    tree = parse(source)
    for name in _free_names(tree):
        name.id = names.get(name.id, name.id)
    return ast.unparse(tree)


def substitute(source: str, values: Mapping[str, str]) -> str:
    """`source` with expressions in the place of variables."""
    if not (replaced := names_in(source) & values.keys()):
        return source
    tree = parse(source)
    free, called = set(_free_names(tree)), set(_function_names(tree))
    brought = {name for variable in replaced for name in names_in(values[variable])}

    class Substitution(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            if node in free:
                return parse(values[node.id]) if node.id in replaced else node
            would_capture = node.id in brought and node not in called  # as a loop's variable
            return ast.Name(f"{node.id}_", node.ctx) if would_capture else node

    return ast.unparse(Substitution().visit(tree))


def _function_names(tree: ast.AST) -> list[ast.Name]:
    found: list[ast.Name] = []
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
            found.append(call.func)
            if call.func.id == "isinstance" and call.args:
                found += [n for n in ast.walk(call.args[-1]) if isinstance(n, ast.Name) and n.id in TYPES]
    return found


def _free_names(tree: ast.AST) -> list[ast.Name]:
    functions = set(_function_names(tree))

    def visit(node: ast.AST, bound: frozenset[str]) -> list[ast.Name]:
        if actor_field(node) or node in functions:
            return []
        if isinstance(node, ast.Name):
            return [] if node.id in bound else [node]
        found: list[ast.Name] = []
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, _COMPREHENSIONS):
            for loop in node.generators:
                found += visit(loop.iter, bound)
                bound |= {name.id for name in ast.walk(loop.target) if isinstance(name, ast.Name)}
                found += [name for condition in loop.ifs for name in visit(condition, bound)]
            children = [child for child in children if not isinstance(child, ast.comprehension)]
        return found + [name for child in children for name in visit(child, bound)]

    return visit(tree, frozenset())


def plain(source: str, kinds: Kinds) -> ast.expr:
    """A new tree in ordinary Python: `book['id']` becomes `book.json()['id']`, and generators become lists."""
    tree: ast.expr = _Plain(kinds).visit(parse(source))
    return ast.fix_missing_locations(tree)


def kind_of(node: ast.expr, kinds: Kinds) -> Kind:
    match node:
        case ast.Name(id=name):
            return kinds.get(name, Kind.VALUE)
        case ast.Subscript(value=value, slice=index) if kind_of(value, kinds) is Kind.RESPONSES:
            return Kind.RESPONSES if isinstance(index, ast.Slice) else Kind.RESPONSE
        case ast.List(elts=[first, *_]) | ast.Tuple(elts=[first, *_]) if kind_of(first, kinds) is Kind.RESPONSE:
            return Kind.RESPONSES
        case ast.BinOp(left=inner, op=ast.Add()) | ast.IfExp(body=inner):
            return kind_of(inner, kinds)
        case ast.ListComp(elt=element, generators=loops) | ast.GeneratorExp(elt=element, generators=loops):
            for loop in loops:
                kinds = {**kinds, **_loop_kinds(loop.target, loop.iter, kinds)}
            return Kind.RESPONSES if kind_of(element, kinds) is Kind.RESPONSE else Kind.VALUE
    return Kind.VALUE


def _loop_kinds(target: ast.expr, source: ast.expr, kinds: Kinds) -> dict[str, Kind]:
    found = {name.id: Kind.VALUE for name in ast.walk(target) if isinstance(name, ast.Name)}
    match target, source:
        case ast.Name(id=name), _ if kind_of(source, kinds) is Kind.RESPONSES:
            found[name] = Kind.RESPONSE
        case ast.Tuple(elts=[_, item]), ast.Call(ast.Name("enumerate"), [items, *_]):
            found |= _loop_kinds(item, items, kinds)
        case ast.Tuple(elts=targets), ast.Call(ast.Name("zip"), sources):
            for item, items in zip(targets, sources, strict=False):
                found |= _loop_kinds(item, items, kinds)
    return found


class _Plain(ast.NodeTransformer):
    def __init__(self, kinds: Kinds) -> None:
        self.kinds = kinds

    def body_of(self, node: ast.expr) -> ast.expr:
        if kind_of(node, self.kinds) is not Kind.RESPONSE:
            return node
        return ast.Call(ast.Attribute(node, "json", ast.Load()), [], [])

    def visit_Name(self, node: ast.Name) -> ast.expr:
        is_word = node.id in _JSON_WORDS and isinstance(node.ctx, ast.Load)
        return ast.Constant(_JSON_WORDS[node.id]) if is_word else node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        self.generic_visit(node)
        node.value = self.body_of(node.value)
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if node.attr not in RESPONSE_ATTRIBUTES:
            node.value = self.body_of(node.value)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        node.left, *node.comparators = map(self.body_of, [node.left, *node.comparators])
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        node.args = [self.body_of(argument) for argument in node.args]
        return node

    def visit_comprehension(self, node: ast.comprehension) -> ast.comprehension:
        node.iter = self.body_of(self.visit(node.iter))
        self.kinds = {**self.kinds, **_loop_kinds(node.target, node.iter, self.kinds)}
        node.ifs = [self.visit(condition) for condition in node.ifs]
        return node

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp | ast.SetComp) -> ast.expr:
        outer = self.kinds
        loops = [self.visit(loop) for loop in node.generators]
        listed = ast.ListComp(self.visit(node.elt), loops)
        self.kinds = outer
        return listed

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.expr:
        return self.visit_ListComp(node)

    def visit_SetComp(self, node: ast.SetComp) -> ast.expr:
        return ast.Call(ast.Name("set", ast.Load()), [self.visit_ListComp(node)], [])

    def visit_DictComp(self, node: ast.DictComp) -> ast.expr:
        outer = self.kinds
        loops = [self.visit(loop) for loop in node.generators]
        mapped = ast.DictComp(self.visit(node.key), self.visit(node.value), loops)
        self.kinds = outer
        return mapped
