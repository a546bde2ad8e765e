"""Putting back a record that an allowed write changes in place, as `PATCH /me` does."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from typing import Any

from explorer.apimap.answers import record_path
from explorer.client.client import Cleared, Client
from explorer.client.messages import Call
from explorer.core.json_paths import value_at
from explorer.spec.schemas import Schema, properties_of
from explorer.spec.shapes import documented_entries


class Singletons:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._originals: dict[tuple[str, str], Any] = {}  # by actor and path, from before the audit's first write
        self._reading = asyncio.Lock()

    async def restoration(self, cleared: Cleared) -> Call | None:
        """The request that undoes this one, if it is such a write. Call it before sending."""
        call, operation, context = cleared.call, cleared.target.operation, self._client.context
        path = call.path.partition("?")[0]
        is_in_place = call.method in ("PUT", "PATCH", "POST") and cleared.target.facts.effect == "action"
        is_ours = any(self._client.ledger.is_ours(key.kinds, key.value) for key in cleared.target.keys)
        if not (operation and operation.body and is_in_place and context.config.allows(call.method, path)) or is_ours:
            return None
        reader = context.description.match("GET", path, guess=False)
        if not reader or documented_entries(reader[0].success_schema) is not None:
            return None
        original = await self._original(call.actor, path)
        record = value_at(original, record_path(original, []))
        schema = operation.body.schema
        body = _as_it_was(original, schema, call.data) or _as_it_was(record, schema, call.data)
        if not body:
            return None
        context.restored.add(operation.key)
        is_json = operation.body.kind == "json"
        blank = Call(call.actor, call.method, path, encoding=call.encoding)
        return replace(blank, body=body) if is_json else replace(blank, form=body)

    async def _original(self, actor: str, path: str) -> Any:
        async with self._reading:
            if (actor, path) not in self._originals:
                answer = await self._client.send(Call(actor, "GET", path), "guard")
                self._originals[actor, path] = answer.data if answer.is_success else None
        return self._originals[actor, path]


def _as_it_was(original: Any, schema: Schema, sent: Any) -> dict[str, Any]:
    """The original's values for the fields that the operation takes, or that were sent besides."""
    if not isinstance(original, dict):
        return {}
    writable = [name for name, field in properties_of(schema).items() if not field.get("readOnly")]
    names = [*writable, *(sent if isinstance(sent, dict) else ())]
    return {name: original[name] for name in names if name in original}
