"""Getting an actor's credential, in each of the ways that api_settings.py offers."""

import base64
import re
import subprocess
from typing import Any
from urllib.parse import quote

import httpx

from .client import Client
from .connections import advice, transport
from .credentials import Credential, lifetime_of
from .secrets import hide, mask, reveal
from .state import BlockedError, describe

RENEWABLE = ("login", "oauth2", "command")
WRONG = "not-a-valid-credential"

Table = dict[str, Any]


def sign_in(settings: Table, auth: Table) -> Credential:
    auth = reveal(auth)
    match auth["type"]:
        case "bearer":
            return _carry(Credential(), {"header": "Authorization", "prefix": "Bearer "}, auth["token"])
        case "basic":
            return Credential(_basic(auth["username"], auth["password"]))
        case "header":
            return Credential({auth["name"]: auth["value"]})
        case "query":
            return Credential(query={auth["name"]: auth["value"]})
        case "command":
            return _carry(Credential(), auth, _run(auth))
        case "oauth2":
            return _use_grant(settings, auth)
    with Client(settings) as client:
        return _log_in(client, auth)


def sign_in_wrongly(settings: Table, auth: Table) -> Credential:
    """A wrong credential of the same kind as `auth`."""
    match auth["type"]:
        case "basic":
            return Credential(_basic("no-such-user", WRONG))
        case "header":
            return Credential({auth["name"]: auth["value"].partition("${")[0] + WRONG})
        case "query":
            return Credential(query={auth["name"]: WRONG})
        case "login" if "token" not in auth:
            # Only a real login tells the cookies' names. Its CSRF token stays, so a refusal is about the session.
            real = sign_in(settings, auth)
            kept = real.csrf.get("from_cookie")
            real.cookies = {name: value if name == kept else WRONG for name, value in (real.cookies or {}).items()}
            return Credential(real.headers)
    return Credential({auth.get("header", "Authorization"): auth.get("prefix", "Bearer ") + WRONG})


def _basic(username: str, password: str) -> dict[str, str]:
    encoded = base64.b64encode(f"{username}:{password}".encode()).decode()
    return {"Authorization": f"Basic {hide(encoded)}"}


def _carry(credential: Credential, auth: Table, token: str, expires_in: Any = None) -> Credential:
    credential.fixed_headers[auth["header"]] = auth["prefix"] + hide(token.removeprefix(auth["prefix"]))
    credential.lifetime = lifetime_of(token, expires_in)
    return credential


def _log_in(client: Client, auth: Table) -> Credential:
    csrf = auth.get("csrf", {})
    credential = client.credential = Credential(cookies={} if csrf or "token" not in auth else None, csrf=csrf)

    def read_csrf(response: httpx.Response) -> None:
        if "from_field" in csrf and (token := _found(response, csrf["from_field"])):
            credential.csrf_token = hide(str(token))

    if "path" in csrf:
        read_csrf(client.get(csrf["path"]))
    earlier = credential.csrf_token
    response = client.post(auth["path"], json=_typed(auth.get("json"), auth.get("numbers", [])), data=auth.get("form"))
    read_csrf(response)
    if response.is_error:
        raise BlockedError(f"The login failed: {describe(response)}. Check the credentials in the environment.")
    if "token" in auth:
        if not (token := _found(response, auth["token"])):
            raise BlockedError(f"The login's answer has no token at {auth['token']}. Check api_settings.py.")
        lifetimes = (_found(response, [*auth["token"][:-1], key]) for key in ("expires_in", "expiresIn"))
        _carry(credential, auth, str(token), next(filter(None, lifetimes), None))
    elif not credential.cookies:
        raise BlockedError(f"The login at {auth['path']} set no cookie. Check api_settings.py.")
    if "path" in csrf and credential.csrf_token == earlier:  # a new session often needs a new token
        read_csrf(client.get(csrf["path"]))
    if csrf and not credential.csrf_token:
        raise BlockedError(f"The login at {auth['path']} gave no CSRF token. Check `csrf` in api_settings.py.")
    return credential


def _typed(body: Any, numbers: list[str]) -> Any:
    if not isinstance(body, dict):
        return body
    return {key: int(value) if key in numbers else _typed(value, numbers) for key, value in body.items()}


def _use_grant(settings: Table, auth: Table) -> Credential:
    """Servers take the client's secret as HTTP Basic or in the form, and do not say which."""
    with Client(settings) as api:
        url = api.build_request("POST", auth["token_url"]).url if auth["token_url"][0] == "/" else auth["token_url"]
        is_home = httpx.URL(url).copy_with(raw_path=b"/") == api.base_url.copy_with(raw_path=b"/")
        headers = api.headers if is_home else {}
    identity = {key: auth[key] for key in ("client_id", "client_secret")}
    form = {"grant_type": "client_credentials"} | {key: auth[key] for key in ("scope", "audience") if key in auth}
    try:
        with httpx.Client(transport=transport(settings, str(url)), headers=headers, timeout=settings["timeout"]) as web:
            response = web.post(url, data=form, headers=_basic(*(quote(part, safe="") for part in identity.values())))
            if response.is_client_error and response.status_code != httpx.codes.TOO_MANY_REQUESTS:
                response = web.post(url, data=form | identity)
    except httpx.TransportError as error:
        raise BlockedError(f"The token URL gave no answer: {error!r}. {advice(error) or 'Check it.'}") from None
    if not response.is_success or not (token := _found(response, ["access_token"])):
        raise BlockedError(f"No token was granted: {describe(response)}. Check the credentials in the environment.")
    return _carry(Credential(), auth, str(token), _found(response, ["expires_in"]))


def _run(auth: Table) -> str:
    failed = f"The command `{auth['command'][0]}` gave no token"
    try:
        done = subprocess.run(
            auth["command"], stdin=subprocess.DEVNULL, capture_output=True, timeout=auth["timeout"], check=False
        )
    except subprocess.TimeoutExpired:
        raise BlockedError(f"{failed} within {auth['timeout']:g} s. Check api_settings.py.") from None
    except OSError as error:
        raise BlockedError(f"{failed}: {error.strerror}. Check api_settings.py.") from None
    token = hide(done.stdout.decode("utf-8-sig", errors="replace").strip())
    if done.returncode:
        raise BlockedError(f"{failed}: it exited with {done.returncode}. {mask(done.stderr.decode(errors='replace'))}")
    if not re.fullmatch(r"\S+", token.removeprefix(auth["prefix"])):
        raise BlockedError(f"{failed}: it must print the token and nothing else.")
    return token


def _found(response: httpx.Response, keys: list[str | int]) -> Any:
    try:
        found = response.json()
        for key in keys:
            found = found[key]
    except (LookupError, TypeError, ValueError):
        return None
    return found
