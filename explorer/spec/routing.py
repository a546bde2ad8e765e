"""Finding the path template that a concrete path belongs to."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar
from urllib.parse import unquote

from explorer.spec.patterns import matches_whole
from explorer.spec.schemas import Schema, types_of

PLACEHOLDER = re.compile(r"\{([^{}/]+)\}")

_MAX_SPANNED_SEGMENTS = 30  # bounds the ways to share a path among placeholders
_FORMATS_WITHOUT_SLASH = ("uuid", "date", "date-time", "email", "int32", "int64")

T = TypeVar("T")


@dataclass(frozen=True)
class PathRule:
    """What a placeholder may hold. Only text can hold a slash."""

    pattern: str = ""
    is_text: bool = True

    @classmethod
    def of(cls, schema: Schema) -> "PathRule":
        is_text = types_of(schema) <= {"string", "null"} and schema.get("format") not in _FORMATS_WITHOUT_SLASH
        return cls(schema.get("pattern", ""), is_text and "enum" not in schema)

    def allows(self, value: str) -> bool:
        return not self.pattern or matches_whole(self.pattern, value)

    def may_span(self, value: str, guess: bool) -> bool:
        """The same for a value as it stands in a path, where a slash needs a pattern's leave, or a guess."""
        if "/" in value and not (self.is_text and (self.pattern or guess)):
            return False
        return all(value.split("/")) and self.allows(unquote(value))


@dataclass(frozen=True)
class _Route(Generic[T]):
    target: T
    texts: list[str]  # around the placeholders
    rules: Sequence[PathRule]
    has_slash: bool

    def allows(self, values: list[str]) -> bool:
        return all(rule.allows(value) for rule, value in zip(self.rules, values, strict=False))


@dataclass
class _Branch(Generic[T]):
    literals: dict[str, "_Branch[T]"] = field(default_factory=dict)
    # Keyed by the text around a segment's placeholders: "{a}.{b}" is ("", ".", "").
    templates: dict[tuple[str, ...], "_Branch[T]"] = field(default_factory=dict)
    ends: dict[str, list[_Route[T]]] = field(default_factory=dict)  # by method


class Routes(Generic[T]):
    """A trie of path segments. Literal text wins over placeholders, from left to right."""

    def __init__(self) -> None:
        self._root: _Branch[T] = _Branch()
        self._by_method: dict[str, list[_Route[T]]] = {}

    def add(self, method: str, template: str, rules: Sequence[PathRule], target: T) -> None:
        """`rules` has one entry for each placeholder."""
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
        route = _Route(target, PLACEHOLDER.split("/".join(segments))[::2], rules, has_slash)
        branch.ends.setdefault(method, []).append(route)
        self._by_method.setdefault(method, []).append(route)

    def find(self, method: str, path: str, guess: bool) -> tuple[T, list[str]] | None:
        """The target and the decoded values of its placeholders, in order.

        With `guess`, a placeholder without a pattern may span slashes, if no method has a route for the path.
        """
        segments, has_slash = _split(path)
        ends = list(self._ends(segments))
        routes, values = next(((end[method], values) for end, values in ends if method in end), ([], []))
        routes = sorted(routes, key=lambda route: route.has_slash != has_slash)
        for route in routes:
            if route.allows(values):
                return route.target, values
        if found := self._spanning(method, segments, guess=False):
            return found
        if routes:  # a value may break its pattern on purpose
            return routes[0].target, values
        return self._spanning(method, segments, guess=True) if guess and not ends else None

    def _ends(self, segments: list[str]) -> Iterator[tuple[dict[str, list[_Route[T]]], list[str]]]:
        """The routes that have one segment for each of these, best first, with their values."""
        pending: list[tuple[_Branch[T], int, list[str]]] = [(self._root, 0, [])]
        while pending:
            branch, depth, values = pending.pop()
            if depth == len(segments):
                if branch.ends:
                    yield branch.ends, values
                continue
            segment = unquote(segments[depth])
            for texts, child in reversed(branch.templates.items()):
                if (found := _values_between(texts, segment)) is not None:
                    pending.append((child, depth + 1, values + found))
            if segment in branch.literals:
                pending.append((branch.literals[segment], depth + 1, values))

    def _spanning(self, method: str, segments: list[str], guess: bool) -> tuple[T, list[str]] | None:
        """Of the routes that fit when values may hold slashes, the one with the most fixed text."""
        if len(segments) > _MAX_SPANNED_SEGMENTS:
            return None
        path = "/".join(segments)
        routes = self._by_method.get(method, [])
        near = [route for route in routes if path.startswith(route.texts[0]) and path.endswith(route.texts[-1])]
        for route in sorted(near, key=lambda route: -len("".join(route.texts))):
            first, *texts = route.texts
            values = _spanned_values(path.removeprefix(first), texts, route.rules, guess)
            if values is not None:
                return route.target, values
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


def _spanned_values(rest: str, texts: list[str], rules: Sequence[PathRule], guess: bool) -> list[str] | None:
    """A value before each of the fixed texts. The first takes the least, as in "owner" + "/" + "docs/a.txt"."""
    if not texts:
        return None if rest else []
    text, *later_texts = texts
    ending = re.escape(text) if later_texts else rf"{re.escape(text)}\Z"
    for found in re.finditer(ending, rest):
        value = rest[: found.start()]
        if rules[0].may_span(value, guess):
            later = _spanned_values(rest[found.end() :], later_texts, rules[1:], guess)
            if later is not None:
                return [unquote(value), *later]
    return None
