"""For answers whose status does not mean what it usually does."""

from collections.abc import Callable
from contextlib import suppress

import httpx

from explorer.export.helpers.state import UNREADABLE, current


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

    def judge(response: httpx.Response) -> None:
        with suppress(*UNREADABLE):  # a download, say, is no refusal
            if response.is_success and not rule(response):
                response.__class__ = _Refusal

    current.judge = judge


def judges(*statuses: int) -> None:
    """For the rest of the test, these statuses are answers like any other, and no sign of an outage."""
    current.outage_statuses -= set(statuses)
