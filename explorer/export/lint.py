"""Which of ruff's rules an exported file has to waive.

An expectation is exported as it was approved. Rewording it to please a linter could change what it means:
`x == True` is not `x`, and `all` over a generator stops before an item that would raise.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from explorer.export.layout import WIDTH, width


def waiver(source: str) -> list[str]:
    """A `noqa` line for the whole file, if it needs one."""
    finders = (_comparison_rules, _logic_rules, _call_rules, _collection_rules)
    rules = {rule for node in ast.walk(ast.parse(source)) for find in finders for rule in find(node)}
    if any(width(line) > WIDTH for line in source.split("\n")):
        rules.add("E501")
    if not source.isascii():
        rules |= {"RUF001", "RUF002"}
    # RUF100 would object wherever one of the others is not switched on.
    return [f"# ruff: noqa: {', '.join(sorted({*rules, 'RUF100'}))}"] if rules else []


def _comparison_rules(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Compare(_, [ast.Eq() | ast.NotEq()], [ast.Constant(None | True | False) as right]):
            yield "E711" if right.value is None else "E712"
        case ast.Compare(_, [ast.In() | ast.NotIn()], [ast.Call(ast.Attribute(attr="keys"))]):
            yield "SIM118"
        case ast.Compare(ast.Constant() | ast.List() | ast.Dict() | ast.UnaryOp(), [ast.cmpop() as operator], _):
            if not isinstance(operator, ast.In | ast.NotIn):
                yield from ("E711", "E712", "PLR0133", "SIM300")


def _logic_rules(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.UnaryOp(ast.Not(), ast.Compare()):
            yield from ("E713", "E714", "SIM201", "SIM202")
        case ast.BoolOp(_, parts) if sum(ast.unparse(part).startswith("isinstance(") for part in parts) > 1:
            yield "SIM101"
        case ast.BoolOp(ast.Or(), [ast.Compare(left, [ast.Eq()]), ast.Compare(other, [ast.Eq()]), *_]):
            if ast.dump(left) == ast.dump(other):
                yield "SIM109"
        case ast.BoolOp(ast.And(), [ast.Compare(ast.Constant(), [ast.In()]), ast.Subscript(), *_]):
            yield "RUF019"
        case ast.BoolOp(ast.And(), parts) if sum(map(_is_ordering, parts)) > 1:
            yield "PLR1716"


def _is_ordering(node: ast.expr) -> bool:
    return isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)


def _call_rules(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Call(ast.Name("all" | "any"), [ast.ListComp()]):
            yield "C419"
        case ast.Call(ast.Name("zip")):
            yield from ("B905", "RUF007")
        case ast.Call(ast.Name("dict" | "list" | "set" | "tuple"), [ast.List() | ast.ListComp() | ast.Tuple()]):
            yield "C4" + {"dict": "04", "list": "11", "set": "05", "tuple": "09"}[ast.unparse(node.func)]
        case ast.Call(ast.Name("list" | "set" | "sorted"), [ast.Call(ast.Name("list" | "sorted")), *_]):
            yield from ("C413", "C414")
        case ast.Call(ast.Name("bool" | "float" | "int" | "str") as kind, [ast.Constant(value)]):
            if type(value).__name__ == kind.id:
                yield "UP018"
        case ast.FormattedValue(ast.Call(ast.Name("str"))):
            yield "RUF010"


def _collection_rules(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.ListComp(ast.Name(item), [loop]) | ast.SetComp(ast.Name(item), [loop]):
            if not loop.ifs and ast.unparse(loop.target) == item:
                yield "C416"
        case ast.Subscript(ast.ListComp() | ast.Call(ast.Name("list")), ast.Constant(0)):
            yield "RUF015"
        case ast.Subscript(ast.Call(ast.Name("sorted"))):
            yield "FURB192"
        case ast.BinOp(ast.List(), ast.Add()) | ast.BinOp(_, ast.Add(), ast.List()):
            yield "RUF005"
        case ast.comprehension(iter=ast.Call(ast.Attribute(attr="keys"))):
            yield "SIM118"
