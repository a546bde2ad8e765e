"""What a bare `explorer` opens where there is no config: a form for a new audit, beside the earlier sessions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.widgets import Button, Footer, OptionList, Static

from explorer.core.text import one_line
from explorer.records.model import Ending, Session
from explorer.tui.base import DiscreetApp
from explorer.tui.start_form import AuditForm, NewAudit
from explorer.tui.styles import ACCENT, BAD, DOUBTFUL, GOOD, MUTED, cell, plain

__all__ = ["NewAudit", "OpenSession", "TryDemo", "ask_how_to_start"]

ENDINGS = {
    Ending.UNFINISHED: ("unfinished", DOUBTFUL),
    Ending.COMPLETE: ("finished", GOOD),
    Ending.STOPPED: ("stopped", DOUBTFUL),
    Ending.FAULT: ("cut short", BAD),
}


@dataclass(frozen=True)
class OpenSession:
    id: str
    resume: bool
    of_all: bool = False  # every bug of its API


@dataclass(frozen=True)
class TryDemo:
    pass


Start = NewAudit | OpenSession | TryDemo


def ask_how_to_start(sessions: list[Session], problem: str = "", earlier: NewAudit | None = None) -> Start | None:
    """None if the person quits. `problem` is why `earlier` could not start."""
    app = StartApp(sessions, problem, earlier)
    answer = app.run()
    if app.failure:
        raise app.failure
    return answer


class SessionList(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "select", "open", key_display="enter"),
        Binding("r", "resume", "resume"),
        Binding("j", "cursor_down", show=False),
        Binding("k", "cursor_up", show=False),
        Binding("q", "app.quit", show=False),
    ]

    def __init__(self, sessions: list[Session]) -> None:
        super().__init__(*map(_session_row, sessions), classes="pane", id="sessions")
        self.border_title = plain("Earlier sessions")
        self._sessions = sessions

    @property
    def selected(self) -> Session:
        return self._sessions[self.highlighted or 0]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "resume" or self.selected.ending is not Ending.COMPLETE

    def on_option_list_option_highlighted(self) -> None:
        self.refresh_bindings()

    def on_option_list_option_selected(self) -> None:
        self.app.exit(OpenSession(self.selected.id, resume=False))

    def action_resume(self) -> None:
        self.app.exit(OpenSession(self.selected.id, resume=True))


class StartApp(DiscreetApp[Start]):
    TITLE = "explorer"
    CSS_PATH = "start.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "#url"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "focus_next", "next", priority=True),
        Binding("ctrl+l", "all_bugs", "all bugs"),
        Binding("ctrl+t", "demo", "try the demo"),
        Binding("escape,ctrl+c", "quit", "quit", key_display="esc"),
    ]

    def __init__(self, sessions: list[Session], problem: str = "", earlier: NewAudit | None = None) -> None:
        super().__init__()
        self._sessions = sessions
        self._problem = problem
        self._earlier = earlier

    def compose(self) -> ComposeResult:
        yield Static(plain("explorer  ", f"bold {ACCENT}") + plain("finds bugs in a live REST API", MUTED), id="name")
        if self._problem:
            heading = plain("The audit could not start. ", f"bold {BAD}")
            yield Static(heading + plain(one_line(self._problem, 280)), id="problem")
        with Container(id="panes"):
            yield AuditForm(self._earlier)
            if self._sessions:
                yield SessionList(self._sessions)
        yield Footer(show_command_palette=False)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "all_bugs" or bool(self._sessions)

    def action_all_bugs(self) -> None:
        self.exit(OpenSession(self.query_one(SessionList).selected.id, resume=False, of_all=True))

    def on_audit_form_filled(self, message: AuditForm.Filled) -> None:
        self.exit(message.audit)

    @on(Button.Pressed, "#demo")
    def action_demo(self) -> None:
        self.exit(TryDemo())


def _session_row(session: Session) -> Content:
    ending, colour = ENDINGS[session.ending]
    started = f"{session.started.astimezone():%d %b %H:%M}"
    return Content.assemble(
        plain(f"{session.id} ", f"bold {ACCENT}"),
        plain(one_line(session.api)),
        "\n  ",
        cell(ending, 10, colour),
        plain(f"  {started}  {session.mode}", MUTED),
    )
