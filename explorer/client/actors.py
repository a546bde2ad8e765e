"""Who sends a request, and the credential that each actor holds now."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict, deque
from contextlib import suppress
from typing import Any

from explorer.client.signing_in import AskForToken, LogIn, SignIn, as_input_errors
from explorer.config.auth import LoginAuth, TokenAuth
from explorer.config.settings import Config
from explorer.core.errors import InputError, ScenarioError
from explorer.core.secrets import Secrets
from explorer.core.text import suggestion
from explorer.scenario.model import ANONYMOUS, INVALID
from explorer.signin.credential import Credential, wrong_credential
from explorer.signin.login import CookieCredential, with_numbers

MAX_SIGN_INS, SIGN_IN_WINDOW = 10, 20  # for one actor, in so many seconds


class Actors:
    def __init__(self, config: Config, secrets: Secrets, log_in: LogIn, ask: AskForToken) -> None:
        self._config = config
        self._sign_ins = {actor: SignIn(actor, config, secrets, log_in, ask) for actor in config.actors}
        self.dead: set[Credential] = set()  # those that the API no longer takes
        self._held = {ANONYMOUS: Credential()}
        self._signing_in: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._attempts: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=MAX_SIGN_INS))
        self._refusals: dict[str, str] = {}

    @property
    def usernames(self) -> set[str]:
        """The names by which the API may know the actors."""
        names = set(self._config.actors)
        for actor in self._config.actors.values():
            for key in actor.fields.keys() & {"username", "user", "login", "email"}:
                with suppress(InputError):  # signing in reports a variable that is not set
                    names.add(str(self._config.reveal(actor.fields[key])))
        return names

    def field(self, actor: str, name: str) -> Any:
        """The value of `actor.NAME.FIELD`."""
        self._require(actor)
        fields = {"name": actor} | self._config.actors[actor].fields
        if name not in fields:
            raise ScenarioError(f"The actor {actor} has no `{name}`, only {', '.join(fields)}.")
        with as_input_errors():
            return with_numbers(self._config.reveal(fields[name]), self._config.actors[actor].numbers, name)

    def can_renew(self, actor: str) -> bool:
        return actor in self._config.actors and isinstance(self._config.actors[actor].auth, TokenAuth)

    def sign_out(self) -> None:
        """After a restart of the server, which may have forgotten every session."""
        self.dead.update(held for actor, held in self._held.items() if self.can_renew(actor))

    async def credential(self, actor: str) -> Credential:
        """The actor's credential, signing in first if it has none that will last."""
        if self._needs_one(actor):
            async with self._signing_in[actor]:
                if self._needs_one(actor):
                    self._held[actor] = await (self._wrong() if actor == INVALID else self._sign_in(actor))
        return self._held[actor]

    def _needs_one(self, actor: str) -> bool:
        if not (held := self._held.get(actor)):
            return True
        return self.can_renew(actor) and (held in self.dead or time.time() >= held.due)

    async def _sign_in(self, actor: str) -> Credential:
        """A refused sign-in is never repeated, since that is how accounts get locked."""
        self._require(actor)
        if actor in self._refusals:
            raise InputError(self._refusals[actor])
        attempts = self._attempts[actor]
        if len(attempts) == MAX_SIGN_INS:
            await asyncio.sleep(attempts[0] + SIGN_IN_WINDOW - time.monotonic())
        attempts.append(time.monotonic())
        try:
            return await self._sign_ins[actor].perform()
        except InputError as refusal:
            self._refusals[actor] = str(refusal)
            raise

    async def _wrong(self) -> Credential:
        """A credential of the default actor's kind. Only a real login tells the names of its cookies."""
        name = self._config.default_actor
        model = self._config.actors.get(name)
        if model and isinstance(model.auth, LoginAuth) and not model.auth.gives_token:
            real = await self.credential(name)
            assert isinstance(real, CookieCredential)
            return real.spoilt()
        return wrong_credential(model.auth_table if model else {"type": "bearer"})

    def _require(self, actor: str) -> None:
        if actor not in self._config.actors:
            known = [*self._config.actors, ANONYMOUS, INVALID]
            raise ScenarioError(f"There is no actor `{actor}` (known: {', '.join(known)}).{suggestion(actor, known)}")
