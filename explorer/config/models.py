"""Which model does what. Judgment plans and criticises; execution writes and runs scenarios."""

from __future__ import annotations

from typing import Any, Literal

from pydantic import model_validator

from explorer.config.auth import Table

Role = Literal["judgment", "execution"]


class ModelSettings(Table):
    name: str
    url: str | None = None
    key: str | None = None
    api: Literal["messages", "chat"] = "messages"
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data


class Models(Table):
    judgment: ModelSettings | None = None
    execution: ModelSettings | None = None
