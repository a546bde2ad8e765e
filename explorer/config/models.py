"""Which model does what. Judgment plans and criticises; execution writes and runs scenarios."""

from __future__ import annotations

import os
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from explorer.config.auth import Table

Role = Literal["judgment", "execution"]
Api = Literal["messages", "chat", "responses", "bedrock", "vertex"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]

VENDORS: dict[Api, str] = {
    "messages": "Anthropic",
    "chat": "OpenAI",
    "responses": "OpenAI",
    "bedrock": "Bedrock",
    "vertex": "Vertex",
}


class ModelSettings(Table):
    name: str
    url: str | None = None
    key: str | None = None
    api: Api = "messages"
    effort: Effort | None = None
    region: str | None = Field(None, pattern=r"^[a-z0-9-]+$")  # it becomes part of a host's name
    project: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _keys_suit_the_api(self) -> Self:
        if self.region and self.api not in ("bedrock", "vertex"):
            raise ValueError('`region` needs api = "bedrock" or "vertex"')
        if self.project and self.api != "vertex":
            raise ValueError('`project` needs api = "vertex"')
        if self.effort in ("none", "minimal") and self.api not in ("chat", "responses"):
            raise ValueError(f'the effort `{self.effort}` needs api = "chat" or "responses"; the least here is `low`')
        return self


def has_anthropic_credentials() -> bool:
    """Whether the environment asks for one of the SDK's ways to sign in. A profile that is merely stored does not."""
    named = {name for name, value in os.environ.items() if value}
    has_identity = bool(named & {"ANTHROPIC_IDENTITY_TOKEN", "ANTHROPIC_IDENTITY_TOKEN_FILE"})
    is_federated = has_identity and named >= {"ANTHROPIC_FEDERATION_RULE_ID", "ANTHROPIC_ORGANIZATION_ID"}
    return is_federated or bool(named & {"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE"})


class Models(Table):
    judgment: ModelSettings | None = None
    execution: ModelSettings | None = None
