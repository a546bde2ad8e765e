"""What there is to recheck: confirmed findings and kept scenarios, from the store and from scenario files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from explorer.config.settings import Config
from explorer.export.scenario_files import ScenarioFile, read_scenario_files
from explorer.export.suite import file_for_claim, file_for_finding
from explorer.records.bugs import Bug, BugState
from explorer.records.model import Check, Claim, Finding, Item, Session, Status, Verdict
from explorer.spec.mismatches import operation_of
from explorer.spec.model import Description
from explorer.store.decisions import Ruling
from explorer.store.journal import Journal
from explorer.store.store import Store
from explorer.verify.remembering import bug_list


@dataclass(eq=False)
class Case:
    """One scenario, with each place where it is kept."""

    file: ScenarioFile
    path: Path | None = None
    finding: Finding | None = None
    claim: Claim | None = None
    has_held: bool = False  # known without the decisions file, which is only about findings
    bug: Bug | None = None
    ruling: Ruling | None = None

    @property
    def keys(self) -> list[tuple[str | None, ...]]:
        """Cases that share one are the same."""
        file = self.file
        if file.fingerprint:
            return [(file.api, (self.bug or file).fingerprint)]
        return [(file.api, file.id), (file.api, file.item, file.title)] if file.item else [(file.api, file.id)]


def gather(store: Store, folder: Path) -> list[Case]:
    """Each once. A scenario file wins over the store, since a teammate may have repaired it."""
    stored = _Stored(store)
    cases = [*stored.confirmed(), *stored.kept()]
    known = {key: case for case in cases for key in case.keys}
    for path, file in read_scenario_files(folder).items():
        case = stored.case_of(file, path)
        same = next((known[key] for key in case.keys if key in known), None)
        if same and not same.path:
            same.file = file.model_copy(update={"id": same.finding.id}) if same.finding else file
            same.path = path
        elif not same or not file.fingerprint:
            cases.append(case)
            known |= dict.fromkeys(case.keys, case)
    return [case for case in cases if not (case.bug and case.bug.state is BugState.REJECTED)]


def of_this_api(cases: Sequence[Case], description: Description) -> list[Case]:
    """A folder may have seen several APIs. One whose title has changed is known by its operations."""
    apis = {case.file.api for case in cases}
    if description.title in apis:
        apis = {description.title, ""}
    elif description.operations:
        apis = {api for api in apis if _is_mostly_described([c for c in cases if c.file.api == api], description)}
    elif len(apis) > 1:
        apis = {api for api in apis if "://" in api}  # an API without a title goes by its URL
    return [case for case in cases if case.file.api in apis]


def _is_mostly_described(cases: Sequence[Case], description: Description) -> bool:
    steps = [step for case in cases for step in case.file.scenario.all_steps]
    return 2 * sum(operation_of(step, description) is not None for step in steps) > len(steps)


class _Stored:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._sessions = {session.number: session for session in store.sessions()}
        self._findings = {finding.number: finding for finding in store.findings() if finding.session in self._sessions}
        self._description = cache(lambda number: Description.restore(store.description(self._sessions[number])))
        self._bugs = cache(lambda api: bug_list(Journal(store, Session(api=api, config=Config()))))

    def confirmed(self) -> list[Case]:
        """One for each bug, in the order of their findings."""
        cases = {}
        for api in {session.api for session in self._sessions.values()}:
            bugs = self._bugs(api)
            for bug in bugs.all:
                if bug.decision is Status.CONFIRMED and (finding := bug.finding):
                    file = file_for_finding(finding, self._description(finding.session), api)
                    cases[finding.number] = Case(file, finding=finding, bug=bug, ruling=bugs.ruling_on(bug))
        return [cases[number] for number in sorted(cases)]

    def case_of(self, file: ScenarioFile, path: Path) -> Case:
        bugs = self._bugs(file.api)
        bug = bugs.with_fingerprint(file.fingerprint)
        ruling = bugs.ruling_on(bug) if bug else None
        return Case(file, path, has_held=not file.fingerprint, bug=bug, ruling=ruling)

    def kept(self) -> Iterator[Case]:
        """Those of the checklist that was last run on each API under each name."""
        checklists, items = set(), set()
        for session in self._sessions.values():
            journal = Journal(self._store, session)
            listed = journal.entries(Item)
            if not listed or session.files or (session.api, session.checklist) in checklists:
                continue
            checklists.add((session.api, session.checklist))
            checks = {(check.item, check.title): check for check in journal.entries(Check)}
            for item in (item for item in listed if item.tested or item.is_owed):
                for claim in self._store.kept(session.api, item.key) if (session.api, item.key) not in items else ():
                    check = checks.get((item.key, claim.scenario.title))
                    if not (check and self._is_decided(check)):
                        file = file_for_claim(claim, self._description(self._author(session, item)), session.api)
                        yield Case(file, claim=claim, has_held=not check or check.verdict is not Verdict.VIOLATED)
                items.add((session.api, item.key))

    def _author(self, latest: Session, item: Item) -> int:
        """The first audit that tested the item, whose description its scenarios were written for."""
        for session in reversed(self._sessions.values()):
            entries = Journal(self._store, session).entries(Item) if session.api == latest.api else []
            if any(other.key == item.key and other.tested for other in entries):
                return session.number
        return latest.number

    def _is_decided(self, check: Check) -> bool:
        """Then its finding is rechecked in its place, or it was rejected."""
        finding = self._findings.get(check.finding or 0)
        return finding is not None and finding.status is not Status.OPEN
