"""Putting intents in order: by risk, without repeats, and at a like depth for like operations."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import median_low

from explorer.core.naming import singular
from explorer.planning.plan import Intent
from explorer.records.model import SEVERITY_ORDER

MIN_OVERLAP = 0.8
SLACK = 2  # the items by which an operation may exceed those like it

_FILLER = frozenset({"a", "an", "the", "is", "are", "be", "it", "its", "of", "that", "must", "should", "will"})
_DECISIVE = re.compile(r"\d.*|no|not|never|cannot|t|only|without|unless|when|if|after|before")


def ranked(intents: Iterable[Intent]) -> list[Intent]:
    """The riskiest first. Of two that say the same, the first stays, with the fuller words and any quotation."""
    kept: dict[str, list[Intent]] = defaultdict(list)
    for intent in _by_risk(intents):
        others = kept[intent.subject]
        for place, other in enumerate(others):
            if _says_the_same(intent.text, other.text):
                quoting = other if other.quote else intent
                text = max(other.text, intent.text, key=len)
                others[place] = replace(other, text=text, quote=quoting.quote, source=quoting.source)
                break
        else:
            others.append(intent)
    return _by_risk(intent for others in kept.values() for intent in others)


def evened(intents: Sequence[Intent], spare: Sequence[Intent], operations: Iterable[str]) -> list[Intent]:
    """Trim low-risk items where an operation has far more than its peers, and fill from `spare` where it has none."""
    depths = Counter(intent.subject for intent in intents)
    peers: dict[str, list[int]] = defaultdict(list)
    for key in operations:
        peers[_shape(key)] += [depths[key]] if depths[key] else []
    usual = Counter({shape: median_low(counts) for shape, counts in peers.items() if counts})
    mentioned = {key for intent in intents for key in intent.operations}
    taken: Counter[str] = Counter()
    chosen = []
    for intent in _by_risk(intents):
        taken[intent.subject] += 1
        if intent.risk != "low" or taken[intent.subject] <= usual[_shape(intent.subject)] + SLACK:
            chosen.append(intent)
    for intent in ranked(spare):
        if intent.subject not in mentioned and taken[intent.subject] < min(usual[_shape(intent.subject)], SLACK):
            taken[intent.subject] += 1
            chosen.append(intent)
    return _by_risk(chosen)


def _by_risk(intents: Iterable[Intent]) -> list[Intent]:
    return sorted(intents, key=lambda intent: SEVERITY_ORDER.index(intent.risk))


def _shape(key: str) -> str:
    """`POST /loans/{id}/return` and `POST /v1/orders/{id}/pay` are both `POST /_/{}/_`."""
    return re.sub(r"(/[^/{}]+)+", "/_", re.sub(r"\{.*?\}", "{}", key.rstrip("/")))


def _says_the_same(one: str, other: str) -> bool:
    """One changed word can make another rule, so only rewordings and small additions count."""
    shorter, longer = sorted(map(_content, (one, other)), key=lambda content: len(set(content)))
    if list(filter(_DECISIVE.fullmatch, shorter)) != list(filter(_DECISIVE.fullmatch, longer)):
        return False
    return set(shorter) <= set(longer) and len(set(shorter)) >= MIN_OVERLAP * len(set(longer))


def _content(text: str) -> list[str]:
    return [singular(word) for word in re.findall(r"\w+|[<>=+]", text.casefold()) if word not in _FILLER]
