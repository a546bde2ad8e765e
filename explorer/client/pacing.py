"""How fast requests go out: the user's rate, and the pauses that the API asks for."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime

from explorer.client.budget import Budget
from explorer.config.settings import Config
from explorer.store.journal import Journal

DEFAULT_PAUSE = 1.0
MAX_PAUSE = 60.0


class Pacing:
    def __init__(self, config: Config, journal: Journal) -> None:
        self._interval = 1 / config.rate if config.rate else 0.0
        self._journal = journal
        self._next_slot = 0.0
        self._held_until = 0.0

    async def wait(self, budget: Budget | None = None, count: int = 1) -> None:
        """Wait until `count` requests may leave at once, or until the budget, if one is given, has ended."""
        while True:
            self._next_slot = max(time.monotonic(), self._next_slot, self._held_until) + count * self._interval
            slot = self._next_slot - self._interval
            if (delay := slot - time.monotonic()) <= 0:
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(budget.ended() if budget else asyncio.Event().wait(), delay)
                return
            if self._held_until <= slot:  # else a 429 came meanwhile
                return

    def back_off(self, retry_after: str | None, earlier_tries: int = 0) -> None:
        """Hold every request for as long as a 429 asked, within reason."""
        asked = _seconds(retry_after)
        pause = min(DEFAULT_PAUSE * 2**earlier_tries if asked is None else max(asked, 0), MAX_PAUSE)
        if not self._held_until:
            self._journal.notice("warning", "The API answers 429, so requests wait as it asks. --rate avoids this.")
        self._held_until = max(self._held_until, time.monotonic() + pause)


def _seconds(retry_after: str | None) -> float | None:
    text = (retry_after or "").strip()
    try:
        if text.replace(".", "", 1).isdigit():
            return float(text)
        return parsedate_to_datetime(text).timestamp() - time.time()
    except (ValueError, OverflowError):
        return None
