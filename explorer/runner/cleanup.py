"""Removing what an audit makes. Each record is in the store from the moment it exists until it is gone."""

from __future__ import annotations

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from http import HTTPStatus
from itertools import count

from explorer.apimap.keys import likely_keys
from explorer.client.client import Client
from explorer.client.messages import Call, Response
from explorer.core.errors import BlockedError, BudgetSpentError, ExplorerError, ScenarioError, StoreError
from explorer.core.naming import collection_of
from explorer.core.secrets import MASK
from explorer.core.text import one_line
from explorer.records.model import Leftover
from explorer.scenario.model import ANONYMOUS, INVALID
from explorer.scenario.templates import map_strings

GONE = frozenset({404, 410})
NOT_ALLOWED = frozenset({401, 403})
ARRIVAL_SECONDS = 3  # that a record may take to appear after a 202, where no trial has timed it
NO_WAY = "the API offers no way to delete it"

FindCall = Callable[[], Call | None]


@dataclass
class _Held:
    """What this process knows of a leftover and the store does not."""

    find_call: FindCall
    call: Call | None  # it may hold a secret
    arrives_by: float  # until then, a 404 may mean that it is not there yet


class Cleanup:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._context = client.context
        self._journal = client.context.journal
        self._pending = {leftover.number: leftover for leftover in self._journal.leftovers()}
        self._held: dict[int, _Held] = {}
        self._unstored = count(-1, -1)
        # For each path, the leftovers at or below it, which deleting that path takes along.
        self._under: dict[str, set[int]] = defaultdict(set)
        self._removed_by: dict[str, int] = {}  # for removals that are no DELETE, by what they send

    async def note(self, made: Response, find_call: FindCall) -> Leftover:
        """Store a record that was just made, with the request that removes it."""
        exchange = made.exchange
        leftover = Leftover(what=_describe(made), actor=exchange.actor, reason=NO_WAY)
        call = await self._cleared(leftover, find_call())
        self._save(leftover)
        self._pending[leftover.number] = leftover
        self._held[leftover.number] = _Held(find_call, call, time.monotonic() + self._lag(made))
        for path in (exchange.target.partition("?")[0], call.path if call and call.method == "DELETE" else ""):
            segments = path.rstrip("/").split("/")
            for end in range(3, len(segments) + 1):
                self._under["/".join(segments[:end])].add(leftover.number)
        if call and call.method != "DELETE":
            self._removed_by[f"{call.path} {json.dumps(call.body)}"] = leftover.number
        return leftover

    def note_deleted(self, path: str) -> None:
        for number in self._under.pop(path.rstrip("/"), set()):
            self.forget(number)

    def note_sent(self, answer: Response) -> None:
        """A step may itself be the removal of a record."""
        with suppress(ValueError):
            sent = (
                f"{answer.exchange.target} {json.dumps(json.loads(answer.request.content))}" if self._removed_by else ""
            )
            if sent in self._removed_by:
                self.forget(self._removed_by.pop(sent))

    def forget(self, number: int) -> None:
        self._held.pop(number, None)
        if leftover := self._pending.pop(number, None):
            with suppress(StoreError):  # undoing it once more does no harm
                self._journal.forget_leftover(leftover)

    async def sweep(self, leftovers: Iterable[Leftover] | None = None) -> list[Response]:
        """Undo these, or all that are left, last first. What cannot be undone stays in the store."""
        is_last = leftovers is None
        answers = []
        for leftover in reversed(list(self._pending.values() if leftovers is None else leftovers)):
            held = self._held.get(leftover.number)
            if held and is_last:
                await asyncio.sleep(max(0, held.arrives_by - time.monotonic()))
                held.call = await self._updated(leftover, held)
            if leftover.undo and leftover.number in self._pending:
                answers += await self._undo(leftover, held)
        return answers

    async def _updated(self, leftover: Leftover, held: _Held) -> Call | None:
        """A better removal may have been learnt since the record was made."""
        call = held.find_call()
        return held.call if call == held.call else await self._cleared(leftover, call) or held.call

    async def _cleared(self, leftover: Leftover, call: Call | None) -> Call | None:
        """Give the leftover its undo if the guard lets that pass, and otherwise the reason."""
        if not call:
            return None
        try:
            await self._client.clear(call, "undo")
        except (BlockedError, BudgetSpentError, ScenarioError) as refusal:
            leftover.reason = str(refusal)
            return None
        parts = [f"{call.method} {call.path}", call.query, call.headers, call.body]
        leftover.undo, leftover.query, leftover.headers, leftover.body = map_strings(parts, self._context.secrets.mask)
        leftover.actor, leftover.reason = call.actor, ""
        leftover.succeeds = call.succeeds or self._context.api_map.succeeds
        return call

    def _lag(self, made: Response) -> float:
        resource = self._context.api_map.made_by(made.exchange.operation or "")
        timed = 2 * resource.lag if resource else 0
        return timed or (ARRIVAL_SECONDS if made.status_code == HTTPStatus.ACCEPTED else 0)

    async def _undo(self, leftover: Leftover, held: _Held | None) -> list[Response]:
        call = held.call if held and held.call else _stored_call(leftover)
        if MASK in call.path:  # its 404 would pass for success
            leftover.reason = "its address holds a secret, which was not stored"
            self._save(leftover)
            return []
        answer = None
        try:
            answer = await self._send_as_any(leftover, call)
        except ExplorerError as fault:  # the API may be down, or a helper unable to sign in
            leftover.reason = str(fault)
        is_early = held is not None and time.monotonic() < held.arrives_by
        if answer and (answer.is_success or (answer.status_code in GONE and not is_early)):
            leftover.actor = answer.exchange.actor
            self.forget(leftover.number)
            if call.method == "DELETE":
                self.note_deleted(call.path)
            return [answer]
        if answer:
            said = one_line(answer.exchange.response_body, 100)
            leftover.reason = f"{leftover.undo} answered {answer.status_code} {said}"
        self._save(leftover)
        return [answer] if answer else []

    async def _send_as_any(self, leftover: Leftover, call: Call) -> Response:
        """As its maker, and then as those who may be allowed more."""
        config = self._context.config
        users = config.actors_in("user") if leftover.actor in (ANONYMOUS, INVALID) else []
        for actor in dict.fromkeys([leftover.actor, *config.actors_in("admin"), *users]):
            cleared = await self._client.clear(replace(call, actor=actor), "undo", vetted=True)
            answer = await self._client.transmit(cleared)
            if answer.status_code not in NOT_ALLOWED and not answer.is_refused:
                break
        return answer

    def _save(self, leftover: Leftover) -> None:
        """A full disk ends the audit at its next request, but must not stop the clean-up."""
        try:
            self._journal.save_leftover(leftover)
        except StoreError:
            leftover.number = leftover.number or next(self._unstored)


def _stored_call(leftover: Leftover) -> Call:
    method, _, path = (leftover.undo or "").partition(" ")
    query, headers = leftover.query, leftover.headers
    return Call(leftover.actor, method, path, query, headers, leftover.body, succeeds=leftover.succeeds)


def _describe(made: Response) -> str:
    exchange = made.exchange
    keys = made.new_keys or likely_keys(made, collection_of(exchange.operation or exchange.target), "id", ())
    key = str(keys[0].sample) if keys else ""
    shown = f" ({keys[0].name or 'key'} {one_line(key, 60)})" if key and key in exchange.response_body else ""
    return f"{exchange.method} {exchange.target}{shown}"
