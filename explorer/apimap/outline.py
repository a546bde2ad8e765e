"""The part of the map that the description alone gives, which the guard needs before any request is sent."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from explorer.spec.model import Operation

# An `action` is sent only where it names something of the audit's. Where it names nothing, it is an unknown write.
Effect = Literal["read", "create", "action"]


@dataclass
class Facts:
    """What one operation does, and which kinds of record its inputs name."""

    effect: Effect
    signs: list[str] = field(default_factory=list)  # what speaks for the effect
    kinds: list[str] = field(default_factory=list)  # what it makes, if it does
    path_kinds: list[list[str]] = field(default_factory=list)  # for each path parameter
    references: dict[str, str] = field(default_factory=dict)  # by the label of an input
    reader: Operation | None = None  # of what it creates
    remover: Operation | None = None
    key_name: str = "id"  # what their paths call its key


@dataclass
class Kind:
    """The records that live under one noun."""

    reader: Operation | None = None  # reads one by its key alone
    remover: Operation | None = None
    is_top_level: bool = False  # its key alone addresses it
    is_created: bool = False
    is_deleted: bool = False
    is_changed: bool = False  # by the writes that refer to it

    @property
    def is_catalogue(self) -> bool:
        return not (self.is_created or self.is_deleted or self.is_changed)


@dataclass
class Outline:
    facts: dict[str, Facts] = field(default_factory=dict)  # by operation
    kinds: dict[str, Kind] = field(default_factory=dict)

    def effect(self, operation: Operation) -> Effect:
        return self.facts[operation.key].effect
