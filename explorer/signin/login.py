"""Posting credentials to the API, for a token or for cookies."""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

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
        self.cookies |= cookies_of(response)
        if "from_cookie" in self.csrf:
            self.csrf_token = unquote(self.cookies.get(self.csrf["from_cookie"], ""))
        elif "from_header" in self.csrf:
            self.csrf_token = response.headers.get(self.csrf["from_header"], self.csrf_token)
        for value in (*self.cookies.values(), self.csrf_token):
            if len(value) >= MIN_SECRET_COOKIE:
                self.hide(value)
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
    credential = session if csrf or "token" not in auth else Credential()
    if "token" in auth:
        _carry_token(credential, auth, response, answered, hide)
    elif not session.cookies:
        raise SignInError(f"{answered} and set no cookie", 'whether it needs token = "$.token"')
    if "path" in csrf and session.csrf_token == earlier:  # a new session often needs a new token
        exchange("GET", csrf["path"])
    if csrf and not session.csrf_token:
        raise SignInError(f"{answered}, but no CSRF token was found", "`csrf`")
    return credential


def _carry_token(credential: Credential, auth: Table, response: httpx.Response, answered: str, hide: Hide) -> None:
    keys = auth["token"]
    token = found_in(response, keys)
    if not (token and isinstance(token, str)):
        place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys)
        raise SignInError(f"{answered}, but with no token at ${place}", "`token`")
    expires_in = found_in(response, [*keys[:-1], "expires_in"]) or found_in(response, [*keys[:-1], "expiresIn"])
    carrying(credential, auth, token, hide, expires_in)


def cookies_of(response: httpx.Response) -> dict[str, str]:
    pairs = (line.partition(";")[0].partition("=") for line in response.headers.get_list("set-cookie"))
    return {name.strip(): value.strip() for name, _, value in pairs}


def with_numbers(body: Any, numbers: list[str], name: str = "") -> Any:
    """A variable holds text, so the fields named in `numbers` are turned back."""
    if isinstance(body, dict):
        return {key: with_numbers(value, numbers, key) for key, value in body.items()}
    try:
        return int(body) if name in numbers else body
    except (TypeError, ValueError):
        raise SettingError(f"The login's `{name}` is under `numbers`, but is no whole number. Check it.") from None
