"""The form for a new audit. It is handed in only once every field can be used."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import HorizontalGroup, VerticalGroup, VerticalScroll
from textual.content import Content
from textual.message import Message
from textual.widgets import Button, Input, Select, Static

from explorer.config.addresses import base_url
from explorer.config.settings import Config
from explorer.core.errors import InputError
from explorer.core.text import one_line, printable
from explorer.planning.checklists.reading import read_checklist
from explorer.tui.styles import BAD, DOUBTFUL, MUTED, plain

MODES = [("Explore", False), ("Follow a checklist", True)]
NO_KEY = "No model key: ANTHROPIC_API_KEY is not set."
LOGIN_HINT = "If the API needs a login, run `explorer init URL` first."


@dataclass(frozen=True)
class NewAudit:
    """`flags` are for `config.file.load`, and hold only what was filled in."""

    flags: dict[str, Any]
    checklist: Path | None


class Field(VerticalGroup):
    """A labelled input, with its complaint underneath. `read` raises one for text that cannot be used."""

    def __init__(self, name: str, label: str, hint: str, read: Callable[[str], Any], value: object) -> None:
        super().__init__()
        text = "" if value is None else printable(f"{value:.10g}" if isinstance(value, float) else str(value))
        self.input = Input(text, placeholder=hint, id=name, compact=True, select_on_focus=False)
        self.value: Any = None
        self._label = label
        self._read = read
        self._complaint = Static(classes="complaint")

    def compose(self) -> ComposeResult:
        yield HorizontalGroup(Static(plain(self._label), classes="label"), self.input)
        yield self._complaint

    def check(self) -> bool:
        try:
            self.value = self._read(self.input.value.strip())
        except (ValueError, InputError) as fault:
            text = one_line(str(fault)).rstrip(".")
            self._complaint.update(plain(f"✗ {text[:1].upper()}{text[1:]}.", BAD))
            self.add_class("-wrong")
        else:
            self.remove_class("-wrong")
        return not self.has_class("-wrong")

    def on_input_blurred(self) -> None:
        if self.input.value:
            self.check()

    def on_input_changed(self) -> None:
        if self.has_class("-wrong"):  # half-typed text is not complained about
            self.check()


class AuditForm(VerticalScroll, can_focus=False, inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
    ]

    @dataclass
    class Filled(Message):
        audit: NewAudit

    def __init__(self, earlier: NewAudit | None) -> None:
        super().__init__(classes="pane")
        self.border_title, self.border_subtitle = plain("New audit"), plain("enter in a field starts")
        given = earlier or NewAudit({}, None)
        defaults = Config()
        self._has_key = defaults.model_name is not None
        self._checklist = Field("checklist", "Checklist", "plan.md", _checklist, given.checklist)
        self._checklist.display = given.checklist is not None
        self._notice = Static(id="notice")
        settings: list[tuple[str, str, str, Callable[[str], Any]]] = [
            ("url", "URL", "like http://127.0.0.1:8000", _url),
            ("model", "Model", defaults.model_name or "none", self._model),
            ("turns", "Turns", f"{defaults.turns} model calls", _turns),
            ("max_cost", "Cost, USD", "no limit", _limit),
            ("max_time", "Time, s", "no limit", _limit),
        ]
        self._flags = {
            name: Field(name, label, hint, read, given.flags.get(name)) for name, label, hint, read in settings
        }

    def compose(self) -> ComposeResult:
        url, *others = self._flags.values()
        mode = Select(MODES, value=self._checklist.display, allow_blank=False, compact=True)
        yield url
        yield HorizontalGroup(Static(plain("Mode"), classes="label"), mode)
        yield self._checklist
        yield from others
        yield HorizontalGroup(
            Button("Start", "primary", id="start", compact=True),
            Button("Try the demo", id="demo", compact=True),
            id="buttons",
        )
        yield self._notice

    def on_mount(self) -> None:
        self._explain()

    def on_select_changed(self, event: Select.Changed) -> None:
        self._checklist.display = event.value is True
        self._explain()

    def _explain(self) -> None:
        lines = [plain(LOGIN_HINT, MUTED)]
        if not self._has_key:
            effect = (
                "Only items with kept scenarios are tested." if self._checklist.display else "The probes still run."
            )
            lines.insert(0, plain(NO_KEY, DOUBTFUL) + f" {effect}")
        self._notice.update(Content("\n\n").join(lines))

    @on(Input.Submitted)
    @on(Button.Pressed, "#start")
    def _hand_in(self) -> None:
        if wrong := [field for field in self.query(Field) if field.display and not field.check()]:
            wrong[0].input.focus()
            return
        flags = {name: field.value for name, field in self._flags.items() if field.value is not None}
        self.post_message(self.Filled(NewAudit(flags, self._checklist.value if self._checklist.display else None)))

    def _model(self, text: str) -> str | None:
        if text not in ("", "none") and not self._has_key:
            raise ValueError("a model needs a key. Leave this empty, or quit and export ANTHROPIC_API_KEY")
        return text or None


def _url(text: str) -> str:
    if not text:
        raise ValueError("give the API's URL, or try the demo")
    return base_url(text)


def _checklist(text: str) -> Path:
    if not text:
        raise ValueError("give the path of a checklist")
    path = Path(text.strip("'\""))  # a file dropped on a terminal arrives in quotes
    if path.parts[:1] == ("~",):
        path = path.expanduser()
    read_checklist(path)
    return path


def _turns(text: str) -> int | None:
    if text and not text.isdecimal():
        raise ValueError("give a whole number, or leave it empty")
    return int(text) if text else None


def _limit(text: str) -> float | None:
    if not text:
        return None
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise ValueError("give a number above 0, or leave it empty")
    return number
