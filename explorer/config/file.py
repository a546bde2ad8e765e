"""Reading explorer.toml, and laying the flags over it."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from explorer.config.auth import AUTH_TYPES, ActorConfig, Csrf
from explorer.config.models import Models, ModelSettings
from explorer.config.price import Price
from explorer.config.server import DEFAULT_URL, ServerSettings
from explorer.config.settings import CERTIFICATE_KEYS, Config
from explorer.config.variables import VARIABLE, expand, withhold
from explorer.core.errors import InputError
from explorer.core.files import read_text
from explorer.core.secrets import is_secret_name
from explorer.core.text import problems

DEFAULT_FILE = Path("explorer.toml")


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
    if path:
        _place_files(data, path.parent)
    # A flag adds to these, so that it cannot lift what the file protects.
    given |= {key: [*data[key], *given.get(key, [])] for key in ("exclude", "allow") if isinstance(data.get(key), list)}
    try:
        if "url" in given and isinstance(server := data.get("server"), dict):
            _leave_server_unless_meant(server, data.get("url", DEFAULT_URL), given["url"])
        data = Config.model_validate(data | given).model_dump(exclude_unset=True)
    except ValidationError as error:
        raise InputError(f"{path or 'The options'}: {problems(error, _keys_meant(error))}") from None
    _add_headers(data, headers)
    withheld = withhold(data)
    return Config.model_validate(data).knowing(withheld)


def _place_files(data: dict[str, Any], folder: Path) -> None:
    """Paths in the config are relative to it."""
    for key in ("spec", "environment"):
        if isinstance(file := data.get(key), str) and "://" not in file:
            data[key] = str(folder / Path(file).expanduser())
    if isinstance(docs := data.get("docs"), list):
        data["docs"] = [str(folder / Path(str(place)).expanduser()) for place in docs]
    for key in CERTIFICATE_KEYS:
        if isinstance(file := data.get(key), str) and file and not VARIABLE.match(file):
            data[key] = str(folder / Path(file).expanduser())
    if isinstance(server := data.get("server"), dict):
        _place_server(server, data, folder)


def _place_server(server: dict[str, Any], data: dict[str, Any], folder: Path) -> None:
    server["folder"] = str(folder / Path(str(server.get("folder", "."))).expanduser())
    if not Path(server["folder"]).is_dir():
        raise InputError(f"`folder` under [server]: there is no folder {server['folder']}.")
    if server.get("log"):
        server["log"] = str(folder / Path(str(server["log"])).expanduser())
    if server.get("start"):
        data.setdefault("url", DEFAULT_URL)


def _leave_server_unless_meant(server: dict[str, Any], own_url: str, given_url: str) -> None:
    """Another URL names an API that is up already."""
    if server.get("start") and Config(url=given_url).url != Config(url=own_url).url:
        server.clear()


def _read(path: Path) -> dict[str, Any]:
    # Text pasted from a web page has no-break spaces, which TOML refuses outside quotes.
    text = re.sub(r"""(?m)^[^"'\n]*""", lambda start: start[0].replace("\u00a0", " "), read_text(path, "config"))
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply. Is it the right file?") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Text values need straight quotes.") from None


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
        case ("server",):
            return ServerSettings
        case ("prices", *_):
            return Price
    return Config
