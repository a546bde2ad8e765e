"""Which known bug a finding most likely repeats. It is only ever suggested: a person merges the two."""

from __future__ import annotations

import re

from explorer.core.likeness import likeness
from explorer.records import trial
from explorer.records.bugs import Bug
from explorer.records.model import Finding, Status
from explorer.records.titles import meaning_of
from explorer.verify.bug_list import BugList
from explorer.verify.matching import nature_of

SAME_WORDS = 0.6
SOME_WORDS = 0.15


def likely_original(finding: Finding, bugs: BugList) -> Bug | None:
    """Of two that are open, the later one is the duplicate."""
    own = bugs.of(finding)
    if finding.status is not Status.OPEN or own.decision is not Status.OPEN:
        return None
    first = min([finding.number, *(each.number for each in own.findings)])
    earlier = [bug for bug in bugs.all if bug.decision is not Status.OPEN or bug.findings[0].number < first]
    scores = {bug: _score(finding, bug, bugs) for bug in earlier if bug is not own}
    return max((bug for bug in scores if scores[bug]), key=scores.__getitem__, default=None)


def _score(finding: Finding, bug: Bug, bugs: BugList) -> float:
    """Zero for no likely duplicate."""
    if any(each.id == finding.same_as for each in bug.findings):
        return 3
    if bug.operation != finding.operation:
        return 0
    other = bug.finding
    alike = likeness(_words(finding), _words(other) if other else meaning_of(bug.title, bug.operation))
    if not other:
        return alike if alike >= (SAME_WORDS if finding.origin == "probe" else 2 * SOME_WORDS) else 0
    if finding.line_at_fault and other.line_at_fault:
        return 0  # at one line, they would be one bug already
    if finding.origin == other.origin == "probe":  # one audit's probes have told their causes apart
        is_apart = any(each.session == finding.session for each in bug.findings)
        return alike if alike >= SAME_WORDS and not is_apart else 0
    nature = nature_of(finding, bugs.sessions[finding.session])
    if nature and nature == nature_of(other, bugs.sessions[other.session]):
        return 2
    way = _way_of_failing(finding)
    is_telling = way in ("race", "outsider") or alike >= SOME_WORDS
    return 1 + alike if way == _way_of_failing(other) and is_telling else 0


def _words(finding: Finding) -> str:
    return " ".join(meaning_of(title, finding.operation) for title in (finding.title, finding.scenario.title))


def _way_of_failing(finding: Finding) -> str:
    exchanges, on_trial = finding.evidence.exchanges, trial.decisive(finding.scenario, finding.evidence)
    if finding.scenario.is_race:
        return "race"
    if any((exchange.status or 0) >= 500 for exchange in exchanges if exchange.purpose == "step"):
        return "crash"
    makers = {exchange.actor for exchange in exchanges if exchange.purpose == "setup" and exchange.method != "GET"}
    return "outsider" if on_trial and makers - {on_trial.actor} else "value"


def cause_keys(finding: Finding) -> set[tuple[object, ...]]:
    """Findings that share one of these are reviewed together: one exception, or one fault in several places."""
    failures = {exchange.failure for exchange in finding.evidence.exchanges if exchange.purpose == "step"}
    keys: set[tuple[object, ...]] = {(failure,) for failure in failures if "(at " in failure}
    meaning = meaning_of(finding.title, finding.operation)
    is_crash = _way_of_failing(finding) == "crash"
    if finding.origin == "probe" and not (finding.line_at_fault or finding.scenario.is_race):
        if "`" in meaning or not is_crash:
            keys.add((meaning,))
        if not is_crash:
            keys.add((finding.operation, re.sub("`[^`]*`", "", meaning)))
    return {(finding.severity, *key) for key in keys}
