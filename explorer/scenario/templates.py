"""`${expression}` inside the strings of a step. `$${` stands for a literal `${`."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from explorer.core.errors import ScenarioError
from explorer.scenario import expressions


@dataclass(frozen=True)
class Slot:
    source: str


@lru_cache(maxsize=8192)
def split(text: str) -> tuple[str | Slot, ...]:
    """The literal parts and slots of a string, in order. A lone slot keeps its value's type."""
    parts: list[str | Slot] = []
    literal, position = "", 0
    while (start := text.find("${", position)) != -1:
        if start > position and text[start - 1] == "$":
            literal += text[position : start - 1] + "${"
            position = start + 2
            continue
        end = _closing_brace(text, start + 2)
        parts += [literal + text[position:start], Slot(text[start + 2 : end].strip())]
        literal, position = "", end + 1
    return tuple(part for part in [*parts, literal + text[position:]] if part)


def _closing_brace(text: str, start: int) -> int:
    end = start - 1
    while (end := text.find("}", end + 1, start + expressions.MAX_LENGTH)) != -1:
        try:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(text[start:end].strip(), mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
        return end
    raise ScenarioError(f"`{text[:200]}` has a ${{...}} that is not a closed expression. A literal ${{ is $${{.")


def escape(value: Any) -> Any:
    """A JSON value that renders as itself, whatever its strings hold."""
    return map_strings(value, lambda text: text.replace("${", "$${"))


def map_strings(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(item, change) for item in value]
    return value


def sources_in(value: Any) -> Iterator[str]:
    """Every expression in the strings of a JSON value."""
    if isinstance(value, str):
        if "${" in value:
            yield from (part.source for part in split(value) if isinstance(part, Slot))
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from sources_in(item)


def names_read(value: Any) -> set[str]:
    """The variables that the slots of a JSON value read."""
    return {name for source in sources_in(value) for name in expressions.names_in(source)}


def render(value: Any, evaluate: Callable[[str], Any]) -> Any:
    """A JSON value with its slots filled. What a slot yields is never expanded again."""

    def fill(text: str) -> Any:
        match split(text) if "${" in text else (text,):
            case (Slot(source),):
                return evaluate(source)
            case parts:
                return "".join(part if isinstance(part, str) else str(evaluate(part.source)) for part in parts)

    return map_strings(value, fill)


def rename(value: Any, names: Mapping[str, str]) -> Any:
    """A JSON value with the variables in its slots renamed."""
    return map_slots(value, lambda source: expressions.rename(source, names))


def map_slots(value: Any, change: Callable[[str], str]) -> Any:
    """A JSON value with the expression of each slot rewritten."""

    def rewrite(text: str) -> str:
        return "".join(escape(part) if isinstance(part, str) else f"${{{change(part.source)}}}" for part in split(text))

    return map_strings(value, rewrite)


def as_expression(value: Any) -> str:
    """An expression that gives what a JSON value renders as."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {as_expression(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(as_expression, value)) + "]"
    if not (isinstance(value, str) and value):
        return repr(value)
    match split(value):
        case (Slot(source),):
            return f"({source})"
        case parts:
            terms = [repr(part) if isinstance(part, str) else f"str(({part.source}))" for part in parts]
            return f"({' + '.join(terms)})"


def leading_slot(text: str) -> str:
    """The `${...}` with which `text` starts, as it is written."""
    return text[: _closing_brace(text, 2) + 1]
