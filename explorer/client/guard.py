"""The rules that every request passes, judged on its final URL."""

from __future__ import annotations

import re
from urllib.parse import unquote

import httpx

from explorer.config.settings import Config
from explorer.core.errors import BlockedError
from explorer.core.files import MEGABYTE
from explorer.records.model import Purpose
from explorer.scenario.model import READ_METHODS

MAX_REQUEST_BYTES = 2 * MEGABYTE

# Each of these could make a server, or a proxy in front of it, see another request than the guard did.
_STEERING_HEADERS = frozenset({
    "x-http-method", "x-http-method-override", "x-method-override", "x-original-url", "x-rewrite-url",
    "transfer-encoding",
})  # fmt: skip


class Guard:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._base = httpx.URL(config.url)
        self._prefix = self._base.raw_path.decode().rstrip("/")

    def target(self, url: httpx.URL) -> str:
        """The path and query under the base URL."""
        return url.raw_path.decode().removeprefix(self._prefix)

    def check(self, request: httpx.Request, purpose: Purpose) -> None:
        url, base = request.url, self._base
        path = self.target(url).partition("?")[0]
        if (url.scheme, url.netloc) != (base.scheme, base.netloc) or request.headers["host"] != base.netloc.decode():
            raise BlockedError("refused: it is addressed to another host")
        inside = url.raw_path.decode().startswith(f"{self._prefix}/")
        if not inside or ".." in re.split(r"[/\\;]", unquote(unquote(path))):
            raise BlockedError("refused: it leaves the base URL")
        if "//" in path:
            raise BlockedError("refused: its path has an empty segment")
        names_a_method = "_method" in url.params or re.search(rb"(^|&)_method=", request.content)
        if _STEERING_HEADERS.intersection(request.headers) or names_a_method:
            raise BlockedError("refused: it overrides the method or the address")
        if len(request.content) > MAX_REQUEST_BYTES:
            raise BlockedError(f"refused: its body is over {MAX_REQUEST_BYTES // MEGABYTE} MB")
        if purpose != "login":
            self._check_scope(request.method, path, purpose)

    def _check_scope(self, method: str, path: str, purpose: Purpose) -> None:
        spellings = {path, unquote(path), unquote(path).lower(), re.sub(";[^/]*", "", path)}
        if any(self._config.forbids(method, spelling) for spelling in spellings):
            raise BlockedError("refused: the operation is excluded")
        if purpose in ("setup", "step") and not self._config.covers(method, path):
            raise BlockedError("refused: the operation is not included")
        if self._config.write_mode == "none" and method not in READ_METHODS:
            raise BlockedError("refused: writes are off (--writes own allows them)")
