"""Who sends a request, and the credential that each actor holds now."""

from __future__ import annotations

import asyncio
import time
from collections import defaultdict, deque
from contextlib import suppress
from typing import Any

from explorer.client.credentials import Credential, basic
from explorer.client.signing_in import AskForToken, LogIn, SignIn, revealed
from explorer.config.auth import WRONG, BasicAuth, HeaderAuth, LoginAuth, QueryAuth, TokenAuth
from explorer.config.settings import Config
from explorer.core.errors import InputError, ScenarioError
from explorer.core.secrets import Secrets
from explorer.core.text import suggestion
from explorer.scenario.model import ANONYMOUS, INVALID

MAX_SIGN_INS, SIGN_IN_WINDOW = 10, 20  # for one actor, in so many seconds


class Actors:
    def __init__(self, config: Config, secrets: Secrets, log_in: LogIn, ask: AskForToken) -> None:
        self._config = config
        self._sign_ins = {actor: SignIn(actor, config, secrets, log_in, ask) for actor in config.actors}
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
        return revealed(self._config, {name: fields[name]}, self._config.actors[actor].numbers)[name]

    def can_renew(self, actor: str) -> bool:
        return actor in self._config.actors and isinstance(self._config.actors[actor].auth, TokenAuth)

    async def credential(self, actor: str) -> Credential:
        """The actor's credential, signing in first if it has none that will last."""
        if self._needs_one(actor):
            async with self._signing_in[actor]:
                if self._needs_one(actor):
                    self._held[actor] = await (self._wrong() if actor == INVALID else self._sign_in(actor))
        return self._held[actor]

    def _needs_one(self, actor: str) -> bool:
        return actor not in self._held or (self._held[actor].is_due and self.can_renew(actor))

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
        """A credential of the default actor's kind that cannot lock any real account."""
        model = self._config.actors.get(self._config.default_actor)
        match model and model.auth:
            case BasicAuth():
                return Credential({"Authorization": f"Basic {basic('no-such-user', WRONG)}"})
            case HeaderAuth(name=name, value=value):
                return Credential({name: value.partition("${")[0] + WRONG})
            case QueryAuth(name=name):
                return Credential(query={name: WRONG})
            case LoginAuth(token=None, csrf=csrf):
                # The CSRF token stays right, so that a refusal is about the session.
                real = await self.credential(self._config.default_actor)
                kept = csrf and csrf.from_cookie
                cookies = {name: value if name == kept else WRONG for name, value in (real.cookies or {}).items()}
                return Credential(Credential(cookies=cookies, csrf=csrf, csrf_token=real.csrf_token).headers)
            case TokenAuth(header=header, prefix=prefix):
                return Credential({header: f"{prefix}{WRONG}"})
        return Credential({"Authorization": f"Bearer {WRONG}"})

    def _require(self, actor: str) -> None:
        if actor not in self._config.actors:
            known = [*self._config.actors, ANONYMOUS, INVALID]
            raise ScenarioError(f"There is no actor `{actor}` (known: {', '.join(known)}).{suggestion(actor, known)}")
