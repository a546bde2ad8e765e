"""Rules about state that descriptions give in prose. A phrase that could mean something else is not a rule."""

from __future__ import annotations

import re
from collections.abc import Collection

from explorer.apimap.model import Resource
from explorer.core.text import words
from explorer.spec import prose
from explorer.spec.model import Operation

STEM = 5

_REFUSAL = r"\b(?:4(?:00|09|22)|refus\w+|reject\w+|fails?|conflict|error)\b"
_BLOCKS = rf"{_REFUSAL}|\b(?:cannot|can't|must (?:not|be empty|\w+ no)|only (?:if|when))\b"
_CASCADES = (
    r"\bcascad|\band (?:cancels|deletes|removes) (?:all )?(?:its|their)\b"
    r"|\b(?:along|together) with\b|\b(?:and|with) (?:all )?(?:of )?its\b|\b(?:also|too|as well)\b"
)
_KEEPS = r"\b(?:keeps?|kept|remains?|stays?|retain\w*|preserv\w+|not (?:deleted|removed))\b"
_SOFT = r"\b(?:soft|archiv\w+|trash\w*|deactivat\w+|disabl\w+|marks?|marked|schedul\w+|eventual\w*|asynchron\w+)\b"


def says(operation: Operation, pattern: str) -> str | None:
    """The first sentence about an operation that matches."""
    return next((text for text in _sentences(operation) if re.search(pattern, text, re.I)), None)


def promises_refusal(operation: Operation) -> bool:
    return says(operation, _REFUSAL) is not None


def deletes_softly(operation: Operation) -> bool:
    return says(operation, _SOFT) is not None


def keeps(delete: Operation, child: Resource) -> bool:
    return any(re.search(_KEEPS, text, re.I) for text in _about(delete, child))


def forbids_orphans(delete: Operation, child: Resource, status: str) -> str | None:
    """The words by which a deletion is refused over, or takes with it, a child that is in this status."""
    for text in _about(delete, child):
        qualifier = re.search(rf"(\w+(?:ed|due|paid))`? {_stem(child)}", text, re.I)
        if qualifier and qualifier[1].lower() not in (status.lower(), "associated", "related", "linked", "attached"):
            continue
        cascades = re.search(_CASCADES, text, re.I) and not re.search(_KEEPS, text, re.I)
        if cascades or re.search(_BLOCKS, text, re.I):
            return text
    return says(delete, r"\b(?:must be|only (?:if|when)(?: it is)?) empty\b")


def allows_one(create: Operation, resource: Resource) -> str | None:
    owners = "|".join(["user", *map(_stem, resource.recipe.touched)])
    each = rf"(?:^|\b(?:only|at most) )one (?:{_stem(resource)}\w* )?per (?:{owners})\w*(?:[.;,]|$)"
    return says(create, rf"\ba second {_stem(resource)}\w* (?:by|for|of|from|on) .*{_REFUSAL}|{each}")


def forbids_start(operation: Operation, state: str, states: Collection[str], result: str | None) -> str | None:
    """The words that keep an operation, which leads to `result`, from starting in `state`."""
    spellings = ("[ _-]?".join(words(name)) for name in sorted(states, key=len, reverse=True))
    one = rf"[`'\"]?\b(?:{'|'.join(filter(None, spellings))})\b[`'\"]?"
    listed = rf"({one}(?:(?:,| or| and|, or) (?:an? )?{one})*)"
    subject = r"(?:it|(?:the|its) \w+|status|state)(?: status| state)? (?:is|are|has been|was)(?: still| already)?"
    allowing = [
        rf"\bonly (?:for |on |from |in )?(?:an? |the )?(?:status |state )?{listed}",
        rf"\bonly (?:\w+ ){{0,3}}(?:while|when|if) (?:{subject} )?{listed}",
        rf"\bmust (?:still )?(?:be|have)(?: in)?(?: the)?(?: status| state)? {listed}(?! (?:by|within|before))",
        *([rf"\ban? {listed}"] if says(operation, rf"\bany other (?:status|state)\b.*{_REFUSAL}") else []),
    ]
    forbidding = [
        rf"{listed} \w+ (?:cannot|can't|may not|can no longer) be \w+(?: again)?(?: \(\d+\))?[.;]?$",
        rf"{listed} (?:is|are) (?:final|terminal)\b",
        rf"\b(?:once|if|when) {subject} {listed}[^.;]*{_REFUSAL}",
    ]
    allowed, quoted = set[str](), None
    for text in _sentences(operation):
        if re.search(r"\b(?:unless|except)\b", text, re.I):
            return None
        if _plain(state) in _states_in(text, forbidding, one):
            return text
        if named := _states_in(text, allowing, one):
            allowed, quoted = allowed | named, quoted or text
    if state == result and (once := says(operation, r"\bonly once\b|\b(?:cannot|not) be \w+ (?:twice|again)")):
        return once
    return quoted if allowed - {_plain(result or "")} and _plain(state) not in allowed else None


def _states_in(text: str, patterns: list[str], one: str) -> set[str]:
    lists = (match[1] for pattern in patterns for match in re.finditer(pattern, text, re.I))
    return {_plain(name) for listed in lists for name in re.findall(one, listed, re.I)}


def _plain(state: str) -> str:
    return "".join(words(state))


def _sentences(operation: Operation) -> list[str]:
    return prose.sentences(prose.text_of(operation))


def _about(operation: Operation, resource: Resource) -> list[str]:
    conflict = operation.responses.get("409")
    texts = [*_sentences(operation), *([f"{conflict.description} (409)"] if conflict else [])]
    return [text for text in texts if re.search(rf"\b{_stem(resource)}", text, re.I)]


def _stem(resource: Resource) -> str:
    """Short enough that `subscription` also finds "subscribed"."""
    return re.escape(resource.label.rpartition(" ")[2][:STEM])


def unlinks(delete: Operation, holder: Resource) -> str | None:
    """The words by which a deletion takes a thing off those that hold it."""
    promises = (text for text in _about(delete, holder) if not re.search(_KEEPS, text, re.I))
    return next((text for text in promises if re.search(r"\b(?:off|from|detach\w*|unlink\w*)\b", text, re.I)), None)
