"""What a report says, gathered once for every format. Each format makes the text safe in its own way."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from explorer.core.text import counted
from explorer.records.bugs import Bug, BugState
from explorer.records.events import Notice
from explorer.records.model import SEVERITY_ORDER, Ending, Exchange, Finding, Item, ItemStatus, Leftover, Session
from explorer.records.watched import Watched
from explorer.report import evidence
from explorer.report.bugs import bug_facts, tally_text
from explorer.report.coverage import Coverage, measure
from explorer.report.curl import curl_caveat, curl_command
from explorer.session.review import Review

REJECTED = "rejected"


@dataclass(frozen=True)
class Request:
    """The request of one step, and how to send it again."""

    exchange: Exchange
    curl: str
    caveat: str


@dataclass(frozen=True)
class Case:
    """A finding with its evidence laid out."""

    finding: Finding
    facts: list[evidence.Fact]
    steps: list[evidence.StepLine]
    exhibits: list[evidence.Exhibit]
    requests: list[Request]
    test: str
    bug: Bug
    summary: dict[str, Any]

    @property
    def reason(self) -> str:
        return self.finding.decisions[-1].reason if self.finding.decisions else ""

    @property
    def advice(self) -> str:
        """What someone who pastes the curl commands needs to know."""
        scenario = self.finding.scenario
        if scenario.is_race:
            return "This shows only when requests arrive together, which the test arranges and curl does not."
        if len(scenario.all_steps) > 1:
            return "These name the data of one run, which may be gone. The test makes its own."
        return ""


@dataclass(frozen=True)
class Judgement:
    """`outcome` is the item's status, or `rejected` where none of the findings against it stands."""

    item: Item
    outcome: str


@dataclass(frozen=True)
class Report:
    session: Session
    cases: list[Case]
    results: list[Judgement]
    coverage: Coverage
    notices: list[Notice]
    leftovers: list[Leftover]
    watched: Watched | None = None
    bugs: list[Bug] | None = None  # in a report of all sessions, whose cases leave out those that are fixed

    @property
    def standing(self) -> list[Case]:
        return [case for case in self.cases if case.finding.stands]

    @property
    def rejected(self) -> list[Case]:
        return [case for case in self.cases if not case.finding.stands]

    @property
    def disagreements(self) -> list[str]:
        return [notice.text for notice in self.notices if notice.level == "note"]

    @property
    def warnings(self) -> list[str]:
        return [notice.text for notice in self.notices if notice.level == "warning"]

    @property
    def severities(self) -> dict[str, int]:
        counts = Counter(case.finding.severity for case in self.standing)
        return {severity: counts[severity] for severity in SEVERITY_ORDER}

    @property
    def outcomes(self) -> Counter[str]:
        return Counter(result.outcome for result in self.results)

    @property
    def headline(self) -> str:
        if self.bugs is not None:
            return tally_text(self.bugs)
        return counted(len(self.standing), "finding") if self.standing else "No findings"

    @property
    def started(self) -> str:
        return f"{self.session.started.astimezone(UTC):%Y-%m-%d %H:%M} UTC"

    @property
    def shortfall(self) -> str:
        """Why the audit did not reach its end, if it did not."""
        return {
            Ending.COMPLETE: "",
            Ending.STOPPED: "The audit was stopped before its end.",
            Ending.FAULT: f"The audit was cut short: {self.session.reason}",
            Ending.UNFINISHED: "The audit has not finished: it is still running, or its process died.",
        }[self.session.ending]

    @property
    def leftovers_by_reason(self) -> dict[str, list[Leftover]]:
        groups = defaultdict(list)
        for leftover in self.leftovers:
            groups[leftover.reason or "not yet undone"].append(leftover)
        return dict(groups)


def gather(review: Review, *, of_all: bool = False) -> Report:
    """With `of_all`, the findings are those of every bug, and the rest is of this session."""
    findings = review.findings()
    standing = {finding.id for finding in findings if finding.stands}
    if of_all:
        findings = [bug.finding for bug in review.bugs.all if bug.finding and _is_shown(bug, bug.finding)]
    return Report(
        session=review.session,
        cases=[_case(review, finding) for finding in findings],
        results=[Judgement(item, _outcome(item, standing)) for item in review.items()],
        coverage=measure(review),
        notices=[notice for notice in review.notices() if notice.level != "info"],
        leftovers=review.leftovers(),
        watched=review.watched(),
        bugs=review.bugs.all if of_all else None,
    )


def _is_shown(bug: Bug, finding: Finding) -> bool:
    """Not once it is fixed, or where a teammate's decision overrules the one stored here."""
    return bug.state is not BugState.FIXED and bug.stands == finding.stands


def _case(review: Review, finding: Finding) -> Case:
    requests = [
        Request(exchange, curl_command(exchange, review.session.config), curl_caveat(exchange))
        for exchange in _worth_repeating(finding)
    ]
    return Case(
        finding=finding,
        facts=[*evidence.facts(finding), *bug_facts(review, finding)],
        steps=evidence.step_lines(finding),
        exhibits=evidence.exhibits(finding),
        requests=requests,
        test=review.test_source(finding),
        bug=review.bugs.of(finding),
        summary=review.summary_of(finding),
    )


def _worth_repeating(finding: Finding) -> list[Exchange]:
    """One copy of each step on trial, and any set-up that decides the matter."""
    deciding = {exchange.step for exchange in evidence.deciding_exchanges(finding)}
    first: dict[str, Exchange] = {}
    for exchange in finding.evidence.exchanges:
        if exchange.purpose == "step" or (exchange.purpose == "setup" and exchange.step in deciding):
            first.setdefault(exchange.step, exchange)
    return list(first.values())


def _outcome(item: Item, standing: set[str]) -> str:
    is_overruled = item.status is ItemStatus.VIOLATED and item.findings and standing.isdisjoint(item.findings)
    return REJECTED if is_overruled else item.status.value
