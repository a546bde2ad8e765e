"""An httpx client for one actor, signed in."""

import base64
import os
import ssl
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx

from .secrets import SHORT, hide, reveal
from .state import BlockedError, current, describe

DROPPED = 599  # the status given to a connection that closed without an answer
UNAVAILABLE = frozenset({429, 502, 503, 504})
WRONG = "not-a-valid-credential"

# Hears of each stage of the requests that this thread sends.
trace: ContextVar[Callable[[str, Any], None] | None] = ContextVar("trace", default=None)


class Client(httpx.Client):
    """Stays under the base URL, keeps only a login's cookies, and answers a dropped connection with a 599."""

    def __init__(self, settings: dict[str, Any]) -> None:
        # A kept connection that the server has closed would look like a dropped one.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
        url = os.environ.get("EXPLORER_BASE_URL") or settings["url"]
        super().__init__(
            base_url=url,
            headers=reveal(settings["headers"]),
            # httpx's jar would withhold a Secure cookie from a local server, so `send` keeps the cookies.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            timeout=settings["timeout"],
            transport=httpx.HTTPTransport(verify=_tls_context(url.startswith("https:")), limits=limits),
        )
        self._session: dict[str, str] = {}

    def build_request(self, method: str, url: httpx.URL | str, **options: Any) -> httpx.Request:
        target = httpx.URL(f"{str(self.base_url).removesuffix('/')}{url}")
        path = target.raw_path.partition(b"?")[0]
        if not str(target).startswith(str(self.base_url)) or b"//" in path:
            raise BlockedError(f"{method} {url} was not sent: it leaves the base URL or has an empty segment.")
        if params := options.pop("params", None):
            target = target.copy_merge_params(params)
        return super().build_request(method, target, **options)

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        if current.unavailable:
            return current.unavailable
        if listener := trace.get():
            request.extensions["trace"] = listener
        try:
            response = super().send(request, **options)
        except (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError):
            return httpx.Response(DROPPED, text="The connection was dropped.", request=request)
        except httpx.TransportError as error:
            advice = "Is the API running, and is EXPLORER_BASE_URL right?"
            raise BlockedError(f"{request.method} {request.url} got no answer: {error!r}. {advice}") from None
        if response.status_code in UNAVAILABLE:
            current.unavailable = response
        if self._session:
            self._keep_cookies(response)
        return response

    def sign_in(self, auth: dict[str, Any]) -> None:
        auth = reveal(auth)
        match auth["type"]:
            case "bearer":
                self.headers["Authorization"] = f"Bearer {auth['token']}"
            case "basic":
                pair = f"{auth['username']}:{auth['password']}".encode()
                self.headers["Authorization"] = f"Basic {hide(base64.b64encode(pair).decode())}"
            case "header":
                self.headers[auth["name"]] = auth["value"]
            case "login" if "token" in auth:
                self.headers[auth["header"]] = auth["prefix"] + hide(_token(self._log_in(auth), auth["token"]))
            case "login":
                self._keep_cookies(self._log_in(auth))
                if not self._session:
                    raise BlockedError(f"The login at {auth['path']} set no cookie. Check api_settings.py.")

    def sign_in_wrongly(self, auth: dict[str, Any]) -> None:
        """Carry a wrong credential of the same kind as `auth`."""
        match auth["type"]:
            case "header":
                self.headers[auth["name"]] = auth["value"].partition("${")[0] + WRONG
            case "login" if "token" in auth:
                self.headers[auth["header"]] = auth["prefix"] + WRONG
            case "login":  # only a real login tells the cookies' names
                names = _cookies(self._log_in(reveal(auth)))
                self.headers["Cookie"] = "; ".join(f"{name}={WRONG}" for name in names)
            case kind:
                self.sign_in({"type": kind, "token": WRONG, "username": "no-such-user", "password": WRONG})

    def _keep_cookies(self, response: httpx.Response) -> None:
        self._session |= _cookies(response)
        self.headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in self._session.items())

    def _log_in(self, auth: dict[str, Any]) -> httpx.Response:
        response = self.post(auth["path"], json=auth.get("json"), data=auth.get("form"))
        if response.is_error:
            raise BlockedError(f"The login failed: {describe(response)}. Check the credentials in the environment.")
        return response


@cache
def _tls_context(is_needed: bool) -> ssl.SSLContext:
    # Loading the trusted certificates takes 50 ms, which plain HTTP need not pay.
    return httpx.create_ssl_context() if is_needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _cookies(response: httpx.Response) -> dict[str, str]:
    pairs = (line.partition(";")[0].partition("=") for line in response.headers.get_list("set-cookie"))
    cookies = {name.strip(): value.strip() for name, _, value in pairs}
    return {name: hide(value) if len(value) >= SHORT else value for name, value in cookies.items()}


def _token(response: httpx.Response, keys: list[str | int]) -> str:
    try:
        found = response.json()
        for key in keys:
            found = found[key]
    except (LookupError, TypeError, ValueError):
        raise BlockedError(f"The login's answer has no token at {keys}. Check api_settings.py.") from None
    return str(found)
