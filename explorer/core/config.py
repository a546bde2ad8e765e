"""The settings of an audit: explorer.toml with the flags laid over it."""

from __future__ import annotations

import ipaddress
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, PrivateAttr, ValidationError, field_validator

from explorer.core import auth
from explorer.core.auth import ActorConfig, Table
from explorer.core.errors import InputError
from explorer.core.files import read_text
from explorer.core.models import Models, ModelSettings, Role
from explorer.core.price import Price
from explorer.core.scenario import ANONYMOUS, INVALID, READ_METHODS
from explorer.core.secrets import is_secret_name
from explorer.core.templates import map_strings
from explorer.core.text import problems

DEFAULT_FILE = Path("explorer.toml")
DEFAULT_MODEL = "claude-sonnet-5-6"
VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")

Writes = Literal["none", "own", "any"]


class Config(Table):
    """Secrets appear only as `${NAME}`. One that was written out is withheld under a name of our own."""

    url: str = ""
    spec: str | None = None
    include: list[str] = []
    exclude: list[str] = []
    headers: dict[str, str] = {}
    actors: dict[str, ActorConfig] = {}
    writes: Writes | None = None
    model: str | None = None
    model_url: str | None = None
    model_key: str | None = None
    models: Models = Models()
    fail_on: Literal["any", "new"] = "any"
    critic: bool = True
    docs: list[str] = []
    prices: dict[str, Price] = {}
    turns: int = Field(45, ge=0)
    max_cost: float | None = Field(None, gt=0)
    max_requests: int | None = Field(None, gt=0)
    max_time: float | None = Field(None, gt=0)
    rate: float | None = Field(None, gt=0)
    timeout: float = Field(30, gt=0)
    workers: int = Field(4, ge=1, le=64)

    _withheld: dict[str, str] = PrivateAttr(default_factory=dict)

    @field_validator("url", "model_url")
    @classmethod
    def _is_base_url(cls, url: str | None) -> str | None:
        return url and base_url(url)

    @field_validator("include", "exclude")
    @classmethod
    def _are_patterns(cls, patterns: list[str]) -> list[str]:
        return [_checked_pattern(pattern) for pattern in patterns]

    @field_validator("actors")
    @classmethod
    def _are_identifiers(cls, actors: dict[str, ActorConfig]) -> dict[str, ActorConfig]:
        for name in actors:
            if name in (ANONYMOUS, INVALID):
                raise ValueError(f"`{name}` is a built-in actor; choose another name")
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
                raise ValueError(f"the name `{name}` may hold only letters, digits and underscores")
        return actors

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
        elif self.model or self.model_url or os.environ.get("ANTHROPIC_API_KEY"):
            execution = ModelSettings(name=self.model or DEFAULT_MODEL, url=self.model_url, key=self.model_key)
        ranked = (self.models.judgment, execution) if role == "judgment" else (execution, self.models.judgment)
        return next((settings for settings in ranked if settings), None)

    def actors_in(self, role: str) -> list[str]:
        return [name for name, actor in self.actors.items() if actor.role == role]

    @property
    def default_actor(self) -> str:
        return next(iter([*self.actors_in("user"), *self.actors]), ANONYMOUS)

    def forbids(self, method: str, path: str) -> bool:
        """Whether `exclude` rules out a request or an operation."""
        return any(_matches(pattern, method, path) for pattern in self.exclude)

    def covers(self, method: str, path: str) -> bool:
        """Whether a request or an operation is part of the audit."""
        included = not self.include or any(_matches(pattern, method, path) for pattern in self.include)
        return included and not self.forbids(method, path)

    def reveal(self, value: Any) -> Any:
        """`value` with each `${NAME}` replaced by its secret."""
        return expand(value, {**os.environ, **self._withheld})

    def secret_values(self) -> Iterator[str]:
        for _, table, key in _secret_places(self.model_dump()):
            yield self.reveal(table[key])
            yield from (self.reveal(match[0]) for match in VARIABLE.finditer(table[key]))

    def with_secrets_of(self, other: Config) -> Config:
        """A stored config, able to use the secrets that are written out in today's file."""
        copy = self.model_copy()
        copy._withheld = other._withheld
        return copy


def load(path: Path | None, flags: Mapping[str, Any] | None = None, headers: Sequence[str] = ()) -> Config:
    """The config from `path`, else explorer.toml, else $EXPLORER_CONFIG. Flags win."""
    if path is None and DEFAULT_FILE.exists():
        path = DEFAULT_FILE
    elif path is None and os.environ.get("EXPLORER_CONFIG"):
        path = Path(os.environ["EXPLORER_CONFIG"])
    data = _read(path) if path else {}
    given = {key: value for key, value in (flags or {}).items() if value not in (None, [], ())}
    for key in {"url", "spec", "model", "model_url"} & (data.keys() - given.keys()):
        data[key] = expand(data[key], os.environ)
    if path and isinstance(spec := data.get("spec"), str) and "://" not in spec:
        data["spec"] = str(path.parent / Path(spec).expanduser())
    if path and isinstance(docs := data.get("docs"), list):
        data["docs"] = [str(path.parent / Path(str(place)).expanduser()) for place in docs]
    if isinstance(data.get("exclude"), list):  # a flag must not lift what the file protects
        given["exclude"] = [*data["exclude"], *given.get("exclude", [])]
    try:
        data = Config.model_validate(data | given).model_dump(exclude_unset=True)
    except ValidationError as error:
        raise InputError(f"{path or 'The options'}: {problems(error, known_keys())}") from None
    _add_headers(data, headers)
    withheld = _withhold(data)
    config = Config.model_validate(data)
    config._withheld = withheld
    return config


def known_keys() -> set[str]:
    tables: list[Any] = [
        Config,
        Price,
        Models,
        ModelSettings,
        ActorConfig,
        auth.BearerAuth,
        auth.BasicAuth,
        auth.HeaderAuth,
        auth.LoginAuth,
    ]
    return {field.alias or name for table in tables for name, field in table.model_fields.items()}


def expand(value: Any, variables: Mapping[str, str]) -> Any:
    def look_up(match: re.Match[str]) -> str:
        if not variables.get(match[1]):
            raise InputError(f"The config needs the environment variable {match[1]}, which is not set. Export it.")
        return variables[match[1]].strip("\r\n")

    return map_strings(value, lambda text: VARIABLE.sub(look_up, text))


def base_url(text: str) -> str:
    """A URL as people type it, with a scheme and without a trailing slash."""
    url = text.strip().rstrip("/")
    if "://" not in url:
        url = f"http://{url}" if is_loopback(f"http://{url}") else f"https://{url}"
    parts = urlsplit(url)
    if "@" in parts.netloc or "?" in url or "#" in url:
        raise ValueError("the URL must hold no credentials, query or fragment; put credentials under [actors]")
    is_one_word = url.isprintable() and " " not in url
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or not is_one_word:
        raise ValueError(f"`{text}` is not an HTTP URL like http://127.0.0.1:8000/v1")
    return parts.scheme + url[len(parts.scheme) :]


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def _read(path: Path) -> dict[str, Any]:
    # Text pasted from a web page has no-break spaces, which TOML refuses outside quotes.
    text = re.sub(r"""(?m)^[^"'\n]*""", lambda start: start[0].replace("\u00a0", " "), read_text(path, "config"))
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}. Text values need straight quotes.") from None


def _checked_pattern(text: str) -> str:
    """A pattern that can match nothing would leave unprotected what it was meant to protect."""
    pattern = " ".join(text.split())
    if pattern.upper() in {*READ_METHODS, "POST", "PUT", "PATCH", "DELETE"}:
        return f"{pattern} *"
    if "://" in pattern or not re.fullmatch(r"([A-Za-z*]+ )?[^ ?]+", pattern):
        raise ValueError(f"`{text}` is not a pattern like `DELETE /books/*`: one method or *, and a path under the URL")
    return pattern


def _matches(pattern: str, method: str, path: str) -> bool:
    verb, _, glob = pattern.strip().rpartition(" ")
    if not fnmatchcase(method, verb.strip().upper() or "*"):
        return False
    parts = re.split(r"(\*|\{[^}/]*\})", glob.rstrip("/"))
    shape = "".join(".*" if p == "*" else "[^/]+" if p.startswith("{") else re.escape(p) for p in parts)
    return re.fullmatch(f"/?{shape}/?", path, re.DOTALL) is not None


def _add_headers(data: dict[str, Any], lines: Sequence[str]) -> None:
    for line in lines:
        name, colon, value = (part.strip() for part in line.partition(":"))
        if not colon or not re.fullmatch(r"[A-Za-z0-9_.-]+", name):
            raise InputError("-H takes a header as 'Name: value'.")
        if is_secret_name(name) and not data.get("actors"):
            # As an actor's credential, it stays off the requests that test anonymous access.
            data["actors"] = {"user": {"auth": {"type": "header", "name": name, "value": value}}}
        else:
            data.setdefault("headers", {})[name] = value


def _secret_places(data: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], str]]:
    if data.get("model_key"):
        yield "model_key", data, "model_key"
    for role, model in data.get("models", {}).items():
        if model and model.get("key"):
            yield f"{role}_key", model, "key"
    yield from _secret_fields("header", data.get("headers", {}))
    for name, actor in data.get("actors", {}).items():
        table = actor["auth"]
        if table["type"] == "login":
            yield from _secret_fields(name, table.get("json") or table.get("form") or {})
        elif key := next(filter(table.get, ("token", "password", "value", "username")), None):
            yield f"{name}_{key}", table, key  # without a password, a Basic username is an API key


def _secret_fields(owner: str, table: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _secret_fields(owner, value)
        elif isinstance(value, str) and value:
            names_the_user = re.search("user|name|mail|login|account|tenant|id$", key, re.IGNORECASE)
            if is_secret_name(key) or key.lower() == "key" or (VARIABLE.search(value) and not names_the_user):
                yield f"{owner}_{key}", table, key


def _withhold(data: dict[str, Any]) -> dict[str, str]:
    withheld: dict[str, str] = {}
    for label, table, key in _secret_places(data):
        if not VARIABLE.search(table[key]):
            name = "EXPLORER_" + re.sub(r"\W", "_", label).upper()
            while name in withheld:
                name += "_"
            scheme = re.match(r"(Bearer|Basic|Token) +|", table[key])
            prefix = scheme[0] if scheme else ""
            withheld[name] = table[key].removeprefix(prefix)
            table[key] = f"{prefix}${{{name}}}"
    return withheld
