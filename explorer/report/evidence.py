"""A finding as a person reads it, in pieces that every front end and report shares. All of it is printable."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from http import HTTPStatus
from itertools import groupby

from explorer.config.settings import Config
from explorer.core.failures import failure_in, is_html, visible_text, without_libraries
from explorer.core.text import counted, one_line, printable
from explorer.records import trial
from explorer.records.model import Exchange, Finding, Spent
from explorer.report.bodies import BodyLine, BodyPath, body_lines, places_read
from explorer.scenario import expressions
from explorer.scenario.model import DROPPED, Basis, Expectation

MAX_FACT = 600
MAX_EXHIBITED_STEPS = 3

_GROUNDS: dict[Basis, str] = {
    "spec": "the API's description says so",
    "docs": "the docs say so",
    "checklist": "the checklist says so",
    "http": "HTTP requires it",
    "consistency": "the API would contradict itself",
    "assumption": "nothing documents this, so judge whether it is intended",
}


@dataclass(frozen=True)
class Fact:
    """A fact with no label continues the one before."""

    label: str
    text: str
    is_code: bool = False


@dataclass(frozen=True)
class StepLine:
    """One step of a run. Its copies share a line, and `statuses` counts their answers."""

    purpose: str
    step: str
    actor: str
    method: str
    target: str
    statuses: dict[int | None, int]
    deciding: bool

    @property
    def outcome(self) -> str:
        return ", ".join(status_text(status, count) for status, count in self.statuses.items())


@dataclass(frozen=True)
class Exhibit:
    caption: str
    lines: list[BodyLine]


def facts(finding: Finding) -> list[Fact]:
    """The rule, each broken expectation against what was observed, and how often that was seen."""
    found = [Fact("Rule", one_line(finding.scenario.title, MAX_FACT))]
    for violation in finding.evidence.violations:
        expectation = violation.expectation
        found.append(Fact("Expected", one_line(expectation.says, MAX_FACT)))
        found.append(Fact("", one_line(expectation.holds, MAX_FACT), is_code=True))
        for index, observed in enumerate(violation.observed):
            found.append(Fact("" if index else "Observed", one_line(observed, MAX_FACT), is_code=True))
        found.append(Fact("Basis", basis_text(expectation)))
    failures = dict.fromkeys(filter(None, map(_failure_of, [*deciding_exchanges(finding), *_traced(finding)])))
    found += [Fact("Failure", one_line(failure, MAX_FACT), is_code=True) for failure in failures]
    aftermaths = dict.fromkeys(exchange.aftermath for exchange in finding.evidence.exchanges if exchange.aftermath)
    found += [Fact("Restart", f"it was needed, as {one_line(aftermath)}") for aftermath in aftermaths]
    found.append(Fact("Replayed", replay_text(finding)))
    if finding.known:
        found.append(Fact("Known", "it was confirmed in an earlier audit"))
    if past := finding.precedent:
        decided = f"rejected ({past.reason})" if past.was_rejected else "confirmed"
        found.append(Fact("Similar", one_line(f"{decided}: {past.title}", MAX_FACT)))
    if finding.same_as:
        found.append(Fact("Critic", f"probably the same cause as {finding.same_as}"))
    if finding.doubt:
        found.append(Fact("Doubtful", one_line(finding.doubt, MAX_FACT)))
    return found


def _traced(finding: Finding) -> list[Exchange]:
    """The first request on trial that has a traceback, if one has."""
    return [each for each in finding.evidence.exchanges if each.traceback and each.purpose == "step"][:1]


def _failure_of(exchange: Exchange) -> str:
    return exchange.failure or str(failure_in(f"{exchange.traceback}\n") or "")


def basis_text(expectation: Expectation) -> str:
    return f"{expectation.basis}: {one_line(expectation.because, MAX_FACT) or _GROUNDS[expectation.basis]}"


def replay_text(finding: Finding) -> str:
    seen = f"seen in {finding.seen} of {counted(finding.rounds, 'replay')} with fresh data"
    if finding.shows_fresh is not None:
        seen += ", and on a fresh start" if finding.shows_fresh else ", but not on a fresh start"
    if finding.is_rare:
        seen += "; too rare to fail `--fail-on new`"
    if finding.shrunk_from is None:
        return seen
    return f"{seen}; shrunk from {finding.shrunk_from} steps to {len(finding.scenario.all_steps)}"


def status_text(status: int | None, count: int = 1) -> str:
    text = "no answer" if status in (None, DROPPED) else str(status)
    return text if count == 1 else f"{text} x{count}"


def step_lines(finding: Finding) -> list[StepLine]:
    deciding = {exchange.number for read in _judged(finding) for exchange in read[-1:]}
    if finding.deciding:
        deciding = {exchange.number for exchange in _first_copies(finding) if exchange.step == finding.deciding}
    lines = []
    for (purpose, step), group in groupby(finding.evidence.exchanges, _step_of):
        copies = list(group)
        lines.append(
            StepLine(
                purpose=purpose,
                step=step if purpose != "undo" else "",
                actor=one_line(", ".join(dict.fromkeys(copy.actor for copy in copies))),
                method=one_line(copies[0].method),
                target=one_line(copies[0].target),
                statuses=dict(Counter(copy.status for copy in copies)),
                deciding=any(copy.number in deciding for copy in copies),
            )
        )
    return lines


def deciding_exchanges(finding: Finding) -> list[Exchange]:
    """In the order sent: the request on trial, and those whose answers the broken expectations read."""
    chosen = {exchange.number for read in _judged(finding) for exchange in read[-MAX_EXHIBITED_STEPS:]}
    if on_trial := trial.decisive(finding.scenario, finding.evidence):
        chosen.add(on_trial.number)
    return [exchange for exchange in finding.evidence.exchanges if exchange.number in chosen]


def deciding_places(finding: Finding, exchange: Exchange) -> set[BodyPath]:
    """The values in a response body that the broken expectations read."""
    sources = [violation.expectation.holds for violation in finding.evidence.violations]
    return {place for s in sources for place in places_read(s, finding.scenario.kinds).get(exchange.step, ())}


def exhibits(finding: Finding) -> list[Exhibit]:
    """The bodies of the deciding exchanges."""
    found = []
    for exchange in deciding_exchanges(finding):
        request = f"{one_line(exchange.method)} {one_line(exchange.target.partition('?')[0], 80)} ({exchange.step})"
        if exchange.request_body:
            found.append(Exhibit(f"Sent with {request}", body_lines(exchange.request_body)))
        lines = body_lines(_readable(exchange), deciding_places(finding, exchange))
        caption = f"Answer to {request}: {status_text(exchange.status)}"
        found.append(Exhibit(caption, lines or [BodyLine(one_line(exchange.fault) or "(no body)")]))
    for exchange in _traced(finding):
        logged = [BodyLine(printable(line)) for line in without_libraries(exchange.traceback).splitlines()]
        found.append(
            Exhibit(f"In the server's log, for {one_line(f'{exchange.method} {exchange.target}', 90)}", logged)
        )
    return found


def _readable(exchange: Exchange) -> str:
    """An error page is mostly styles and scripts."""
    is_error_page = (exchange.status or 0) >= HTTPStatus.INTERNAL_SERVER_ERROR and is_html(exchange.response_body)
    return visible_text(exchange.response_body) if is_error_page else exchange.response_body


def evidence_text(finding: Finding, more: Sequence[Fact] = ()) -> str:
    lines = [
        f"{finding.id}  {one_line(finding.title, MAX_FACT)}",
        f"{one_line(finding.operation)}  ({finding.severity}, {finding.status}, origin: {finding.origin})",
        "",
        *(f"{fact.label:<10}{fact.text}" for fact in [*facts(finding), *more]),
        "",
        *_step_table(step_lines(finding)),
    ]
    if finding.also:
        lines += ["", "The same cause also shows as:", *(f"  {one_line(title, MAX_FACT)}" for title in finding.also)]
    for exhibit in exhibits(finding):
        lines += ["", exhibit.caption, *(f"{'>' if line.marked else ' '} {line.text}" for line in exhibit.lines)]
    return "\n".join(lines)


def spent_text(spent: Spent, config: Config) -> str:
    requests = counted(spent.requests, "request")
    if not (spent.turns or config.model_name):
        return f"{requests}, no model"
    turns = f"{spent.turns} of {counted(config.turns, 'turn')}"
    return f"{turns}, {requests}, {counted(spent.usage.total, 'token')}, {cost_text(spent.cost)}"


def cost_text(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return "<$0.01" if 0 < cost < 0.005 else f"${cost:,.2f}"


def _step_of(exchange: Exchange) -> tuple[str, str]:
    """Each undo is a line of its own, since no two address the same thing."""
    return exchange.purpose, str(exchange.number) if exchange.purpose == "undo" else exchange.step


def _first_copies(finding: Finding) -> list[Exchange]:
    sent = (exchange for exchange in finding.evidence.exchanges if exchange.purpose != "undo")
    return [next(copies) for _, copies in groupby(sent, _step_of)]


def _judged(finding: Finding) -> Iterator[list[Exchange]]:
    """For each broken expectation, one exchange of each step that it reads."""
    steps = _first_copies(finding)
    for violation in finding.evidence.violations:
        read = expressions.names_in(violation.expectation.holds)
        yield [exchange for exchange in steps if exchange.step in read]


def _step_table(steps: list[StepLine]) -> list[str]:
    rows = [[s.purpose, s.step, s.actor, s.method, s.target, s.outcome, "<- deciding" * s.deciding] for s in steps]
    widths = [min(50, max(map(len, column))) for column in zip(*rows, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in rows]
