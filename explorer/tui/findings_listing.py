"""The rows of the findings pane: one session's findings with those of one cause folded, or one for each bug."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from explorer.records.model import Finding, Status
from explorer.tui.listings import Listing
from explorer.verify.bug_list import BugList
from explorer.verify.duplicates import cause_keys


class Findings(Listing[Finding]):
    """Most severe first, as far as that is possible below the cursor."""

    def __init__(self) -> None:
        super().__init__()
        self.by_number: dict[int, Finding] = {}
        self.marks: set[int] = set()
        self.bugs: Callable[[], BugList] | None = None  # while it shows every bug
        self._leaders: dict[int, int] = {}  # for each finding, the first of its cause
        self._causes: dict[object, int] = {}
        self._unfolded: set[int] = set()

    def put(self, finding: Finding) -> None:
        if finding.number not in self._leaders:
            keys = sorted(cause_keys(finding), key=str)
            leader = next((self._causes[key] for key in keys if key in self._causes), finding.number)
            self._leaders[finding.number] = leader
            self._causes = dict.fromkeys(keys, leader) | self._causes
        self.by_number[finding.number] = finding
        for index, row in enumerate(self.rows):
            if row.number == finding.number:
                self.rows[index] = finding
        self._add_missing()
        self._drop_unwanted()

    def show_session(self, findings: list[Finding]) -> None:
        self.bugs = None
        self._show(findings)

    def show_bugs(self, bugs: Callable[[], BugList]) -> None:
        self.bugs = bugs
        self._show([finding for bug in bugs().all for finding in bug.findings])

    def count(self, status: Status) -> int:
        return sum(finding.status is status for finding in self.by_number.values() if self._is_in_scope(finding))

    @property
    def marked(self) -> list[Finding]:
        """Only rows on view, so that no decision reaches one that the filter hides."""
        return [row for row in self.rows if row.number in self.marks]

    def hidden_under(self, leader: Finding) -> list[Finding]:
        return [finding for finding in self.fold_of(leader) if self._is_folded(finding)]

    def fold_of(self, leader: Finding) -> list[Finding]:
        """The others of its cause, if it is the first."""
        others = [] if self.bugs else [f for f in self.by_number.values() if f.number != leader.number]
        return [f for f in others if self._leaders[f.number] == leader.number and f.status is not Status.WITHDRAWN]

    def is_follower(self, finding: Finding) -> bool:
        return not self.bugs and self._leaders[finding.number] != finding.number

    def turn_fold(self) -> None:
        if self.selected:
            leader = self.by_number[self._leaders[self.selected.number]]
            self._unfolded ^= {leader.number}
            self.set_filter(self.filter)
            self.go_to(leader)

    def move_to(self, index: int) -> None:
        super().move_to(index)
        self._drop_unwanted()

    def go_to(self, finding: Finding) -> None:
        self.move_to(next((i for i, row in enumerate(self.rows) if row.number == finding.number), self.cursor))

    def advance(self) -> None:
        """Go to the next finding that awaits a decision, if there is one."""
        onward = [*range(self.cursor + 1, len(self.rows)), *range(self.cursor)]
        self.move_to(next((index for index in onward if self._awaits(self.rows[index])), self.cursor))

    def sort(self) -> None:
        """Most severe first throughout, with the cursor on the first that awaits a decision."""
        self.set_filter(self.filter)
        self.move_to(next((i for i, row in enumerate(self.rows) if self._awaits(row)), 0))

    def _show(self, findings: list[Finding]) -> None:
        self.by_number, self.marks, self._leaders, self._causes = {}, set(), {}, {}
        self.rows.clear()
        self.cursor = 0
        for finding in findings:
            self.put(finding)
        self.sort()

    def _awaits(self, finding: Finding) -> bool:
        return finding.status is Status.OPEN and (not self.bugs or self.bugs().of(finding).stands)

    def _unfiltered(self) -> Iterable[Finding]:
        return sorted(filter(self._is_wanted, self.by_number.values()), key=self._rank)

    def _searched(self, row: Finding) -> str:
        bug = [self.bugs().of(row).name, self.bugs().of(row).state] if self.bugs else []
        return " ".join([row.id, row.title, row.operation, row.severity, row.status, row.kind, row.origin, *bug])

    def _rank(self, finding: Finding) -> tuple[Any, ...]:
        if self.bugs:
            return self.bugs().of(finding).rank
        return self.by_number[self._leaders[finding.number]].rank, self.is_follower(finding), finding.rank

    def _is_in_scope(self, finding: Finding) -> bool:
        if not self.bugs:
            return True
        standing_for = self.bugs().of(finding).finding
        return standing_for is not None and standing_for.number == finding.number

    def _is_folded(self, finding: Finding) -> bool:
        """Only under one that has the same status, so that a decision on that row is right for all of them."""
        leader = self.by_number[self._leaders[finding.number]]
        is_closed = not self.filter and leader.number not in self._unfolded
        return self.is_follower(finding) and is_closed and leader.status is finding.status

    def _is_wanted(self, finding: Finding) -> bool:
        return finding.status is not Status.WITHDRAWN and self._is_in_scope(finding) and not self._is_folded(finding)

    def _add_missing(self) -> None:
        shown = {row.number for row in self.rows}
        for finding in self.by_number.values():
            if finding.number not in shown and self._is_wanted(finding) and self._matches(finding):
                below, rank = range(self.cursor + 1, len(self.rows)), self._rank(finding)
                self.rows.insert(next((i for i in below if self._rank(self.rows[i]) > rank), len(self.rows)), finding)

    def _drop_unwanted(self) -> None:
        # The one under the cursor stays until it is left, or a key meant for it would decide on its neighbour.
        for index in reversed(range(len(self.rows))):
            if index != self.cursor and not self._is_wanted(self.rows[index]):
                self._remove(index)
