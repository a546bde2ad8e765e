"""How actors sign in. Secret fields hold `${NAME}` references, so these models are safe to store."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from explorer.core.text import suggestion

HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9!#%&'*+.^_|~-]+$")]
JsonPath = Annotated[str, Field(pattern=r"^\$(\.[^.\[\]]+|\[\d+\])+$")]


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
    name: HeaderName
    value: str


class QueryAuth(Table):
    type: Literal["query"] = "query"
    name: str = Field(min_length=1)
    value: str = Field(min_length=1)


class TokenAuth(Table):
    """A way to get a token, and so to get a new one."""

    header: HeaderName = "Authorization"
    prefix: str = "Bearer "


class OAuth2Auth(TokenAuth):
    """The password grant if there is a `username`, else client credentials."""

    type: Literal["oauth2"] = "oauth2"
    token_url: str  # a whole URL, or a path under the API's
    client_id: str | None = None
    client_secret: str | None = None
    username: str | None = None
    password: str | None = None
    scope: str | None = None
    audience: str | None = None

    @field_validator("token_url")
    @classmethod
    def _is_address(cls, url: str) -> str:
        if not re.fullmatch(r"(https?://[^/@\s]+|\$\{\w+\})(/\S*)?|/\S*", url):
            raise ValueError("give an HTTP URL without credentials, or a path that starts with /")
        return url

    @model_validator(mode="after")
    def _has_one_grant(self) -> Self:
        is_whole = self.username and self.password if self.username or self.password else self.client_secret
        if not is_whole or (self.client_secret and not self.client_id):
            raise ValueError("give `client_id` and `client_secret`, or `username` and `password`, or all four")
        return self


class CommandAuth(TokenAuth):
    """A program that prints a token."""

    type: Literal["command"] = "command"
    command: list[str] = Field(min_length=1)
    timeout: float = Field(30, gt=0)

    @field_validator("command", mode="before")
    @classmethod
    def _is_argv(cls, command: Any) -> Any:
        if isinstance(command, str):
            raise ValueError('no shell is used, so list the program and its arguments, as in ["get-token", "alice"]')
        return command


class Csrf(Table):
    """Where a login's CSRF token comes from, and the header that sends it. `path` is read before the login."""

    header: HeaderName
    from_cookie: str | None = None
    from_field: JsonPath | None = None
    from_header: str | None = None
    path: str | None = Field(None, pattern="^/")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(map(bool, (self.from_cookie, self.from_field, self.from_header))) != 1:
            raise ValueError("give one of `from_cookie`, `from_field` and `from_header`")
        return self


class LoginAuth(TokenAuth):
    """Posts credentials, then sends the token found at `token` or, without one, the cookies that were set."""

    type: Literal["login"] = "login"
    path: str = Field(pattern="^/")
    json_body: dict[str, Any] | None = Field(None, alias="json")
    form: dict[str, Any] | None = None
    numbers: list[str] = []  # fields that are sent as numbers, though a variable holds them as text
    token: JsonPath | None = None
    token_header: HeaderName | None = None  # of the login's answer, in place of `token`
    csrf: Csrf | None = None

    @model_validator(mode="after")
    def _has_one_body(self) -> Self:
        if (self.json_body is None) == (self.form is None):
            raise ValueError("a login needs either `json` or `form`")
        if self.token and self.token_header:
            raise ValueError("give only one of `token` and `token_header`")
        return self

    @property
    def gives_token(self) -> bool:
        return bool(self.token or self.token_header)


AnyAuth = BearerAuth | BasicAuth | HeaderAuth | QueryAuth | OAuth2Auth | CommandAuth | LoginAuth
Auth = Annotated[AnyAuth, Field(discriminator="type")]
AUTH_TYPES: dict[str, type[Table]] = {table.model_fields["type"].default: table for table in get_args(AnyAuth)}


class ActorConfig(Table):
    role: Literal["user", "admin"] = "user"
    auth: Auth

    @field_validator("auth", mode="before")
    @classmethod
    def _has_a_type(cls, auth: Any) -> Any:
        if isinstance(auth, dict) and str(auth.get("type")) not in AUTH_TYPES:
            if "type" in auth:
                hint = suggestion(str(auth["type"]).lower(), AUTH_TYPES)
            else:
                hint = "".join(suggestion(key, ["type"]) for key in auth)
            raise ValueError(f"`type` must be one of {', '.join(AUTH_TYPES)}.{hint}")
        return auth

    @property
    def fields(self) -> dict[str, Any]:
        """What `actor.NAME.FIELD` can read."""
        if isinstance(self.auth, LoginAuth):
            return _leaves(self.auth.json_body or self.auth.form or {})
        readable = {"token", "username", "password", "value", "client_id", "client_secret", "scope"}
        return self.auth.model_dump(include=readable, exclude_none=True)

    @property
    def auth_table(self) -> dict[str, Any]:
        """As `signin` takes it and api_settings.py holds it: each JSON path is a list of keys."""
        auth = self.auth
        table: dict[str, Any] = {"type": auth.type} | auth.model_dump(exclude_none=True)
        if not isinstance(auth, LoginAuth):
            return table
        if auth.token:
            table["token"] = keys_of(auth.token)
        if not auth.gives_token:
            del table["header"], table["prefix"]
        if auth.csrf and auth.csrf.from_field:
            table["csrf"]["from_field"] = keys_of(auth.csrf.from_field)
        if not auth.numbers:
            del table["numbers"]
        return table

    @property
    def numbers(self) -> list[str]:
        return self.auth.numbers if isinstance(self.auth, LoginAuth) else []


def keys_of(path: str) -> list[str | int]:
    """`$.data[0].token` as ['data', 0, 'token']."""
    parts = path.removeprefix("$").replace("[", ".[").split(".")[1:]
    return [int(part[1:-1]) if part.startswith("[") else part for part in parts]


def _leaves(table: dict[str, Any]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in table.items():
        found |= _leaves(value) if isinstance(value, dict) else {name: value}
    return found
