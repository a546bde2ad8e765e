"""Signing an actor in through the audit's own client, which records and masks the requests."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import httpx

from explorer.client.messages import Call, Response
from explorer.config.settings import Config
from explorer.core.errors import BlockedError, InputError, UnavailableError
from explorer.core.secrets import Secrets, credentials_in
from explorer.core.text import one_line
from explorer.scenario.model import ANONYMOUS
from explorer.signin import command, login, oauth2
from explorer.signin.credential import Credential, SettingError, Table, fixed_credential, sendable
from explorer.signin.tokens import SignInError, lasting, lifetime_of

LogIn = Callable[[Call], Awaitable[Response]]
AskForToken = Callable[[str, dict[str, str], dict[str, str]], Awaitable[Response]]  # URL, form, headers

_WAYS = {"login": login.obtain, "oauth2": oauth2.obtain, "command": command.obtain}


class SignIn:
    """Signs one actor in, as often as it is asked to."""

    def __init__(self, actor: str, config: Config, secrets: Secrets, log_in: LogIn, ask: AskForToken) -> None:
        self._actor = actor
        self._config = config
        self._secrets = secrets
        self._log_in = log_in
        self._ask = ask
        self._has_worked = False

    @cached_property
    def _auth(self) -> Table:
        return dict(self._config.reveal(self._config.actors[self._actor].auth_table))

    async def perform(self) -> Credential:
        with as_input_errors():
            try:
                credential = await self._obtain() if self._auth["type"] in _WAYS else self._fixed()
            except SignInError as error:
                raise self._explained(error) from None
            credential.headers = sendable(credential.headers, f"[actors.{self._actor}]")
        self._has_worked = True
        return credential

    def _fixed(self) -> Credential:
        credential = fixed_credential(self._auth, self._secrets.add)
        if not all(value.isprintable() for value in credential.query.values()):
            raise SignInError("its key holds a line break or control character", "`value`")
        return lasting(credential, lifetime_of(self._auth.get("token", "")))

    async def _obtain(self) -> Credential:
        """The shared code blocks, so it runs in a thread and hands each request back to the loop."""
        loop = asyncio.get_running_loop()

        def send(method: str, target: str, **parts: Any) -> httpx.Response:
            return asyncio.run_coroutine_threadsafe(self._send(method, target, **parts), loop).result()

        def hide(secret: str) -> None:
            loop.call_soon_threadsafe(self._secrets.add, secret)

        credential = await asyncio.to_thread(_WAYS[self._auth["type"]], self._auth, send, hide)
        if isinstance(credential, login.CookieCredential):
            credential.hide = self._secrets.add_issued  # of cookies that rotate, only the latest are kept
        return credential

    async def _send(
        self, method: str, target: str, headers: dict[str, str], json: Any = None, data: Any = None
    ) -> Response:
        if self._auth["type"] == "login":
            return await self._log_in(Call(ANONYMOUS, method, target, headers=headers, body=json, form=data))
        try:
            answer = await self._ask(self._config.url + target if target.startswith("/") else target, data, headers)
        except (BlockedError, httpx.InvalidURL) as fault:
            if self._has_worked:
                raise
            raise SignInError(f"its token URL gave no answer ({fault})", "`token_url`") from None
        for secret in credentials_in(answer.data):
            self._secrets.add_issued(secret)
        return answer

    def _explained(self, error: SignInError) -> InputError | UnavailableError:
        cause = self._secrets.mask(str(error))
        if self._has_worked and error.may_pass:
            return UnavailableError(f"{self._actor} could not sign in again: {cause}")
        cause = f"{cause} {one_line(self._secrets.mask(error.said), 160)}".strip()
        advice = f"Check {error.suspect} under [actors.{self._actor}]."
        return InputError(f"{self._actor} could not sign in: {cause}. {advice}")


@contextmanager
def as_input_errors() -> Iterator[None]:
    """The code that exported tests share knows nothing of explorer's errors."""
    try:
        yield
    except SettingError as error:
        raise InputError(str(error)) from None
