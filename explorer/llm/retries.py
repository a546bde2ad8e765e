"""The one place where model calls are tried again: in view of the user, and open to cancellation."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from explorer.core.errors import ModelError

T = TypeVar("T")


class TransientError(ModelError):
    """A fault that may pass. `advice` is the next step if it does not."""

    def __init__(self, cause: str, *, advice: str = "Try again later.", retry_after: float = 0) -> None:
        super().__init__(cause)
        self.advice = advice
        self.retry_after = retry_after


@dataclass(frozen=True)
class Retries:
    attempts: int = 5
    first_wait: float = 2
    longest_wait: float = 60

    async def run(self, call: Callable[[], Awaitable[T]], on_retry: Callable[[str], None]) -> T:
        attempt = 1
        while True:
            try:
                return await call()
            except TransientError as fault:
                if attempt == self.attempts:
                    raise ModelError(
                        f"The model gave no reply in {attempt} attempts: {fault}. {fault.advice}"
                    ) from None
                wait = min(max(self.first_wait * 2 ** (attempt - 1), fault.retry_after), self.longest_wait)
                attempt += 1
                on_retry(f"{fault}; trying again in {wait:g} s ({attempt} of {self.attempts})")
            await asyncio.sleep(wait)
