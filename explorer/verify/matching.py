"""Telling which findings of different sessions are one bug. In doubt, they stay apart."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from explorer.core.text import words
from explorer.records import trial
from explorer.records.model import Exchange, Finding, Session

_SUBSCRIPT = re.compile(r"""(?:\[|\.get\()\s*['"]([^'"]+)['"]""")
_FILLERS = frozenset({"at", "on", "date", "is"})  # words of a field's name that a title tends to leave out


@dataclass(frozen=True)
class Match:
    """The findings of one bug. `is_exact` says that their fingerprints alone tie them together."""

    findings: list[Finding]
    is_exact: bool = True


def match(findings: Sequence[Finding], sessions: Mapping[int, Session]) -> list[Match]:
    matches: list[Match] = []
    prints: dict[str, list[Finding]] = defaultdict(list)
    natures: dict[Hashable, list[Finding]] = defaultdict(list)
    for finding in findings:
        matches.append(Match([finding]))
        for fingerprint in finding.fingerprints:
            prints[fingerprint].append(finding)
        if nature := nature_of(finding, sessions[finding.session]):
            natures[nature].append(finding)
    for same in prints.values():
        matches = _joined(matches, same, exactly=True)
    for alike in natures.values():
        matches = _joined(matches, alike, exactly=False)
    return matches


def _joined(matches: list[Match], tied: list[Finding], *, exactly: bool) -> list[Match]:
    if len(tied) == 1:
        return matches
    numbers = {finding.number for finding in tied}
    parts = [each for each in matches if any(finding.number in numbers for finding in each.findings)]
    findings = [finding for part in parts for finding in part.findings]
    # A session that holds two of them told them apart, so likeness is too coarse a test here.
    is_ambiguous = len({finding.session for finding in findings}) < len(findings)
    if len(parts) == 1 or (is_ambiguous and not exactly):
        return matches
    return [*(each for each in matches if not any(each is part for part in parts)), Match(findings, exactly)]


def nature_of(finding: Finding, session: Session) -> Hashable | None:
    """What went wrong, in terms that do not depend on how the scenario was built. None where that is unclear."""
    scenario, run = finding.scenario, finding.evidence
    failed, exchange = run.violations[0].expectation, trial.decisive(scenario, run)
    if not exchange:
        return None
    before = run.exchanges[: run.exchanges.index(exchange)]
    earlier = [e for e in before if e.method != "GET" and e.purpose in ("setup", "step")]
    # Some writers first try the same operation as a control, and some do not.
    prepared = frozenset(e.operation for e in earlier) - {exchange.operation}
    place = (session.api, finding.operation, prepared)
    if scenario.is_race:
        return (*place, "race")
    named = _named_fields(finding)
    is_repeat = _gist(exchange, named) in [_gist(e, named) for e in earlier]
    if not trial.is_about_status(failed):
        read = frozenset(name for name in _SUBSCRIPT.findall(failed.holds) if not _is_id(name))
        return (*place, "value", read, named, is_repeat) if read else None
    if not named and (exchange.request_body or "?" in exchange.target):
        return None  # any of its inputs could be the one at fault
    actor = session.config.actors.get(exchange.actor)
    is_owner = any(e.actor == exchange.actor for e in earlier if e.operation in prepared)
    role = actor.role if actor else exchange.actor
    return (*place, "status", exchange.status, role, is_owner, named, is_repeat)


def _gist(exchange: Exchange, named: frozenset[str]) -> tuple[str, str, object]:
    """A request, down to the named fields where its body has any."""
    try:
        body = json.loads(exchange.request_body)
    except (ValueError, RecursionError):
        body = None
    values = {name: body[name] for name in named if name in body} if isinstance(body, dict) else {}
    return exchange.method, exchange.target, values or exchange.request_body


def _named_fields(finding: Finding) -> frozenset[str]:
    """The fields that the scenario sends and that its rule mentions."""
    rule = finding.scenario.title
    said = {*words(rule), *words(rule.replace("-", ""))}
    sent = _fields([[step.body, step.form, step.query] for step in finding.scenario.all_steps])
    return frozenset(name for name in sent if not _is_id(name) and set() < set(words(name)) - _FILLERS <= said)


def _fields(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from map(str, value)
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _fields(item)


def _is_id(name: str) -> bool:
    return words(name)[-1:] == ["id"]
