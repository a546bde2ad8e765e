"""What the running test has left to do, and how it says that it could not be carried out."""

from collections.abc import Callable
from dataclasses import dataclass, field

import httpx

# What reading a response raises where it lacks what was expected.
UNREADABLE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


class BlockedError(Exception):
    """The test could not be carried out, so it says nothing about its rule."""


@dataclass
class State:
    undos: list[Callable[[], httpx.Response]] = field(default_factory=list)
    # One for each client: it signs in again if it has to, and says whether it did.
    refreshes: list[Callable[[], bool]] = field(default_factory=list)
    # A 429 or a gateway error is not raised at once: copies of the step that succeeded need their undo first.
    unavailable: httpx.Response | None = None
    succeeds: Callable[[httpx.Response], object] | None = None
    judges: tuple[int, ...] = ()


# A process runs one test at a time.
current = State()


def refresh_clients() -> bool:
    """Whether any client had to sign in again."""
    return sum(refresh() for refresh in current.refreshes) > 0


def describe(response: httpx.Response) -> str:
    return f"{response.request.method} {response.request.url.path} answered {response.status_code}"
