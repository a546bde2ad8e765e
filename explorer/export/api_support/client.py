"""An httpx client for one actor, signed in."""

import os
from collections.abc import Callable
from contextvars import ContextVar
from http import HTTPStatus
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from .connections import advice, transport
from .credentials import Credential, sendable
from .encoding import ACCEPT, cookie_header, form_options, header_texts, query_texts
from .outcomes import judged
from .secrets import reveal
from .state import BlockedError, current, describe

DROPPED = 599  # the status given to a connection that closed without an answer
UNAVAILABLE = frozenset({429, 502, 503, 504})

# Hears of each stage of the requests that this thread sends.
trace: ContextVar[Callable[[str, Any], None] | None] = ContextVar("trace", default=None)


class Client(httpx.Client):
    """Stays under the base URL, keeps only a login's cookies, and answers a dropped connection with a 599."""

    def __init__(self, settings: dict[str, Any]) -> None:
        url = os.environ.get("EXPLORER_BASE_URL") or settings["url"]
        super().__init__(
            base_url=url,
            headers={"Accept": ACCEPT},
            # httpx's jar would withhold a Secure cookie from a local server, so `send` keeps the cookies.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            timeout=settings["timeout"],
            transport=transport(settings, url),
        )
        self.headers.update(sendable(reveal(settings["headers"])))
        self.settings = settings
        self.credential = Credential()
        self.renew: Callable[[], Credential] | None = None
        self.was_refused = False

    def request(self, method: str, url: httpx.URL | str, **options: Any) -> httpx.Response:
        """As in httpx, but without its warning against the cookies of a single request."""
        sending = {key: options.pop(key) for key in ("auth", "follow_redirects") if key in options}
        return self.send(self.build_request(method, url, **options), **sending)

    def build_request(self, method: str, url: httpx.URL | str, **options: Any) -> httpx.Request:
        target = httpx.URL(f"{str(self.base_url).removesuffix('/')}{url}")
        path = target.raw_path.partition(b"?")[0]
        if not str(target).startswith(str(self.base_url)) or b"//" in path:
            raise BlockedError(f"{method} {url} was not sent: it leaves the base URL or has an empty segment.")
        params = options.pop("params", None)
        if params := query_texts(params) if isinstance(params, dict) else params:
            target = target.copy_merge_params(params)
        query = self.credential.query
        if query and not any(name in target.params for name in query):
            parts = (target.query, urlencode(query, quote_via=quote).encode())
            target = target.copy_with(query=b"&".join(filter(None, parts)))
        headers = httpx.Headers(self.credential.headers)
        form, files = options.get("data") or {}, options.get("files")
        if isinstance(form, dict) and isinstance(files, dict | None):
            body, body_headers = form_options(form, files)
            options |= {"data": None, "files": None} | body
            headers.update(body_headers)
        own = options.pop("headers", None)
        headers.update(header_texts(own) if isinstance(own, dict) else own)
        cookies = options.pop("cookies", None) or {}
        if cookie_header("", cookies):
            headers["Cookie"] = cookie_header(headers.get("Cookie", self.headers.get("Cookie", "")), cookies)
        return super().build_request(method, target, headers=headers, **options)

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        if current.unavailable:
            return current.unavailable
        if listener := trace.get():
            request.extensions["trace"] = listener
        try:
            response = super().send(request, **options)
        except httpx.TransportError as error:
            remedy = advice(error)
            if not remedy and isinstance(error, httpx.RemoteProtocolError | httpx.ReadError | httpx.WriteError):
                return httpx.Response(DROPPED, text="The connection was dropped.", request=request)
            remedy = remedy or "Is the API running, and is EXPLORER_BASE_URL right?"
            raise BlockedError(f"{request.method} {request.url} got no answer: {error!r}. {remedy}") from None
        if response.status_code in UNAVAILABLE and response.status_code not in current.judges:
            current.unavailable = response
        self.credential.observe(response)
        self._check_refusal(response)
        return judged(response)

    def refresh(self) -> bool:
        """Signs in again if the credential was refused or is about to expire, and says whether it did."""
        if not self.renew or not (self.was_refused or self.credential.is_due):
            return False
        renew, self.renew = self.renew, None  # a sign-in that fails is not repeated
        self.credential, self.renew, self.was_refused = renew(), renew, False
        return True

    def _check_refusal(self, response: httpx.Response) -> None:
        if response.status_code == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED and self.settings.get("proxy"):
            raise BlockedError("The proxy answered 407. Check `proxy` in api_settings.py.")
        self.was_refused |= response.status_code == HTTPStatus.UNAUTHORIZED
        if response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) and self.credential.has_expired:
            raise BlockedError(f"The actor's token has expired: {describe(response)}. Use one that lasts longer.")
