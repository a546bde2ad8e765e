"""Turning a request and its answer into a record that holds no secret."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import httpx

from explorer.client.decoding import parse_json
from explorer.client.messages import OWN_COOKIES, Response
from explorer.config.auth import HeaderAuth, LoginAuth, QueryAuth, TokenAuth, keys_of
from explorer.config.settings import Config
from explorer.core.failures import failure_in
from explorer.core.json_paths import value_at
from explorer.core.secrets import MASK, Secrets, credentials_in, is_secret_name, without_secrets
from explorer.records.model import Exchange
from explorer.scenario.encoding import ACCEPT
from explorer.scenario.model import INVALID
from explorer.signin.credential import WRONG
from explorer.signin.login import cookies_of

MAX_STORED_BODY = 64_000

_ROUTINE_HEADERS = frozenset({"host", "accept-encoding", "user-agent", "content-length", "date", "server"})


class Recorder:
    def __init__(self, config: Config, secrets: Secrets) -> None:
        self._secrets = secrets
        self._config = config
        methods = [actor.auth for actor in config.actors.values()]
        logins = [method for method in methods if isinstance(method, LoginAuth)]
        csrfs = [login.csrf for login in logins if login.csrf]
        fields = [login.token for login in logins] + [csrf.from_field for csrf in csrfs]
        self._token_paths = [tuple(keys_of(field)) for field in fields if field]
        self._login_paths = {login.path for login in logins} | {csrf.path for csrf in csrfs}
        names = [m.name for m in methods if isinstance(m, HeaderAuth)]
        names += [m.header for m in methods if isinstance(m, TokenAuth)]
        names += [name for csrf in csrfs for name in (csrf.header, csrf.from_header) if name]
        names += [login.token_header for login in logins if login.token_header]
        self._credential_headers = {name.lower() for name in names}

    def complete(self, exchange: Exchange, request: httpx.Request, answer: Response | None) -> None:
        """Fill in the headers and bodies."""
        if answer:
            self._learn(exchange, answer)
            exchange.status = answer.status_code
            exchange.response_headers = self._headers(answer.headers)
            exchange.response_body = self._body(
                _masked_json(answer.content, answer.data, is_refusal=not answer.is_success)
            )
            if answer.is_server_error and (failure := failure_in(self._secrets.mask(answer.text))):
                exchange.failure = str(failure)
        exchange.target = self._target(exchange)
        exchange.traceback = self._secrets.mask(exchange.traceback)  # again, with what the answer has taught
        exchange.fault = self._secrets.mask(exchange.fault)
        exchange.request_headers = self._headers(request.headers)
        if own_cookies := request.extensions.get(OWN_COOKIES):
            exchange.request_headers["cookie"] = self._cookies(request.headers["cookie"], own_cookies)
        sent = None
        with suppress(ValueError):
            sent = parse_json(request.content)
        exchange.request_body = self._body(_masked_json(request.content, sent, is_refusal=False))

    def _target(self, exchange: Exchange) -> str:
        """Without the key that an actor adds to the query: like a header, it goes with the actor."""
        target = self._secrets.mask(exchange.target)
        actor = self._config.actors.get(self._config.default_actor if exchange.actor == INVALID else exchange.actor)
        if actor and isinstance(actor.auth, QueryAuth):
            pair = f"{quote(actor.auth.name, safe='')}={WRONG if exchange.actor == INVALID else MASK}"
            return target.removesuffix(f"&{pair}").removesuffix(f"?{pair}")
        return target

    def _learn(self, exchange: Exchange, answer: Response) -> None:
        issued = [*credentials_in(answer.data, with_phrases=answer.is_success), *cookies_of(answer).values()]
        issued += [value for name, value in answer.headers.items() if is_secret_name(name) and " " not in value]
        for secret in issued:
            self._secrets.add_issued(secret)
        if answer.is_success and exchange.target.partition("?")[0] in self._login_paths:
            remember = self._secrets.add if exchange.purpose == "login" else self._secrets.add_issued
            for path in self._token_paths:
                if isinstance(token := value_at(answer.data, path), str):
                    remember(token)

    def _headers(self, headers: httpx.Headers) -> dict[str, str]:
        return {
            name: MASK if name in self._credential_headers else self._secrets.mask_header(name, value)
            for name, value in headers.items()
            if name not in _ROUTINE_HEADERS and (name, value) != ("accept", ACCEPT)
        }

    def _cookies(self, sent: str, own: str) -> str:
        """The cookies that a step added, after one mask for any that the actor held."""
        shown = [] if sent == own else [MASK]
        for pair in own.split("; "):
            name, _, value = pair.partition("=")
            shown.append(f"{self._secrets.mask(name)}={self._secrets.mask_header(name, value)}")
        return "; ".join(shown)

    def _body(self, content: bytes) -> str:
        if b"\0" in content[:1000]:
            return f"[{len(content):,} bytes of binary data]"
        # Masked with a margin, so that the cut cannot leave half a secret behind.
        text = self._secrets.mask(content[: 2 * MAX_STORED_BODY].decode(errors="replace"))
        if len(content) <= MAX_STORED_BODY:
            return text
        return f"{text[:MAX_STORED_BODY]}… [{len(content):,} bytes in all]"


def _masked_json(content: bytes, data: Any, *, is_refusal: bool) -> bytes:
    """A body with no secret's name in it keeps its own spelling."""
    masked = without_secrets(data, keeps_messages=is_refusal)
    return content if masked == data else json.dumps(masked, ensure_ascii=False).encode(errors="replace")
