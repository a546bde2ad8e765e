"""How connections are made: which certificates are trusted and shown, and through which proxy."""

from __future__ import annotations

import ssl
from functools import cached_property
from pathlib import Path

import httpx

from explorer.config.addresses import split_proxy
from explorer.config.auth import OAuth2Auth
from explorer.config.settings import Config
from explorer.core.errors import InputError, NotSentError


class Connections:
    """Nothing is read until the first connection, so a command that makes none needs no certificate."""

    def __init__(self, config: Config) -> None:
        self._config = config

    def open(self) -> httpx.AsyncHTTPTransport:
        return httpx.AsyncHTTPTransport(verify=self._tls, proxy=self._proxy)

    async def send(self, connection: httpx.AsyncHTTPTransport, request: httpx.Request) -> httpx.Response:
        """A failure that the config can mend is never taken for the API's answer."""
        try:
            response = await connection.handle_async_request(request)
            if self._proxy and response.status_code == httpx.codes.PROXY_AUTHENTICATION_REQUIRED:
                await response.aclose()
                raise httpx.ProxyError("407 Proxy Authentication Required")
        except (httpx.TransportError, ssl.SSLError) as error:
            if advice := self._misconfiguration(error):
                raise NotSentError(advice) from None
            raise
        return response

    def _misconfiguration(self, error: BaseException) -> str | None:
        if isinstance(error, httpx.ProxyError):
            return f"the proxy answered {error}; check `proxy` in the config"
        if isinstance(error, ssl.SSLCertVerificationError):
            advice = "if a private CA signed it, set `ca_bundle` in the config to that CA's PEM file"
            return f"the certificate is not trusted: {error.verify_message.rstrip('.')}; {advice}"
        if isinstance(error, ssl.SSLError) and "ALERT" in str(error) and any(w in str(error) for w in ("CERT", "_CA")):
            return "the server wants a client certificate that it trusts; set `client_cert` in the config"
        if isinstance(error, httpx.ConnectError) and self._config.proxy and not _ssl_cause(error):
            return "cannot connect to the proxy; check `proxy` in the config"
        cause = _ssl_cause(error)
        return self._misconfiguration(cause) if cause else None

    @cached_property
    def _proxy(self) -> httpx.Proxy | None:
        if not self._config.proxy:
            return None
        url, login = split_proxy(self._config.reveal(self._config.proxy))
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL:
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host:
            raise InputError("`proxy` is not an HTTP URL like http://127.0.0.1:3128. Correct it in the config.")
        return httpx.Proxy(address, auth=login, ssl_context=self._tls if address.scheme == "https" else None)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        config = self._config
        token_urls = [actor.auth.token_url for actor in config.actors.values() if isinstance(actor.auth, OAuth2Auth)]
        # Loading the trusted certificates takes 50 ms, which plain HTTP need not pay.
        urls = filter(None, (config.url, config.spec, config.proxy, *token_urls))
        if not any(url.startswith(("https:", "$")) for url in urls):
            return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context = httpx.create_ssl_context()
        try:
            if bundle := self._file("ca_bundle"):
                context.load_verify_locations(bundle)
        except OSError:
            raise InputError(f"`ca_bundle`: {config.ca_bundle} holds no PEM certificate. Give the CA's.") from None
        try:
            if certificate := self._file("client_cert"):
                context.load_cert_chain(certificate, self._file("client_key"), password="")  # never a prompt
        except OSError:
            raise InputError(
                f"`client_cert`: cannot use {config.client_cert}. It must be PEM, with its unencrypted key in the same"
                " file or in `client_key`."
            ) from None
        return context

    def _file(self, key: str) -> Path | None:
        if not (name := self._config.reveal(getattr(self._config, key))):
            return None
        if not Path(name).is_file():
            raise InputError(f"`{key}`: there is no file {name}. Its path is relative to the config.")
        return Path(name)


def _ssl_cause(error: BaseException) -> BaseException | None:
    cause = error.__cause__ or error.__context__
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    return cause
