"""Posting credentials to the API, for a token or for cookies."""

import re
import time
from dataclasses import dataclass, field
from email.utils import parsedate
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx

from explorer.signin.credential import WRONG, Credential, Hide, SettingError, Table, sendable
from explorer.signin.tokens import Send, SignInError, carrying, found_in, require_accepted

MIN_SECRET_COOKIE = 8  # a shorter value is a preference, such as a theme


@dataclass(eq=False, repr=False)
class CookieCredential(Credential):
    cookies: dict[str, str] = field(default_factory=dict)
    csrf: Table = field(default_factory=dict)
    csrf_token: str = ""
    hide: Hide = str

    def observe(self, response: httpx.Response) -> None:
        fresh: dict[str, str] = {}
        for line in response.headers.get_list("set-cookie"):
            name, value = _cookie_in(line)
            if not _is_deletion(line):
                self.cookies[name] = fresh[name] = value
            elif name not in fresh:  # or else it deletes a namesake under another path
                self.cookies.pop(name, None)
        if "from_cookie" in self.csrf:
            self.csrf_token = unquote(self.cookies.get(self.csrf["from_cookie"], ""))
        elif "from_header" in self.csrf:
            self.csrf_token = response.headers.get(self.csrf["from_header"], self.csrf_token)
        for value in (*self.cookies.values(), self.csrf_token):
            if len(value) >= MIN_SECRET_COOKIE:
                self.hide(value)
        self.headers.pop("Cookie", None)
        self.headers |= self._headers_with(self.cookies)

    def spoilt(self) -> Credential:
        """With wrong cookies. The CSRF token stays right, so that a refusal is about the session."""
        kept = self.csrf.get("from_cookie")
        cookies = {name: value if name == kept else WRONG for name, value in self.cookies.items()}
        return Credential(self._headers_with(cookies))

    def _headers_with(self, cookies: dict[str, str]) -> dict[str, str]:
        headers = {}
        if cookies:
            headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in cookies.items())
        if self.csrf_token:
            headers[self.csrf["header"]] = self.csrf_token
        return headers


def obtain(auth: Table, send: Send, hide: Hide) -> Credential:
    csrf = auth.get("csrf", {})
    session = CookieCredential(csrf=csrf, hide=hide)

    def exchange(method: str, path: str, **body: Any) -> httpx.Response:
        response = send(method, path, headers=sendable(session.headers, "the login"), **body)
        if method == "GET" and response.is_server_error:  # or it would look like a refused login
            require_accepted(response, f"GET {path}", "`csrf`")
        if "from_field" in csrf and isinstance(token := found_in(response, csrf["from_field"]), str):
            session.csrf_token = token
        session.observe(response)
        return response

    if "path" in csrf:
        exchange("GET", csrf["path"])
    earlier, numbers = session.csrf_token, auth.get("numbers", [])
    request = f"POST {auth['path']}"
    response = exchange("POST", auth["path"], json=with_numbers(auth.get("json"), numbers), data=auth.get("form"))
    require_accepted(response, request, "the path and credentials")
    answered = f"{request} answered {response.status_code}"
    if response.is_redirect and urlsplit(response.headers.get("location", "")).path == response.request.url.path:
        raise SignInError(f"{answered}, and leads back to the login", "the credentials")
    gives_token = "token" in auth or "token_header" in auth
    credential = session if csrf or not gives_token else Credential()
    if gives_token:
        _carry_token(credential, auth, response, answered, hide)
    elif not any(session.cookies.values()):
        raise SignInError(f"{answered} and set no cookie", 'whether it needs token = "$.token"')
    if "path" in csrf and session.csrf_token == earlier:  # a new session often needs a new token
        exchange("GET", csrf["path"])
    if csrf and not session.csrf_token:
        raise SignInError(f"{answered}, but no CSRF token was found", "`csrf`")
    return credential


def _carry_token(credential: Credential, auth: Table, response: httpx.Response, answered: str, hide: Hide) -> None:
    if name := auth.get("token_header"):
        if not (token := response.headers.get(name)):
            raise SignInError(f"{answered}, but with no {name} header", "`token_header`")
        carrying(credential, auth, token.split()[-1], hide)  # without a scheme such as Bearer
        return
    keys = auth["token"]
    token = found_in(response, keys)
    if not (token and isinstance(token, str)):
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
        body = found_in(response, [])
        offered = f" (its keys are {', '.join(list(body)[:8])})" if body and isinstance(body, dict) else ""
        raise SignInError(f"{answered}, but with no token at ${place}{offered}", "`token`")
    expires_in = found_in(response, [*keys[:-1], "expires_in"]) or found_in(response, [*keys[:-1], "expiresIn"])
    carrying(credential, auth, token, hide, expires_in)


def cookies_of(response: httpx.Response) -> dict[str, str]:
    return dict(map(_cookie_in, response.headers.get_list("set-cookie")))


def _cookie_in(line: str) -> tuple[str, str]:
    name, _, value = line.partition(";")[0].partition("=")
    return name.strip(), value.strip()


def _is_deletion(line: str) -> bool:
    """A server deletes a cookie by setting it with a lifetime that is over."""
    if age := re.search(r"(?i);\s*max-age\s*=\s*(-?\d{1,20})", line):
        return int(age[1]) <= 0
    expires = re.search(r"(?i);\s*expires\s*=([^;]*)", line)
    moment = parsedate(expires[1]) if expires else None
    return moment is not None and moment[:6] < time.gmtime()[:6]


def with_numbers(body: Any, numbers: list[str], name: str = "") -> Any:
    """A variable holds text, so the fields named in `numbers` are turned back."""
    if isinstance(body, dict):
        return {key: with_numbers(value, numbers, key) for key, value in body.items()}
    try:
        return int(body) if name in numbers else body
    except (TypeError, ValueError):
        raise SettingError(f"The login's `{name}` is under `numbers`, but is no whole number. Check it.") from None
