"""Telling an outage from a request that fails by itself, and giving up on what never answers."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http import HTTPStatus

from explorer.client.budget import Budget
from explorer.client.messages import Response
from explorer.core.errors import ApiDownError, BlockedError
from explorer.core.secrets import Secrets
from explorer.scenario.model import DROPPED, GATEWAY_STATUSES, THROTTLED
from explorer.store.journal import Journal

OUTAGE_STATUSES = frozenset({*GATEWAY_STATUSES, THROTTLED, DROPPED})
MAX_STALLS = 3  # of one operation, before it is set aside
MAX_STALLED_OPERATIONS = 8  # with no success between them
MAX_ALIKE = 10  # refusals in a row, after which the base URL is read
POLL_SECONDS = 0.25


class Health:
    def __init__(
        self, journal: Journal, secrets: Secrets, patience: float, read_base_url: Callable[[], Awaitable[Response]]
    ) -> None:
        self._usual: tuple[int, str] | None = None  # the base URL's first answer, without which silence means nothing
        self._last_refusal: tuple[int, str] | None = None
        self._refusals = 0  # alike and in a row
        self.is_down = False
        self._journal = journal
        self._mask = secrets.mask
        self._patience = patience
        self._read_base_url = read_base_url
        self._checking = asyncio.Lock()
        self._recovered_at = 0.0
        self._stalls: Counter[str] = Counter()
        self._stalled_in_a_row: set[str] = set()

    def note_answer(self, answer: Response) -> None:
        if answer.status_code not in OUTAGE_STATUSES:
            self.is_down = False
        if answer.is_success:
            self._stalled_in_a_row.clear()

    def note_base_answer(self, answer: Response) -> None:
        self._usual = self._usual or _kind_of(answer)

    async def require_not_shut_out(self, answer: Response) -> None:
        """Raise once every request gets one refusal, and so does the base URL, which did not at first."""
        kind = _kind_of(answer) if answer.is_error and answer.status_code != HTTPStatus.UNAUTHORIZED else None
        self._refusals = self._refusals + 1 if kind and kind == self._last_refusal else 0
        self._last_refusal = kind
        if not self._usual or kind == self._usual or self._refusals % MAX_ALIKE != MAX_ALIKE - 1:
            return
        with suppress(BlockedError):
            if _kind_of(await self._read_base_url()) == kind:
                self.is_down = True
                raise ApiDownError(
                    f"Every request now gets the same {answer.status_code}, so a firewall may have shut the audit out."
                    " Have it let through, or give --rate, then run `explorer resume`."
                )

    def note_stall(self, operation: str, fault: str) -> None:
        """Count a request that cost a long wait and got no answer, although the API is up."""
        self._stalls[operation] += 1
        self._stalled_in_a_row.add(operation)
        if len(self._stalled_in_a_row) >= MAX_STALLED_OPERATIONS:
            raise self._give_up(fault)
        if self._stalls[operation] == MAX_STALLS:
            self._journal.notice("warning", f"{self._mask(operation)} keeps stalling and is set aside ({fault}).")

    def require_responsive(self, operation: str) -> None:
        if self._stalls[operation] >= MAX_STALLS:
            raise BlockedError(f"{self._mask(operation)} was set aside after it stalled {MAX_STALLS} times")

    async def outlast(self, fault: str, sent_at: float, budget: Budget) -> bool:
        """Whether an outage explains a fault. If so, return once it is over, or raise ApiDownError."""
        if not self._usual:
            return False
        async with self._checking:
            if self.is_down:
                raise self._give_up(fault)
            if self._recovered_at > sent_at:  # another request has waited it out
                return True
            deadline = time.monotonic() + self._patience
            if await self._is_up():
                return False
            self._journal.notice("warning", f"The API is unavailable ({fault}). Waiting up to {self._patience:g} s.")
            while time.monotonic() < deadline and not budget.stopped.is_set():
                await asyncio.sleep(POLL_SECONDS)
                if await self._is_up():
                    self._recovered_at = time.monotonic()
                    self._journal.notice("info", "The API is back.")
                    return True
            raise self._give_up(fault)

    async def _is_up(self) -> bool:
        with suppress(BlockedError):
            return (await self._read_base_url()).status_code not in OUTAGE_STATUSES
        return False

    def _give_up(self, fault: str) -> ApiDownError:
        self.is_down = True
        return ApiDownError(f"The API stayed unavailable ({fault}). Check it, then run `explorer resume`.")


def _kind_of(answer: Response) -> tuple[int, str]:
    return answer.status_code, answer.headers.get("content-type", "")
