"""Getting a token or cookies, in the way that is joined to this file."""

from collections.abc import Callable
from typing import Any

import httpx

from explorer.export.helpers.client import Client, transport
from explorer.export.helpers.secrets import hide, mask
from explorer.export.helpers.state import BlockedError
from explorer.signin.advice import misconfiguration
from explorer.signin.credential import Credential, Table
from explorer.signin.tokens import SignInError


def sign_in(way: Callable[..., Credential], auth: Table, client: Client) -> Credential:
    base = client.base_url

    def send(method: str, target: str, **parts: Any) -> httpx.Response:
        url = httpx.URL(str(base).removesuffix("/") + target if target.startswith("/") else target)
        is_home = (url.scheme, url.netloc) == (base.scheme, base.netloc)
        headers = client.headers if is_home else {}
        with httpx.Client(transport=transport(client.settings), headers=headers, timeout=client.timeout) as web:
            return web.request(method, url, **parts)

    try:
        return way(auth, send, hide)
    except SignInError as error:
        cause = f"{error} {mask(error.said)[:200]}. Check {error.suspect}"
    except httpx.TransportError as error:
        cause = misconfiguration(error) or f"{error!r}. Check EXPLORER_BASE_URL"
    raise BlockedError(f"{client.actor} could not sign in: {cause}.")
