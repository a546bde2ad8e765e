"""Reading a session and deciding on its findings. Nothing here needs the API."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from explorer.core.events import Event, Notice
from explorer.core.records import Decision, Ending, Exchange, Finding, Item, Litter, Session, Status
from explorer.export.module import render_module
from explorer.export.suite import Saved, Suite
from explorer.session.coverage import Coverage, measure
from explorer.spec.model import Description
from explorer.store.journal import Journal
from explorer.store.store import Store

TESTS_FOLDER = Path("tests/regression")

CLEAN, FINDINGS, BAD_INPUT, INCOMPLETE = range(4)


class Review:
    def __init__(self, journal: Journal, tests: Path = TESTS_FOLDER) -> None:
        self.journal = journal
        self.tests = tests

    @classmethod
    def open(cls, store: Store, session: str | None = None) -> Review:
        """The named session, or the latest."""
        return cls(Journal(store, store.session(session)))

    @property
    def session(self) -> Session:
        return self.journal.session

    @cached_property
    def description(self) -> Description:
        stored = self.journal.store.description(self.session)
        return Description.restore(stored) if stored else Description.empty()

    def subscribe(self, listener: Callable[[Event], None]) -> None:
        self.journal.listeners.append(listener)

    def findings(self) -> list[Finding]:
        """Most severe first, without those that their author withdrew."""
        return [finding for finding in self.journal.findings() if finding.status is not Status.WITHDRAWN]

    def items(self) -> list[Item]:
        return self.journal.entries(Item)

    def notices(self) -> list[Notice]:
        return self.journal.entries(Notice)

    def leftovers(self) -> list[Litter]:
        return self.journal.litter()

    def exchange(self, number: int) -> Exchange:
        return self.journal.store.exchange(number)

    def coverage(self) -> Coverage:
        return measure(self.journal, self.description)

    def test_source(self, finding: Finding) -> str:
        """The test as `confirm` would save it."""
        return render_module(finding, self.session.config)

    def confirm(self, finding: Finding) -> Saved:
        """Record the decision, then save the regression test."""
        if finding.status is not Status.CONFIRMED:
            finding = self.journal.decide(finding, Decision(status=Status.CONFIRMED))
        return self._suite(self.tests).save(finding)

    def reject(self, finding: Finding, reason: str) -> None:
        """Record the decision, and take back the saved test unless someone has edited it."""
        self.journal.decide(finding, Decision(status=Status.REJECTED, reason=reason))
        if finding.status is Status.CONFIRMED:
            self._suite(self.tests).remove(finding)

    def export(self, folder: Path | None = None, *, xfail: bool = False) -> list[Saved]:
        suite = self._suite(folder or self.tests)
        return [suite.save(finding, xfail=xfail) for finding in self.findings() if finding.status is Status.CONFIRMED]

    @property
    def exit_code(self) -> int:
        if any(finding.stands for finding in self.findings()):
            return FINDINGS
        complete = self.session.ending is Ending.COMPLETE and all(item.tested for item in self.items())
        return CLEAN if complete else INCOMPLETE

    def _suite(self, folder: Path) -> Suite:
        return Suite(folder, self.session.config)
