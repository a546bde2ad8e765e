"""Sessions side by side, with the repeats of one mode and model as a group."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from pydantic import BaseModel

from explorer.core.errors import InputError
from explorer.core.text import one_line
from explorer.records.model import SEVERITY_ORDER, Ending, Finding, Session, Status
from explorer.scenario.model import Severity
from explorer.store.store import Store
from explorer.verify.matching import Match, match


class Bug(BaseModel):
    """`found` and `rejected` count runs, with one number for each group."""

    title: str
    operation: str
    severity: Severity
    findings: list[str]
    exact: bool
    found: list[int]
    rejected: list[int]

    @property
    def finders(self) -> list[int]:
        return [index for index, runs in enumerate(self.found) if runs]


class Group(BaseModel):
    """`distinct` and `unique` count bugs over all its runs. The figures after them are means, or None if unknown."""

    mode: str
    model: str | None
    sessions: list[str]
    distinct: int
    unique: int
    findings: float
    rejected: float
    turns: float | None
    tokens: float | None
    cost: float | None


class Comparison(BaseModel):
    groups: list[Group]
    bugs: list[Bug]
    warnings: list[str]


def compare(store: Store, names: Sequence[str]) -> Comparison:
    sessions = {session.number: session for session in map(store.session, names)}
    if len(sessions) < 2:
        raise InputError("Name two or more sessions, as in `explorer compare S-1 S-2`. `explorer sessions` lists them.")
    repeats: dict[tuple[str, str | None], list[Session]] = defaultdict(list)
    for session in sessions.values():
        repeats[session.mode, session.model].append(session)
    groups = list(repeats.values())
    findings = [f for session in sessions.values() for f in store.findings(session) if f.status is not Status.WITHDRAWN]
    bugs = [_bug(each, groups) for each in match(findings, sessions)]
    bugs.sort(key=lambda bug: (SEVERITY_ORDER.index(bug.severity), -sum(bug.found), bug.operation, bug.title))
    return Comparison(
        groups=[_group(runs, index, bugs) for index, runs in enumerate(groups)],
        bugs=bugs,
        warnings=list(_warnings(groups)),
    )


def _bug(matched: Match, groups: list[list[Session]]) -> Bug:
    def runs_with(findings: list[Finding]) -> list[int]:
        holders = {finding.session for finding in findings}
        return [sum(session.number in holders for session in runs) for runs in groups]

    findings = sorted(matched.findings, key=lambda f: (not f.stands, SEVERITY_ORDER.index(f.severity), f.number))
    return Bug(
        title=findings[0].title,
        operation=findings[0].operation,
        severity=findings[0].severity,
        findings=[finding.id for finding in findings],
        exact=matched.is_exact,
        found=runs_with([finding for finding in findings if finding.stands]),
        rejected=runs_with([finding for finding in findings if not finding.stands]),
    )


def _group(runs: list[Session], index: int, bugs: list[Bug]) -> Group:
    return Group(
        mode=runs[0].mode,
        model=runs[0].model,
        sessions=[session.id for session in runs],
        distinct=sum(index in bug.finders for bug in bugs),
        unique=sum(bug.finders == [index] for bug in bugs),
        findings=sum(bug.found[index] for bug in bugs) / len(runs),
        rejected=sum(bug.rejected[index] for bug in bugs) / len(runs),
        turns=_mean([None if session.hosted else session.spent.turns for session in runs]),
        tokens=_mean([None if session.hosted else session.spent.usage.total for session in runs]),
        cost=_mean([session.spent.cost for session in runs]),
    )


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if len(known) == len(values) else None


def _warnings(groups: list[list[Session]]) -> Iterator[str]:
    sessions = [session for runs in groups for session in runs]
    apis: dict[str, list[str]] = defaultdict(list)
    for session in sessions:
        apis[session.api].append(session.id)
    if len(apis) > 1:
        listed = "; ".join(f"{one_line(api, 60)} ({', '.join(ids)})" for api, ids in apis.items())
        yield f"These sessions are of different APIs: {listed}."
    if short := [session.id for session in sessions if session.ending is not Ending.COMPLETE]:
        yield f"Cut short or still running, so they may have found less: {', '.join(short)}."
    for runs in groups:
        if len({(session.checklist, session.probes and session.explores) for session in runs}) > 1:
            ids = ", ".join(session.id for session in runs)
            yield f"{ids} are grouped as repeats, but differ in their checklist or in whether the probes ran."
