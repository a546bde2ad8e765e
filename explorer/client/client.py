"""The one way to the API: every request is guarded, counted, masked and recorded here."""

from __future__ import annotations

import time
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial

import httpx

from explorer import __version__
from explorer.client.actors import Actors
from explorer.client.context import Context
from explorer.client.expiry import Expiry
from explorer.client.guard import Guard
from explorer.client.health import OUTAGE_STATUSES, Health
from explorer.client.ledger import Ledger
from explorer.client.messages import Call, Response
from explorer.client.ownership import Ownership
from explorer.client.pacing import Pacing
from explorer.client.recording import Recorder
from explorer.client.signing_in import as_input_errors
from explorer.client.supervision import Supervision
from explorer.client.targets import Match, Target, target_of
from explorer.client.watch import Watch
from explorer.client.wire import MAX_RESPONSE_BYTES, Gate, Wire
from explorer.config.auth import LoginAuth
from explorer.core.errors import ApiDownError, BlockedError, NotSentError, StalledError, StoreError, UnavailableError
from explorer.records.model import Exchange, Purpose
from explorer.scenario.encoding import ACCEPT
from explorer.scenario.model import ANONYMOUS, DROPPED, READ_METHODS, THROTTLED
from explorer.server.process import OwnServer, serving
from explorer.signin.credential import Credential, sendable
from explorer.spec.model import Operation

STANDARD_HEADERS = {"Accept": ACCEPT, "Accept-Encoding": "gzip, deflate", "User-Agent": f"explorer/{__version__}"}
MAX_RESENDS = 4


@dataclass(frozen=True)
class Cleared:
    """A request that has passed the guard."""

    call: Call
    request: httpx.Request
    target: Target
    purpose: Purpose
    credential: Credential
    step: str = ""
    trail: int | None = None

    @property
    def is_repeatable(self) -> bool:
        """Whether it does no harm if the API gets it twice."""
        return self.call.is_read or (self.purpose == "undo" and self.call.method == "DELETE")


class Client:
    def __init__(self, context: Context, server: OwnServer | None = None) -> None:
        self.context = context
        config, description, journal = context.config, context.description, context.journal
        self.actors = Actors(config, context.secrets, self._log_in, self._ask_for_token)
        self.expiry = Expiry(config, description, self.actors, self._read_with)
        self.ledger = Ledger(context.api_map, self.actors.usernames)
        self._ownership = Ownership(context, self.ledger, self._look_up)
        self.watch = Watch(context, self.ledger, partial(self.send, purpose="watch"), lambda: self.supervision.restarts)
        self.pacing = Pacing(config, journal)
        self._health = Health(
            journal, context.secrets, config.timeout, lambda: self.download(f"{config.url}/", ANONYMOUS)
        )
        self._store_fault: StoreError | None = None
        self._guard = Guard(config)
        self._wire = Wire(config, server)
        self.supervision = Supervision(context, server, partial(self._send_aside, purpose="guard"))
        self._signed_in_after = self.supervision.restarts
        self._recorder = Recorder(config, context.secrets)
        self._login_paths = {a.auth.path for a in config.actors.values() if isinstance(a.auth, LoginAuth)}

    @cached_property
    def _headers(self) -> dict[str, str]:
        with as_input_errors():
            return STANDARD_HEADERS | sendable(self.context.config.reveal(self.context.config.headers), "`headers`")

    async def aclose(self) -> None:
        await self._wire.aclose()

    async def send(self, call: Call, purpose: Purpose = "step") -> Response:
        return await self.transmit(await self.clear(call, purpose))

    async def clear(
        self, call: Call, purpose: Purpose, *, vetted: bool = False, credential: Credential | None = None
    ) -> Cleared:
        """Raise BlockedError unless the request may be sent. A `vetted` one is known to touch only our data."""
        if self._signed_in_after != self.supervision.restarts:
            self._signed_in_after = self.supervision.restarts
            self.actors.sign_out()
        credential = credential or await self.expiry.credential(call, purpose)
        request = call.build(self.context.config.url, self._headers | credential.headers)
        credential.add_query(request)
        path = self._guard.target(request.url).partition("?")[0]
        target = target_of(self.context.api_map, call.method, path, self._match(call.method, path))
        is_login = call.method == "POST" and path in self._login_paths
        try:
            self._guard.check(request, "login" if is_login and self.context.config.covers("POST", path) else purpose)
            if self.context.config.write_mode == "own" and not (call.is_read or vetted or is_login):
                await self._ownership.check(call, target)
            if self._is_watched(target, purpose):
                await self.watch.before_write(target)
        except BlockedError as refusal:
            raise type(refusal)(self.context.secrets.mask(f"{call.method} {call.path}: {refusal}")) from None
        return Cleared(call, request, target, purpose, credential)

    def _is_watched(self, target: Target, purpose: Purpose) -> bool:
        return self.context.is_watched and purpose in ("setup", "step") and target.facts.effect != "read"

    def _match(self, method: str, path: str) -> Match | None:
        """A value spans several segments only where its pattern says so, or it is the key of a record of ours."""
        if match := self.context.description.match(method, path, guess=False):
            return match
        match = self.context.description.match(method, path)
        spanning = [value for value in match[1].values() if "/" in value] if match else []
        return match if all(map(self.ledger.is_a_key_of_ours, spanning)) or method == "GET" else None

    async def transmit(self, cleared: Cleared, gate: Gate | None = None) -> Response:
        """Send, and outside a scenario send again if the credential turns out to have died."""
        answer = await self._transmit_patiently(cleared, gate)
        if self._is_watched(cleared.target, cleared.purpose) and not answer.is_client_error:
            await self.watch.after_write(cleared.call, cleared.target, answer)
        if not await self.expiry.should_resend(cleared.call, cleared.purpose, cleared.credential, answer):
            return answer
        renewed = await self.clear(cleared.call, cleared.purpose, vetted=True)
        return await self._transmit_patiently(replace(renewed, step=cleared.step, trail=cleared.trail))

    async def _transmit_patiently(self, cleared: Cleared, gate: Gate | None = None) -> Response:
        """Outlast a 429 or an outage. A write is sent again only if the API cannot have acted on it.

        With a `gate` it is one of a race, which its sender has paced and which is never sent again.
        """
        self._require_usable(cleared)
        tries = 0
        while True:
            sent_at = time.monotonic()
            may_resend = not gate and tries < MAX_RESENDS
            try:
                answer = await self._send_once(cleared, gate, tries)
                if answer.status_code not in OUTAGE_STATUSES or self._is_own_answer(cleared, answer):
                    await self._health.require_not_shut_out(answer)
                    return answer
                status, fault = answer.status_code, self._failure(answer)
            except (NotSentError, StalledError) as error:
                status, fault = None, error
            tries += 1
            if status == THROTTLED and may_resend:
                continue
            if status == THROTTLED and gate:
                raise fault
            if await self._health.outlast(str(fault), sent_at, self.context.budget):
                if may_resend and (cleared.is_repeatable or isinstance(fault, NotSentError)):
                    continue
                raise UnavailableError(str(fault), status)
            if status == DROPPED:  # the API is up, so this request did it
                return answer
            if status == THROTTLED or isinstance(fault, StalledError):
                self._health.note_stall(cleared.target.key, str(fault))
            raise fault

    def _is_own_answer(self, cleared: Cleared, answer: Response) -> bool:
        """A 429 that few operations document is a rule of theirs, such as one code a minute, and no rate limit."""
        is_a_rule = answer.status_code == THROTTLED and cleared.target.operation in self._limited_operations
        is_up_again = answer.status_code == DROPPED and self.supervision.server is not None
        return is_a_rule or is_up_again or answer.status_code in cleared.call.judges

    @cached_property
    def _limited_operations(self) -> set[Operation]:
        operations = self.context.description.operations
        documenting = {operation for operation in operations if str(THROTTLED) in operation.responses}
        return documenting if 2 * len(documenting) < len(operations) else set()

    def _require_usable(self, cleared: Cleared) -> None:
        if cleared.purpose in ("undo", "watch") and self._health.is_down:
            raise ApiDownError("the API was unavailable")
        if cleared.purpose not in ("undo", "login") and self._store_fault:
            raise self._store_fault
        if cleared.purpose != "login":
            self._health.require_responsive(cleared.target.key)

    @staticmethod
    def _failure(answer: Response) -> BlockedError:
        how = "the connection was dropped" if answer.status_code == DROPPED else f"answered {answer.status_code}"
        return UnavailableError(f"{answer.exchange.method} {answer.exchange.target}: {how}", answer.status_code)

    async def _send_once(self, cleared: Cleared, gate: Gate | None, earlier_tries: int) -> Response:
        call, request = cleared.call, cleared.request
        is_exempt = cleared.purpose in ("undo", "watch", "login")  # an undo may need a new credential
        if not gate:
            await self.pacing.wait(None if is_exempt else self.context.budget)
        await self.context.budget.take_request(exempt=is_exempt)
        exchange = Exchange(
            actor=call.actor,
            method=call.method,
            target=self._guard.target(request.url),
            operation=cleared.target.key if cleared.target.operation and cleared.purpose != "watch" else None,
            purpose=cleared.purpose,
            step=cleared.step,
            trail=cleared.trail,
        )
        started, sent_at = time.perf_counter(), time.monotonic()
        try:
            answer = await self.supervision.send(exchange, request, partial(self._wire.transmit, request, gate))
        except BlockedError as fault:
            exchange.fault = str(fault)
            self._record(exchange, request, None, started)
            raise type(fault)(f"{call.method} {exchange.target}: {exchange.fault}") from None
        answer.sent_at = sent_at
        answer.judge(call.succeeds or self.context.api_map.succeeds)
        exchange.refused = answer.is_refused
        self._record(exchange, request, answer, started)
        answer.exchange = exchange
        cleared.credential.observe(answer)
        if answer.is_success:
            answer.new_keys = self.ledger.observe(call, cleared.target, answer)
        self._health.note_answer(answer)
        if answer.status_code == THROTTLED and not self._is_own_answer(cleared, answer):
            self.pacing.back_off(answer.headers.get("retry-after"), earlier_tries)
        return answer

    async def download(self, url: str, actor: str, limit: int = MAX_RESPONSE_BYTES, seconds: float = 0) -> Response:
        """Read a description, which may lie outside the base URL. Credentials go to the API's origin only."""
        credential = await self.actors.credential(actor) if self._is_home(url) else Credential()
        request = httpx.Request("GET", url, headers=self._headers_for(url) | credential.headers)
        credential.add_query(request)
        return await self._send_aside(request, actor, "description", limit, seconds)

    async def _ask_for_token(self, url: str, form: dict[str, str], headers: dict[str, str]) -> Response:
        """The only request that may reach a token URL on another origin."""
        headers = self._headers_for(url) | {"Accept": "application/json"} | headers
        request = httpx.Request("POST", url, headers=headers, data=form)
        return await self._send_aside(request, ANONYMOUS, "login")

    def _is_home(self, url: str) -> bool:
        address, base = httpx.URL(url), httpx.URL(self.context.config.url)
        return (address.scheme, address.netloc) == (base.scheme, base.netloc)

    def _headers_for(self, url: str) -> dict[str, str]:
        return self._headers if self._is_home(url) else STANDARD_HEADERS

    async def _send_aside(
        self, request: httpx.Request, actor: str, purpose: Purpose, limit: int = MAX_RESPONSE_BYTES, seconds: float = 0
    ) -> Response:
        url = str(request.url)
        await self.pacing.wait(None if purpose == "login" else self.context.budget)
        started = time.perf_counter()
        answer = await self._wire.transmit(request, limit=limit, seconds=seconds)
        if request.url == httpx.URL(f"{self.context.config.url}/") and answer.status_code not in OUTAGE_STATUSES:
            self._health.note_base_answer(answer)
        if self._is_home(url) and answer.status_code == THROTTLED:
            self.pacing.back_off(answer.headers.get("retry-after"))
        exchange = Exchange(actor=actor, method=request.method, target=url.partition("?")[0], purpose=purpose)
        self._record(exchange, request, Response(answer.status_code), started)  # a description is stored apart
        return answer

    def _record(self, exchange: Exchange, request: httpx.Request, answer: Response | None, started: float) -> None:
        exchange.milliseconds = round((time.perf_counter() - started) * 1000, 1)
        self._recorder.complete(exchange, request, answer)
        try:
            self.context.journal.record_exchange(exchange)
        except StoreError as fault:
            self._store_fault = fault
            if exchange.method in READ_METHODS:  # a write's answer must get through, so that it can be undone
                raise

    async def _log_in(self, call: Call) -> Response:
        answer = await self.send(call, "login")
        if answer.is_success:
            self.ledger.note_actor(answer.data)
        return answer

    async def _read_with(self, call: Call, credential: Credential) -> Response:
        return await self._transmit_patiently(await self.clear(call, "login", credential=credential))

    async def _look_up(self, path: str) -> list[Response]:
        if self.context.config.forbids("GET", path):
            return []
        readers = self.context.config.actors_in("admin")[:1] + self.context.config.actors_in("user") or [ANONYMOUS]
        answers = []
        for actor in readers:
            answers.append(await self.send(Call(actor, "GET", path), "guard"))
            if answers[-1].is_success:
                break
        return answers


@asynccontextmanager
async def open_client(context: Context) -> AsyncIterator[Client]:
    async with serving(context.config, context.secrets.mask) as server, aclosing(Client(context, server)) as client:
        yield client
