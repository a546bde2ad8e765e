"""Writing a first explorer.toml. Text from the description is only ever a one-line comment or a quoted string."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from explorer.client.fetching import read_description
from explorer.config.addresses import base_url
from explorer.config.settings import Config
from explorer.core.errors import InputError, WrongBaseError
from explorer.core.secrets import is_secret_name
from explorer.core.text import one_line, printable, words
from explorer.onboarding.detect_auth import BASIC, BEARER, OWNER, Way, detect_auth
from explorer.onboarding.logins import check_address
from explorer.spec.loading import USUAL_PLACES
from explorer.spec.model import Description, Operation

ACTORS = {"alice": "user", "bob": "user", "admin": "admin"}

RISKS = {
    "may call out": re.compile(r"\b(webhook|callback|sms|notify|invite|invitation|resend|send|payout|deploy)s?\b"),
    "may reset data or a password": re.compile(r"\b(reset|purge|wipe|flush|truncate|reseed|shutdown|restart)\b"),
    "may lock an account": re.compile(
        r"\b(password|log ?out|sign ?out|revoke|rotate|mfa|2 fa)\b|^delete (me|sessions?)$"
        r"|\b(user|account|member|me)s? (lock|ban|suspend|disable|deactivate)\b"
    ),
}

SETTINGS = """\
# writes = "own"  # none, own (only what the audit creates) or any. Default: own on loopback, else none
# model = "none"  # probes only. Default: a model is used when ANTHROPIC_API_KEY is set
# turns = 45      # most model calls
# max_cost = 2.0  # USD
# rate = 20       # most requests a second

# ca_bundle = "ca.pem"             # a private CA to trust
# client_cert = "client.pem"       # with client_key, if the key is in another file
# proxy = "http://127.0.0.1:3128"  # the environment's proxy variables are not read"""

SERVER = """\
# [server]                                               # have explorer run the API, on a free port
# start = "python manage.py runserver {port} --noreload"
# log = "server.log"                                     # where its tracebacks go, if not to its output"""


async def write_starter(path: Path, url: str, spec: str | None, more: Mapping[str, Any]) -> Description:
    """Write a config for the API at `url`, unless it cannot be reached. A file at `path` is never replaced.

    `more` holds other settings that it takes to reach the API.
    """
    try:
        config = Config(url=base_url(url), spec=spec, **more)
    except ValueError as fault:
        raise InputError(f"Cannot use that URL: {fault}.") from None
    description = await read_description(config)
    try:
        await check_address(config, description)
    except WrongBaseError as error:
        is_usual = description.source.removeprefix(f"{error.url}/") in USUAL_PLACES
        config.url, spec = error.url, spec or (None if is_usual else description.source)
    if config.environment:
        more = {**more, "environment": _spec_from(path.parent, config.environment)}
    text = starter_text(config.url, spec and _spec_from(path.parent, spec), description, more)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another file with --config.") from None
    return description


def starter_text(url: str, spec: str | None, description: Description, more: Mapping[str, Any] | None = None) -> str:
    lines = [
        _comment(f"Settings for auditing {description.title or url}."),
        "# ${NAME} reads an environment variable, so this file holds no secrets. Flags win over it.",
        "",
        f"url = {_toml(url)}",
        f"spec = {_toml(spec)}" if spec else '# spec = "openapi.yaml"  # a path or URL. Default: the usual places',
        *(f"{key} = {_toml(value)}" for key, value in (more or {}).items()),
        "",
        SETTINGS,
        "",
        *_exclusions(description),
        "",
        *_actors(description),
        "",
        SERVER,
    ]
    return "\n".join(lines) + "\n"


def risky(description: Description) -> dict[str, str]:
    """The operations that look unsafe to audit, and why."""
    return {operation.key: risk for operation in description.operations if (risk := _risk(operation))}


def _risk(operation: Operation) -> str | None:
    if operation.method in ("GET", "HEAD", "OPTIONS") or not re.fullmatch(r"[\w/{}.:~@-]+", operation.path):
        return None
    name = " ".join(words(operation.method + re.sub(r"\{.*?\}", "", operation.path)))
    return next((risk for risk, pattern in RISKS.items() if pattern.search(name)), None)


def _exclusions(description: Description) -> Iterator[str]:
    risks = risky(description)
    yield "# Nothing is ever sent to these."
    if risks:
        yield "# The suggestions go by names alone. Remove the # from those that you want left alone."
    yield "exclude = ["
    for key, risk in (risks or {"POST /webhooks/*": "an example"}).items():
        yield f"    # {_toml(key)},  # {risk}"
    yield "]"


def _actors(description: Description) -> Iterator[str]:
    ways = detect_auth(description)
    yield "# Use test accounts. Two users show whether one can reach the other's data. Delete an actor you lack."
    if ways:
        yield _comment(f"Signing in follows {ways[0].basis}.")
    else:
        yield "# The description names no way to sign in that explorer knows. If the API has one, remove the # below."
    first, *others = ways or [Way(BEARER, ""), Way(BASIC, "HTTP Basic")]
    off = "" if ways else "# "
    for index, (name, role) in enumerate(ACTORS.items()):
        yield from ("", f"{off}[actors.{name}]", f'{off}role = "{role}"', f"{off}{_auth(first, name)}")
        for way in others if index == 0 else ():
            yield from (_comment(f"Or, by {way.basis}:"), f"# {_auth(way, name)}")


def _auth(way: Way, actor: str) -> str:
    return f"auth = {_toml(way.auth)}".replace(OWNER, actor.upper())


def _spec_from(folder: Path, spec: str) -> str:
    """The config's `spec` is read relative to the config."""
    if "://" not in spec:
        return spec if Path(spec).expanduser().is_absolute() else os.path.relpath(spec, folder)
    parts = urlsplit(spec)
    if "@" in parts.netloc or any(is_secret_name(name) or name == "key" for name, _ in parse_qsl(parts.query)):
        raise InputError("The --spec URL holds a secret, which must stay out of the config. Save it as a file first.")
    return spec


def _comment(text: str) -> str:
    return f"# {one_line(text)}"


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{k if re.fullmatch(r'[A-Za-z0-9_-]+', k) else _toml(k)} = {_toml(v)}" for k, v in value.items())
        return f"{{ {', '.join(pairs)} }}"
    return json.dumps(printable(value) if isinstance(value, str) else value, ensure_ascii=False)
