"""Calls that need a fixture which failed wait for it to be mended, so that the model need not write them again."""

from __future__ import annotations

from typing import Any

from pydantic import ValidationError

from explorer.tools.inputs import Staged
from explorer.tools.toolbox import Output, Toolbox


class WaitingCalls:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self._failed: set[str] = set()  # fixtures
        self._waiting: list[tuple[str, dict[str, Any]]] = []

    async def call(self, tool: str, arguments: Any) -> Output:
        if not isinstance(arguments, dict):
            return await self._toolbox.call(tool, arguments)
        if tool == "fixture":
            return await self._define(arguments)
        return await self._call_or_wait(tool, arguments)

    async def _define(self, arguments: dict[str, Any]) -> Output:
        name = str(arguments.get("name"))
        self._waiting = [(tool, each) for tool, each in self._waiting if (tool, each.get("name")) != ("fixture", name)]
        output = await self._call_or_wait("fixture", arguments)
        if output.is_error:
            self._failed.add(name)
            return output
        self._failed.discard(name)
        texts = [output.text]
        while ready := next((call for call in self._waiting if not self._lacking(call[1])), None):
            self._waiting.remove(ready)
            texts.append((await self.call(*ready)).text)
        return Output("\n".join(texts))

    async def _call_or_wait(self, tool: str, arguments: dict[str, Any]) -> Output:
        if lacking := self._lacking(arguments):
            self._waiting.append((tool, arguments))
            return Output(f"Waiting: this runs by itself once the fixture `{min(lacking)}` works.", is_error=True)
        return await self._toolbox.call(tool, arguments)

    def _lacking(self, arguments: dict[str, Any]) -> set[str]:
        try:
            given = Staged(given=arguments.get("given", [])).given
        except ValidationError:  # the tool itself says what is wrong with it
            return set()
        return {use.use for use in given if use.use in self._failed and use.use not in self._toolbox.fixtures}
