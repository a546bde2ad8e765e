"""Token counts of model calls."""

from __future__ import annotations

from pydantic import BaseModel


class Usage(BaseModel, frozen=True):
    """`input` excludes the tokens that were written to or read from the cache."""

    input: int = 0
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0

    @property
    def prompt(self) -> int:
        return self.input + self.cache_write + self.cache_read

    @property
    def total(self) -> int:
        return self.prompt + self.output

    def __add__(self, other: Usage) -> Usage:
        return Usage(**{name: count + getattr(other, name) for name, count in self})
