"""The settings of an audit."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from explorer.config.addresses import base_url, is_loopback
from explorer.config.auth import ActorConfig, Table
from explorer.config.models import Models, ModelSettings, Role, has_anthropic_credentials
from explorer.config.patterns import checked_pattern, matches, tag_in
from explorer.config.price import Price
from explorer.config.server import ServerSettings
from explorer.config.variables import VARIABLE, expand, secret_places
from explorer.core.errors import InputError
from explorer.scenario.model import ANONYMOUS, INVALID
from explorer.signin.connections import proxy_login

DEFAULT_MODEL = "claude-sonnet-5-6"
CERTIFICATE_KEYS = ("ca_bundle", "client_cert", "client_key")

Writes = Literal["none", "own", "any"]


class Config(Table):
    """Secrets appear only as `${NAME}`. One that was written out is withheld under a name of our own."""

    url: str = ""
    spec: str | None = None
    environment: str | None = None  # of a Postman collection
    include: list[str] = []
    exclude: list[str] = []
    allow: list[str] = []
    values: dict[str, Any] = {}  # by the name of an input, or by a pattern of operations and then by name
    headers: dict[str, str] = {}
    actors: dict[str, ActorConfig] = {}
    ca_bundle: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    proxy: str | None = None
    insecure: bool = False
    server: ServerSettings = ServerSettings()
    writes: Writes | None = None
    model: str | None = None
    model_url: str | None = None
    model_key: str | None = None
    models: Models = Models()
    fail_on: Literal["any", "new"] = "any"
    min_reached: float | None = Field(None, ge=0, le=100)
    critic: bool = True
    docs: list[str] = []
    prices: dict[str, Price] = {}
    turns: int = Field(45, ge=0)
    max_cost: float | None = Field(None, gt=0)
    max_requests: int | None = Field(None, gt=0)
    max_leftovers: int | None = Field(None, gt=0)
    max_time: float | None = Field(None, gt=0)
    rate: float | None = Field(None, gt=0)
    timeout: float = Field(30, gt=0)
    workers: int = Field(4, ge=1, le=64)

    _tags_at: Callable[[str, str], list[str]] | None = PrivateAttr(None)
    _withheld: dict[str, str] = PrivateAttr(default_factory=dict)

    @field_validator("url", "model_url")
    @classmethod
    def _is_base_url(cls, url: str | None) -> str | None:
        return url and base_url(url)

    @field_validator("include", "exclude", "allow")
    @classmethod
    def _are_patterns(cls, patterns: list[str]) -> list[str]:
        return [checked_pattern(pattern) for pattern in patterns]

    @field_validator("values")
    @classmethod
    def _are_inputs(cls, values: dict[str, Any]) -> dict[str, Any]:
        for key, value in values.items():
            if "/" in key and not isinstance(value, dict):
                raise ValueError(f'`{key}` names operations, so it takes a table: [values."{key}"]')
            if "/" in key:
                checked_pattern(key)
        return dict(json.loads(json.dumps(values, default=lambda moment: moment.isoformat())))  # TOML has dates

    @field_validator("actors")
    @classmethod
    def _are_identifiers(cls, actors: dict[str, ActorConfig]) -> dict[str, ActorConfig]:
        for name in actors:
            if name in (ANONYMOUS, INVALID):
                raise ValueError(f"`{name}` is a built-in actor; choose another name")
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
                raise ValueError(f"the name `{name}` may hold only letters, digits and underscores")
        return actors

    @model_validator(mode="after")
    def _key_has_certificate(self) -> Self:
        if self.client_key and not self.client_cert:
            raise ValueError("`client_key` needs `client_cert`")
        return self

    @model_validator(mode="after")
    def _own_server_is_local(self) -> Self:
        if self.server.start and not (self.url.startswith("http:") and is_loopback(self.url)):
            raise ValueError(
                "with `start` under [server], `url` is where you run it yourself, as in http://127.0.0.1:8000"
            )
        return self

    @property
    def write_mode(self) -> Writes:
        return self.writes or ("own" if is_loopback(self.url) else "none")

    @property
    def model_name(self) -> str | None:
        settings = self.model_for("execution")
        return settings.name if settings else None

    def model_for(self, role: Role) -> ModelSettings | None:
        """`model` and `model_url` stand for execution, and win over its table. Each role stands in for the other."""
        if self.model == "none":
            return None
        execution = self.models.execution
        if execution and not self.model_url:
            execution = execution.model_copy(update={"name": self.model or execution.name})
        elif self.model or self.model_url or has_anthropic_credentials():
            execution = ModelSettings(name=self.model or DEFAULT_MODEL, url=self.model_url, key=self.model_key)
        ranked = (self.models.judgment, execution) if role == "judgment" else (execution, self.models.judgment)
        return next((settings for settings in ranked if settings), None)

    def switch_model(self, name: str | None, url: str | None, key: str | None) -> None:
        """As --model and --model-url would at the start. The key of the earlier URL never goes to the new one."""
        self.model = name or (None if self.model == "none" else self.model)
        if url:
            self.model_url, self.model_key = url, key

    def actors_in(self, role: str) -> list[str]:
        return [name for name, actor in self.actors.items() if actor.role == role]

    @property
    def default_actor(self) -> str:
        return next(iter([*self.actors_in("user"), *self.actors]), ANONYMOUS)

    def read_tags_with(self, tags_at: Callable[[str, str], list[str]]) -> None:
        """A `tag:` pattern means something only beside a description."""
        if any(map(tag_in, [*self.include, *self.exclude, *self.allow])):
            self._tags_at = tags_at

    def _any_matches(self, patterns: list[str], method: str, path: str) -> bool:
        tags = self._tags_at(method, path) if self._tags_at else []
        return any(matches(pattern, method, path, tags) for pattern in patterns)

    def forbids(self, method: str, path: str) -> bool:
        """Whether `exclude` rules out a request or an operation."""
        return self._any_matches(self.exclude, method, path)

    def covers(self, method: str, path: str) -> bool:
        """Whether a request or an operation is part of the audit."""
        included = not self.include or self._any_matches(self.include, method, path)
        return included and not self.forbids(method, path)

    def allows(self, method: str, path: str) -> bool:
        """Whether `allow` admits a write that names nothing of the audit's."""
        return self._any_matches(self.allow, method, path)

    def value_for(self, operation: str, name: str) -> Any:
        """What `[values]` fixes for an input, or None."""
        method, _, path = operation.partition(" ")
        for pattern, table in self.values.items():
            if "/" in pattern and name in table and matches(pattern, method, path):
                return table[name]
        return self.values.get(name)

    def reveal(self, value: Any) -> Any:
        """`value` with each `${NAME}` replaced by its secret."""
        return expand(value, {**os.environ, **self._withheld})

    def secret_values(self) -> Iterator[str]:
        """Those that are set. A variable is demanded only by the request that needs it."""
        for _, table, key in secret_places(self.model_dump()):
            for text in (table[key], *(match[0] for match in VARIABLE.finditer(table[key]))):
                with suppress(InputError):
                    yield self.reveal(text)
        of_proxy: list[str] = []
        with suppress(InputError):
            proxy_login(self.reveal(self.proxy or ""), of_proxy.append)
        yield from of_proxy

    def with_secrets_of(self, other: Config) -> Config:
        """A stored config, able to use the secrets that are written out in today's file."""
        return self.knowing(other._withheld)

    def knowing(self, withheld: dict[str, str]) -> Config:
        copy = self.model_copy()
        copy._withheld = withheld
        return copy
