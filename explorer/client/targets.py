"""What a request is aimed at: its operation, and the keys in its path."""

from __future__ import annotations

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from explorer.apimap.api_map import ApiMap
from explorer.apimap.outline import Effect, Facts
from explorer.apimap.paths import is_item, prefixes
from explorer.core.naming import noun, singular
from explorer.scenario.model import READ_METHODS
from explorer.spec.model import Operation

Match = tuple[Operation, dict[str, str]]


@dataclass(frozen=True)
class PathKey:
    value: str
    kinds: list[str]  # the nouns that it may stand under, and the prefix of the path
    path: str  # the request's own, up to it


@dataclass(frozen=True)
class Target:
    key: str  # of the operation, or else the request's method and path
    operation: Operation | None
    facts: Facts
    keys: list[PathKey]
    is_item: bool


def target_of(api_map: ApiMap, method: str, path: str, match: Match | None) -> Target:
    if not match or match[0].key not in api_map.outline.facts:
        return _undescribed(method, path)
    operation, values = match
    facts, keys = api_map.outline.facts[operation.key], []
    safe = "" if "%2F" in path else "/"  # a slash in a key is spelt as the request spelt it
    for name, nouns, prefix in zip(operation.path_names, facts.path_kinds, prefixes(operation), strict=True):
        template = operation.path[: operation.path.index(f"{{{name}}}") + len(name) + 2]
        start = re.sub(r"\{([^}]+)\}", lambda slot: quote(values[slot[1]], safe=safe), template)
        keys.append(PathKey(values[name], [*nouns, prefix], start))
    return Target(operation.key, operation, facts, keys, is_item(operation))


def _undescribed(method: str, path: str) -> Target:
    """With no description to go by, a path alternates collections and keys."""
    segments = [segment for segment in path.split("/") if segment]
    start = next((i for i, segment in enumerate(segments) if not re.fullmatch(r"api|v\d+", segment)), len(segments))
    keys = []
    for index in range(start + 1, len(segments), 2):
        keys.append(
            PathKey(unquote(segments[index]), [noun(segments[index - 1])], "/" + "/".join(segments[: index + 1]))
        )
    ends_in_key = len(segments) > start and (len(segments) - start) % 2 == 0
    last = segments[-1 - ends_in_key] if segments else ""
    effect: Effect = "action"
    if method in READ_METHODS:
        effect = "read"
    elif method == "POST" and not ends_in_key and last.isalpha() and singular(last) != last:
        effect = "create"
    return Target(f"{method} {path}", None, Facts(effect, kinds=[noun(last)]), keys, ends_in_key)
