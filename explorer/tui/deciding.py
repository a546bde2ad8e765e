"""What a person does with findings. Each public method answers one key."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from textual.app import App
from textual.content import Content

from explorer.core.errors import ExplorerError
from explorer.core.files import write_text
from explorer.core.text import counted, one_line
from explorer.records.model import SEVERITY_ORDER, Finding, Reason, Status
from explorer.report.bugs import label_of
from explorer.report.contents import gather
from explorer.report.formats import RENDERERS
from explorer.scenario.model import Severity
from explorer.session.review import Review
from explorer.tui.dialogs import Choice, Form, Question
from explorer.tui.state import ViewState
from explorer.tui.styles import BAD, DOUBTFUL, GOOD, MUTED, plain

MAX_EXPECTATIONS = 9  # one digit each

REASONS = [
    Choice("i", Reason.INTENDED, "Intended", "the API is meant to do this"),
    Choice("b", Reason.BAD_TEST, "Bad test", "the scenario or its expectation is wrong"),
    Choice("d", Reason.DUPLICATE, "Duplicate", "another finding has the same cause"),
    Choice("e", Reason.ENVIRONMENT, "Environment", "this deployment or its data caused it"),
    Choice("w", Reason.WONT_FIX, "Won't fix", "a bug, but one that will stay"),
]
# For each format, the key that chooses it and the suffix of its file.
REPORTS = {"html": ("h", ".html"), "markdown": ("m", ".md"), "junit": ("x", ".xml"), "json": ("j", ".json")}

Change = Callable[[], object]


class Deciding:
    def __init__(self, app: App[None], state: ViewState, review: Review) -> None:
        self._app = app
        self._state = state
        self._findings = state.findings
        self._review = review

    def confirm(self) -> None:
        chosen = self._chosen()
        try:
            saved = self._review.confirm(*chosen)
        except ExplorerError as fault:
            self._state.say(plain(f"No test was saved for {_named(chosen)}. {fault}", BAD))
            return
        self._state.saved |= {finding.number: test.path for finding, test in zip(chosen, saved, strict=True)}
        kept = sum(test.state == "kept" for test in saved)
        if len(chosen) == 1:
            outcome = plain("Kept your edited ", DOUBTFUL) if kept else plain("Saved ", GOOD)
            outcome += plain(str(saved[0].path))
        else:
            outcome = self._written(len(chosen), kept)
        self._move_on(chosen, plain(f"✓ {_named(chosen)} ", GOOD) + outcome)

    def reject(self) -> None:
        chosen = self._chosen()
        text = one_line(chosen[0].title) if len(chosen) == 1 else one_line(", ".join(f.id for f in chosen))
        self._app.push_screen(Question(f"Reject {_named(chosen)}", text, REASONS), partial(self._reject, chosen))

    def undo(self) -> None:
        chosen = self._chosen() if self._findings.marked else self._state.just_decided or self._chosen()
        decided = [f for f in map(self._latest, chosen) if f.status in (Status.CONFIRMED, Status.REJECTED)]
        if not decided:
            self._state.say(plain("There is no decision to undo here.", MUTED))
            return
        for finding in decided:
            self._review.reopen(finding)
            self._state.saved.pop(finding.number, None)
        self._findings.marks.clear()
        self._findings.go_to(decided[0])
        self._state.just_decided = []
        self._state.say(plain(f"? {_named(decided)} to review again."))

    def mark(self) -> None:
        self._findings.marks ^= {self._selected.number}
        self._findings.move_to(self._findings.cursor + 1)
        self._state.just_decided = []
        self._state.say(None)

    def mark_all(self) -> None:
        shown = {row.number for row in self._findings.rows}
        self._findings.marks = set() if shown <= self._findings.marks else shown
        self._state.say(None)

    def edit(self) -> None:
        finding = self._selected
        choices: list[Choice[Change]] = [Choice("t", partial(self._retitle, finding), "Title")]
        for severity in SEVERITY_ORDER:
            now = "as it is now" * (severity == finding.severity)
            choices.append(Choice(severity[0], partial(self._rate, finding, severity), f"Severity {severity}", now))
        for index, expectation in enumerate(finding.scenario.expect[:MAX_EXPECTATIONS]):
            change = partial(self._restate, finding, index)
            choices.append(Choice(str(index + 1), change, "Expectation", one_line(expectation.says, 46)))
        self._app.push_screen(Question(f"Edit {finding.id}", one_line(finding.title), choices), self._change)

    def replay(self) -> None:
        self._state.say(plain(f"Replaying {self._selected.id}…", MUTED))
        self._app.run_worker(self._replay(self._selected))

    def merge(self) -> None:
        """Each into the bug that it is like. For a single finding that is like none, the person names one."""
        chosen = self._chosen_rows()
        merged = []
        for finding in chosen:
            if bug := self._review.likely_original(finding):
                self._review.merge(finding, bug)
                merged.append(finding)
        if merged:
            into = label_of(self._review.bugs.of(merged[0])) if len(merged) == 1 else "the bugs that they are like"
            self._move_on(merged, plain(f"= {_named(merged)} Merged into {into}"))
        elif len(chosen) == 1:
            self._ask_where_to_merge(chosen[0])
        else:
            self._state.say(plain("None of these is like another bug.", MUTED))

    def fold(self) -> None:
        self._findings.turn_fold()
        self._state.say(None)

    def turn_scope(self) -> None:
        findings, review = self._findings, self._review
        if findings.bugs:
            findings.show_session(review.findings())
        else:
            findings.show_bugs(lambda: review.bugs)
        elsewhere = sum(not bug.findings for bug in review.bugs.all) if findings.bugs else 0
        said = f"{counted(elsewhere, 'more bug')} in the decisions file, which o lists." if elsewhere else ""
        self._state.just_decided = []
        self._state.say(plain(said, MUTED) if said else None)

    def report(self) -> None:
        choices = [Choice(key, name, name, f"{self._report_stem}{suffix}") for name, (key, suffix) in REPORTS.items()]
        text = "Of every bug." if self._findings.bugs else "Of this session. After B, it is of every bug."
        self._app.push_screen(Question("Write a report", text, choices), self.write_report)

    def write_report(self, format_name: str | None) -> None:
        if format_name is None:
            return
        path = Path(self._report_stem + REPORTS[format_name][1])
        with self._state.showing_faults():
            write_text(path, RENDERERS[format_name](gather(self._review, of_all=bool(self._findings.bugs))), "report")
            self._state.say(plain("Wrote ", GOOD) + plain(str(path)))

    def export(self) -> None:
        if saved := self._review.export():
            self._state.say(self._written(len(saved), sum(each.state == "kept" for each in saved)))
        else:
            self._state.say(plain("Nothing is confirmed yet. Press c on a finding.", MUTED))

    @property
    def _selected(self) -> Finding:
        assert self._findings.selected
        return self._findings.selected

    def _chosen_rows(self) -> list[Finding]:
        return self._findings.marked or [self._selected]

    def _chosen(self) -> list[Finding]:
        """The chosen rows, with the findings that are folded under them."""
        return [finding for row in self._chosen_rows() for finding in (row, *self._findings.hidden_under(row))]

    @property
    def _report_stem(self) -> str:
        return "explorer-bugs" if self._findings.bugs else f"explorer-{self._review.session.id}"

    def _ask_where_to_merge(self, finding: Finding) -> None:
        async def submit(name: str) -> None:
            self._review.merge(self._latest(finding), bug := self._review.bug_named(name))
            self._move_on([finding], plain(f"= {finding.id} Merged into {label_of(bug)}"))

        text = f"{one_line(finding.title)}\n\nIt is like no other bug. Name the finding or bug that it repeats."
        self._app.push_screen(Form(f"Merge {finding.id}", text, {"Into, such as F-3": ""}, submit))

    def _latest(self, finding: Finding) -> Finding:
        """It may have changed while a dialog was open."""
        return self._findings.by_number[finding.number]

    def _written(self, tests: int, kept: int) -> Content:
        text = plain("Saved ", GOOD) + plain(f"{counted(tests - kept, 'test')} in {self._review.tests}")
        return text + plain(f", and kept {kept} that you edited" if kept else "", DOUBTFUL)

    def _reject(self, chosen: list[Finding], reason: Reason | None) -> None:
        if reason is None:
            return
        with self._state.showing_faults():
            for finding in chosen:
                self._review.reject(self._latest(finding), reason)
                self._state.saved.pop(finding.number, None)
            self._move_on(chosen, plain(f"✗ {_named(chosen)} Rejected: {reason}"))

    def _move_on(self, decided: list[Finding], message: Content) -> None:
        self._findings.marks.clear()
        self._findings.advance()
        self._state.just_decided = decided
        self._state.say(message)

    def _change(self, change: Change | None) -> None:
        if change:
            with self._state.showing_faults():
                change()

    def _retitle(self, finding: Finding) -> None:
        async def submit(title: str) -> None:
            self._review.edit(self._latest(finding), title=title)
            self._state.say(plain(f"{finding.id} has its new title."))

        self._app.push_screen(Form(f"Edit {finding.id}", "Say what is wrong.", {"Title": finding.title}, submit))

    def _rate(self, finding: Finding, severity: Severity) -> None:
        self._review.edit(self._latest(finding), severity=severity)
        self._state.say(plain(f"{finding.id} is now of {severity} severity."))

    def _restate(self, finding: Finding, index: int) -> None:
        async def submit(says: str, holds: str) -> None:
            self._state.say(plain(await self._review.restate(self._latest(finding), index, says, holds)))

        expectation = finding.scenario.expect[index]
        steps = ", ".join(step.id for step in finding.scenario.all_steps)
        text = f"Say what a correct API does. The scenario is then run again.\nIts steps are: {steps}"
        fields = {"In words": expectation.says, "As an expression": expectation.holds}
        self._app.push_screen(Form(f"Edit {finding.id}", text, fields, submit))

    async def _replay(self, finding: Finding) -> None:
        with self._state.showing_faults():
            self._state.say(plain(await self._review.replay(finding)))


def _named(findings: list[Finding]) -> str:
    return findings[0].id if len(findings) == 1 else counted(len(findings), "finding")
