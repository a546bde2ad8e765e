"""For answers whose status does not mean what it usually does."""

from collections.abc import Callable
from contextlib import suppress

import httpx

from .state import UNREADABLE, current


class _Refusal(httpx.Response):
    @property
    def is_success(self) -> bool:
        return False

    @property
    def is_client_error(self) -> bool:
        return True

    @property
    def is_error(self) -> bool:
        return True


def succeeds_if(rule: Callable[[httpx.Response], object]) -> None:
    """For the rest of the test, a 2xx that breaks the rule is no success but a client error."""
    current.succeeds = rule


def judges(*statuses: int) -> None:
    """For the rest of the test, these statuses are answers like any other, and no sign of an outage."""
    current.judges = statuses


def judged(response: httpx.Response) -> httpx.Response:
    """A body that the rule cannot be applied to, such as a download, is no refusal."""
    with suppress(*UNREADABLE):
        if current.succeeds and response.is_success and not current.succeeds(response):
            response.__class__ = _Refusal
    return response
