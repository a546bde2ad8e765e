"""What opens over the panes: a question with one-key answers, and a page to read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.keys import format_key
from textual.screen import ModalScreen
from textual.widgets import OptionList, Static

from explorer.tui import styles
from explorer.tui.lines import BLANK, Line, paragraph
from explorer.tui.styles import ACCENT, MUTED, cell, plain
from explorer.tui.widgets import Page

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Choice(Generic[Answer]):
    key: str
    answer: Answer
    label: str
    hint: str


class Question(ModalScreen[Answer | None]):
    """Dismissed with the chosen answer, or with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss")]

    def __init__(self, title: str, text: str, choices: Sequence[Choice[Answer]]) -> None:
        super().__init__()
        self._heading = title
        self._text = text
        self._choices = choices

    def compose(self) -> ComposeResult:
        labels = max(len(choice.label) for choice in self._choices) + 2
        with Vertical(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = plain(self._heading), plain("esc cancels")
            yield Static(plain(self._text))
            yield OptionList(
                *(
                    Content.assemble(cell(c.key, 3, f"bold {ACCENT}"), cell(c.label, labels), plain(c.hint, MUTED))
                    for c in self._choices
                )
            )

    def on_key(self, event: events.Key) -> None:
        for choice in self._choices:
            if event.key == choice.key:
                event.stop()
                self._answer(choice)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._answer(self._choices[event.option_index])

    def _answer(self, choice: Choice[Answer]) -> None:
        if self.is_active:  # a key that is held down arrives twice
            self.dismiss(choice.answer)


class Sheet(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,o,question_mark", "dismiss")]

    def __init__(self, title: str, write: Callable[[], Iterator[Line]]) -> None:
        super().__init__()
        self._page = Page(lambda _room: list(write()))
        self._page.add_class("dialog")
        self._page.border_title, self._page.border_subtitle = plain(title), plain("esc closes")

    def compose(self) -> ComposeResult:
        yield self._page


def help_page(groups: Mapping[str, Sequence[BindingType]]) -> Iterator[Line]:
    """Written from the bindings themselves, so that none can be left out."""
    for title, bindings in groups.items():
        yield paragraph(title, "bold")
        for binding in bindings:
            assert isinstance(binding, Binding)
            keys = binding.key_display or " ".join(format_key(key) for key in binding.key.split(","))
            yield Line(plain(binding.tooltip or binding.description), cell(keys, 18, ACCENT).pad_left(2))
        yield BLANK
    marks = (plain(symbol, colour) + f" {status}" for status, (symbol, colour) in styles.STATUSES.items())
    yield paragraph("Marks", "bold")
    yield Line(Content("   ").join(marks), Content("  "))
    yield Line(plain("▶", styles.BAD) + " the deciding step or value   3/3 replays that showed it", Content("  "))
