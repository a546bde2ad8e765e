"""A request with its templates filled in, and the response that expressions read."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from http import HTTPStatus
from typing import Any

import httpx

from explorer.apimap.model import Handle
from explorer.client.decoding import parse_json
from explorer.core.errors import ScenarioError
from explorer.records.model import Exchange
from explorer.scenario.encoding import JSON, MULTIPART, cookie_header, form_options, header_texts, query_texts
from explorer.scenario.evaluation import Scope
from explorer.scenario.expressions import Kind
from explorer.scenario.model import READ_METHODS, Encoding
from explorer.scenario.request_parts import of_size
from explorer.scenario.styles import styled

# The key, among a request's extensions, of the cookies that its step added. Unlike a login's, they can be shown.
OWN_COOKIES = "own_cookies"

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
    files: dict[str, list[dict[str, Any]]] | None = None
    text: str | None = None
    cookies: dict[str, Any] = field(default_factory=dict)
    encoding: Encoding = field(default_factory=Encoding)
    succeeds: str | None = None  # the scenario's own rule, in place of the map's
    judges: Sequence[int] = ()  # statuses that are the request's own answer, although they often mean an outage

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
        try:
            url = httpx.URL(base + self.path)
            if query := query_texts(_styled(self.query, self.encoding.query)):
                url = url.copy_merge_params(query)
            body, body_headers = self._body()
            merged = self._headers(headers, body_headers)
            cookies = _styled(self.cookies, self.encoding.cookies)
            if own_cookies := cookie_header("", cookies):
                merged["Cookie"] = cookie_header(merged.get("Cookie", ""), cookies)
            request = httpx.Request(self.method, url, headers=merged, extensions={OWN_COOKIES: own_cookies}, **body)
            request.read()
        except (httpx.InvalidURL, TypeError, ValueError) as error:
            raise ScenarioError(f"{self.method} {self.path} cannot be sent as written: {error}") from None
        return request

    def _headers(self, common: dict[str, str], of_body: dict[str, str]) -> httpx.Headers:
        own = header_texts(_styled(self.headers, self.encoding.headers))
        merged = httpx.Headers()
        for layer in (common, of_body, self.encoding.implied_headers):
            for name, value in layer.items():
                merged[name] = value  # replaces an earlier one, however that was spelt
        merged.update(own)
        return merged

    def _body(self) -> tuple[dict[str, Any], dict[str, str]]:
        """The arguments for httpx, and the headers that go with them."""
        if self.text is not None:
            return {"content": str(self.text)}, {"Content-Type": JSON}
        if self.body is not None:
            return {"json": self.body}, {}
        files = {}
        for name, uploads in (self.files or {}).items():
            files[name] = [self._file(name, upload) for upload in uploads]
        is_multipart = bool(files) or self.encoding.content_type == MULTIPART
        return form_options(_styled(self.form or {}, self.encoding.form), files if is_multipart else None)

    def _file(self, name: str, upload: dict[str, Any]) -> tuple[str, bytes, str]:
        content = base64.b64decode(str(upload["base64"])) if "base64" in upload else str(upload["content"]).encode()
        if "size" in upload:
            content = of_size(content, upload["size"])
        return str(upload["name"]), content, self.encoding.type_of_file(name, str(upload["type"]))


def _styled(values: dict[str, Any], styles: dict[str, str]) -> dict[str, Any]:
    return {name: styled(value, styles[name]) if name in styles else value for name, value in values.items()}


class Response(httpx.Response):
    """An httpx response that parses its JSON once, and knows its masked record."""

    exchange: Exchange
    sent_at = 0.0  # on the monotonic clock
    is_refused = False  # a 2xx whose body says no
    new_keys: Sequence[Handle] = ()  # of the record that it made, where no trial has shown them

    @property
    def is_success(self) -> bool:
        return super().is_success and not self.is_refused

    @property
    def is_client_error(self) -> bool:
        return super().is_client_error or self.is_refused

    @property
    def is_error(self) -> bool:
        return super().is_error or self.is_refused

    def judge(self, succeeds: str | None) -> None:
        """A body that the rule cannot be applied to, such as a download, is no refusal."""
        if succeeds and self.is_success:
            self.is_refused = self._meets(succeeds) is False

    def is_crash(self, crashes: str | None) -> bool:
        """`crashes` is the map's rule for a server error that comes with a 2xx."""
        if self.is_server_error:
            return self.status_code != HTTPStatus.NOT_IMPLEMENTED
        return bool(crashes and self.is_refused and self._meets(crashes))

    def _meets(self, rule: str) -> bool | None:
        scope = Scope({"response": Kind.RESPONSE}, lambda *_: None, lambda _: None)
        try:
            return bool(scope.evaluate(rule, response=self))
        except ScenarioError:
            return None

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
