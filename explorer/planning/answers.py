"""The tool through which the planner answers, and the reading of what it wrote there."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from explorer.core.text import one_line, problems, suggestion
from explorer.llm.conversation import ToolCall, ToolSpec
from explorer.planning.plan import Intent
from explorer.scenario.model import Severity
from explorer.spec.model import Operation
from explorer.store.docs import Docs

MAX_FAULTS = 20


class _Entry(BaseModel, str_strip_whitespace=True):
    operations: list[str] = Field(
        description="As `METHOD /path`: the one under test, then any whose behaviour the rule is also about."
    )
    text: str = Field(min_length=1, max_length=1500, description="The rule, its cases and their expected outcomes.")
    risk: Severity
    quote: str | None = Field(None, description="The exact words of the docs passage that it rests on, if any.")


def plan_tool() -> ToolSpec:
    items = {"type": "array", "items": _Entry.model_json_schema()}
    schema = {"type": "object", "properties": {"items": items}, "required": ["items"]}
    return ToolSpec(name="write_plan", description="Hand in the whole plan.", input_schema=schema)


class Answers:
    """Collects the sound items of each call, so that a faulty one costs only itself."""

    def __init__(self, operations: Sequence[Operation], docs: Docs) -> None:
        self.intents: list[Intent] = []
        self._keys = {_unnamed(operation.key): operation.key for operation in operations}
        self._docs = docs

    def read(self, call: ToolCall) -> list[str]:
        """Says what is wrong with the call."""
        entries = _entries(call.input)
        if call.name != plan_tool().name or entries is None:
            return ['Call `write_plan` with {"items": [...]}.']
        faults = []
        for number, entry in enumerate(entries, 1):
            try:
                self.intents.append(self._intent(_Entry.model_validate(entry)))
            except ValidationError as error:
                faults.append(f"Item {number}: {problems(error)}")
            except LookupError as error:
                faults.append(f"Item {number}: {error}")
        return faults[:MAX_FAULTS]

    def _intent(self, entry: _Entry) -> Intent:
        keys = [self._keys.get(_unnamed(name)) for name in entry.operations]
        if self._keys and keys and keys[0] is None:
            name = one_line(entry.operations[0])
            raise LookupError(f"`{name}` is not an operation to plan for.{suggestion(name, self._keys.values())}")
        source = self._docs.source_of(entry.quote or "") or ""
        quote = (entry.quote or "").strip('"') if source else ""  # words that the docs do not hold are no quotation
        return Intent(entry.text, tuple(dict.fromkeys(filter(None, keys))), entry.risk, quote, source)


def _entries(given: Any) -> list[Any] | None:
    items = given.get("items") if isinstance(given, dict) else None
    if isinstance(items, str):  # models sometimes encode a long array twice
        with suppress(ValueError, RecursionError):
            items = json.loads(items)
    return items if isinstance(items, list) else None


def _unnamed(key: str) -> str:
    method, _, path = key.strip().partition(" ")
    return method.upper() + re.sub(r"\{.*?\}", "{}", path.partition("?")[0].strip().rstrip("/"))
