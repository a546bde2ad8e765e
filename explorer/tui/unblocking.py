"""Keeping the map pane up to date, and what a person does there for a blocked operation."""

from __future__ import annotations

import time
from collections.abc import Callable

from textual.app import App

from explorer.apimap.document import MapDocument
from explorer.apimap.outline import Outline
from explorer.apimap.overlay import FILE
from explorer.config.values import typed_value, value_lines
from explorer.core.text import one_line
from explorer.core.yaml_text import as_yaml
from explorer.discover.draft import draft_map
from explorer.records.model import Gap
from explorer.report.blockers import unknown_writes
from explorer.report.map_tree import map_tree
from explorer.session.audit import Audit
from explorer.tui.dialogs import Choice, Form, Question
from explorer.tui.editor import Action, Editor
from explorer.tui.state import ViewState
from explorer.tui.styles import plain

CHOICE_KEYS = "123456789"
PAUSE_PER_REFRESH = 30  # times as long as the last one took, so that a large map does not slow its audit
RISK = "It names nothing that the audit created, so it may change existing data."


class Unblocking:
    def __init__(self, app: App[None], state: ViewState, audit: Audit, start: Callable[[], None]) -> None:
        self._app = app
        self._state = state
        self._audit = audit
        self._start = start
        self._outline: Outline | None = None
        self._shown_version = -1
        self._next_refresh = 0.0

    def refresh(self) -> None:
        state, review, started = self._state, self._audit.review, time.monotonic()
        is_due = not state.running or started >= self._next_refresh
        if not (is_due and self._shown_version != state.version and review.description.operations):
            return
        config = state.session.config
        self._outline = self._outline or draft_map(review.description, config).outline
        operations = [operation.key for operation in review.description.covered_by(config)]
        document = self._audit.current_map() or MapDocument()
        state.map.show(map_tree(self._outline, operations, document, review.journal.reached()))
        state.version += 1
        self._shown_version = state.version
        self._next_refresh = started + PAUSE_PER_REFRESH * (time.monotonic() - started)

    def give_value(self) -> None:
        gap = self._gap
        scope = gap.scope if gap.input else gap.operation

        async def submit(name: str, text: str) -> None:
            self._audit.give_value(scope, name, value := typed_value(text))
            lines = value_lines(scope, name, value).replace("\n", " and under it ")
            self._go_on(f"To keep that, put {lines} in explorer.toml.")

        text = f"{one_line(gap.reason, 200)}\n\nIt holds for this session. Put quotes around digits that are text."
        self._app.push_screen(Form(f"A value for {gap.operation}", text, {"Input": gap.input, "Value": ""}, submit))

    def mend(self) -> None:
        gap = self._gap

        async def save(text: str, _line: str) -> None:
            self._audit.mend(gap.operation, text)
            self._go_on(f"Saved in {FILE}.")

        request = gap.attempt or as_yaml({"as": self._state.session.config.default_actor, "request": gap.operation})
        actions = [Action("ctrl+s", "save and try", save)]
        self._app.push_screen(Editor(f"Mend {gap.operation}", one_line(gap.reason, 200), request, actions))

    def allow(self) -> None:
        """The selected one, or any that is waiting."""
        allowed, selected = self._state.session.config.allow, self._state.gap
        gaps = [selected] if selected and selected.needs_consent else self._audit.review.gaps()
        waiting = [operation for operation in unknown_writes(gaps) if operation not in allowed]
        choices = [Choice(key, operation, operation) for key, operation in zip(CHOICE_KEYS, waiting, strict=False)]
        text = f"{RISK} The probes then test it."
        if choices:
            self._app.push_screen(Question("Allow a write for this session", text, choices), self._allow)
        else:
            self._state.say(plain("No write is waiting to be allowed."))

    @property
    def _gap(self) -> Gap:
        assert self._state.gap
        return self._state.gap

    def _allow(self, operation: str | None) -> None:
        if operation is not None:
            self._audit.allow(operation)
            self._go_on(f'Allowed. To keep that, add "{operation}" to `allow` in explorer.toml.')

    def _go_on(self, message: str) -> None:
        if not self._state.running and self._audit.can_continue:
            self._start()
        outlook = "The audit goes on." if self._state.running else "This audit's budget is spent."
        self._state.say(plain(f"{message} {outlook}"))
