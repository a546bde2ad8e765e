"""Set-up, waiting, simultaneous requests and clean-up."""

import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from threading import Barrier, BrokenBarrierError
from typing import Any

import httpx

from .client import trace
from .secrets import mask
from .state import UNREADABLE, BlockedError, current, describe, refresh_clients

UNTIL_SECONDS = 10
UNTIL_INTERVAL = 0.25

Send = Callable[[], httpx.Response]


class _SegmentError(ValueError):
    """A value that would make a path address something else, such as the whole collection."""


def require_success(*responses: httpx.Response) -> None:
    """Ends the test with an error, not a failure, unless every response is a 2xx."""
    for response in responses:
        if not response.is_success:
            raise BlockedError(f"A step that must succeed did not: {describe(response)}: {mask(response.text)[:500]}")


def segment(value: object) -> str:
    """A value for a path, checked to name something."""
    if value is None or str(value) in ("", ".", ".."):
        raise _SegmentError(f"{value!r} cannot be part of a path, so the request was not sent.")
    return str(value)


def until(send: Send, is_ready: Callable[[httpx.Response], object]) -> httpx.Response:
    """Repeats a read until its response is ready."""
    deadline = time.monotonic() + UNTIL_SECONDS
    while True:
        response = send()
        with suppress(*UNREADABLE):  # a field may be missing until then
            if is_ready(response):
                return response
        if current.unavailable or time.monotonic() >= deadline:
            raise BlockedError(f"Gave up waiting after {UNTIL_SECONDS} seconds: {describe(response)}.")
        time.sleep(UNTIL_INTERVAL)


def together(*steps: Send | list[Send]) -> list[Any]:
    """Connects every request, then releases them at once. The responses have the shape of the arguments."""
    sends = [send for step in steps for send in (step if isinstance(step, list) else [step])]
    if not sends:
        return [[] for _ in steps]
    barrier = Barrier(len(sends))

    def hold(event: str, details: dict[str, Any]) -> None:
        if event == "http11.send_request_headers.started" and details["request"].method != b"CONNECT":
            with suppress(BrokenBarrierError):
                barrier.wait()

    def release(send: Send) -> httpx.Response:
        trace.set(hold)
        try:
            return send()
        finally:
            barrier.abort()  # a request that could not connect must not hold up the rest

    with ThreadPoolExecutor(len(sends)) as pool:
        responses = iter(list(pool.map(release, sends)))
    return [[next(responses) for _ in step] if isinstance(step, list) else next(responses) for step in steps]


def undo(response: httpx.Response, send: Send) -> None:
    """If `response` is a success, has `send` remove what it made once the test is over."""
    if response.is_success:
        current.undos.append(send)


def undo_each(responses: Sequence[httpx.Response], send: Callable[[int], httpx.Response]) -> None:
    """The same for the copies of a step. `send` is given the copy's index."""
    for index, response in enumerate(responses):
        undo(response, partial(send, index))


def _signed_in(send: Send) -> httpx.Response:
    """The test may have logged out, or outlasted its token."""
    refresh_clients()
    response = send()
    return send() if response.status_code == HTTPStatus.UNAUTHORIZED and refresh_clients() else response


def clean_up() -> None:
    """Sends the undos, last first. One that is refused is a warning."""
    while current.undos:
        current.unavailable = None
        try:
            response = _signed_in(current.undos.pop())
        except UNREADABLE:
            continue  # the response does not say what was made
        except BlockedError as error:
            problem = str(error)
        else:
            if response.is_success or response.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                continue
            problem = describe(response)
        warnings.warn(mask(f"Clean-up left something behind: {problem}"), stacklevel=1)
    current.unavailable = None
