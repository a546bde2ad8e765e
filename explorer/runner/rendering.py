"""Filling in the templates of a step, to get the requests that it sends."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from explorer.client.messages import Call, Response
from explorer.core.errors import BlockedError, ScenarioError
from explorer.scenario import request_parts, templates
from explorer.scenario.evaluation import Scope
from explorer.scenario.model import Step, Undo


class Renderer:
    def __init__(self, scope: Scope, base_url: str) -> None:
        self._scope = scope
        self._base_url = base_url

    def calls(self, step: Step) -> list[Call]:
        """One for each copy. Its method is plain and its path under the base URL, so the guard judges it like any."""
        calls = []
        for index in self._indexes(step):
            if index == 0 or step.varies_by_copy:
                evaluate = partial(self._scope.evaluate, n=index)
                method, path = step.method, self._path(step.path, index)
                payload = templates.render(step.payload, evaluate)
                payload["text"] = None if step.text is None else str(payload["text"])
                try:
                    if step.has_variable_method:
                        method = request_parts.checked_method(templates.render(method, evaluate))
                    if step.query_from is not None:
                        payload["query"] = request_parts.query_table(payload.pop("query_from")) | payload["query"]
                except (TypeError, ValueError) as error:
                    raise ScenarioError(f"Step `{step.id}`: {error}") from None
            calls.append(Call(step.actors[index % len(step.actors)], method, path, **payload))
        return calls

    def undo(self, request: Undo, actor: str, index: int) -> Call:
        method, _, path = request.request.partition(" ")
        parts = {"query": request.query, "headers": request.headers, "body": request.body}
        payload = templates.render(parts, partial(self._scope.evaluate, n=index))
        return Call(request.actor or actor, method, self._path(path, index), **payload)

    def next_page(self, follow: str, call: Call, page: Response) -> Call | None:
        """The request for the page after the one that `call` got, if there is one."""
        pointer = self._scope.evaluate(follow)
        try:
            following = request_parts.next_page(pointer, call.path, call.query, page.request.url, self._base_url)
        except ValueError as error:
            raise BlockedError(f"`{follow}` was not followed: {error}") from None
        return replace(call, path=following[0], query=following[1]) if following else None

    def _indexes(self, step: Step) -> range:
        if not step.each:
            return range(step.times)
        try:
            return request_parts.each_index(self._scope.evaluate(step.each))
        except (TypeError, ValueError) as error:
            raise ScenarioError(f"Step `{step.id}`: {error}") from None

    def _path(self, template: str, index: int) -> str:
        def segment(source: str) -> Any:
            if (value := self._scope.evaluate(source, n=index)) in (None, "", ".", ".."):
                raise BlockedError(f"`{source}` is {value!r}, so {template} would address something else")
            return value

        path = str(templates.render(template, segment))
        if template[0] == "/":
            return path
        try:
            return request_parts.path_of_link(path, self._base_url)
        except ValueError as error:
            raise BlockedError(f"{template} was refused: {error}") from None
