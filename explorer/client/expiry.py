"""Telling a 401 that is a result from one that only says a credential has died.

A scenario keeps the credentials that it began with, or a renewal could undo the logout that it is testing. If one of
them dies, the scenario is run anew. Any other request is just sent again with a new credential.
"""

from __future__ import annotations

import asyncio
import re
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from http import HTTPStatus

from explorer.client.actors import Actors
from explorer.client.messages import Call, Response
from explorer.config.auth import BearerAuth, HeaderAuth
from explorer.config.settings import Config
from explorer.core.errors import BlockedError, InputError
from explorer.core.naming import SELF, collection_of
from explorer.records.model import Purpose
from explorer.scenario.model import ANONYMOUS
from explorer.signin.credential import Credential
from explorer.spec.model import Description

MAX_READS = 6
DOUBT_SECONDS = 60

Read = Callable[[Call, Credential], Awaitable[Response]]

_LOGS_OUT = re.compile(r"/(log|sign)[-_]?(out|off)/?$", re.IGNORECASE)


@dataclass
class Lease:
    """The credentials of one run, and the operations that refused each actor."""

    credentials: dict[str, Credential] = field(default_factory=dict)
    refused: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    has_written: bool = False
    wrote_first: bool = False  # before any refusal, so the run may have ended a session itself

    def explains(self, actor: str) -> bool:
        """Whether the run's own steps may be why the actor's credential died."""
        return self.wrote_first and not self.credentials[actor].has_expired


_lease: ContextVar[Lease | None] = ContextVar("lease", default=None)


class Expiry:
    def __init__(self, config: Config, description: Description, actors: Actors, read: Read) -> None:
        self._config = config
        self._description = description
        self._actors = actors
        self._read = read
        self._examining: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._plain_worked: dict[str, dict[str, None]] = defaultdict(dict)
        self._lately_worked: dict[str, deque[str]] = defaultdict(lambda: deque(maxlen=2))
        self._proof: dict[str, list[str]] = defaultdict(list)
        self._is_public: dict[str, bool] = {}
        self._doubted: dict[tuple[str, str], float] = {}

    @contextmanager
    def holding(self, lease: Lease) -> Iterator[None]:
        mark = _lease.set(lease)
        try:
            yield
        finally:
            _lease.reset(mark)

    async def credential(self, call: Call, purpose: Purpose) -> Credential:
        self._keep_signed_in(call)
        if not (lease := _lease_for(purpose)):
            return await self._actors.credential(call.actor)
        if call.actor not in lease.credentials:
            lease.credentials[call.actor] = await self._actors.credential(call.actor)
        return lease.credentials[call.actor]

    async def should_resend(self, call: Call, purpose: Purpose, credential: Credential, answer: Response) -> bool:
        """Take note of an answer. True if it only says that the credential died, and no scenario is waiting on it."""
        lease, status = _lease_for(purpose), answer.status_code
        operation = answer.exchange.operation or f"{call.method} {call.path}"
        is_refusal = status == HTTPStatus.UNAUTHORIZED or (status == HTTPStatus.FORBIDDEN and credential.has_expired)
        if lease and not is_refusal and (not call.is_read or _LOGS_OUT.search(call.path)):
            lease.has_written = True
            lease.wrote_first |= not lease.refused
        if call.actor not in self._config.actors:
            return False
        if not is_refusal:
            self._doubted.pop((call.actor, operation), None)
            self._note_read(call, answer)
        elif lease:
            lease.refused[call.actor].add(operation)
        else:
            return await self._has_died(call.actor, credential, {operation}) and self._actors.can_renew(call.actor)
        return False

    async def lapsed(self, lease: Lease) -> list[str]:
        """The actors whose credentials died during a run. Raises InputError for one that cannot be renewed."""
        dead = [a for a, refused in lease.refused.items() if await self._has_died(a, lease.credentials[a], refused)]
        for actor in dead:
            if not self._actors.can_renew(actor):
                raise InputError(
                    f"The API no longer takes the credential of {actor}. Set a new one and resume, or let explorer"
                    f" renew it: give [actors.{actor}] a login, oauth2 or command."
                )
        return dead

    def _keep_signed_in(self, call: Call) -> None:
        """Refuse to end a session that cannot be begun again."""
        actor = self._config.actors.get(call.actor)
        if actor and isinstance(actor.auth, BearerAuth | HeaderAuth) and _LOGS_OUT.search(call.path.partition("?")[0]):
            header = actor.auth.name if isinstance(actor.auth, HeaderAuth) else "Authorization"
            if header.lower() not in map(str.lower, call.headers):
                raise BlockedError(
                    f"{call.method} {call.path}: refused: it could end the only session that {call.actor} has."
                    " Log out with a token from a login step instead"
                )

    def _note_read(self, call: Call, answer: Response) -> None:
        is_bare = not (call.headers or call.query or "?" in call.path or _LOGS_OUT.search(call.path))
        if call.method == "GET" and answer.is_success and is_bare:
            if answer.exchange.operation == f"GET {call.path}":
                self._plain_worked[call.actor][call.path] = None
            elif call.path not in self._lately_worked[call.actor]:
                self._lately_worked[call.actor].append(call.path)

    async def _has_died(self, actor: str, credential: Credential, operations: set[str]) -> bool:
        async with self._examining[actor]:
            if credential not in self._actors.dead:
                is_alive = False if credential.has_expired else await self._is_alive(actor, credential)
                if is_alive is None:
                    await self._renew_in_doubt(actor, credential, operations)
                elif not is_alive:
                    self._actors.dead.add(credential)
            return credential in self._actors.dead

    async def _renew_in_doubt(self, actor: str, credential: Credential, operations: set[str]) -> None:
        """With no read to go by, only a new credential can tell. An operation that refuses that too is believed."""
        now, doubts = time.monotonic(), [(actor, operation) for operation in operations]
        if self._actors.can_renew(actor) and any(self._doubted.get(doubt, now) <= now for doubt in doubts):
            self._doubted |= dict.fromkeys(doubts, now + DOUBT_SECONDS)
            self._actors.dead.add(credential)
            with suppress(BlockedError):
                await self._is_alive(actor, await self._actors.credential(actor))  # finds a read for next time

    async def _is_alive(self, actor: str, credential: Credential) -> bool | None:
        """True if it opens a read that anonymous cannot, False if a read that it opened is now refused."""
        lately = list(self._lately_worked[actor])
        # A thing may be gone by now, which some APIs report as 401. That is too little to end an audit on.
        worked = [*self._plain_worked[actor], *(lately if self._actors.can_renew(actor) else [])]
        paths = dict.fromkeys([*self._proof[actor], *worked, *plain_reads(self._config, self._description), *lately])
        verdict = None
        for path in [path for path in paths if not self._is_public.get(path)][:MAX_READS]:
            with suppress(BlockedError):
                answer = await self._read(call := Call(actor, "GET", path), credential)
                self._note_read(call, answer)
                if answer.is_success and await self._needs_credentials(path):
                    self._proof[actor] = [path]
                    return True
                if answer.status_code == HTTPStatus.UNAUTHORIZED and path in worked:
                    verdict = False
        return verdict

    async def _needs_credentials(self, path: str) -> bool:
        if path not in self._is_public:
            self._is_public[path] = (await self._read(Call(ANONYMOUS, "GET", path), Credential())).is_success
        return not self._is_public[path]


def plain_reads(config: Config, description: Description) -> list[str]:
    """The paths that are likeliest to show whether a credential works."""
    reads = [
        operation
        for operation in description.operations
        if operation.method == "GET" and not operation.path_names and operation.security != "public"
        if config.covers("GET", operation.path) and not _LOGS_OUT.search(operation.path)
    ]
    reads.sort(key=lambda o: (o.security != "required", collection_of(o.path) not in SELF, len(o.path)))
    return [operation.path for operation in reads[:MAX_READS]]


def _lease_for(purpose: Purpose) -> Lease | None:
    return _lease.get() if purpose in ("setup", "step") else None
