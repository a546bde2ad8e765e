"""One input of a request, as its name and schema present it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from explorer.apimap.model import InputPlace
from explorer.core.json_paths import JsonPath, last_name
from explorer.discover.wanted import Wanted, wanted_by
from explorer.spec.schemas import Schema, types_of
from explorer.spec.values import is_base64


@dataclass(frozen=True)
class Input:
    place: InputPlace | Literal["path"]
    path: JsonPath
    schema: Schema
    required: bool
    siblings: tuple[str, ...] = ()  # the constants beside it, or the noun before it in a path
    may_be_null: bool = False

    @cached_property
    def name(self) -> str:
        return last_name(self.path)

    @cached_property
    def wanted(self) -> Wanted:
        wanted = wanted_by(self.path, self.siblings)
        return replace(wanted, nouns=(*wanted.nouns, *self.siblings)) if self.place == "path" else wanted

    @cached_property
    def can_refer(self) -> bool:
        types = types_of(self.schema) - {"null"}
        is_constant = "enum" in self.schema or "const" in self.schema
        is_time = self.schema.get("format") in ("date", "date-time", "binary")
        return not (is_constant or is_time or is_base64(self.schema)) and (
            not types or bool(types & {"string", "integer", "number"})
        )

    @cached_property
    def is_plainly_a_key(self) -> bool:
        return self.place == "path" or self.wanted.is_id or self.schema.get("format") == "uuid"

    @cached_property
    def may_take_a_key(self) -> bool:
        return self.is_plainly_a_key or (self.required and "integer" in types_of(self.schema))
