"""How alike two short texts are, by the words that they share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeVar

from explorer.core.naming import singular
from explorer.core.text import words

Candidate = TypeVar("Candidate")

_COMMON = frozenset({"a", "an", "the", "is", "be", "must", "to", "of", "that", "it", "in", "on", "and", "id", "with"})


def likeness(one: str, other: str) -> float:
    """From 0, for no word in common, to 1."""
    first, second = ({singular(word) for word in words(text)} - _COMMON for text in (one, other))
    return len(first & second) / (len(first | second) or 1)


def nearest(
    text: str, candidates: Iterable[Candidate], text_of: Callable[[Candidate], str], at_least: float = 0
) -> list[Candidate]:
    """The candidates that are at least so alike, nearest first."""
    scored = [(likeness(text, text_of(candidate)), candidate) for candidate in candidates]
    return [candidate for score, candidate in sorted(scored, key=lambda pair: -pair[0]) if score >= at_least]
