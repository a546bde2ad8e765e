"""`${NAME}` in a config: reading such variables, and making one for each secret that was written out."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from explorer.core.errors import InputError
from explorer.core.secrets import is_secret_name
from explorer.scenario.templates import map_strings
from explorer.signin.connections import proxy_parts

VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")


SecretPlace = tuple[str, Any, str | int]  # a name for a secret, the table or list that holds it, and its key there


def expand(value: Any, variables: Mapping[str, str]) -> Any:
    def look_up(match: re.Match[str]) -> str:
        if not variables.get(match[1]):
            raise InputError(f"The config needs the environment variable {match[1]}, which is not set. Export it.")
        return variables[match[1]].strip("\r\n")

    return map_strings(value, lambda text: VARIABLE.sub(look_up, text))


def withhold(data: dict[str, Any]) -> dict[str, str]:
    """Put a `${NAME}` in place of each secret that is written out, and return their values by name."""
    withheld: dict[str, str] = {}
    protocol, login, host = proxy_parts(data.get("proxy") or "")
    if login and not VARIABLE.search(login.partition(":")[2] or login):
        withheld["EXPLORER_PROXY_LOGIN"] = expand(login, os.environ)
        data["proxy"] = f"{protocol}${{EXPLORER_PROXY_LOGIN}}@{host}"
    if command := data.get("server", {}).get("start"):  # it may set a secret, and a stored one is never to be run
        withheld["EXPLORER_SERVER_START"], data["server"]["start"] = command, "${EXPLORER_SERVER_START}"
    for actor in data.get("actors", {}).values():
        login_table = actor["auth"]
        if numbers := list(_spell_out_numbers(login_table.get("json") or login_table.get("form") or {})):
            login_table["numbers"] = [*login_table.get("numbers", []), *numbers]
    for label, table, key in secret_places(data):
        if not VARIABLE.search(table[key]):
            name = "EXPLORER_" + re.sub(r"\W", "_", label).upper()
            while name in withheld:
                name += "_"
            scheme = re.match(r"(Bearer|Basic|Token) +|--[\w-]+=|", table[key])
            prefix = scheme[0] if scheme else ""
            withheld[name] = table[key].removeprefix(prefix)
            table[key] = f"{prefix}${{{name}}}"
    return withheld


def secret_places(data: dict[str, Any]) -> Iterator[SecretPlace]:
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
        else:
            keys = list(filter(table.get, ("token", "password", "value", "client_secret")))
            for key in keys or filter(table.get, ["username"]):  # without a password, a Basic username is an API key
                yield f"{name}_{key}", table, key


def _secret_arguments(owner: str, command: list[str]) -> Iterator[SecretPlace]:
    for index, (before, argument) in enumerate(pairwise(command), start=1):
        option = argument.partition("=")[0] if argument.startswith("-") else before
        has_value = "=" in argument if argument.startswith("-") else before.startswith("-") and "=" not in before
        names = [option] * has_value + VARIABLE.findall(argument)
        if any(is_secret_name(name) and not re.search("(?i)file|path", name) for name in names):
            yield f"{owner}_{option.lstrip('-')}", command, index


def _secret_fields(owner: str, table: dict[str, Any]) -> Iterator[SecretPlace]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _secret_fields(owner, value)
        elif isinstance(value, list):
            for entry in value:
                yield from _secret_fields(owner, entry) if isinstance(entry, dict) else ()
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
