"""Which kind of thing an operation makes, going by its path and by the schema that it returns."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from explorer.core.naming import collection_of
from explorer.spec.schemas import NamedSchema, Schema, properties_of

if TYPE_CHECKING:
    from explorer.spec.model import Operation


class Kinds:
    def __init__(self, operations: Sequence[Operation]) -> None:
        self._readers = [o for o in operations if o.method == "GET" and o.path.rstrip("/").endswith("}")]

    def made_by(self, operation: Operation) -> list[str]:
        """The noun of its path and, if that has no URL of its own, the kind whose schema it returns."""
        named = collection_of(operation.path)
        returned = self._by_schema.get(_schema_name(operation.success_schema))
        has_url = any(collection_of(reader.path) == named for reader in self._readers)
        return [named] if has_url or not returned else [named, returned]

    @cached_property
    def _by_schema(self) -> dict[str | None, str]:
        kinds: dict[str | None, str] = {}
        for reader in sorted(self._readers, key=lambda reader: len(reader.path)):
            if name := _schema_name(reader.success_schema):
                kinds.setdefault(name, collection_of(reader.path))
        return kinds


def _schema_name(schema: Schema | None) -> str | None:
    for candidate in (schema, *(properties_of(schema or {}).get(key) for key in ("data", "result"))):
        if isinstance(candidate, NamedSchema):
            return candidate.name
    return None
