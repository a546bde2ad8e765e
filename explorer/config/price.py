"""What a model charges for tokens."""

from __future__ import annotations

from typing import Annotated

from pydantic import BaseModel, Field

from explorer.core.usage import Usage

PerMillion = Annotated[float, Field(ge=0, allow_inf_nan=False, strict=True)]


class Price(BaseModel, frozen=True, extra="forbid"):
    """US dollars per million tokens. Cached tokens without a price of their own cost as much as input."""

    input: PerMillion
    output: PerMillion
    cache_write: PerMillion | None = None
    cache_read: PerMillion | None = None

    def cost(self, usage: Usage) -> float:
        return (
            usage.input * self.input
            + usage.output * self.output
            + usage.cache_write * (self.input if self.cache_write is None else self.cache_write)
            + usage.cache_read * (self.input if self.cache_read is None else self.cache_read)
        ) / 1_000_000
