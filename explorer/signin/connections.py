"""Which certificates are trusted and shown, and which proxy is used."""

import base64
import re
import ssl
from pathlib import Path
from urllib.parse import unquote

import httpx

from explorer.signin.credential import Hide, SettingError


def tls_context(
    insecure: bool, ca_bundle: str | None, client_cert: str | None, client_key: str | None
) -> ssl.SSLContext:
    for key, file in {"ca_bundle": ca_bundle, "client_cert": client_cert, "client_key": client_key}.items():
        if file and not Path(file).is_file():
            raise SettingError(f"`{key}`: there is no file {file}. Check its path.")
    context = httpx.create_ssl_context(verify=not insecure)
    try:
        if ca_bundle:
            context.load_verify_locations(ca_bundle)
    except OSError:
        raise SettingError(f"`ca_bundle`: {ca_bundle} holds no PEM certificate. Give the CA's.") from None
    try:
        if client_cert:
            context.load_cert_chain(client_cert, client_key or None, password="")  # never a prompt
    except OSError:
        needed = "It must be PEM, with its unencrypted key in the same file or in `client_key`."
        raise SettingError(f"`client_cert`: cannot use {client_cert}. {needed}") from None
    return context


def proxy_parts(proxy: str) -> tuple[str, str, str]:
    """The scheme with its `://`, the login and the host. The password may hold any character."""
    rest = re.sub(r"^\w+://", "", proxy := proxy.strip())
    login, _, host = rest.rpartition("@")
    return proxy.removesuffix(rest), login, host


def proxy_login(proxy: str, hide: Hide) -> tuple[str, str] | None:
    if not (login := proxy_parts(proxy)[1]):
        return None
    user, _, password = map(unquote, login.partition(":"))
    hide(password or user)
    hide(base64.b64encode(f"{user}:{password}".encode()).decode())
    return user, password


def proxy_for(proxy: str, tls: ssl.SSLContext, hide: Hide) -> httpx.Proxy:
    scheme, _, host = proxy_parts(proxy)
    try:
        address = httpx.URL(f"{scheme or 'http://'}{host}")
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise SettingError("`proxy` is not an HTTP URL like http://127.0.0.1:3128. Correct it.")
    return httpx.Proxy(address, auth=proxy_login(proxy, hide), ssl_context=tls if address.scheme == "https" else None)
