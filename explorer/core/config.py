"""The settings of an audit: explorer.toml with the flags laid over it."""

from __future__ import annotations

import base64
import ipaddress
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, Field, PrivateAttr, ValidationError, field_validator, model_validator

from explorer.core.auth import AUTH_TYPES, ActorConfig, Csrf, Table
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
CERTIFICATE_KEYS = ("ca_bundle", "client_cert", "client_key")

Writes = Literal["none", "own", "any"]
Place = tuple[str, Any, str | int]  # a name for a secret, the table or list that holds it, and its key there


class Config(Table):
    """Secrets appear only as `${NAME}`. One that was written out is withheld under a name of our own."""

    url: str = ""
    spec: str | None = None
    include: list[str] = []
    exclude: list[str] = []
    headers: dict[str, str] = {}
    actors: dict[str, ActorConfig] = {}
    ca_bundle: str | None = None
    client_cert: str | None = None
    client_key: str | None = None
    proxy: str | None = None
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

    @model_validator(mode="after")
    def _key_has_certificate(self) -> Self:
        if self.client_key and not self.client_cert:
            raise ValueError("`client_key` needs `client_cert`")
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
        """Those that are set. A variable is demanded only by the request that needs it."""
        for _, table, key in _secret_places(self.model_dump()):
            for text in (table[key], *(match[0] for match in VARIABLE.finditer(table[key]))):
                with suppress(InputError):
                    yield self.reveal(text)
        with suppress(InputError):
            if self.proxy and (login := split_proxy(self.reveal(self.proxy))[1]):
                yield from (login[1] or login[0], base64.b64encode(":".join(login).encode()).decode())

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
    for key in CERTIFICATE_KEYS:
        if path and isinstance(file := data.get(key), str) and file and not VARIABLE.match(file):
            data[key] = str(path.parent / Path(file).expanduser())
    if isinstance(data.get("exclude"), list):  # a flag must not lift what the file protects
        given["exclude"] = [*data["exclude"], *given.get("exclude", [])]
    try:
        data = Config.model_validate(data | given).model_dump(exclude_unset=True)
    except ValidationError as error:
        raise InputError(f"{path or 'The options'}: {problems(error, _keys_meant(error))}") from None
    _add_headers(data, headers)
    withheld = _withhold(data)
    config = Config.model_validate(data)
    config._withheld = withheld
    return config


def _keys_meant(error: ValidationError) -> set[str]:
    """The keys of the tables that hold an unknown one."""
    tables = [_table_at(e["loc"][:-1]) for e in error.errors() if e["type"] == "extra_forbidden"]
    return {field.alias or name for table in tables for name, field in table.model_fields.items()}


def _table_at(place: tuple[int | str, ...]) -> type[BaseModel]:
    match place:
        case ("actors", _):
            return ActorConfig
        case ("actors", _, "auth", str(kind), *inner):
            return Csrf if inner else AUTH_TYPES[kind]
        case ("models", *role):
            return ModelSettings if role else Models
        case ("prices", *_):
            return Price
    return Config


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


def split_proxy(proxy: str) -> tuple[str, tuple[str, str] | None]:
    """A proxy's URL, and its user and password. The password may hold any character."""
    scheme, login, host = _proxy_parts(proxy)
    user, _, password = login.partition(":")
    return f"{scheme or 'http://'}{host}", (unquote(user), unquote(password)) if login else None


def _proxy_parts(proxy: str) -> tuple[str, str, str]:
    rest = re.sub(r"^\w+://", "", proxy := proxy.strip())
    login, _, host = rest.rpartition("@")
    return proxy.removesuffix(rest), login, host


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
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. Is it the right file?") from None
    except tomllib.TOMLDecodeError as error:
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


def _secret_places(data: dict[str, Any]) -> Iterator[Place]:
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
        elif table["type"] == "command":
            yield from _secret_arguments(name, table["command"])
        elif key := next(filter(table.get, ("token", "password", "value", "client_secret", "username")), None):
            yield f"{name}_{key}", table, key  # without a password, a Basic username is an API key


def _secret_arguments(owner: str, command: list[str]) -> Iterator[Place]:
    for index, (before, argument) in enumerate(pairwise(command), start=1):
        option = argument.partition("=")[0] if argument.startswith("-") else before
        has_value = "=" in argument if argument.startswith("-") else before.startswith("-") and "=" not in before
        names = [option] * has_value + VARIABLE.findall(argument)
        if any(is_secret_name(name) and not re.search("(?i)file|path", name) for name in names):
            yield f"{owner}_{option.lstrip('-')}", command, index


def _secret_fields(owner: str, table: dict[str, Any]) -> Iterator[Place]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _secret_fields(owner, value)
        elif isinstance(value, str) and value:
            names_the_user = re.search("user|name|mail|login|account|tenant|id$", key, re.IGNORECASE)
            if _holds_secret(key) or (VARIABLE.search(value) and not names_the_user):
                yield f"{owner}_{key}", table, key


def _holds_secret(key: str) -> bool:
    return is_secret_name(key) or key.lower() in ("key", "passcode")


def _spell_out_numbers(table: dict[str, Any]) -> Iterator[str]:
    """Turn numeric secrets into text, which can be withheld, and name their fields."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _spell_out_numbers(value)
        elif type(value) is int and _holds_secret(key):
            table[key] = str(value)
            yield key


def _withhold(data: dict[str, Any]) -> dict[str, str]:
    withheld: dict[str, str] = {}
    protocol, login, host = _proxy_parts(data.get("proxy") or "")
    if login and not VARIABLE.search(login.partition(":")[2] or login):
        withheld["EXPLORER_PROXY_LOGIN"] = expand(login, os.environ)
        data["proxy"] = f"{protocol}${{EXPLORER_PROXY_LOGIN}}@{host}"
    for actor in data.get("actors", {}).values():
        login_table = actor["auth"]
        if numbers := list(_spell_out_numbers(login_table.get("json") or login_table.get("form") or {})):
            login_table["numbers"] = [*login_table.get("numbers", []), *numbers]
    for label, table, key in _secret_places(data):
        if not VARIABLE.search(table[key]):
            name = "EXPLORER_" + re.sub(r"\W", "_", label).upper()
            while name in withheld:
                name += "_"
            scheme = re.match(r"(Bearer|Basic|Token) +|--[\w-]+=|", table[key])
            prefix = scheme[0] if scheme else ""
            withheld[name] = table[key].removeprefix(prefix)
            table[key] = f"{prefix}${{{name}}}"
    return withheld
