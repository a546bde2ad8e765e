"""Removing what an audit makes. Each record is in the store from the moment it may exist until it is gone."""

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
from explorer.client.client import Cleared, Client
from explorer.client.messages import Call, Response
from explorer.core.errors import BlockedError, BudgetSpentError, ExplorerError, ScenarioError, StoreError
from explorer.core.naming import collection_of
from explorer.core.secrets import MASK, without_secrets
from explorer.core.text import one_line
from explorer.records.model import Leftover
from explorer.runner import strays
from explorer.runner.recognising import (
    GONE_STATUSES,
    Sighting,
    digest_of,
    may_be_reused,
    sight,
    signs_in_update,
    signs_of,
)
from explorer.runner.removing import Removal, check_removal, send_removal
from explorer.runner.singletons import Singletons
from explorer.runner.stuck import Stuck
from explorer.scenario.templates import map_strings

ARRIVAL_SECONDS = 3  # that a record may take to appear after a 202, where no trial has timed it
TRUSTED_SECONDS = 30  # for which a key is taken to name the record that it was given to
NO_WAY = "the API offers no way to delete it"
NO_KEY = "the answer to its creation did not show its key"

FindRemoval = Callable[[], Removal | None]


@dataclass
class _Held:
    """What this process knows of a leftover and the store does not."""

    made: Response
    find_removal: FindRemoval
    removal: Removal | None  # it may hold a secret
    noted_at: float
    arrives_by: float  # until then, a 404 may mean that it is not there yet
    trusted_until: float
    is_stray: bool = False  # it may not exist, or its key is not known

    @property
    def is_early(self) -> bool:
        """Ask before sending, since the record may arrive while a 404 is on its way."""
        return time.monotonic() < self.arrives_by


class Cleanup:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._context = client.context
        self._journal = client.context.journal
        self._pending = {leftover.number: leftover for leftover in self._journal.leftovers()}
        self._held: dict[int, _Held] = {}
        self.stuck = Stuck(client.context.config.max_leftovers)
        self._singletons = Singletons(client)
        self._restorations: dict[int, Call] = {}  # with the secrets that the store does not hold
        self._unstored = count(-1, -1)
        # For each path, the leftovers at or below it, which deleting that path takes along.
        self._under: dict[str, set[int]] = defaultdict(set)
        self._removed_by: dict[str, int] = {}  # for removals that are no DELETE, by what they send

    async def note(self, made: Response, find_removal: FindRemoval, *, is_certain: bool = True) -> Leftover:
        """Store a record that was just made, or may have been, with the request that removes it."""
        exchange, now = made.exchange, time.monotonic()
        facts = self._context.api_map.outline.facts.get(exchange.operation or "")
        reason = self._why_it_stays(made)
        if not is_certain:
            reason = f"it may have been stored, although the answer was {exchange.status or 'lost'}"
        leftover = Leftover(what=_describe(made), actor=exchange.actor, reason=reason)
        leftover.signs = map_strings(signs_of(self._client, made), self._context.secrets.mask)
        leftover.digest = "" if leftover.signs else digest_of(made.data)
        removal = await self._cleared(leftover, made, find_removal())
        self._save(leftover)
        self._pending[leftover.number] = leftover
        is_stray = facts is not None and (not is_certain or leftover.reason == NO_KEY)
        held = _Held(made, find_removal, removal, now, now + self._lag(made), now + TRUSTED_SECONDS, is_stray)
        self._held[leftover.number] = held
        self._index(leftover, held)
        if not (leftover.undo or is_stray):
            self._note_stuck(leftover)
        return leftover

    async def note_change(self, cleared: Cleared) -> Leftover | None:
        """Before an allowed write changes an existing record, store the request that puts it back."""
        if not (restoration := await self._singletons.restoration(cleared)):
            return None
        what = self._context.secrets.mask(f"the change by {restoration.method} {restoration.path}")
        leftover = Leftover(what=what, actor=restoration.actor, restores=True)
        self._set_undo(leftover, Removal(restoration))
        self._save(leftover)
        self._pending[leftover.number] = leftover
        self._restorations[leftover.number] = restoration
        return leftover

    def note_deleted(self, answer: Response) -> None:
        """A record that was made since the delete went out has only been given the same key."""
        numbers = self._under.get(answer.exchange.target.partition("?")[0].rstrip("/"), set())
        for number in list(numbers):
            if number not in self._held or self._held[number].noted_at < answer.sent_at:
                numbers.discard(number)
                self.forget(number)

    def note_sent(self, answer: Response) -> None:
        """A step may itself remove a record, or write over the values by which it would be known."""
        try:
            body = json.loads(answer.request.content)
        except (ValueError, RecursionError):
            return
        path = answer.exchange.target.partition("?")[0]
        if number := self._removed_by.pop(f"{answer.exchange.target} {json.dumps(body)}", None):
            self.forget(number)
        for leftover in filter(None, map(self._pending.get, self._under.get(path.rstrip("/"), ()))):
            if leftover.undo == f"DELETE {path}":
                leftover.signs += map_strings(signs_in_update(body), self._context.secrets.mask)
                self._save(leftover)

    def doubt(self, leftovers: Iterable[Leftover]) -> None:
        """A delete may have taken these along, and so freed their keys."""
        for held in filter(None, (self._held.get(leftover.number) for leftover in leftovers)):
            held.trusted_until = 0

    def is_pending(self, leftover: Leftover) -> bool:
        return leftover.number in self._pending

    def is_likely_to_stay(self, leftover: Leftover) -> bool:
        held = self._held.get(leftover.number)
        return held is not None and self.stuck.count(held.made.exchange.operation or "") > 0

    def forget(self, number: int) -> None:
        self.stuck.discard(number)
        self._held.pop(number, None)
        self._restorations.pop(number, None)
        if leftover := self._pending.pop(number, None):
            with suppress(StoreError):  # undoing it once more does no harm
                self._journal.forget_leftover(leftover)

    async def sweep(self, leftovers: Iterable[Leftover] | None = None) -> list[Response]:
        """Undo these, or all that are left, last first. What cannot be undone stays in the store."""
        if leftovers is not None:
            return await self._sweep(list(leftovers), is_last=False)
        answers = await self._sweep(list(self._pending.values()), is_last=True)
        if self._pending and any(answer.is_success for answer in answers):  # what went may have been in the way
            answers += await self._sweep(list(self._pending.values()), is_last=True)
        return answers

    async def _sweep(self, leftovers: list[Leftover], *, is_last: bool) -> list[Response]:
        answers = []
        for leftover in reversed(leftovers):
            held = self._held.get(leftover.number)
            if held and is_last:
                await asyncio.sleep(max(0, held.arrives_by - time.monotonic()))
                await self._update(leftover, held)
            try:
                if held and held.is_stray and not leftover.undo:
                    await self._seek(leftover, held)
                if leftover.undo and leftover.number in self._pending:
                    answers += await self._undo(leftover, held)
            except ExplorerError as fault:  # the API may be down, or a helper unable to sign in
                leftover.reason = str(fault) if leftover.undo else leftover.reason
            if leftover.number in self._pending and (leftover.undo or (held and held.is_stray)):
                self._save(leftover)
        for leftover in leftovers:
            self._note_stuck(leftover)
        return answers

    def _note_stuck(self, leftover: Leftover) -> None:
        """Unless it has gone, may not have arrived, or lies below a record whose delete is still to come."""
        held = self._held.get(leftover.number)
        if not held or held.is_early:
            return
        for path in _paths_above(held.made.exchange.target):
            above = (self._pending.get(number) for number in self._under[path])
            if any(each and (each.undo or "").rstrip("/") == f"DELETE {path}" and not each.reason for each in above):
                return
        self.stuck.add(leftover.number, held.made.exchange.operation or "")

    def _index(self, leftover: Leftover, held: _Held) -> None:
        call = held.removal.call if held.removal else None
        for target in (held.made.exchange.target, call.path if call and call.method == "DELETE" else ""):
            for path in _paths_above(target):
                self._under[path].add(leftover.number)
        if call and call.method != "DELETE":
            self._removed_by[f"{call.path} {json.dumps(call.body)}"] = leftover.number

    async def _update(self, leftover: Leftover, held: _Held) -> None:
        """A better removal may have been learnt since the record was made."""
        removal = held.find_removal()
        if removal != held.removal:
            held.removal = await self._cleared(leftover, held.made, removal) or held.removal

    async def _seek(self, leftover: Leftover, held: _Held) -> None:
        is_early = held.is_early
        search = await strays.seek(self._client, held.made, leftover.signs)
        if search.removal:
            held.removal = await self._cleared(leftover, held.made, Removal(search.removal))
        elif search.exists:
            leftover.reason, held.is_stray = self._why_it_stays(held.made), False
            self._save(leftover)
        elif search.exists is False and not is_early:
            self.forget(leftover.number)

    async def _cleared(self, leftover: Leftover, made: Response, removal: Removal | None) -> Removal | None:
        """Give the leftover its undo if the guard lets that pass, and otherwise the reason."""
        if not removal:
            return None
        try:
            await check_removal(self._client, removal.call, made)
        except (BlockedError, BudgetSpentError, ScenarioError) as refusal:
            leftover.reason = str(refusal)
            return None
        self._set_undo(leftover, removal)
        return removal

    def _set_undo(self, leftover: Leftover, removal: Removal) -> None:
        call, mask = removal.call, self._context.secrets.mask
        parts = [f"{call.method} {call.path}", call.query, call.headers, without_secrets(call.data)]
        leftover.undo, leftover.query, leftover.headers, leftover.body = map_strings(parts, mask)
        if read := removal.read:
            leftover.read, leftover.read_body = map_strings([f"{read.method} {read.path}", read.body], mask)
        leftover.actor, leftover.reason = call.actor, ""
        leftover.succeeds = call.succeeds or self._context.api_map.succeeds

    def _why_it_stays(self, made: Response) -> str:
        """For a record whose removal could not be worked out."""
        api_map, operation = self._context.api_map, made.exchange.operation or ""
        facts, resource = api_map.outline.facts.get(operation), api_map.made_by(operation)
        return NO_KEY if (facts and facts.remover) or (resource and resource.removal) else NO_WAY

    def _lag(self, made: Response) -> float:
        resource = self._context.api_map.made_by(made.exchange.operation or "")
        timed = 2 * resource.lag if resource else 0
        usual = resource.recipe.answer if resource else made
        return timed or (ARRIVAL_SECONDS if HTTPStatus.ACCEPTED in (made.status_code, usual.status_code) else 0)

    async def _undo(self, leftover: Leftover, held: _Held | None) -> list[Response]:
        removal = held.removal if held and held.removal else Removal(self._stored_call(leftover))
        call = removal.call
        if MASK in call.path or (leftover.restores and MASK in str(call.body)):  # a 404 would pass for success
            leftover.reason = "its request holds a secret, which was not stored"
            return []
        if not await self._is_still_ours(leftover, held, call):
            return []
        is_early = held is not None and held.is_early
        answer = await send_removal(self._client, removal)
        is_gone = answer.status_code in GONE_STATUSES
        if answer.is_refused and not is_early:  # a refusal with 200 does not say whether the record is there
            is_gone = await sight(self._client, leftover, call) is Sighting.GONE
        if answer.is_success or (is_gone and not is_early):
            leftover.actor = answer.exchange.actor
            self.forget(leftover.number)
            if call.method == "DELETE":
                self.note_deleted(answer)
        else:
            said = one_line(answer.exchange.response_body, 100)
            leftover.reason = f"{leftover.undo} answered {answer.status_code} {said}"
            self.doubt([leftover] if not is_early else [])
        return [answer]

    async def _is_still_ours(self, leftover: Leftover, held: _Held | None, call: Call) -> bool:
        """Where it cannot be read, the process that made it goes by its memory, and a later one leaves it."""
        if leftover.restores or not may_be_reused(call) or (held and time.monotonic() < held.trusted_until):
            return True
        is_early = held is not None and held.is_early
        sighting = await sight(self._client, leftover, call)
        if sighting is Sighting.OURS or (sighting is Sighting.UNKNOWN and held):
            return True
        if sighting is Sighting.GONE and is_early:
            return False
        if sighting is Sighting.GONE or (sighting is Sighting.ANOTHER and not held):
            self.forget(leftover.number)
        else:
            leftover.reason = f"its key may be another record's by now, so {leftover.undo} was not sent"
        return False

    def _stored_call(self, leftover: Leftover) -> Call:
        method, _, path = (leftover.undo or "").partition(" ")
        stored = Call(leftover.actor, method, path, leftover.query, leftover.headers, leftover.body)
        return self._restorations.get(leftover.number) or replace(stored, succeeds=leftover.succeeds)

    def _save(self, leftover: Leftover) -> None:
        """A full disk ends the audit at its next request, but must not stop the clean-up."""
        try:
            self._journal.save_leftover(leftover)
        except StoreError:
            leftover.number = leftover.number or next(self._unstored)


def _paths_above(target: str) -> list[str]:
    """Those that could be a record's, its own included."""
    segments = target.partition("?")[0].rstrip("/").split("/")
    return ["/".join(segments[:end]) for end in range(3, len(segments) + 1)]


def _describe(made: Response) -> str:
    exchange = made.exchange
    keys = made.new_keys or likely_keys(made, collection_of(exchange.operation or exchange.target), "id", ())
    key = str(keys[0].sample) if keys and made.is_success else ""
    shown = f" ({keys[0].name or 'key'} {one_line(key, 60)})" if key and key in exchange.response_body else ""
    return f"{exchange.method} {exchange.target}{shown}"
