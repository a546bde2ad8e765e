"""How fast requests go out: the user's rate, and the pauses that the API asks for."""

from __future__ import annotations

import asyncio
import time
from email.utils import parsedate_to_datetime

from explorer.core.config import Config
from explorer.store.journal import Journal

DEFAULT_PAUSE = 1.0
MAX_PAUSE = 60.0


class Pacing:
    def __init__(self, config: Config, journal: Journal) -> None:
        self._interval = 1 / config.rate if config.rate else 0.0
        self._journal = journal
        self._next_slot = 0.0

    async def wait(self) -> None:
        now = time.monotonic()
        slot = max(now, self._next_slot)
        self._next_slot = slot + self._interval
        if slot > now:
            await asyncio.sleep(slot - now)

    def back_off(self, retry_after: str | None) -> None:
        """Hold every request for as long as a 429 asked, within reason."""
        pause = min(max(_seconds(retry_after), 0), MAX_PAUSE)
        self._next_slot = max(self._next_slot, time.monotonic() + pause)
        self._journal.notice("warning", f"The API answered 429, so requests wait {pause:.0f} s. --rate avoids this.")


def _seconds(retry_after: str | None) -> float:
    text = (retry_after or "").strip()
    try:
        return float(int(text)) if text.isdigit() else parsedate_to_datetime(text).timestamp() - time.time()
    except (ValueError, OverflowError):
        return DEFAULT_PAUSE
