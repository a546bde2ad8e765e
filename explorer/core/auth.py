"""How actors sign in. Secret fields hold `${NAME}` references, so these models are safe to store."""

from __future__ import annotations

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

WRONG = "not-a-valid-credential"  # what the actor `invalid` sends


class Table(BaseModel):
    """A table of explorer.toml."""

    model_config = ConfigDict(extra="forbid", populate_by_name=True, serialize_by_alias=True)


class BearerAuth(Table):
    type: Literal["bearer"] = "bearer"
    token: str = Field(min_length=1)

    @field_validator("token")
    @classmethod
    def _without_scheme(cls, token: str) -> str:
        return token.strip().removeprefix("Bearer ")


class BasicAuth(Table):
    type: Literal["basic"] = "basic"
    username: str
    password: str


class HeaderAuth(Table):
    type: Literal["header"] = "header"
    name: str
    value: str


class LoginAuth(Table):
    """Posts credentials, then sends the token found at `token` or, without one, the cookies that were set."""

    type: Literal["login"] = "login"
    path: str = Field(pattern="^/")
    json_body: dict[str, Any] | None = Field(None, alias="json")
    form: dict[str, Any] | None = None
    token: str | None = Field(None, pattern=r"^\$(\.[^.\[\]]+|\[\d+\])+$")
    header: str = "Authorization"
    prefix: str = "Bearer "

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if (self.json_body is None) == (self.form is None):
            raise ValueError("a login needs either `json` or `form`")
        return self

    @property
    def token_path(self) -> list[str | int]:
        """`$.data[0].token` as ['data', 0, 'token']."""
        parts = (self.token or "$").removeprefix("$").replace("[", ".[").split(".")[1:]
        return [int(part[1:-1]) if part.startswith("[") else part for part in parts]


Auth = Annotated[BearerAuth | BasicAuth | HeaderAuth | LoginAuth, Field(discriminator="type")]


class ActorConfig(Table):
    role: Literal["user", "admin"] = "user"
    auth: Auth

    @property
    def fields(self) -> dict[str, Any]:
        """What `actor.NAME.FIELD` can read."""
        if isinstance(self.auth, LoginAuth):
            return _leaves(self.auth.json_body or self.auth.form or {})
        return self.auth.model_dump(exclude={"type"})


def _leaves(table: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in table.items():
        found |= _leaves(value) if isinstance(value, dict) else {name: value}
    return found
