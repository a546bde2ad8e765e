"""The bundled, dated price list."""

from __future__ import annotations

import tomllib
from datetime import date
from functools import cache
from importlib.resources import files

from pydantic import BaseModel

from explorer.config.price import Price


class LongPrompt(BaseModel, frozen=True):
    above: int
    price: Price


class PriceList(BaseModel, frozen=True):
    as_of: date
    models: dict[str, Price]
    long_prompts: dict[str, LongPrompt]

    def find(self, model: str, prompt_tokens: int) -> Price | None:
        """Ids match exactly: models with similar names differ in price, and a guess would mislead."""
        tier = self.long_prompts.get(model)
        return tier.price if tier and prompt_tokens > tier.above else self.models.get(model)


@cache
def price_list() -> PriceList:
    text = files("explorer.llm").joinpath("prices.toml").read_text(encoding="utf-8")
    return PriceList.model_validate(tomllib.loads(text))
