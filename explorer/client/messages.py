"""A request with its templates filled in, and the response that expressions read."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import httpx

from explorer.client.decoding import parse_json
from explorer.core.errors import ScenarioError
from explorer.records.model import Exchange
from explorer.scenario.model import READ_METHODS

_NOT_JSON = object()


@dataclass(frozen=True)
class Call:
    actor: str
    method: str
    path: str
    query: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, Any] = field(default_factory=dict)
    body: Any = None
    form: dict[str, Any] | None = None
    files: dict[str, dict[str, str]] | None = None
    text: str | None = None

    @property
    def is_read(self) -> bool:
        return self.method in READ_METHODS

    @property
    def data(self) -> Any:
        """What the request says, in whichever form it is sent."""
        if self.text is None:
            return self.form if self.body is None else self.body
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return None

    def build(self, base: str, headers: dict[str, str]) -> httpx.Request:
        files = {name: (f["name"], str(f["content"]).encode(), f["type"]) for name, f in (self.files or {}).items()}
        try:
            merged = httpx.Headers(headers)
            if self.text is not None:
                merged["Content-Type"] = "application/json"
            merged.update({name: str(value) for name, value in self.headers.items()})
            request = httpx.Request(
                self.method,
                httpx.URL(base + self.path).copy_merge_params(self.query) if self.query else base + self.path,
                headers=merged,
                json=self.body,
                data=self.form,
                files=files or None,
                content=None if self.text is None else str(self.text),
            )
            request.read()
        except (httpx.InvalidURL, TypeError, ValueError) as error:
            raise ScenarioError(f"{self.method} {self.path} cannot be sent as written: {error}") from None
        return request


class Response(httpx.Response):
    """An httpx response that parses its JSON once, and knows its masked record."""

    exchange: Exchange

    @cached_property
    def _parsed(self) -> Any:
        try:
            return parse_json(self.content)
        except ValueError:
            return _NOT_JSON

    @property
    def data(self) -> Any:
        """The JSON body, or None where there is none."""
        return None if self._parsed is _NOT_JSON else self._parsed

    def json(self, **_: Any) -> Any:
        if self._parsed is _NOT_JSON:
            raise ValueError(f"the body of the {self.status_code} response is not JSON")
        return self._parsed
