"""Printing Python the way a formatter would. Any text comes out as a literal, never as code."""

from __future__ import annotations

import ast
import copy
import math
import re
import textwrap
import unicodedata
from collections.abc import Sequence

WIDTH = 120
INDENT = "    "


def name(identifier: str) -> ast.Name:
    return ast.Name(identifier, ast.Load())


def call(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(name(function), list(arguments), [])


def width(line: str) -> int:
    return len(line) + sum(unicodedata.east_asian_width(character) in "WF" for character in line)


def flat(node: ast.expr) -> str:
    """An expression on one line."""
    return ast.unparse(_Literals().visit(copy.deepcopy(node)))


def interpolation(parts: Sequence[str | ast.expr]) -> ast.expr:
    """Text joined with the str() of expressions: an f-string where Python 3.11 allows one, else a sum."""
    slots = {part: ast.unparse(part) for part in parts if not isinstance(part, str)}
    texts = [part for part in parts if isinstance(part, str)]
    if not slots:
        return ast.Constant("".join(texts))
    if '"' not in "".join(texts) and not any(re.search(r'["\\#]|^\{', source) for source in slots.values()):
        pieces = (
            _escaped(part).replace("{", "{{").replace("}", "}}") if isinstance(part, str) else f"{{{slots[part]}}}"
            for part in parts
        )
        if width(source := f'f"{"".join(pieces)}"') <= WIDTH - 3 * len(INDENT):
            return name(source)
    total, *rest = (ast.Constant(part) if isinstance(part, str) else call("str", part) for part in parts)
    result: ast.expr = total
    for term in rest:
        result = ast.BinOp(result, ast.Add(), term)
    return result


def docstring(text: str, indent: str = "") -> list[str]:
    """Paragraphs, which blank lines separate, as a wrapped docstring."""
    lines: list[str] = []
    for paragraph in text.split("\n\n"):
        words = re.sub(r'"(?="")|^"|"$', r'\\"', _escaped(" ".join(paragraph.split())))
        lines += [*textwrap.wrap(words, WIDTH - len(indent) - 6, break_long_words=False, break_on_hyphens=False), ""]
    first, *rest = "\n".join(lines).strip().split("\n")
    if not rest:
        return [f'{indent}"""{first}"""']
    return [f'{indent}"""{first}', *(line and indent + line for line in rest), f'{indent}"""']


def assertion(test: ast.expr, message: str, indent: str) -> list[str]:
    text = ast.Constant(message)
    if not message:
        return wrapped(test, indent, "assert ")
    if width(head := f"{indent}assert {flat(test)}, ") < WIDTH:
        return wrapped(text, indent, head.lstrip())
    *lines, last = _exploded(test, indent, "assert ", ", ")
    return lines + wrapped(text, indent, last.lstrip())


def wrapped(node: ast.expr, indent: str = "", before: str = "", after: str = "") -> list[str]:
    """The lines of `before`, an expression and `after`."""
    line = f"{indent}{before}{flat(node)}{after}"
    return [line] if width(line) <= WIDTH else _exploded(node, indent, before, after)


def _exploded(node: ast.expr, indent: str, before: str, after: str) -> list[str]:
    inner = indent + INDENT
    match node:
        case ast.Dict(keys, values) if keys:
            opening, closing = "{", "}"
            parts = [wrapped(v, inner, f"{flat(k)}: ", ",") for k, v in zip(keys, values, strict=True) if k]
        case ast.List(items) | ast.Tuple(items) if items:
            opening, closing = ("[", "]") if isinstance(node, ast.List) else ("(", ")")
            parts = [wrapped(item, inner, after=",") for item in items]
        case ast.Call(function, arguments, keywords) if arguments or keywords:
            opening, closing = flat(ast.Call(function, [], []))[:-1], ")"
            parts = [wrapped(argument, inner, after=",") for argument in arguments]
            parts += [wrapped(keyword.value, inner, f"{keyword.arg}=", ",") for keyword in keywords]
        case ast.ListComp(element, loops):
            opening, closing = "[", "]"
            parts = [[inner + flat(node)[1:-1]]]
            if width(parts[0][0]) > WIDTH:
                parts = [wrapped(element, inner), *(_loop(loop, inner) for loop in loops)]
        case ast.Lambda(parameters, body):
            head = flat(ast.Lambda(parameters, name("")))
            return _exploded(body, indent, before + head, after)
        case _:
            opening, closing = "(", ")"
            parts = [[inner + piece for piece in _pieces(node, WIDTH - len(inner))]]
    return [f"{indent}{before}{opening}", *(line for part in parts for line in part), f"{indent}{closing}{after}"]


def _loop(loop: ast.comprehension, indent: str) -> list[str]:
    head = flat(ast.ListComp(name(""), [ast.comprehension(loop.target, loop.iter, [], 0)]))[2:-1]
    return [indent + head, *(line for test in loop.ifs for line in wrapped(test, indent, "if "))]


def _pieces(node: ast.expr, room: int) -> list[str]:
    """The lines of an expression that stands in parentheses."""
    if width(source := flat(node)) <= room:
        return [source]
    match node:
        case ast.Constant(str(text)):
            return [_quoted(chunk) for chunk in _chunks(text, room)]
        case ast.BoolOp(operator, [first, *rest]):
            tails: list[ast.expr] = [ast.BoolOp(operator, [name(""), value]) for value in rest]
            return [flat(ast.BoolOp(operator, [first, name("")])).rsplit(" ", 2)[0], *(flat(t)[1:] for t in tails)]
        case ast.Compare(left, operators, others):
            tails = [ast.Compare(name(""), [op], [other]) for op, other in zip(operators, others, strict=True)]
            return [flat(ast.Compare(left, [ast.Eq()], [name("")]))[:-4], *(flat(t)[1:] for t in tails)]
        case ast.BinOp(ast.BinOp(op=ast.Add()) | ast.Constant() | ast.Call() as left, ast.Add(), right):
            return [*_pieces(left, room), flat(ast.BinOp(name(""), ast.Add(), right))[1:]]
    return [source]


def _chunks(text: str, room: int) -> list[str]:
    chunks = [""]
    for word in re.findall(r"[^ ]{1,20} ?| ", text):
        if chunks[-1] and width(_quoted(chunks[-1] + word)) > room:
            chunks.append("")
        chunks[-1] += word
    return chunks


def _escaped(text: str) -> str:
    return "".join(c if c.isprintable() and c != "\\" else c.encode("unicode_escape").decode() for c in text)


def _quoted(text: str) -> str:
    quote = "'" if text.count('"') > text.count("'") else '"'
    return quote + _escaped(text).replace(quote, "\\" + quote) + quote


class _Literals(ast.NodeTransformer):
    """Swaps each literal for a name that spells it, since `ast.unparse` prefers single quotes."""

    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        match node.value:
            case str(text):
                return name(_quoted(text))
            case float(number) if not math.isfinite(number):
                return name(f'float("{number}")')
            case float(number) if "e+" in repr(number):
                return name(repr(number).replace("e+", "e"))
        return node
