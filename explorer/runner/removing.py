"""Sending the request that removes a record, with whatever the API demands of it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from http import HTTPStatus

from explorer.client.client import Client
from explorer.client.ledger import MIN_UNIQUE_LENGTH
from explorer.client.messages import Call, Response
from explorer.core.errors import UnknownWriteError
from explorer.core.json_paths import scalars_in
from explorer.scenario.model import ANONYMOUS, INVALID

_NOT_ALLOWED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
_UNCONDITIONAL = (HTTPStatus.PRECONDITION_FAILED, HTTPStatus.PRECONDITION_REQUIRED)


@dataclass(frozen=True)
class Removal:
    call: Call
    read: Call | None = None  # shows the record, where a GET of the same path does not
    preparation: Call | None = None  # must come first, as archiving may


async def check_removal(client: Client, call: Call, made: Response) -> None:
    """Raise unless the guard lets it pass. It may name its record by a token that the creation handed out."""
    try:
        await client.clear(call, "undo")
    except UnknownWriteError:
        issued = {value for _, value in scalars_in(made.data) if len(str(value)) >= MIN_UNIQUE_LENGTH}
        if issued.isdisjoint(value for _, value in scalars_in(call.data)):
            raise


async def send_removal(client: Client, removal: Removal) -> Response:
    answer = await _send_conditionally(client, removal.call)
    if removal.preparation and answer.is_client_error and answer.status_code != HTTPStatus.NOT_FOUND:
        await _send_as_any(client, removal.preparation)
        return await _send_conditionally(client, removal.call)
    return answer


async def _send_conditionally(client: Client, call: Call) -> Response:
    answer = await _send_as_any(client, call)
    if answer.status_code not in _UNCONDITIONAL:
        return answer
    current = await client.send(Call(answer.exchange.actor, "GET", call.path), "undo")
    condition = {"If-Match": current.headers.get("etag", "*")}
    return await _send_as_any(client, replace(call, headers=call.headers | condition))


async def _send_as_any(client: Client, call: Call) -> Response:
    """As its maker, and then as those who may be allowed more.

    An operation that `--allow` admits goes as its maker alone: at a path like `/me`, others reach their own record.
    """
    config = client.context.config
    users = config.actors_in("user") if call.actor in (ANONYMOUS, INVALID) else []
    helpers = [] if config.allows(call.method, call.path) else [*config.actors_in("admin"), *users]
    for actor in dict.fromkeys([call.actor, *helpers]):
        answer = await client.transmit(await client.clear(replace(call, actor=actor), "undo", vetted=True))
        if answer.status_code not in _NOT_ALLOWED and not answer.is_refused:
            break
    return answer
