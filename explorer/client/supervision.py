"""What `[server]` adds to a server error: its traceback, and a restart if it has left the server dead or broken."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from explorer.client.context import Context
from explorer.client.messages import Response
from explorer.core.errors import BlockedError, NotSentError, StalledError
from explorer.core.failures import traceback_in
from explorer.records.model import Exchange
from explorer.scenario.model import ANONYMOUS, DROPPED
from explorer.server.log import LogFile, Output
from explorer.server.process import OwnServer

LOG_LAG = 0.25  # seconds. Many servers answer first, and log afterwards
POLL_SECONDS = 0.01
MAX_SILENCES = 10  # errors in a row with no traceback, after which none is waited for
MAX_SUSPECTS = 200
ALIVE_SECONDS = 3

Look = Callable[[httpx.Request, str], Awaitable[Response]]  # a request, and its actor


@dataclass(frozen=True)
class Witness:
    """A plain read that has worked, and so tells whether the server still does."""

    actor: str
    path: str
    request: httpx.Request
    worked_at: float = 0  # on the monotonic clock; never, for the base URL that stands in


@dataclass(frozen=True)
class Incident:
    witness: Witness
    suspects: list[Exchange]  # oldest first


class Supervision:
    def __init__(self, context: Context, server: OwnServer | None, look: Look) -> None:
        self.server = server
        self.incidents: list[Incident] = []
        self._context = context
        self._look = look
        self._logs: list[Output | LogFile] = [server.output] if server else []
        if context.config.server.log:
            self._logs.append(LogFile(Path(context.config.server.log)))
        self._witnesses: dict[str, Witness] = {}  # by path, the latest last
        self._recent: deque[tuple[float, Exchange]] = deque(maxlen=MAX_SUSPECTS)
        self._errors: deque[tuple[float, str | None]] = deque(maxlen=MAX_SUSPECTS)  # when, and of which operation
        self._silences = 0
        self._told: set[str] = set()

    @property
    def is_on(self) -> bool:
        return bool(self._logs)

    @property
    def restarts(self) -> int:
        return self.server.restarts if self.server else 0

    async def send(
        self, exchange: Exchange, request: httpx.Request, transmit: Callable[[], Awaitable[Response]]
    ) -> Response:
        """A server of ours that has gone counts as a dropped connection. It is up again when this returns."""
        if not self.is_on:
            return await transmit()
        restarts, marks, sent_at = self.restarts, [log.mark() for log in self._logs], time.monotonic()
        self._recent.append((sent_at, exchange))
        try:
            answer = await transmit()
        except (NotSentError, StalledError):
            if not self.server or (restarts == self.restarts and await self.server.answers(ALIVE_SECONDS)):
                raise
            answer = Response(DROPPED, text="The server stopped answering.", request=request)
        if answer.is_server_error:
            exchange.traceback = await self._traceback(exchange, marks, sent_at)
            if self.server and restarts == self.restarts:
                await self._heal(self.server, exchange, answer)
        elif answer.is_success and exchange.operation == f"GET {exchange.target}":
            self._witnesses.pop(exchange.target, None)
            self._witnesses[exchange.target] = Witness(exchange.actor, exchange.target, request, sent_at)
        return answer

    async def _traceback(self, exchange: Exchange, marks: list[int], sent_at: float) -> str:
        """Empty where another operation failed at the same time, since it might be that one's."""
        self._errors.append((time.monotonic(), exchange.operation))
        deadline = time.monotonic() + (LOG_LAG if self._silences < MAX_SILENCES else 0)
        found, before = self._logged_since(marks), ""
        while (not found or found != before) and time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)
            found, before = self._logged_since(marks), found
        self._silences = 0 if found else self._silences + 1
        if any(at > sent_at and operation != exchange.operation for at, operation in self._errors):
            return ""
        return found.replace(f"{Path(self._context.config.server.folder).resolve()}/", "")

    def _logged_since(self, marks: list[int]) -> str:
        texts = (self._context.secrets.mask(log.since(mark)) for log, mark in zip(self._logs, marks, strict=True))
        return next(filter(None, map(traceback_in, texts)), "")

    async def _heal(self, server: OwnServer, exchange: Exchange, answer: Response) -> None:
        restarts, witness = server.restarts, self._witness_for(exchange)
        if answer.status_code == DROPPED and not await server.answers(ALIVE_SECONDS):
            await asyncio.sleep(LOG_LAG if server.exit_code is None else 0)
            code = server.exit_code
            aftermath = "the server stopped answering" if code is None else f"the server ended with exit code {code}"
        elif witness.worked_at and await self._is_broken(witness) and await self._is_broken(witness):
            aftermath = f"GET {witness.path} kept failing"
        else:
            return
        suspects = [each for at, each in self._recent if at > witness.worked_at - LOG_LAG]
        if not await server.restart(restarts):
            return
        self._recent.clear()
        if witness.worked_at and await self._is_broken(witness):  # it is the stored data that breaks this read
            self._witnesses.pop(witness.path, None)
            return
        exchange.aftermath = aftermath
        self.incidents.append(Incident(witness, suspects))
        if aftermath not in self._told:
            self._told.add(aftermath)
            self._context.journal.notice("warning", f"The server was restarted, as {aftermath}.")

    def _witness_for(self, exchange: Exchange) -> Witness:
        base = Witness(ANONYMOUS, "/", httpx.Request("GET", f"{self._context.config.url}/"))
        return self._witnesses.get(exchange.target) or next(reversed(self._witnesses.values()), base)

    async def _is_broken(self, witness: Witness) -> bool:
        with suppress(BlockedError):
            return (await self._look(witness.request, witness.actor)).is_server_error
        return True
