"""What the running test has left to do, and how it says that it could not be carried out."""

from collections.abc import Callable
from typing import Any

import httpx

# What reading a response raises where it lacks what was expected.
UNREADABLE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


class BlockedError(Exception):
    """The test could not be carried out, so it says nothing about its rule."""


class State:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.clients: list[Any] = []
        self.setups: dict[str, tuple[Callable[..., object], dict[str, object]]] = {}
        self.undos: list[Callable[[], httpx.Response]] = []
        # An outage is raised late: the copies that succeeded need their undo.
        self.outage: httpx.Response | None = None
        self.outage_statuses = {429, 502, 503, 504}
        self.judge: Callable[[httpx.Response], None] | None = None

    def refresh_clients(self) -> bool:
        return sum(client.refresh() for client in self.clients) > 0


current = State()  # a process runs one test at a time


def describe(response: httpx.Response) -> str:
    request = response.request
    return f"{request.method} {request.url.path} answered {response.status_code}"
