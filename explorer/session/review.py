"""Reading a session and deciding on its findings. Only what is async here needs the API."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager
from functools import cached_property
from pathlib import Path
from typing import Any

from explorer.apimap.document import MapDocument, StoredMap
from explorer.config.settings import Config
from explorer.core.errors import InputError
from explorer.core.text import counted
from explorer.export.suite import TESTS_FOLDER, Saved, Suite
from explorer.records.bugs import Bug
from explorer.records.events import Event, Notice, Phase
from explorer.records.model import (
    Correction,
    Decision,
    Ending,
    Exchange,
    Finding,
    Gap,
    Item,
    Leftover,
    Proof,
    Reason,
    Session,
    Status,
    Subject,
)
from explorer.records.watched import Watched
from explorer.scenario.model import Severity
from explorer.session import retrial
from explorer.session.reach import Reach
from explorer.spec.model import Description
from explorer.store.checks import KeptChecks
from explorer.store.decisions import Decisions
from explorer.store.journal import Journal
from explorer.store.store import Store
from explorer.verify.bug_list import BugList
from explorer.verify.duplicates import likely_original
from explorer.verify.examiner import Examiner
from explorer.verify.remembering import bug_list

CLEAN, FINDINGS, BAD_INPUT, INCOMPLETE = range(4)

_ITEMS_NEED_SCENARIOS = (
    "With no model, an item needs a scenario: write one in explorer-checks/NAME.yaml, with the item's text as its"
    " `item` (see docs/scenarios.md). Or set ANTHROPIC_API_KEY."
)


class Review:
    def __init__(self, journal: Journal, tests: Path = TESTS_FOLDER) -> None:
        self.journal = journal
        self.tests = tests
        self._polled = {finding.number: finding for finding in journal.findings()}
        self._bugs: BugList | None = None
        self._originals: dict[int, Bug | None] = {}  # by finding
        self._loaded: dict[int, list[Finding]] = {}  # by session
        self.subscribe(self._remember)

    @classmethod
    def open(cls, store: Store, session: str | None = None) -> Review:
        """The named session, or the latest."""
        return cls(Journal(store, store.session(session)))

    @classmethod
    def without_audit(cls, store: Store) -> Review:
        """For the bugs of the decisions file, in a clean clone."""
        apis = {ruling.api for ruling in Decisions().rulings()}
        if not apis:
            return cls.open(store)
        api = apis.pop() if len(apis) == 1 else ""
        session = Session(api=api, config=Config(), explores=False, ending=Ending.COMPLETE)
        return cls(Journal(store, session))

    def all(self) -> list[Review]:
        """Every session in the store, newest first."""
        return [Review(Journal(self.journal.store, session)) for session in self.journal.store.sessions()]

    def summary(self) -> dict[str, Any]:
        """The entry in `sessions --json`, whose keys scripts depend on."""
        session, findings = self.session, self.findings()
        return {
            "id": session.id,
            "started": session.started.isoformat(timespec="seconds"),
            "api": session.api,
            "url": session.config.url,
            "mode": session.mode,
            "model": session.model,
            "ending": session.ending,
            "findings": sum(finding.stands for finding in findings),
            "open": sum(finding.status is Status.OPEN for finding in findings),
            "tokens": session.spent.usage.total,
            **session.spent.model_dump(include={"turns", "requests", "cost"}),
        }

    @property
    def session(self) -> Session:
        return self.journal.session

    @cached_property
    def description(self) -> Description:
        return Description.restore(self.journal.store.description(self.session))

    def subscribe(self, listener: Callable[[Event], None]) -> None:
        self.journal.listeners.append(listener)

    def history(self) -> Iterator[Event]:
        return self.journal.history()

    def poll(self) -> None:
        """Announce what another process, such as `explorer mcp` or `explorer confirm`, has stored."""
        if self.journal.changed_elsewhere():
            self._bugs, self._loaded = None, {}
            for finding in self.journal.findings():
                if self._polled.get(finding.number) != finding:
                    self._polled[finding.number] = finding
                    self.journal.announce(finding)

    def _remember(self, event: Event) -> None:
        if isinstance(event, Finding):
            self._polled[event.number] = event
            self._loaded.pop(event.session, None)
        if isinstance(event, Finding) or (isinstance(event, Phase) and not event.total):
            self._bugs = None

    @property
    def bugs(self) -> BugList:
        """Those of this session's API, over all sessions."""
        if not self._bugs:
            self._bugs, self._originals = bug_list(self.journal, self._loaded), {}
        return self._bugs

    def bug_named(self, name: str) -> Bug:
        """By its own name, or by that of any of its findings."""
        is_bug = name.upper().startswith("B-")
        bug = self.bugs.named(name) if is_bug else self.bugs.of(self.journal.store.finding(name))
        if not bug or bug not in self.bugs.all:
            raise InputError(f"{name} is no bug of this API. `explorer findings --all` lists them.")
        return bug

    def likely_original(self, finding: Finding) -> Bug | None:
        bugs = self.bugs
        if finding.number not in self._originals:
            self._originals[finding.number] = likely_original(finding, bugs)
        return self._originals[finding.number]

    def summary_of(self, finding: Finding) -> dict[str, Any]:
        """The entry in `findings --json`."""
        original = self.likely_original(finding)
        return finding.summary() | {"bug": self.bugs.of(finding).name, "like": original and original.name}

    def findings(self) -> list[Finding]:
        """Most severe first, without those that their author withdrew."""
        return [finding for finding in self.journal.findings() if finding.status is not Status.WITHDRAWN]

    def items(self) -> list[Item]:
        return self.journal.entries(Item)

    def notices(self) -> list[Notice]:
        return self.journal.entries(Notice)

    def leftovers(self) -> list[Leftover]:
        return self.journal.leftovers()

    def watched(self) -> Watched | None:
        """None for an audit that wrote nothing."""
        return next(iter(self.journal.entries(Watched)), None)

    def exchange(self, number: int) -> Exchange:
        return self.journal.store.exchange(number)

    def reach(self) -> Reach:
        return Reach.of(self.journal, self.description)

    def gaps(self) -> list[Gap]:
        """Why each operation that the probes tried for was not reached, by them or by anyone since."""
        reached = self.reach().reached
        return [gap for gap in self.journal.entries(Gap) if gap.operation not in reached]

    def stored_map(self) -> MapDocument | None:
        stored = next(iter(self.journal.entries(StoredMap)), None)
        return stored.document.model_copy(update={"questions": self.gaps()}) if stored else None

    def advice(self) -> str:
        """What would let the audit test more, where that is plain."""
        session = self.session
        if not (session.model or session.files) and any(
            item.is_owed and not item.probed_operation for item in self.items()
        ):
            return _ITEMS_NEED_SCENARIOS
        locked = 0 if session.config.actors else len(self.reach().locked)
        if locked:
            return f"{counted(locked, 'operation')} refused anonymous requests. `explorer init` sets up logins."
        return ""

    def test_source(self, finding: Finding) -> str:
        return Suite(self.tests, self.session.config).source(finding)

    def confirm(self, *findings: Finding) -> list[Saved]:
        """Record the decisions, then save the regression tests."""
        confirmed = [f if f.status is Status.CONFIRMED else self._decide(f, Status.CONFIRMED) for f in findings]
        return self._suite(self.tests).save_all(confirmed)

    def reject(self, finding: Finding, reason: str) -> None:
        """Record the decision, and take back the saved test and the kept check unless someone has edited them."""
        self._decide(finding, Status.REJECTED, reason)
        self._take_back_test(finding)
        kept = KeptChecks(self.session.api)
        kept.remove(lambda check: check.title == finding.scenario.title)
        kept.save()

    def reopen(self, finding: Finding) -> None:
        """Undo a decision by adding another."""
        if finding.merged_into:
            Decisions().part(finding, self.bugs.of(finding))
            self.journal.decide(finding, Decision(status=Status.OPEN))
            return
        self._decide(finding, Status.OPEN)
        self._take_back_test(finding)

    def merge(self, finding: Finding, bug: Bug) -> None:
        """From now on it is one more way in which that bug shows."""
        own = self.bugs.of(finding)
        if own.name == bug.name:
            raise InputError(f"{finding.id} belongs to {bug.name} already.")
        if own.decision is Status.CONFIRMED and not finding.merged_into and bug.decision is not Status.CONFIRMED:
            raise InputError(f"{finding.id} is confirmed and {bug.name} is not. Merge them the other way round.")
        if finding.merged_into:
            self.reopen(finding)
        along = [each for each in own.findings if each.merged_into == finding.fingerprint]
        Decisions().join([key for each in (finding, *along) for key in each.fingerprints], bug, self.session.api)
        merged = Decision(status=Status.REJECTED, reason=Reason.DUPLICATE, merged_into=bug.fingerprint)
        self.journal.decide(finding, merged)
        self._take_back_test(finding)

    def edit(self, finding: Finding, title: str | None = None, severity: Severity | None = None) -> Finding:
        current = self.journal.store.finding(finding.id)
        if title is not None and not title.strip():
            raise InputError("A finding needs a title.")
        if title and (title := " ".join(title.split())) != current.title:
            self._note_correction(current, "title", current.title, title)
            current.title = title
        if severity and severity != current.severity:
            self._note_correction(current, "severity", current.severity, severity)
            current.severity = severity
        self._store_changed(current)
        return current

    async def replay(self, finding: Finding) -> str:
        """Run it again on fresh data, and say how that went."""
        async with self._examiner() as examiner:
            return retrial.describe(await examiner.replay(finding.scenario))

    async def restate(self, finding: Finding, index: int, says: str, holds: str) -> str:
        """Change an expectation. The finding takes it only if the API breaks that one too."""
        scenario = retrial.restated(finding.scenario, index, says, holds)
        async with self._examiner() as examiner:
            replay = await examiner.replay(scenario)
        if not (replay.evidence and replay.convinces(scenario)):
            return f"{finding.id} is unchanged. With that expectation: {retrial.describe(replay)}"
        current = self.journal.store.finding(finding.id)
        self._note_correction(current, "expectation", current.scenario.expect[index].holds, holds)
        current.scenario, current.evidence = replay.evidence.scenario, replay.evidence.run
        current.seen, current.rounds = replay.seen, replay.rounds
        self._store_changed(current)
        return f"{finding.id} has the new expectation. {retrial.describe(replay)}"

    def _decide(self, finding: Finding, status: Status, reason: str = "") -> Finding:
        if finding.merged_into:  # the decision is on this finding, and not on the bug that it was merged into
            self.reopen(finding)
        bug = self.bugs.of(finding)
        decided = self.journal.decide(finding, Decision(status=status, reason=reason))
        self._record(decided, bug)
        return decided

    def _record(self, finding: Finding, bug: Bug) -> None:
        Decisions().record(finding, bug, self.session.api)
        self._bugs = None

    def _examiner(self) -> AbstractAsyncContextManager[Examiner]:
        return retrial.examiner_for(self.journal, self.description)

    def _note_correction(self, finding: Finding, subject: Subject, before: str, after: str) -> None:
        correction = Correction(subject=subject, key=finding.id, before=before, after=after, context=finding.operation)
        self.journal.put(correction)

    def _store_changed(self, finding: Finding) -> None:
        self.journal.file(finding)
        if finding.decisions and not finding.merged_into:
            self._record(finding, self.bugs.of(finding))
        if finding.status is Status.CONFIRMED:
            self._suite(self.tests).save(finding)

    def _take_back_test(self, finding: Finding) -> None:
        if finding.status is Status.CONFIRMED:
            self._suite(self.tests).remove(finding)

    def export(self, folder: Path | None = None, *, xfail: bool = False, passing: bool = False) -> list[Saved]:
        confirmed = [finding for finding in self.findings() if finding.status is Status.CONFIRMED]
        held = [proof.claim for proof in self.journal.entries(Proof)] if passing else []
        saved = self._suite(folder or self.tests).save_all(confirmed, held, xfail=xfail)
        return list({file.path: file for file in saved}.values())

    @property
    def exit_code(self) -> int:
        counts_all = self.session.config.fail_on == "any"
        if any(each.stands and (counts_all or not (each.known or each.is_rare)) for each in self.findings()):
            return FINDINGS
        complete = self.session.ending is Ending.COMPLETE and not any(item.is_owed for item in self.items())
        is_far_enough = self.reach().percent >= (self.session.config.min_reached or 0)
        return CLEAN if complete and is_far_enough else INCOMPLETE

    def _suite(self, folder: Path) -> Suite:
        return Suite(folder, self.session.config, self.description, self.session.api)
