"""Getting an actor's credential, in each of the ways that the config offers."""

from __future__ import annotations

import asyncio
import re
import subprocess
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import httpx

from explorer.client.credentials import Credential, basic, lifetime_of, sendable
from explorer.client.messages import Call, Response
from explorer.config.auth import (
    BasicAuth,
    BearerAuth,
    CommandAuth,
    HeaderAuth,
    LoginAuth,
    OAuth2Auth,
    QueryAuth,
    TokenAuth,
    keys_of,
)
from explorer.config.settings import Config
from explorer.core.errors import BlockedError, InputError, UnavailableError
from explorer.core.json_paths import value_at
from explorer.core.secrets import MIN_ISSUED_LENGTH, Secrets, credentials_in
from explorer.core.text import one_line
from explorer.scenario.model import ANONYMOUS

LogIn = Callable[[Call], Awaitable[Response]]
AskForToken = Callable[[str, dict[str, str], dict[str, str]], Awaitable[Response]]  # URL, form, headers


class SignIn:
    """Signs one actor in, as often as it is asked to."""

    def __init__(self, actor: str, config: Config, secrets: Secrets, log_in: LogIn, ask: AskForToken) -> None:
        self._actor = actor
        self._config = config
        self._secrets = secrets
        self._log_in = log_in
        self._ask = ask
        self._has_worked = False
        self._client_in_form = False

    async def perform(self) -> Credential:
        credential = await self._obtain()
        sendable(credential.headers, f"[actors.{self._actor}]")
        credential.fixed_headers = {name: value.strip() for name, value in credential.fixed_headers.items()}
        self._has_worked = True
        return credential

    async def _obtain(self) -> Credential:
        reveal = self._config.reveal
        match self._config.actors[self._actor].auth:
            case BearerAuth(token=token):
                return Credential({"Authorization": f"Bearer {reveal(token)}"}, lifetime=lifetime_of(reveal(token)))
            case HeaderAuth(name=name, value=value):
                return Credential({name: reveal(value)})
            case QueryAuth(name=name, value=value):
                if not reveal(value).isprintable():
                    raise self._failure("its key holds a line break or control character", "`value`")
                return Credential(query={name: reveal(value)})
            case BasicAuth(username=username, password=password):
                self._secrets.add(encoded := basic(reveal(username), reveal(password)))
                return Credential({"Authorization": f"Basic {encoded}"})
            case OAuth2Auth() as grant:
                return await self._use_grant(grant)
            case CommandAuth() as command:
                return self._carry(Credential(), command, await asyncio.to_thread(self._run, command))
            case LoginAuth() as login:
                return await self._use_login(login)

    def _carry(self, credential: Credential, auth: TokenAuth, token: str, expires_in: Any = None) -> Credential:
        self._secrets.add(token)
        credential.fixed_headers[auth.header] = auth.prefix + token.removeprefix(auth.prefix)
        credential.lifetime = lifetime_of(token, expires_in)
        return credential

    async def _use_login(self, login: LoginAuth) -> Credential:
        credential = Credential(cookies={} if login.csrf or not login.token else None, csrf=login.csrf)
        fetch_csrf = Call(ANONYMOUS, "GET", login.csrf.path) if login.csrf and login.csrf.path else None
        if fetch_csrf:
            await self._send(credential, fetch_csrf)
        earlier = credential.csrf_token
        body, form = (revealed(self._config, part, login.numbers) for part in (login.json_body, login.form))
        answer = await self._send(credential, Call(ANONYMOUS, "POST", login.path, body=body, form=form))
        said = f"POST {login.path} answered {answer.status_code}"
        self._require_success(answer, said, "the path and credentials")
        if login.token:
            token = value_at(answer.data, tuple(login.token_path))
            if not isinstance(token, str) or not token:
                raise self._failure(f"{said}, but with no token at {login.token}", "`token`")
            beside = value_at(answer.data, tuple(login.token_path[:-1]))
            expires_in = beside.get("expires_in", beside.get("expiresIn")) if isinstance(beside, dict) else None
            self._carry(credential, login, token, expires_in)
        elif not credential.cookies:
            advice = 'If it returns a token, add token = "$.token".'
            raise InputError(f"{self._actor} could not sign in: {said} and set no cookie. {advice}")
        if fetch_csrf and credential.csrf_token == earlier:  # a new session often needs a new token
            await self._send(credential, fetch_csrf)
        if login.csrf and not credential.csrf_token:
            raise self._failure(f"{said}, but no CSRF token was found", "`csrf`")
        return credential

    async def _send(self, credential: Credential, call: Call) -> Response:
        headers = sendable(credential.headers, f"[actors.{self._actor}]")
        answer = await self._log_in(replace(call, headers=headers))
        credential.observe(answer)
        if credential.csrf and credential.csrf.from_field:
            found = value_at(answer.data, tuple(keys_of(credential.csrf.from_field)))
            credential.csrf_token = found if isinstance(found, str) else credential.csrf_token
        for value in (*(credential.cookies or {}).values(), credential.csrf_token):
            if len(value) >= MIN_ISSUED_LENGTH:
                self._secrets.add(value)
        return answer

    async def _use_grant(self, grant: OAuth2Auth) -> Credential:
        """Servers take the client's secret as HTTP Basic or in the form, and do not say which."""
        url = self._config.reveal(grant.token_url)
        url = self._config.url + url if url.startswith("/") else url
        try:
            answer = await self._request_token(url, grant)
            if answer.is_client_error and answer.status_code != httpx.codes.TOO_MANY_REQUESTS and not self._has_worked:
                self._client_in_form = True
                answer = await self._request_token(url, grant)
        except (BlockedError, httpx.InvalidURL) as fault:
            if self._has_worked:
                raise
            raise self._failure(f"its token URL gave no answer ({fault})", "`token_url`") from None
        for secret in credentials_in(answer.data):
            self._secrets.add_issued(secret)
        said = f"POST {url.partition('?')[0]} answered {answer.status_code}"
        self._require_success(answer, said, "`token_url`, the client's credentials and `scope`")
        if not isinstance(token := value_at(answer.data, ("access_token",)), str) or not token:
            raise self._failure(f"{said}, but with no access_token", "`token_url`")
        return self._carry(Credential(), grant, token, answer.data.get("expires_in"))

    async def _request_token(self, url: str, grant: OAuth2Auth) -> Response:
        reveal = self._config.reveal
        client = reveal(grant.model_dump(include={"client_id", "client_secret"}))
        form = {"grant_type": "client_credentials"}
        form |= reveal(grant.model_dump(include={"scope", "audience"}, exclude_none=True))
        if self._client_in_form:
            return await self._ask(url, form | client, {})
        self._secrets.add(encoded := basic(*(quote(client[key], safe="") for key in ("client_id", "client_secret"))))
        return await self._ask(url, form, {"Authorization": f"Basic {encoded}"})

    def _run(self, auth: CommandAuth) -> str:
        argv, program = self._config.reveal(auth.command), f"`{auth.command[0]}`"
        try:
            done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=auth.timeout)
        except subprocess.TimeoutExpired:
            raise self._failure(f"{program} did not end within {auth.timeout:g} s", "`command` and `timeout`") from None
        except (OSError, ValueError) as error:
            raise self._failure(f"{program} cannot be run ({getattr(error, 'strerror', error)})", "`command`") from None
        token = done.stdout.decode("utf-8-sig", errors="replace").strip()
        if done.returncode:
            self._secrets.add_issued(token)
            said = self._quoted(done.stderr.decode(errors="replace"))
            raise self._failure(f"{program} exited with {done.returncode} {said}".strip(), "`command`")
        if not re.fullmatch(r"\S+", token.removeprefix(auth.prefix)):
            raise self._failure(f"{program} printed {'more than a token' if token else 'nothing'}", "`command`")
        return token

    def _require_success(self, answer: Response, said: str, suspect: str) -> None:
        if self._has_worked and (answer.is_server_error or answer.status_code == httpx.codes.TOO_MANY_REQUESTS):
            raise UnavailableError(f"{self._actor} could not sign in again: {said}")
        if answer.is_error:
            raise self._failure(f"{said} {self._quoted(answer.content[:4000].decode(errors='replace'))}", suspect)

    def _quoted(self, text: str) -> str:
        return one_line(self._secrets.mask(text), 160)

    def _failure(self, cause: str, suspect: str) -> InputError:
        return InputError(f"{self._actor} could not sign in: {cause}. Check {suspect} under [actors.{self._actor}].")


def revealed(config: Config, table: dict[str, Any] | None, numbers: list[str]) -> Any:
    """A login's body with its secrets filled in, those named in `numbers` as numbers."""

    def fill(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return revealed(config, value, numbers)
        try:
            return int(config.reveal(value)) if key in numbers else config.reveal(value)
        except (TypeError, ValueError):
            raise InputError(f"The login's `{key}` is under `numbers`, but is no whole number. Check it.") from None

    return table and {key: fill(key, value) for key, value in table.items()}
