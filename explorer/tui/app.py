"""The application: the screen, its theme and palette, and a safe way out of any failure."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import Any

from textual.app import SystemCommand
from textual.screen import Screen

from explorer.session.audit import Audit
from explorer.session.signals import on_ending_signals
from explorer.tui.base import DARK, LIGHT, DiscreetApp
from explorer.tui.deciding import REPORTS, Deciding
from explorer.tui.keys import KEYS
from explorer.tui.screen import AuditScreen
from explorer.tui.sending import Sending
from explorer.tui.state import ViewState
from explorer.tui.steering import Steering
from explorer.tui.unblocking import Unblocking

POLL_SECONDS = 1


def run_tui(audit: Audit, start: bool = True, *, of_all: bool = False) -> None:
    """Show the audit, and run it if asked to. Whatever fails is raised once the terminal has been restored."""
    app = ExplorerApp(audit, start, of_all=of_all)
    asyncio.run(app.run_to_the_end())
    if app.failure:
        raise app.failure


class ExplorerApp(DiscreetApp[None]):
    TITLE = "explorer"
    CSS_PATH = "app.tcss"

    def __init__(self, audit: Audit, start: bool = True, *, of_all: bool = False) -> None:
        super().__init__()
        self._review = review = audit.review
        self._starts = start
        self.state = state = ViewState(review.session)
        if not audit.is_new:
            state.recall(review.history())
        state.running = start
        review.subscribe(state.apply)
        self._steering = Steering(self, state, audit)
        self._deciding = Deciding(self, state, review)
        self._unblocking = Unblocking(self, state, audit, self._steering.start)
        doers = {"decide": self._deciding, "steer": self._steering, "unblock": self._unblocking}
        self._panes = AuditScreen(state, review, doers | {"send": Sending(self, state, review)})
        if of_all:
            self._deciding.turn_scope()

    async def run_to_the_end(self) -> None:
        on_ending_signals(lambda _: self._steering.interrupt())
        try:
            await self.run_async()
        finally:
            await self.wind_down()

    async def wind_down(self) -> None:
        await self._steering.wind_down()

    def get_default_screen(self) -> AuditScreen:
        return self._panes

    def on_ready(self) -> None:
        if self._starts:
            self._steering.start()
        self._poll()
        self.set_interval(POLL_SECONDS, self._poll)

    def get_system_commands(self, screen: Screen[Any]) -> Iterator[SystemCommand]:
        for key in KEYS:
            if key.applies(self.state) and key.action != "app.command_palette":
                name, _, detail = key.help.partition(": ")
                shown = key.shown.replace("[", r"\[")
                yield SystemCommand(name, f"{shown}  {detail}", partial(self._panes.run_action, key.action))
        for name in REPORTS:
            yield SystemCommand(
                f"Report as {name}", "of what the list shows", partial(self._deciding.write_report, name)
            )
        yield SystemCommand("Theme", "choose from all of them", self.action_change_theme)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "command_palette" or self.screen is self._panes

    def action_turn_theme(self) -> None:
        self.theme = LIGHT if self.current_theme.dark else DARK

    async def action_quit(self) -> None:
        self._steering.quit()

    def _poll(self) -> None:
        with self.state.showing_faults():
            self._review.poll()
            self._unblocking.refresh()
