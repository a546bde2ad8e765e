"""OAuth2's client credentials and password grants."""

from urllib.parse import quote

import httpx

from explorer.signin.credential import Credential, Hide, Table, basic_header
from explorer.signin.tokens import Send, SignInError, carrying, found_in, require_accepted


def obtain(auth: Table, send: Send, hide: Hide) -> Credential:
    response = _ask_for_token(auth, send, hide)
    request = f"POST {auth['token_url'].partition('?')[0]}"
    require_accepted(response, request, "`token_url`, the credentials and `scope`")
    token = found_in(response, ["access_token"])
    if not (token and isinstance(token, str)):
        raise SignInError(f"{request} answered {response.status_code}, but with no access_token", "`token_url`")
    return carrying(Credential(), auth, token, hide, found_in(response, ["expires_in"]))


def _ask_for_token(auth: Table, send: Send, hide: Hide) -> httpx.Response:
    """Servers take the client's secret as HTTP Basic or in the form, and do not say which. `auth` remembers."""
    client = {key: auth[key] for key in ("client_id", "client_secret") if key in auth}
    form = {"grant_type": "password" if "username" in auth else "client_credentials"}
    form |= {key: auth[key] for key in ("username", "password", "scope", "audience") if key in auth}
    if "client_secret" in client and not auth.get("in_form"):
        name, secret = (quote(part, safe="") for part in client.values())
        response = send("POST", auth["token_url"], data=form, headers=basic_header(name, secret, hide))
        is_refused = response.is_client_error and response.status_code != httpx.codes.TOO_MANY_REQUESTS
        is_refused &= found_in(response, ["error"]) != "invalid_grant"  # a wrong password is not sent twice
        if not auth.setdefault("in_form", is_refused):
            return response
    return send("POST", auth["token_url"], data=form | client, headers={})
