"""Which certificates are trusted and shown, and which proxy is used."""

import base64
import os
import re
import ssl
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import httpx

from .secrets import hide, reveal
from .state import BlockedError

FOLDER = Path(__file__).parent.parent


def transport(settings: dict[str, Any], url: str) -> httpx.HTTPTransport:
    """A transport for requests to `url`."""
    proxy = _proxy(reveal(_setting(settings, "proxy")))
    if url.startswith("https:") or (proxy and proxy.url.scheme == "https"):
        context = _tls_context(*(_file(settings, key) for key in ("ca_bundle", "client_cert", "client_key")))
    else:  # loading the trusted certificates takes 50 ms, which plain HTTP need not pay
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if proxy and proxy.url.scheme == "https":
        proxy.ssl_context = context
    # A kept connection that the server has closed would look like a dropped one.
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    return httpx.HTTPTransport(verify=context, proxy=proxy, limits=limits)


def advice(error: httpx.TransportError) -> str:
    """What to change in the settings, if that is why a request failed."""
    if isinstance(error, httpx.ProxyError):
        return "Check `proxy` in api_settings.py."
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "If a private CA signed the certificate, set `ca_bundle` in api_settings.py, or EXPLORER_CA_BUNDLE."
    if re.search(r"ALERT_\w*(CERT|CA)", str(error)):
        return "The server wants a certificate that it trusts. Set `client_cert` in api_settings.py."
    return ""


def _setting(settings: dict[str, Any], key: str) -> str:
    return str(os.environ.get(f"EXPLORER_{key.upper()}", settings.get(key, "")))


def _file(settings: dict[str, Any], key: str) -> Path | None:
    if not (name := reveal(_setting(settings, key))):
        return None
    path = FOLDER / name if name == settings.get(key) else Path(name)  # a variable's is from the working folder
    if not path.is_file():
        raise BlockedError(f"`{key}`: there is no file {path}. Set EXPLORER_{key.upper()} to its path.")
    return path


def _proxy(setting: str) -> httpx.Proxy | None:
    if not setting:
        return None
    login, _, host = re.sub(r"^\w+://", "", setting).rpartition("@")
    user, _, password = map(unquote, login.partition(":"))
    if login:
        for secret in (login, password or user, base64.b64encode(f"{user}:{password}".encode()).decode()):
            hide(secret)
    scheme = "https" if setting.startswith("https:") else "http"
    return httpx.Proxy(f"{scheme}://{host}", auth=(user, password) if login else None)


@cache
def _tls_context(bundle: Path | None, certificate: Path | None, key: Path | None) -> ssl.SSLContext:
    context = httpx.create_ssl_context()
    try:
        if bundle:
            context.load_verify_locations(bundle)
        if certificate:
            context.load_cert_chain(certificate, key, password="")  # never a prompt
    except OSError as error:
        raise BlockedError(f"`ca_bundle`, `client_cert` and `client_key` must be unencrypted PEM: {error}") from None
    return context
