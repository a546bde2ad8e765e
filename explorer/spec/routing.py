"""Finding the path template that a concrete path belongs to."""

import re
from dataclasses import dataclass, field
from typing import Generic, TypeVar
from urllib.parse import unquote

PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")

T = TypeVar("T")


@dataclass
class _Branch(Generic[T]):
    literals: dict[str, "_Branch[T]"] = field(default_factory=dict)
    # Keyed by the text around a segment's placeholders: "{a}.{b}" is ("", ".", "").
    templates: dict[tuple[str, ...], "_Branch[T]"] = field(default_factory=dict)
    # Keyed by method, then by whether the template ends in a slash.
    ends: dict[str, dict[bool, T]] = field(default_factory=dict)


class Routes(Generic[T]):
    """A trie of path segments. Literal text wins over placeholders, from left to right."""

    def __init__(self) -> None:
        self._root: _Branch[T] = _Branch()

    def add(self, method: str, template: str, target: T) -> None:
        branch = self._root
        segments, has_slash = _split(template)
        for segment in segments:
            texts = tuple(map(unquote, PLACEHOLDER.split(segment)[::2]))
            if len(texts) == 1:
                branch = branch.literals.setdefault(texts[0], _Branch())
                continue
            if texts not in branch.templates:
                templates = [*branch.templates.items(), (texts, _Branch[T]())]
                branch.templates = dict(sorted(templates, key=lambda item: -len("".join(item[0]))))
            branch = branch.templates[texts]
        branch.ends.setdefault(method, {}).setdefault(has_slash, target)

    def find(self, method: str, path: str) -> tuple[T, list[str]] | None:
        """The target and the decoded values of its placeholders, in order."""
        segments, has_slash = _split(path)
        pending: list[tuple[_Branch[T], int, list[str]]] = [(self._root, 0, [])]
        while pending:
            branch, depth, values = pending.pop()
            if depth == len(segments):
                if ends := branch.ends.get(method):
                    return ends[has_slash if has_slash in ends else not has_slash], values
                continue
            segment = unquote(segments[depth])
            for texts, child in reversed(branch.templates.items()):
                if (found := _values_between(texts, segment)) is not None:
                    pending.append((child, depth + 1, values + found))
            if segment in branch.literals:
                pending.append((branch.literals[segment], depth + 1, values))
        return None


def _split(path: str) -> tuple[list[str], bool]:
    path = path.partition("?")[0].partition("#")[0]
    inner = path.removeprefix("/").removesuffix("/")
    return inner.split("/") if inner else [], path.endswith("/")


def _values_between(texts: tuple[str, ...], segment: str) -> list[str] | None:
    """The non-empty values around fixed texts. The first takes the most, as in "a.b" + "." + "json"."""
    first, *separators, last = texts
    if not segment.startswith(first) or not segment.endswith(last):
        return None
    rest = segment[len(first) : len(segment) - len(last)]
    values: list[str] = []
    for separator in reversed(separators):
        position = rest.rfind(separator, 1, len(rest) - 1)
        if position < 0:
            return None
        values.insert(0, rest[position + len(separator) :])
        rest = rest[:position]
    return [rest, *values] if rest else None
