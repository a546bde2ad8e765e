"""An httpx client for one actor, signed in."""

import os
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from http.cookiejar import CookieJar, DefaultCookiePolicy
from importlib import import_module
from typing import Any

import httpx

from explorer.export.helpers.secrets import hide, reveal
from explorer.export.helpers.state import BlockedError, current, describe
from explorer.scenario.encoding import ACCEPT, cookie_header, form_options, header_texts, query_texts
from explorer.signin.advice import misconfiguration
from explorer.signin.connections import proxy_for, tls_context
from explorer.signin.credential import RENEWABLE, Credential, Table, fixed_credential, sendable, wrong_credential

DROPPED = 599  # the status given to a connection that closed without an answer
BROKEN = (httpx.RemoteProtocolError, httpx.ReadError, httpx.WriteError)
FILE_SETTINGS = ("ca_bundle", "client_cert", "client_key")

# Hears of each stage of the requests that this thread sends.
trace: ContextVar[Callable[[str, Any], None] | None] = ContextVar("trace", default=None)
_shared_tls = cache(tls_context)  # loading the trusted certificates takes 50 ms


def transport(settings: Table) -> httpx.HTTPTransport:
    files = [reveal(settings.get(key)) for key in FILE_SETTINGS]
    tls = _shared_tls(settings.get("insecure", False), *files)
    proxy = reveal(settings.get("proxy"))
    # A kept connection that the server has closed would look like a dropped one.
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    through = proxy_for(proxy, tls, hide) if proxy else None
    return httpx.HTTPTransport(verify=tls, proxy=through, limits=limits)


class Client(httpx.Client):
    """Stays under the base URL, and answers a dropped connection with a 599."""

    def __init__(self, settings: Table, actor: str = "anonymous") -> None:
        super().__init__(
            base_url=os.environ.get("EXPLORER_BASE_URL") or settings["url"],
            headers={"Accept": ACCEPT},
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            timeout=settings["timeout"],
            transport=transport(settings),
        )
        self.headers.update(sendable(reveal(settings["headers"]), "the settings"))
        self.settings, self.actor = settings, actor
        self.was_refused = False
        self.may_renew = settings["actors"].get(actor, {}).get("type") in RENEWABLE
        self.credential = Credential() if actor == "anonymous" else self._sign_in()

    def _sign_in(self) -> Credential:
        is_wrong = self.actor == "invalid"
        actor = self.settings["default_actor"] if is_wrong else self.actor
        auth = self.settings["actors"].get(actor, {"type": "bearer"})
        if is_wrong and (auth["type"] != "login" or "header" in auth):
            return wrong_credential(auth)
        if actor not in self.settings["actors"]:
            raise BlockedError(f"api_settings.py has no actor `{actor}`. Add it.")
        if auth["type"] not in RENEWABLE:
            return fixed_credential(reveal(auth), hide)
        way = import_module(f"api_{auth['type']}")
        credential = way.sign_in(way.obtain, reveal(auth), self)
        return credential.spoilt() if is_wrong else credential  # type: ignore[no-any-return]

    def refresh(self) -> bool:
        """Signs in again if that is due, and says whether it did."""
        is_due = self.was_refused or time.time() >= self.credential.due
        if not (self.may_renew and is_due):
            return False
        self.may_renew = self.was_refused = False  # a failed sign-in is not repeated
        self.credential, self.may_renew = self._sign_in(), True
        return True

    def request(self, method: str, url: Any, **options: Any) -> httpx.Response:
        """As in httpx, without its warning against one request's cookies."""
        sending = options.keys() & {"auth", "follow_redirects"}
        own = {key: options.pop(key) for key in sending}
        return self.send(self.build_request(method, url, **options), **own)

    def build_request(self, method: str, url: Any, **options: Any) -> httpx.Request:
        target = httpx.URL(f"{str(self.base_url).removesuffix('/')}{url}")
        path = target.raw_path.partition(b"?")[0]
        if not str(target).startswith(str(self.base_url)) or b"//" in path:
            raise BlockedError(f"{url} leaves the base URL, or has an empty segment.")
        params = options.pop("params", None)
        if params := query_texts(params) if isinstance(params, dict) else params:
            target = target.copy_merge_params(params)
        headers = httpx.Headers(sendable(self.credential.headers, self.actor))
        form, files = options.get("data") or {}, options.get("files")
        if isinstance(form, dict) and isinstance(files, dict | None):
            body, body_headers = form_options(form, files)
            options |= {"data": None, "files": None} | body
            headers.update(body_headers)
        headers.update(header_texts(dict(options.pop("headers", None) or {})))
        if cookie_header("", cookies := options.pop("cookies", None) or {}):
            held = headers.get("Cookie", self.headers.get("Cookie", ""))
            headers["Cookie"] = cookie_header(held, cookies)
        request = super().build_request(method, target, headers=headers, **options)
        self.credential.add_query(request)
        return request

    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        if current.outage:
            return current.outage
        request.extensions["trace"] = trace.get()
        try:
            response = super().send(request, **options)
        except httpx.TransportError as error:
            if isinstance(error, BROKEN) and not misconfiguration(error):
                return httpx.Response(DROPPED, text=repr(error), request=request)
            cause = misconfiguration(error) or f"{error!r}. Check EXPLORER_BASE_URL"
            raise BlockedError(f"{request.url} gave no answer: {cause}.") from None
        self._note(response)
        return response

    def _note(self, response: httpx.Response) -> None:
        status = response.status_code
        if status == httpx.codes.PROXY_AUTHENTICATION_REQUIRED and self.settings["proxy"]:
            raise BlockedError("The proxy answered 407. Check `proxy`.")
        if status in (401, 403) and self.credential.has_expired:
            raise BlockedError(f"The actor's token has expired: {describe(response)}.")
        if status in current.outage_statuses:
            current.outage = response
        self.was_refused |= status == httpx.codes.UNAUTHORIZED
        self.credential.observe(response)
        if current.judge:
            current.judge(response)
