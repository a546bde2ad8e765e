"""The limits of an audit, and its pause and stop switches."""

from __future__ import annotations

import asyncio
import math
import time
from contextlib import suppress

from explorer.config.settings import Config
from explorer.core.errors import BudgetSpentError
from explorer.core.text import counted
from explorer.core.usage import Usage
from explorer.records.model import Spent


class Budget:
    def __init__(self, config: Config, spent: Spent | None = None) -> None:
        self.config = config
        self.reserved = 0  # turns held back for a later part of the work
        self.stopped = asyncio.Event()
        self._spent = spent.model_copy() if spent else Spent()
        self._running = asyncio.Event()
        self._running.set()
        self._since = time.monotonic()

    @property
    def spent(self) -> Spent:
        return self._spent.model_copy(update={"seconds": self._seconds})

    @property
    def _seconds(self) -> float:
        return self._spent.seconds + (0 if self.paused else time.monotonic() - self._since)

    @property
    def paused(self) -> bool:
        return not self._running.is_set()

    def pause(self) -> None:
        """Hold the clock, model calls and every request that is not exempt."""
        self._spent.seconds = self._seconds
        self._running.clear()

    def resume(self) -> None:
        if self.paused:
            self._since = time.monotonic()
            self._running.set()

    def restart(self) -> None:
        """Go on after a stop, or after the audit had ended."""
        self.stopped.clear()
        self.resume()

    def stop(self) -> None:
        """Let requests in flight finish, so that what they create can be removed, and refuse the next."""
        self.stopped.set()
        self.resume()

    @property
    def turns_left(self) -> int:
        return self.config.turns - self._spent.turns - self.reserved

    @property
    def seconds_left(self) -> float | None:
        return self.config.max_time and max(0.0, self.config.max_time - self._seconds)

    async def take_request(self, *, exempt: bool = False) -> None:
        """Count one request. Clean-up, logins and watching existing data are exempt from every limit."""
        if not exempt:
            await self.unpaused()
        self._spent.requests += 1

    async def unpaused(self) -> None:
        """Wait out a pause, and raise if the audit has ended meanwhile."""
        await self._running.wait()
        self.check()

    async def await_turn(self) -> None:
        """Wait out a pause, and raise if no turn is left."""
        await self.unpaused()
        if self.turns_left <= 0:
            raise BudgetSpentError(f"the limit of {counted(self.config.turns, 'turn')} was reached")
        if self.config.max_cost and (self._spent.cost or 0) >= self.config.max_cost:
            raise BudgetSpentError(f"the cost limit of ${self.config.max_cost:g} was reached")

    async def take_turn(self) -> int:
        await self.await_turn()
        self._spent.turns += 1
        return self._spent.turns

    def charge(self, usage: Usage, cost: float | None) -> None:
        self._spent.usage += usage
        self._spent.cost = None if cost is None or self._spent.cost is None else self._spent.cost + cost

    def allows(self, *, turn: bool) -> bool:
        """Whether the limits leave room for a request and, if asked, a model call."""
        has_turn = self.turns_left > 0 and (self._spent.cost or 0) < (self.config.max_cost or math.inf)
        has_request = self._spent.requests < (self.config.max_requests or math.inf) and self.seconds_left != 0
        return has_request and (has_turn or not turn)

    def check(self) -> None:
        """Raise if no more requests may be sent."""
        if reason := self._why_ended():
            raise BudgetSpentError(reason)

    async def ended(self) -> str:
        """Wait for a stop or the end of the time, and say why."""
        while not (self.stopped.is_set() or self.seconds_left == 0):
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stopped.wait(), self.seconds_left)
        return self._why_ended()

    def _why_ended(self) -> str:
        if self.stopped.is_set():
            return "it was stopped"
        if self.config.max_requests and self._spent.requests >= self.config.max_requests:
            return f"the limit of {counted(self.config.max_requests, 'request')} was reached"
        return f"the time limit of {self.config.max_time:g} s was reached" if self.seconds_left == 0 else ""

    def describe_left(self, turns: int | None = None) -> str:
        turns = self.turns_left if turns is None else turns
        left = [] if self.config.model == "none" else [counted(turns, "turn")]  # a guest's turns are its own
        if self.config.max_requests:
            left.append(counted(max(0, self.config.max_requests - self._spent.requests), "request"))
        if self.seconds_left is not None:
            left.append(f"{self.seconds_left:.0f} s")
        if self.config.max_cost:
            left.append(f"${max(0, self.config.max_cost - (self._spent.cost or 0)):.2f}")
        return ", ".join(left) or "no limit on requests or time"
