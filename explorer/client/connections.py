"""How connections are made: which certificates are trusted and shown, and through which proxy."""

from __future__ import annotations

import ssl
from functools import cached_property

import httpx

from explorer.client.signing_in import as_input_errors
from explorer.config.auth import OAuth2Auth
from explorer.config.settings import CERTIFICATE_KEYS, Config
from explorer.core.errors import NotSentError
from explorer.signin.advice import misconfiguration
from explorer.signin.connections import proxy_for, tls_context


class Connections:
    """Nothing is read until the first connection, so a command that makes none needs no certificate."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def open(self) -> httpx.AsyncHTTPTransport:
        with as_input_errors():
            return httpx.AsyncHTTPTransport(verify=self._tls, proxy=self._proxy)

    async def send(self, connection: httpx.AsyncHTTPTransport, request: httpx.Request) -> httpx.Response:
        """A failure that the config can mend is never taken for the API's answer."""
        try:
            response = await connection.handle_async_request(request)
            if self._proxy and response.status_code == httpx.codes.PROXY_AUTHENTICATION_REQUIRED:
                await response.aclose()
                raise httpx.ProxyError("407 Proxy Authentication Required")
        except (httpx.TransportError, ssl.SSLError) as error:
            if advice := misconfiguration(error):
                raise NotSentError(f"{advice} in the config") from None
            if isinstance(error, httpx.ConnectError) and self._proxy and "SSL" not in str(error):
                raise NotSentError("cannot connect to the proxy; check `proxy` in the config") from None
            raise
        return response

    @cached_property
    def _proxy(self) -> httpx.Proxy | None:
        config = self._config
        return proxy_for(config.reveal(config.proxy), self._tls, hide=str) if config.proxy else None

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        config = self._config
        token_urls = [actor.auth.token_url for actor in config.actors.values() if isinstance(actor.auth, OAuth2Auth)]
        # Loading the trusted certificates takes 50 ms, which plain HTTP need not pay.
        urls = filter(None, (config.url, config.spec, config.proxy, *token_urls))
        if not any(url.startswith(("https:", "$")) for url in urls):
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return tls_context(config.insecure, *(config.reveal(getattr(config, key)) for key in CERTIFICATE_KEYS))
