"""A dialog for editing a request, which stays open to show what came of it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static, TextArea

from explorer.core.errors import ExplorerError
from explorer.core.text import printable
from explorer.tui.lines import Line, paragraph
from explorer.tui.styles import BAD, MUTED, plain
from explorer.tui.widgets import Page


@dataclass(frozen=True)
class Action:
    """`do` gets the text and the line. It returns what to show, or None to close the dialog."""

    key: str
    label: str
    do: Callable[[str, str], Awaitable[Sequence[Line] | None]]


class Editor(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", priority=True),
        Binding("tab", "app.focus_next", priority=True),  # at once, or keys that follow closely would pass it
        *(Binding(key, f"act('{key}')", priority=True) for key in ("ctrl+s", "ctrl+f", "ctrl+k")),
    ]

    def __init__(self, title: str, about: str, text: str, actions: Sequence[Action], line_label: str = "") -> None:
        super().__init__()
        self._heading = title
        self._about = about
        self._actions = {action.key: action for action in actions}
        self._text = TextArea(printable(text).rstrip())
        self._line = Input()
        self._line.border_title, self._line.display = plain(line_label), bool(line_label)
        self._shown: Sequence[Line] = []
        self._outcome = Page(lambda _room: self._shown)
        self._busy = False

    def compose(self) -> ComposeResult:
        keys = [f"{action.key} {action.label}" for action in self._actions.values()]
        with Vertical(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = plain(self._heading), plain(", ".join([*keys, "esc closes"]))
            yield Static(plain(self._about, MUTED))
            yield self._text
            yield self._line
            yield self._outcome

    def action_act(self, key: str) -> None:
        if key in self._actions and not self._busy:
            self._busy = True
            self._show([paragraph("Working…", MUTED)])
            # The app's worker, since closing the dialog must not cut a run off before its clean-up.
            self.app.run_worker(self._try(self._actions[key], self._text.text, self._line.value))

    async def _try(self, action: Action, text: str, line: str) -> None:
        try:
            shown = await action.do(text, line)
        except ExplorerError as fault:
            shown = [paragraph(str(fault), BAD)]
        finally:
            self._busy = False
        if self.is_attached and shown is not None:
            self._show(shown)
        elif self.is_attached and self.is_active:
            self.dismiss()

    def _show(self, lines: Sequence[Line]) -> None:
        self._shown = lines
        self._outcome.rewrite(from_top=True)
