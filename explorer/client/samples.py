"""A sample of the records that were there before the audit, and how they differ later."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from explorer.apimap.answers import entries_path, is_moment
from explorer.apimap.handles import entry_handles
from explorer.apimap.paths import shape
from explorer.client.context import Context
from explorer.core.json_paths import JsonPath, leaves, value_at
from explorer.core.naming import number_in
from explorer.spec.model import Operation
from explorer.spec.shapes import documented_entries

MAX_SAMPLES = 20
MAX_RECORDS = 10  # of one list
MAX_NESTED = 20


@dataclass
class Sample:
    """What one read showed at the start. A read of a single record has it under the key ""."""

    operation: Operation
    actor: str
    kind: str
    entries_path: JsonPath | None = None
    key_path: JsonPath = ()
    length: int = 0
    records: dict[str, Any] = field(default_factory=dict)
    volatile: set[JsonPath] = field(default_factory=set)

    @classmethod
    def of(cls, operation: Operation, actor: str, kind: str, data: Any) -> Sample:
        sample = cls(operation, actor, kind, entries_path(data, operation.success_schema))
        entries = sample.entries_in(data)
        keys = entry_handles("", entries, (), kind) if entries else []
        sample.key_path = next((handle.path for handle in keys if handle.path is not None), ())
        sample.length = len(entries)
        sample.records = dict(list(sample.records_in(data).items())[:MAX_RECORDS])
        return sample

    def entries_in(self, data: Any) -> list[Any]:
        entries = None if self.entries_path is None else value_at(data, self.entries_path)
        return entries if isinstance(entries, list) else []

    def records_in(self, data: Any) -> dict[str, Any]:
        if self.entries_path is None:
            return {"": data} if isinstance(data, dict) else {}
        return {str(value_at(entry, self.key_path)): entry for entry in self.entries_in(data)}

    def note_volatile(self, data: Any) -> None:
        """What differs in a second read, with no write between, changes by itself."""
        for key, record in self.records_in(data).items():
            for path, was in leaves(self.records.get(key, {}), per_list=MAX_NESTED):
                if value_at(record, path) != was:
                    self.volatile.add(path)

    def changes(self, key: str, record: Any) -> Iterator[tuple[JsonPath, Any]]:
        """Times and rising counts are left out: merely referring to a record moves those."""
        for path, was in leaves(self.records[key], per_list=MAX_NESTED):
            now = value_at(record, path)
            earlier, later = number_in(was), number_in(now)
            has_risen = earlier is not None and later is not None and later > earlier
            if now != was and path not in self.volatile and not has_risen and not is_moment(now):
                yield path, now


def worth_watching(context: Context) -> list[Operation]:
    """The reads that need no input and show what writes could reach, those with the most writes below them first."""
    api_map = context.api_map
    writes = [shape(o.path) for o in api_map.operations if api_map.outline.effect(o) != "read"]
    ranked: list[tuple[int, int, Operation]] = []
    for operation in api_map.operations:
        needs_input = any(p.required for p in operation.parameters) or (operation.body and operation.body.required)
        if api_map.outline.effect(operation) != "read" or needs_input:
            continue
        near = sum(f"{path}/".startswith(f"{shape(operation.path)}/") for path in writes)
        if near or documented_entries(operation.success_schema) is not None:
            ranked.append((-near, len(ranked), operation))
    return [operation for _, _, operation in sorted(ranked)[:MAX_SAMPLES]]
