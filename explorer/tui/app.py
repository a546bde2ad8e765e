"""The application: it runs the audit behind the screen, and decides when and how to leave."""

from __future__ import annotations

from typing import Literal

from textual.app import App

from explorer.session.audit import Audit
from explorer.tui.dialogs import Choice, Question
from explorer.tui.screen import AuditScreen
from explorer.tui.state import ViewState

Leaving = Literal["quit", "stay"]

WAYS_TO_STOP: list[Choice[Leaving]] = [
    Choice("q", "quit", "Stop and quit", "after removing what the audit created"),
    Choice("s", "stay", "Stop and stay", "to go on reviewing"),
]


def run_tui(audit: Audit) -> None:
    """Run the audit on screen. Whatever fails is raised once the terminal has been restored."""
    app = ExplorerApp(audit)
    app.run()
    if app.failure:
        raise app.failure


class ExplorerApp(App[None]):
    TITLE = "explorer"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, audit: Audit) -> None:
        super().__init__()
        self.theme = "tokyo-night"
        self.state = ViewState(audit.review.session)
        self.failure: Exception | None = None
        self._audit = audit
        self._panes = AuditScreen(self.state, audit.review)
        self._leaves_when_over = False
        audit.review.subscribe(self.state.apply)

    def get_default_screen(self) -> AuditScreen:
        return self._panes

    def on_ready(self) -> None:
        self.run_worker(self._run_audit())

    async def _run_audit(self) -> None:
        try:
            await self._audit.run()
        except Exception as fault:  # here, before the worker wraps it in an exception of its own
            self._handle_exception(fault)
            return
        if self._leaves_when_over:
            self.exit()

    async def action_quit(self) -> None:
        if self.state.stopping or not self.state.running:
            self.exit()
        elif not isinstance(self.screen, Question):
            text = "The findings and decisions so far are kept."
            self.push_screen(Question("The audit is still running", text, WAYS_TO_STOP), self._stop)

    def _stop(self, leaving: Leaving | None) -> None:
        if leaving is None:
            return
        self._leaves_when_over = leaving == "quit"
        if self.state.running:
            self.state.stopping = True
            self._audit.stop()
            self._panes.clear_message()
        elif self._leaves_when_over:  # it ended while the question was open
            self.exit()

    def _handle_exception(self, error: Exception) -> None:
        # Textual's own handler prints every local variable, secrets included, and it offers no public hook.
        self.failure = self.failure or error
        self.panic()
