"""Who sends a request: each actor's credentials, and signing in to get them."""

from __future__ import annotations

import asyncio
import base64
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any

from explorer.core.auth import WRONG, BasicAuth, BearerAuth, HeaderAuth, LoginAuth
from explorer.core.config import Config
from explorer.core.errors import InputError, ScenarioError
from explorer.core.naming import value_at
from explorer.core.scenario import ANONYMOUS, INVALID
from explorer.core.secrets import MIN_ISSUED_LENGTH, Secrets
from explorer.core.text import one_line, suggestion
from explorer.run.messages import Answer, Call


class Actors:
    def __init__(self, config: Config, secrets: Secrets, log_in: Callable[[Call], Awaitable[Answer]]) -> None:
        self._config = config
        self._secrets = secrets
        self._log_in = log_in
        self._headers: dict[str, dict[str, str]] = {ANONYMOUS: {}}
        self._cookies: dict[str, dict[str, str]] = {}
        self._signing_in: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        for secret in config.secret_values():
            secrets.add(secret)

    @property
    def usernames(self) -> set[str]:
        """The names by which the API may know the actors."""
        details = [self._config.reveal(actor.fields) for actor in self._config.actors.values()]
        keys = ("username", "user", "login", "email")
        return {*self._config.actors, *(str(fields[key]) for fields in details for key in keys if key in fields)}

    def field(self, actor: str, name: str) -> Any:
        """The value of `actor.NAME.FIELD`."""
        self._require(actor)
        fields = {"name": actor} | self._config.actors[actor].fields
        if name not in fields:
            raise ScenarioError(f"The actor {actor} has no `{name}`, only {', '.join(fields)}.")
        return self._config.reveal(fields[name])

    async def headers(self, actor: str) -> dict[str, str]:
        """The actor's credentials, signing in first if that has not happened yet."""
        if actor not in self._headers:
            async with self._signing_in[actor]:
                if actor not in self._headers:
                    self._headers[actor] = await (self._wrong() if actor == INVALID else self._sign_in(actor))
        cookies = "; ".join(f"{name}={value}" for name, value in self._cookies.get(actor, {}).items())
        return self._headers[actor] | ({"Cookie": cookies} if cookies else {})

    def observe(self, actor: str, answer: Answer) -> None:
        """Keep the cookies of a cookie-login actor up to date. Nobody else has any."""
        if actor in self._cookies and actor != INVALID:
            self._cookies[actor] |= cookies_of(answer)

    async def _sign_in(self, actor: str) -> dict[str, str]:
        self._require(actor)
        reveal = self._config.reveal
        match self._config.actors[actor].auth:
            case BearerAuth(token=token):
                return {"Authorization": f"Bearer {reveal(token)}"}
            case HeaderAuth(name=name, value=value):
                return {name: reveal(value)}
            case BasicAuth(username=username, password=password):
                encoded = _basic(reveal(username), reveal(password))
                self._secrets.add(encoded)
                return {"Authorization": f"Basic {encoded}"}
            case LoginAuth() as login:
                return await self._use_login(actor, login)

    async def _use_login(self, actor: str, login: LoginAuth) -> dict[str, str]:
        reveal = self._config.reveal
        answer = await self._log_in(
            Call(ANONYMOUS, "POST", login.path, body=reveal(login.json_body), form=reveal(login.form))
        )
        failed = f"{actor} could not sign in: POST {login.path} answered {answer.status_code}"
        if answer.is_error:
            said = one_line(answer.exchange.response_body, 160)
            raise InputError(f"{failed} {said}. Check the path and credentials under [actors.{actor}].")
        if not login.token:
            if not (cookies := cookies_of(answer)):
                raise InputError(f'{failed} and set no cookie. If it returns a token, add token = "$.token".')
            self._cookies[actor] = cookies
            for value in cookies.values():
                if len(value) >= MIN_ISSUED_LENGTH:
                    self._secrets.add(value)
            return {}
        token = value_at(answer.data, tuple(login.token_path))
        if not isinstance(token, str) or not token:
            raise InputError(f"{failed}, but with no token at {login.token}. Check `token` under [actors.{actor}].")
        self._secrets.add(token)
        return {login.header: f"{login.prefix}{token}"}

    async def _wrong(self) -> dict[str, str]:
        """A credential of the default actor's kind that cannot lock any real account."""
        model = self._config.actors.get(self._config.default_actor)
        match model and model.auth:
            case BasicAuth():
                return {"Authorization": f"Basic {_basic('no-such-user', WRONG)}"}
            case HeaderAuth(name=name, value=value):
                return {name: value.partition("${")[0] + WRONG}
            case LoginAuth(token=None):
                await self.headers(self._config.default_actor)
                self._cookies[INVALID] = dict.fromkeys(self._cookies[self._config.default_actor], WRONG)
                return {}
            case LoginAuth(header=header, prefix=prefix):
                return {header: f"{prefix}{WRONG}"}
        return {"Authorization": f"Bearer {WRONG}"}

    def _require(self, actor: str) -> None:
        if actor not in self._config.actors:
            known = [*self._config.actors, ANONYMOUS, INVALID]
            raise ScenarioError(f"There is no actor `{actor}` (known: {', '.join(known)}).{suggestion(actor, known)}")


def cookies_of(answer: Answer) -> dict[str, str]:
    pairs = (line.partition(";")[0].partition("=") for line in answer.headers.get_list("set-cookie"))
    return {name.strip(): value.strip() for name, _, value in pairs}


def _basic(username: str, password: str) -> str:
    return base64.b64encode(f"{username}:{password}".encode()).decode()
