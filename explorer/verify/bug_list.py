"""Each bug of one API once, from the findings of this folder's audits and from the team's decisions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from explorer.records.bugs import Bug, BugState, Happening, Passed, name_of
from explorer.records.model import Finding, Session, Status
from explorer.store.decisions import Ruling

_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class BugList:
    def __init__(
        self,
        findings: Iterable[Finding],
        sessions: Mapping[int, Session],
        rulings: Sequence[Ruling],
        passes: Iterable[Passed] = (),
    ) -> None:
        self.sessions = sessions
        self._by_fingerprint: dict[str, Bug] = {}
        self._by_finding: dict[int, Bug] = {}
        self._rulings = {_bug_of_ruling(ruling): ruling for ruling in rulings}
        for bug, ruling in self._rulings.items():
            self._by_fingerprint = dict.fromkeys(ruling.aliases, bug) | self._by_fingerprint | {ruling.fingerprint: bug}
        self._gather([finding for finding in findings if finding.status is not Status.WITHDRAWN])
        for passed in passes:
            if passed.fingerprint in self._by_fingerprint:
                self._by_fingerprint[passed.fingerprint].history.append(Happening(passed.at, "fixed"))
        bugs = dict.fromkeys([*self._rulings, *self._by_finding.values()])
        for bug in bugs:
            self._settle(bug)
        self.all = sorted(bugs, key=lambda bug: bug.rank)

    def of(self, finding: Finding) -> Bug:
        return self._by_finding.get(finding.number) or _bug_of_finding(finding)

    def with_fingerprint(self, fingerprint: str) -> Bug | None:
        return self._by_fingerprint.get(fingerprint)

    def ruling_on(self, bug: Bug) -> Ruling | None:
        return self._rulings.get(bug)

    @property
    def undecided(self) -> dict[str, str]:
        """For each fingerprint of an open bug, the one that names it."""
        return {key: bug.fingerprint for key, bug in self._by_fingerprint.items() if bug.decision is Status.OPEN}

    def named(self, name: str) -> Bug | None:
        return next((bug for bug in self.all if bug.name.lower() == name.strip().lower()), None)

    def _gather(self, findings: list[Finding]) -> None:
        """A finding joins one bug and never ties two together, which a chain of loose aliases would."""
        findings.sort(key=lambda finding: finding.number)
        merges = {finding.fingerprint: finding.merged_into for finding in findings if finding.merged_into}
        decided = {bug.fingerprint for bug in self._rulings}  # these go first, lest another take their bug by an alias
        for finding in sorted(findings, key=lambda each: (each.fingerprint in merges, each.fingerprint not in decided)):
            keys = [_end_of_chain(finding.fingerprint, merges), *finding.fingerprints]
            known = [self._by_fingerprint[key] for key in keys if key in self._by_fingerprint]
            fitting = [
                bug
                for bug in known
                if bug.fingerprint == keys[0] or finding.fingerprint in merges or _may_join(finding, bug)
            ]
            bug = self._by_finding[finding.number] = next(iter(fitting), None) or _bug_of_finding(finding)
            bug.findings.append(finding)
            self._by_fingerprint = dict.fromkeys(keys, bug) | self._by_fingerprint | {bug.fingerprint: bug}

    def _settle(self, bug: Bug) -> None:
        bug.findings.sort(key=lambda finding: finding.number)
        ruling = self._rulings.get(bug)
        decisions = [each for finding in bug.findings if not finding.merged_into for each in finding.decisions]
        if not ruling and decisions:
            latest = max(decisions, key=lambda decision: decision.at)
            bug.decision, bug.reason = latest.status, latest.reason
        if not ruling and bug.finding:
            bug.title = bug.finding.title
        for finding in bug.findings:
            bug.history += self._happenings_of(finding, with_decisions=not (ruling and ruling.history))
        bug.history.sort(key=_time_of)
        if ruling and ruling.history:
            bug.history = sorted([*bug.history, *ruling.happenings], key=_time_of)
        if ruling:
            _add_undated(bug, ruling)
        _derive_state(bug)

    def _happenings_of(self, finding: Finding, *, with_decisions: bool) -> list[Happening]:
        session = self.sessions[finding.session]
        found = [Happening(session.started, "found", f"{finding.id} in {session.id}")]
        if finding.merged_into:
            return [*found, Happening(finding.decisions[-1].at, "merged", finding.id)]
        decisions = finding.decisions[finding.known :] if with_decisions else []  # a known one is filed as confirmed
        for decision in decisions:
            what = "reopened" if decision.status is Status.OPEN else str(decision.status)
            found.append(Happening(decision.at, what, decision.reason))
        return found


def _may_join(finding: Finding, bug: Bug) -> bool:
    """What one audit has told apart stays apart, whatever aliases the two share."""
    return all(other.session != finding.session or other.merged_into for other in bug.findings)


def _end_of_chain(fingerprint: str, merges: Mapping[str, str]) -> str:
    passed = set()
    while fingerprint in merges and fingerprint not in passed:
        passed.add(fingerprint)
        fingerprint = merges[fingerprint]
    return fingerprint


def _bug_of_ruling(ruling: Ruling) -> Bug:
    name = ruling.name or name_of(ruling.fingerprint)
    return Bug(name, ruling.fingerprint, ruling.title, ruling.operation, Status(ruling.status), ruling.reason)


def _bug_of_finding(finding: Finding) -> Bug:
    return Bug(name_of(finding.fingerprint), finding.fingerprint, finding.title, finding.operation)


def _time_of(happening: Happening) -> datetime:
    return happening.at or _LONG_AGO


def _add_undated(bug: Bug, ruling: Ruling) -> None:
    """What the first release noted without a time. A fix came after the last finding that knew nothing of it."""
    told = {happening.what for happening in bug.history}
    if ruling.status not in told:
        bug.history.insert(0, Happening(None, ruling.status))
    if ruling.fixed and "fixed" not in told:
        confirmed = [finding.number for finding in bug.findings if finding.decisions]
        later = [finding for finding in bug.findings if finding.number > min(confirmed, default=0)]
        came_back = tuple(f"{finding.id} " for finding in later if not finding.known)
        places = [index for index, each in enumerate(bug.history) if each.detail.startswith(came_back)]
        place = min(places, default=len(bug.history))
        bug.history[place:place] = [Happening(None, "fixed")]
        if ruling.recent.endswith("F") and not places:
            bug.history.append(Happening(None, "regressed"))


def _derive_state(bug: Bug) -> None:
    """To be found after a fix is to have regressed."""
    state: BugState | None = None
    history = []
    for happening in bug.history:
        if happening.what == "found" and state is BugState.FIXED:
            happening = replace(happening, what="regressed")
        elif happening.what == state:
            continue
        if happening.what in (BugState.FIXED, BugState.REGRESSED):
            state = BugState(happening.what)
        history.append(happening)
    bug.history = history
    bug.state = BugState.REJECTED if bug.decision is Status.REJECTED else state or BugState(bug.decision)
