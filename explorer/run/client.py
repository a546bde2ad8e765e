"""The one way to the API: every request is guarded, counted, masked and recorded here."""

from __future__ import annotations

import time
from dataclasses import dataclass

import httpx

from explorer import __version__
from explorer.core.auth import LoginAuth
from explorer.core.config import Config
from explorer.core.errors import BlockedError, UnavailableError
from explorer.core.records import Exchange, Purpose
from explorer.core.scenario import ANONYMOUS
from explorer.core.secrets import Secrets
from explorer.run.actors import Actors
from explorer.run.budget import Budget
from explorer.run.guard import Guard
from explorer.run.messages import Answer, Call
from explorer.run.ownership import Match, Ownership
from explorer.run.pacing import Pacing
from explorer.run.recording import Recorder
from explorer.run.wire import Gate, Wire
from explorer.spec.model import Description
from explorer.store.journal import Journal

STANDARD_HEADERS = {"Accept": "*/*", "Accept-Encoding": "gzip, deflate", "User-Agent": f"explorer/{__version__}"}
GATEWAY_STATUSES = frozenset({502, 503, 504})


@dataclass(frozen=True)
class Cleared:
    """A request that has passed the guard."""

    call: Call
    request: httpx.Request
    path: str
    match: Match | None
    purpose: Purpose
    step: str = ""
    trail: int | None = None


class Client:
    def __init__(self, config: Config, description: Description, journal: Journal, budget: Budget) -> None:
        self.config = config
        self.description = description
        self.journal = journal
        self.budget = budget
        self.secrets = Secrets()
        self.actors = Actors(config, self.secrets, self._log_in)
        self.ownership = Ownership(description, self.actors.usernames, self._look_up)
        self.pacing = Pacing(config, journal)
        self._guard = Guard(config)
        self._wire = Wire(config)
        self._recorder = Recorder(config, self.secrets)
        self._headers = STANDARD_HEADERS | config.reveal(config.headers)
        self._login_paths = {a.auth.path for a in config.actors.values() if isinstance(a.auth, LoginAuth)}

    async def aclose(self) -> None:
        await self._wire.aclose()

    async def send(self, call: Call, purpose: Purpose = "step") -> Answer:
        return await self.transmit(await self.clear(call, purpose))

    async def clear(self, call: Call, purpose: Purpose, *, vetted: bool = False) -> Cleared:
        """Raise BlockedError unless the request may be sent. A `vetted` one is known to touch only our data."""
        request = call.build(self.config.url, self._headers | await self.actors.headers(call.actor))
        path = self._guard.target(request.url).partition("?")[0]
        match = self.description.match(call.method, path)
        is_login = call.method == "POST" and path in self._login_paths
        try:
            self._guard.check(request, "login" if is_login and self.config.covers("POST", path) else purpose)
            if self.config.write_mode == "own" and not (call.is_read or vetted or is_login):
                await self.ownership.check(call, path, match)
        except BlockedError as refusal:
            raise type(refusal)(self.secrets.mask(f"{call.method} {call.path}: {refusal}")) from None
        return Cleared(call, request, path, match, purpose)

    async def transmit(self, cleared: Cleared, gate: Gate | None = None) -> Answer:
        """Send once; nothing is retried here."""
        call, request = cleared.call, cleared.request
        await self.budget.take_request(exempt=cleared.purpose == "undo")
        await self.pacing.wait()
        exchange = Exchange(
            actor=call.actor,
            method=call.method,
            target=self._guard.target(request.url),
            operation=cleared.match[0].key if cleared.match else None,
            purpose=cleared.purpose,
            step=cleared.step,
            trail=cleared.trail,
        )
        started = time.perf_counter()
        try:
            answer = await self._wire.transmit(request, gate)
        except BlockedError as fault:
            exchange.fault = str(fault)
            self._record(exchange, request, None, started)
            raise type(fault)(f"{call.method} {exchange.target}: {exchange.fault}") from None
        self._record(exchange, request, answer, started)
        answer.exchange = exchange
        self.actors.observe(call.actor, answer)
        if answer.is_success:
            self.ownership.observe(call, cleared.path, cleared.match, answer)
        if answer.status_code == httpx.codes.TOO_MANY_REQUESTS:
            self.pacing.back_off(answer.headers.get("retry-after"))
        if answer.status_code == httpx.codes.TOO_MANY_REQUESTS or answer.status_code in GATEWAY_STATUSES:
            raise UnavailableError(f"{call.method} {exchange.target}: answered {answer.status_code}")
        return answer

    async def download(self, url: str, actor: str, limit: int) -> Answer:
        """Read a description, which may lie outside the base URL. Credentials go to the API's origin only."""
        address, base = httpx.URL(url), httpx.URL(self.config.url)
        is_home = (address.scheme, address.netloc) == (base.scheme, base.netloc)
        headers = self._headers | await self.actors.headers(actor) if is_home else STANDARD_HEADERS
        request = httpx.Request("GET", address, headers=headers)
        await self.pacing.wait()
        started = time.perf_counter()
        answer = await self._wire.transmit(request, limit=limit)
        exchange = Exchange(actor=actor, method="GET", target=url.partition("?")[0], purpose="description")
        self._record(exchange, request, Answer(answer.status_code), started)  # the description is stored apart
        return answer

    def _record(self, exchange: Exchange, request: httpx.Request, answer: Answer | None, started: float) -> None:
        exchange.milliseconds = round((time.perf_counter() - started) * 1000, 1)
        self._recorder.complete(exchange, request, answer)
        self.journal.record_exchange(exchange)

    async def _log_in(self, call: Call) -> Answer:
        answer = await self.send(call, "login")
        if answer.is_success:
            self.ownership.note_actor(answer.data)
        return answer

    async def _look_up(self, path: str) -> list[Answer]:
        if self.config.forbids("GET", path):
            return []
        readers = self.config.actors_in("admin")[:1] + self.config.actors_in("user") or [ANONYMOUS]
        answers = []
        for actor in readers:
            answers.append(await self.send(Call(actor, "GET", path), "guard"))
            if answers[-1].is_success:
                break
        return answers
