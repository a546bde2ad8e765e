"""What opens over the panes: a question with one-key answers, a form, and a page to read."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static

from explorer.core.errors import ExplorerError
from explorer.core.text import printable
from explorer.tui.lines import Line
from explorer.tui.styles import ACCENT, BAD, MUTED, cell, plain
from explorer.tui.widgets import Page

SETTLING_SECONDS = 0.5

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Choice(Generic[Answer]):
    key: str
    answer: Answer
    label: str
    hint: str = ""


class Question(ModalScreen[Answer | None]):
    """Dismissed with the chosen answer, or with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "answer(None)")]
    HINT: ClassVar[str] = "esc cancels"

    def __init__(self, title: str, text: str, choices: Sequence[Choice[Answer]]) -> None:
        super().__init__()
        self.listening = True
        self._heading = title
        self._text = text
        self._choices = choices

    def compose(self) -> ComposeResult:
        labels = max(len(choice.label) for choice in self._choices) + 2
        with Vertical(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = plain(self._heading), plain(self.HINT)
            yield from self._compose_subject()
            yield OptionList(
                *(
                    Content.assemble(cell(c.key, 3, f"bold {ACCENT}"), cell(c.label, labels), plain(c.hint, MUTED))
                    for c in self._choices
                )
            )

    def _compose_subject(self) -> ComposeResult:
        yield Static(plain(self._text))

    def on_key(self, event: events.Key) -> None:
        for index, choice in enumerate(self._choices):
            if event.key == choice.key:
                event.stop()
                self.action_answer(index)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.action_answer(event.option_index)

    def action_answer(self, index: int | None) -> None:
        if self.listening and self.is_active:  # a key that is held down arrives twice
            self.dismiss(None if index is None else self._choices[index].answer)


class Interruption(Question[Answer]):
    """A question that nobody opened, about a page. It is deaf at first, to keys that were meant for the panes."""

    HINT = "j k scroll, esc declines"

    def __init__(self, title: str, lines: Sequence[Line], choices: Sequence[Choice[Answer]]) -> None:
        super().__init__(title, "", choices)
        self.listening = False
        self._lines = lines

    def _compose_subject(self) -> ComposeResult:
        yield Page(lambda _room: self._lines)

    def on_mount(self) -> None:
        self.set_timer(SETTLING_SECONDS, self._listen)

    def _listen(self) -> None:
        self.listening = True


class Form(ModalScreen[None]):
    """Lines to fill in. It stays open, with what was typed, for as long as `submit` refuses that."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(
        self, title: str, text: str, fields: Mapping[str, str], submit: Callable[..., Awaitable[None]]
    ) -> None:
        super().__init__()
        self._heading = title
        self._text = text
        self._inputs = {label: Input(printable(" ".join(value.splitlines()))) for label, value in fields.items()}
        self._submit = submit
        self._outcome = Static(classes="outcome")
        self._busy = False

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = plain(self._heading), plain("enter accepts, esc closes")
            yield Static(plain(self._text))
            for label, field in self._inputs.items():
                field.border_title = plain(label)
                yield field
            yield self._outcome

    def on_input_submitted(self, event: Input.Submitted) -> None:
        fields = list(self._inputs.values())
        if event.input is not fields[-1]:
            self.focus_next()
        elif not all(field.value.strip() for field in fields):
            self._outcome.update(plain("Nothing may be left empty.", BAD))
        elif not self._busy:
            self._busy = True
            self._outcome.update(plain("Working…", MUTED))
            # The app's worker, since closing the form must not cut a run off before its clean-up.
            self.app.run_worker(self._try([field.value.strip() for field in fields]))

    async def _try(self, values: list[str]) -> None:
        try:
            await self._submit(*values)
        except ExplorerError as fault:
            if self.is_attached:
                self._outcome.update(plain(str(fault), BAD))
            else:
                self.app.notify(printable(str(fault)), severity="error", markup=False)
        else:
            if self.is_attached and self.is_active:
                self.dismiss()
        finally:
            self._busy = False


class Sheet(ModalScreen[None]):
    """A page to read. `write` makes its lines for a width."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,o,4,question_mark", "dismiss")]

    def __init__(self, title: str, write: Callable[[int], Iterable[Line]], *, wide: bool = False) -> None:
        super().__init__(classes="-broad" if wide else "")
        self._page = Page(lambda room: list(write(room.width)))
        self._page.add_class("dialog")
        self._page.border_title, self._page.border_subtitle = plain(title), plain("j k scroll, esc closes")

    def compose(self) -> ComposeResult:
        yield self._page
