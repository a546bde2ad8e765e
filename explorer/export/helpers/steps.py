"""Set-up, waiting, simultaneous requests and clean-up."""

import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Barrier, BrokenBarrierError
from typing import Any

import httpx

from explorer.export.helpers.client import trace
from explorer.export.helpers.secrets import mask
from explorer.export.helpers.state import UNREADABLE, BlockedError, current, describe

UNTIL_SECONDS = 10
UNTIL_INTERVAL = 0.25

Send = Callable[[], httpx.Response]


def require_success(*responses: httpx.Response) -> None:
    """Ends the test with an error, not a failure, unless each is a 2xx."""
    for response in responses:
        if not response.is_success:
            said = mask(response.text)[:500]
            raise BlockedError(f"Set-up failed: {describe(response)}: {said}")


def segment(value: object) -> str:
    """Refuses a value that would make a path address something else."""
    if value is None or str(value) in ("", ".", ".."):
        raise ValueError(f"{value!r} cannot be part of a path.")
    return str(value)


def until(send: Send, is_ready: Callable[[httpx.Response], object]) -> httpx.Response:
    """Repeats a read until its response is ready."""
    deadline = time.monotonic() + UNTIL_SECONDS
    while True:
        response = send()
        with suppress(*UNREADABLE):  # a field may be missing until then
            if is_ready(response):
                return response
        if current.outage or time.monotonic() >= deadline:
            raise BlockedError(f"Gave up waiting: {describe(response)}.")
        time.sleep(UNTIL_INTERVAL)


def together(*steps: Send | list[Send]) -> list[Any]:
    """Connects every request, then releases them at once."""
    groups = [step if isinstance(step, list) else [step] for step in steps]
    barrier = Barrier(sum(map(len, groups)) or 1)

    def hold(event: str, details: dict[str, Any]) -> None:
        is_ready = event == "http11.send_request_headers.started"
        if is_ready and details["request"].method != b"CONNECT":
            with suppress(BrokenBarrierError):
                barrier.wait()

    def release(send: Send) -> httpx.Response:
        trace.set(hold)
        try:
            return send()
        finally:
            barrier.abort()  # one that cannot connect must not hold up the rest

    with ThreadPoolExecutor(barrier.parties) as pool:
        sent = [pool.map(release, group) for group in groups]
    paired = zip(steps, map(list, sent), strict=True)
    return [each if isinstance(step, list) else each[0] for step, each in paired]


def undo(response: httpx.Response, send: Send) -> None:
    """If `response` is a success, has `send` remove what it made after the test."""
    if response.is_success:
        current.undos.append(send)


def undo_each(responses: list[httpx.Response], send: Callable[[int], Any]) -> None:
    """The same for the copies of a step. `send` is given the copy's index."""
    for index, response in enumerate(responses):
        undo(response, partial(send, index))


def clean_up() -> None:
    """Sends the undos, last first. One that is refused is a warning."""
    while current.undos:
        send, current.outage = current.undos.pop(), None
        try:
            current.refresh_clients()  # the test may have outlasted its token
            response = send()
            if response.status_code == 401 and current.refresh_clients():
                response = send()
            if not response.is_success and response.status_code not in (404, 410):
                raise BlockedError(describe(response))
        except BlockedError as error:
            warnings.warn(mask(f"Clean-up left something behind: {error}"), stacklevel=1)
        except UNREADABLE:
            continue  # the response does not say what was made
    current.outage = None
