"""What both of the UI's applications do alike: choosing a theme, and failing without showing a secret."""

from __future__ import annotations

import os
from typing import TypeVar

from textual.app import App
from textual.worker import WorkerFailed

DARK, LIGHT = "tokyo-night", "catppuccin-latte"

Result = TypeVar("Result")


class DiscreetApp(App[Result]):
    """After a crash, `failure` is for the caller to raise once the terminal has been restored."""

    def __init__(self) -> None:
        super().__init__()
        self.failure: BaseException | None = None
        self.theme = self._first_theme()

    def _first_theme(self) -> str:
        if (named := os.environ.get("TEXTUAL_THEME", "")) in self.available_themes:
            return named
        background = os.environ.get("COLORFGBG", "").rpartition(";")[2]
        return LIGHT if background in ("7", "15") else DARK

    def _handle_exception(self, error: Exception) -> None:
        # Textual's own handler prints every local variable, secrets included, and it offers no public hook.
        self.failure = self.failure or (error.error if isinstance(error, WorkerFailed) else error)
        self.panic()
