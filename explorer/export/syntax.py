"""Pieces of Python source. Any text comes out as a literal, never as code."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

INDENT = "    "
DOCSTRING_WIDTH = 78  # ruff wraps no text, and allows 88 columns by default


def name(identifier: str) -> ast.Name:
    return ast.Name(identifier, ast.Load())


def call(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(name(function), list(arguments), [])


def literal(value: Any, text: Callable[[str], ast.expr] = ast.Constant) -> ast.expr:
    """A JSON value as Python. `text` translates its strings, other than keys."""
    if isinstance(value, str):
        return text(value)
    if isinstance(value, dict):
        return ast.Dict([ast.Constant(key) for key in value], [literal(item, text) for item in value.values()])
    if isinstance(value, list | tuple):
        return ast.List([literal(item, text) for item in value], ast.Load())
    return ast.Constant(value if isinstance(value, int | float | None) else str(value))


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
        return name(f'f"{"".join(pieces)}"')  # spelt out, since `ast.unparse` may nest quotes as only 3.12 can
    total, *rest = (ast.Constant(part) if isinstance(part, str) else call("str", part) for part in parts)
    result: ast.expr = total
    for term in rest:
        result = ast.BinOp(result, ast.Add(), term)
    return result


def docstring(text: str) -> list[str]:
    """The lines of a function's docstring."""
    words = re.sub(r'"(?="")|^"|"$', r'\\"', _escaped(" ".join(text.split())))
    lines = textwrap.wrap(words, DOCSTRING_WIDTH, break_long_words=False, break_on_hyphens=False) or ["Untitled."]
    return textwrap.indent('"""' + "\n".join(lines) + '"""', INDENT).split("\n")


def _escaped(text: str) -> str:
    return "".join(c if c.isprintable() and c != "\\" else c.encode("unicode_escape").decode() for c in text)
