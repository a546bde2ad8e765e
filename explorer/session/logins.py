"""Trying each actor's credentials by itself, so that one fault does not hide the next."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from explorer.core.auth import LoginAuth, OAuth2Auth
from explorer.core.config import Config
from explorer.core.errors import BlockedError, InputError
from explorer.core.records import Session
from explorer.core.scenario import ANONYMOUS
from explorer.core.text import one_line
from explorer.core.variables import VARIABLE
from explorer.run.budget import Budget
from explorer.run.client import Client
from explorer.run.expiry import plain_reads
from explorer.run.messages import Call
from explorer.session.discovery import check_access, idle_patterns, read_description
from explorer.spec.model import Description
from explorer.store.journal import Journal
from explorer.store.store import Store

REFUSALS = (401, 403)


@dataclass(frozen=True)
class Login:
    """`untried` is a credential that no read could put to the test."""

    actor: str
    outcome: Literal["ok", "untried", "unset", "failed"]
    detail: str


async def try_logins(config: Config, description: Description | None, warn: Callable[[str], None]) -> list[Login]:
    unset = {name: _unset(config, actor.model_dump_json()) for name, actor in config.actors.items()}
    ready = {name: actor for name, actor in config.actors.items() if not unset[name]}
    usable = config.model_copy(update={"actors": ready, "model_key": None})
    tried: dict[str, Login] = {}
    if ready or not config.actors:
        description = description or await read_description(usable)
        await check_address(usable, description)
        for warning in idle_patterns(config, description):
            warn(warning)
        async with _client(usable, description) as client:
            tried = {name: await _try(client, name) for name in ready}
    return [tried.get(name) or Login(name, "unset", " ".join(unset[name])) for name in config.actors]


async def check_address(config: Config, description: Description) -> None:
    """Raise an InputError unless the API is at the config's URL."""
    async with _client(config.model_copy(update={"actors": {}}), description) as client:
        await check_access(client)


def _client(config: Config, description: Description) -> aclosing[Client]:
    journal = Journal(Store(Path(":memory:")), Session(api="", config=config))
    return aclosing(Client(config, description, journal, Budget(Config())))


def _unset(config: Config, text: str) -> list[str]:
    names = []
    for match in VARIABLE.finditer(text):
        try:
            config.reveal(match[0])
        except InputError:
            names.append(match[1])
    return list(dict.fromkeys(names))


async def _try(client: Client, actor: str) -> Login:
    try:
        await client.actors.credential(actor)
        return await _read_as(client, actor)
    except (InputError, BlockedError) as fault:
        return Login(actor, "failed", client.secrets.mask(str(fault)).removeprefix(f"{actor} could not sign in: "))


async def _read_as(client: Client, actor: str) -> Login:
    """Only a read that is refused without credentials says anything about them."""
    refusal = None
    for path in plain_reads(client.config, client.description):
        if (await client.send(Call(ANONYMOUS, "GET", path), "guard")).status_code not in REFUSALS:
            continue
        answer = await client.send(Call(actor, "GET", path), "guard")
        said = f"GET {path} answered {answer.status_code}"
        if answer.is_success:
            return Login(actor, "ok", said)
        if answer.status_code in REFUSALS:
            refusal = refusal or Login(actor, "failed", f"{said} {one_line(answer.exchange.response_body, 160)}")
    if refusal:
        return refusal
    if isinstance(auth := client.config.actors[actor].auth, LoginAuth):
        return Login(actor, "ok", f"POST {auth.path} signed in")
    if isinstance(auth, OAuth2Auth):
        return Login(actor, "ok", "the token URL gave a token")
    return Login(actor, "untried", "no plain GET was found that needs credentials")
