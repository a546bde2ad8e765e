"""What a person does with findings and requests. Each public method answers one key."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from textual.app import App
from textual.content import Content

from explorer.core.errors import ExplorerError
from explorer.core.text import counted, one_line
from explorer.records.model import SEVERITY_ORDER, Exchange, Finding, Reason, Status
from explorer.report.curl import curl_caveat, curl_command
from explorer.report.evidence import deciding_exchanges, status_text
from explorer.scenario.model import Severity
from explorer.session.review import Review
from explorer.tui.dialogs import Choice, Form, Question
from explorer.tui.listings import Request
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
CLAIM_HELP = "Give a status such as 404 or 4xx, or an expression such as response['total'] >= 0."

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
        chosen = self._findings.marked or self._state.just_decided or self._chosen()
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

    def copy(self) -> None:
        if isinstance(request := self._state.selection, Request):
            exchange = self._review.exchange(request.number)
        else:
            exchange = _accused(self._selected)
        self._app.copy_to_clipboard(command := curl_command(exchange, self._review.session.config))
        caveat = plain(f"{curl_caveat(exchange)} ".lstrip(), DOUBTFUL)
        self._state.say(plain("Copied ", GOOD) + caveat + plain(one_line(command, 1000), MUTED))

    def claim(self) -> None:
        request = self._state.selection
        assert isinstance(request, Request)
        self._state.activity.following = False

        async def submit(should: str) -> None:
            self._state.say(plain(await self._review.claim(request.number, should)))

        text = f"{request.method} {request.target} as {request.actor}: {status_text(request.status)}\n\n{CLAIM_HELP}"
        self._app.push_screen(Form(f"Report request #{request.number}", text, {"It should have been": ""}, submit))

    def export(self) -> None:
        if saved := self._review.export():
            self._state.say(self._written(len(saved), sum(each.state == "kept" for each in saved)))
        else:
            self._state.say(plain("Nothing is confirmed yet. Press c on a finding.", MUTED))

    @property
    def _selected(self) -> Finding:
        assert self._findings.selected
        return self._findings.selected

    def _chosen(self) -> list[Finding]:
        return self._findings.marked or [self._selected]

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


def _accused(finding: Finding) -> Exchange:
    """The request that shows the bug, rather than a later read that only bears witness to it."""
    deciding = deciding_exchanges(finding) or finding.evidence.exchanges
    return next((each for each in reversed(deciding) if each.operation == finding.operation), deciding[-1])


def _named(findings: list[Finding]) -> str:
    return findings[0].id if len(findings) == 1 else counted(len(findings), "finding")
