"""Exported files, whose stamps go by what they say and not by how it is laid out."""

from __future__ import annotations

import ast
import io
import json
import re
import tokenize
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Literal

import yaml

from explorer.core import stamps
from explorer.core.errors import InputError
from explorer.core.files import write_text
from explorer.core.yaml_text import parse_yaml

State = Literal["written", "unchanged", "kept"]

_WAIVER = re.compile(r"# *(ruff: *)?noqa")


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def is_unedited(path: Path) -> bool:
    """The first release stamped the text itself."""
    text = read(path)
    return stamps.is_unedited(text) or stamps.is_unedited(text, lambda rest: _meaning(path.suffix, rest))


def write(path: Path, source: str, key: str) -> State:
    text = stamps.stamped(source, key, _meaning(path.suffix, source))
    if path.exists() and not is_unedited(path):
        return "kept"
    if read(path).partition("\n")[0] == text.partition("\n")[0]:
        return "unchanged"
    path.parent.mkdir(parents=True, exist_ok=True)
    write_text(path, text, "test file")  # whole or not at all: half a file would count as edited for ever
    return "written"


@lru_cache(maxsize=64)  # every confirmation meets the same long helper files
def _meaning(suffix: str, text: str) -> str:
    try:
        return json.dumps(_python_meaning(text) if suffix == ".py" else _yaml_meaning(text))
    except (SyntaxError, ValueError, InputError, tokenize.TokenError):
        return text


def _python_meaning(source: str) -> list[list[str]]:
    """Its imports in any order, its other statements, and its comments."""
    imports: set[str] = set()
    statements: list[str] = []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            imports |= {f"{getattr(statement, 'module', '')} {name.name} {name.asname}" for name in statement.names}
        else:
            statements += _parts(statement)
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    comments = [token.string for token in tokens if token.type == tokenize.COMMENT and not _WAIVER.match(token.string)]
    return [sorted(imports), statements, comments]


def _parts(node: object) -> Iterator[str]:
    """Unlike `ast.dump`, the same in every version of Python."""
    match node:
        case ast.Expr(ast.Constant(str(docstring))):
            yield from docstring.split()
        case ast.Constant(value):
            yield ascii(value)
        case ast.AST():
            yield type(node).__name__
            for field, value in ast.iter_fields(node):
                yield from (field, *_parts(value), ")") if value else ()
        case list(items):
            for item in items:
                yield from _parts(item)
        case _:
            yield str(node)


def _yaml_meaning(text: str) -> list[object]:
    """Its data, and the comments between its tokens."""
    data, comments, end = parse_yaml(text, "a scenario file"), [], 0
    for token in yaml.scan(text, yaml.SafeLoader):
        assert token.start_mark and token.end_mark
        comments += text[end : token.start_mark.index].split()
        end = max(end, token.end_mark.index)
    return [data, comments]
