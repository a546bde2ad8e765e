"""Trying each actor's credentials by itself, so that one fault does not hide the next."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Literal

from explorer.client.client import Client, open_client
from explorer.client.connecting import check_access, idle_patterns
from explorer.client.context import Context
from explorer.client.expiry import plain_reads
from explorer.client.fetching import read_description
from explorer.client.messages import Call
from explorer.config.auth import LoginAuth, OAuth2Auth
from explorer.config.settings import Config
from explorer.config.variables import VARIABLE
from explorer.core.errors import BlockedError, InputError
from explorer.core.text import one_line
from explorer.scenario.model import ANONYMOUS, INVALID
from explorer.spec.model import Description

REFUSALS = (401, 403)


@dataclass(frozen=True)
class Login:
    """`untried` is a credential that no read could put to the test."""

    actor: str
    outcome: Literal["ok", "untried", "unset", "failed"]
    detail: str


async def try_logins(config: Config, description: Description | None, warn: Callable[[str], None]) -> list[Login]:
    unset = {name: unset_variables(config, actor.model_dump_json()) for name, actor in config.actors.items()}
    ready = {name: actor for name, actor in config.actors.items() if not unset[name]}
    usable = config.model_copy(update={"actors": ready, "model_key": None})
    tried: dict[str, Login] = {}
    if ready or not config.actors:
        description = description or await read_description(usable)
        await check_address(usable, description)
        for warning in idle_patterns(config, description):
            warn(warning)
        async with open_client(Context.unstored(usable, description)) as client:
            tried = {name: await _try(client, name) for name in ready}
    return [tried.get(name) or Login(name, "unset", " ".join(unset[name])) for name in config.actors]


async def check_address(config: Config, description: Description) -> None:
    """Raise an InputError unless the API is at the config's URL."""
    anonymous = config.model_copy(update={"actors": {}})
    async with open_client(Context.unstored(anonymous, description)) as client:
        await check_access(client)


def unset_variables(config: Config, text: str) -> list[str]:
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
        return Login(
            actor, "failed", client.context.secrets.mask(str(fault)).removeprefix(f"{actor} could not sign in: ")
        )


async def _read_as(client: Client, actor: str) -> Login:
    """Only a read that is refused without credentials says anything about them."""
    refusal = None
    for path in plain_reads(client.context.config, client.context.description):
        if (await client.send(Call(ANONYMOUS, "GET", path), "guard")).status_code not in REFUSALS:
            continue
        answer = await client.send(Call(actor, "GET", path), "guard")
        said = f"GET {path} answered {answer.status_code}"
        if answer.is_success:
            return Login(actor, "ok", said)
        if await _is_turned_away(client, path, answer.status_code):
            refusal = refusal or Login(actor, "failed", f"{said} {one_line(answer.exchange.response_body, 160)}")
    if refusal:
        return refusal
    if isinstance(auth := client.context.config.actors[actor].auth, LoginAuth):
        return Login(actor, "ok", f"POST {auth.path} signed in")
    if isinstance(auth, OAuth2Auth):
        return Login(actor, "ok", "the token URL gave a token")
    return Login(actor, "untried", "no plain GET was found that needs credentials and is open to this actor")


async def _is_turned_away(client: Client, path: str, status: int) -> bool:
    """A 403 may only mean that the read is for other roles. It then differs from what a wrong credential gets."""
    if status == HTTPStatus.FORBIDDEN:
        return (await client.send(Call(INVALID, "GET", path), "guard")).status_code == status
    return status == HTTPStatus.UNAUTHORIZED
