"""The search for one request that an operation accepts: addresses, actors, values, and writes that must precede it."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import replace
from http import HTTPStatus

from explorer.apimap.model import Address, Field, InputKey
from explorer.apimap.paths import is_item
from explorer.core.errors import BlockedError, ScenarioError, TakenError, UnavailableError
from explorer.core.text import words
from explorer.discover.addresses import addresses
from explorer.discover.attempts import Attempt, Plan
from explorer.discover.casting import actors_for
from explorer.discover.caution import objection
from explorer.discover.knowledge import Knowledge
from explorer.discover.moves import Move
from explorer.discover.request_draft import Choices
from explorer.discover.revisions import Revisions
from explorer.discover.standards import patch_documents
from explorer.spec import values
from explorer.spec.model import Operation

MAX_TRIES = 3  # of one request, where the API was unavailable
CRASH_COST = 3  # requests that a server error counts as, since its set-up has to be made again
MAX_DRAFTS = 400  # in one round, sent or not

Send = Callable[[Attempt], Awaitable[None]]  # performs an attempt and fills in what came of it

_DENIED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
_SHUT = (*_DENIED, HTTPStatus.NOT_FOUND)
_HOPELESS = (0, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED, HTTPStatus.UNAUTHORIZED)


class Search:
    def __init__(self, known: Knowledge, operation: Operation, move: Move | None = None) -> None:
        """With a `move`, it looks only for a request that makes that move."""
        self.operation = operation
        self.move = move
        self.name = f"{operation.key} {move.label}" if move else operation.key
        self.failures: dict[str, Attempt] = {}  # so that no request is sent twice, however many rounds there are
        self.closest: Attempt | None = None
        self.was_cut_short = False
        self.was_considered = False
        self.obstacle = ""  # why nothing can be sent at all
        self.default_actor = known.config.default_actor
        self._known = known
        self._send: Send
        self._left = 0
        self._drafts_left = 0

    def first_attempts(self, *, guessing: bool) -> list[Attempt]:
        """One for each address."""
        found = addresses(self._known, self.operation, self._known.config.default_actor, guessing=guessing)
        return [self._first_attempt(address) for address in found]

    def attempt(self, plan: Plan) -> Attempt:
        return Attempt.of(self._known, self.operation, plan)

    def refused_before(self, success: Attempt) -> list[str]:
        """The actors who were not allowed."""
        denied = [a for a in self.failures.values() if a.status in _SHUT or (a.status == 200 and not a.blamed)]
        same = [a.plan.actor for a in denied if a.step.request == success.step.request]
        return [actor for actor in dict.fromkeys(same) if actor != success.plan.actor]

    def begin(self, send: Send, requests: int) -> None:
        self._send, self._left, self._drafts_left = send, requests, MAX_DRAFTS

    @property
    def can_go_on(self) -> bool:
        return self._left > 0 and self._drafts_left > 0

    async def run(self, firsts: list[Attempt]) -> None:
        """One round, within what `begin` allows."""
        tried = []
        for first in firsts:
            attempt = await self._with_each_actor(first)
            is_open = attempt.status not in (*_HOPELESS, *_SHUT)
            if not attempt.succeeded and is_open and not any(source.is_guess for source in first.plan.address):
                attempt = await self._improve(attempt)
            if attempt.succeeded:
                return
            tried.append(attempt)
        self.closest = min(tried, key=_distance, default=self.closest)
        if self.closest and (self.closest.status not in _HOPELESS or self.closest.setup_failed):
            attempt = await self._improve(self.closest)
            if attempt.succeeded:
                return
            self.closest = attempt
        self.was_cut_short = not self._left

    async def send(self, attempt: Attempt) -> Attempt:
        """The attempt with its outcome, which may be known already."""
        self._drafts_left -= 1
        if known := self.failures.get(attempt.signature):
            return attempt.with_outcome_of(known)
        if reason := objection(self._known, attempt):
            return replace(attempt, fault=reason)
        if not self._left:
            return replace(attempt, fault="no request that it accepts was found")
        self._left -= 1
        for _ in range(MAX_TRIES):
            try:
                await self._send(attempt)
            except (BlockedError, ScenarioError) as fault:
                attempt.response, attempt.fault = None, str(fault)
                if isinstance(fault, TakenError):  # draft it again, without the value that is taken
                    attempt = replace(self.attempt(attempt.plan), fault=str(fault))
                if isinstance(fault, UnavailableError | TakenError):  # which says nothing about the request
                    continue
            break
        if not attempt.succeeded:
            self.failures[attempt.signature] = attempt
        if attempt.status >= 500:
            self._left = max(0, self._left + 1 - CRASH_COST)
        return attempt

    def _first_attempt(self, address: Address) -> Attempt:
        plan = Plan(address, self._known.config.default_actor, self.move.choices if self.move else Choices())
        attempt = self.attempt(plan)
        if patch := next(patch_documents(attempt), None):
            plan = replace(plan, choices=patch)
        elif not self.move and (mark := self._field_to_mark(attempt)):
            plan = replace(plan, choices=plan.choices.sending([mark.key]))
        plan = replace(plan, actor=self._actors(attempt)[0])
        return attempt if plan == attempt.plan else self.attempt(plan)

    def _field_to_mark(self, attempt: Attempt) -> Field | None:
        """An optional field that gives a creation a fresh value to be known by, or an update something to change."""
        draft, operation = attempt.draft, self.operation
        sent = [field for field in draft.sent.values() if field.place == "body" and field.key in draft.inputs]
        is_update = operation.method in ("PATCH", "PUT") or (bool(operation.body) and is_item(operation))
        creates = self._known.api_map.outline.effect(operation) == "create"
        is_idle = is_update and all(field.source for field in sent)
        if not is_idle and not (creates and not any(values.is_fresh(field.value) for field in sent)):
            return None
        keys = attempt.resources[0].key_fields if is_update and attempt.resources else set()
        free = [
            field
            for field in draft.fields
            if field.place == "body" and field.key in draft.inputs and field.key not in draft.sent
            if field.name not in keys and (len(field.path) == 1 or ("body", field.path[:-1]) in draft.sent)
        ]
        texts = [f for f in free if values.is_fresh(f.value) and not draft.inputs[f.key].is_plainly_a_key]
        texts.sort(key=lambda field: values.FREE_TEXT.isdisjoint(words(field.name)[-1:]))
        return next(iter(texts or (free if is_idle else [])), None)

    def _actors(self, attempt: Attempt) -> list[str]:
        address = attempt.plan.address
        return actors_for(self._known, self.operation, address, attempt.resources, is_move=self.move is not None)

    async def _with_each_actor(self, first: Attempt) -> Attempt:
        """An API may say 404 for what it hides, so an administrator tries that too."""
        attempts: list[Attempt] = []
        admins = self._known.config.actors_in("admin")
        for actor in self._actors(first):
            if attempts and attempts[-1].status not in _DENIED and actor not in admins and not self.move:
                continue
            attempt = first if actor == first.plan.actor else self.attempt(replace(first.plan, actor=actor))
            attempts.append(attempt := await self.send(attempt))
            if attempt.status not in _SHUT:
                return attempt
        return min(attempts, key=lambda attempt: attempt.status in _DENIED)

    async def _improve(self, attempt: Attempt) -> Attempt:
        """Follow each change that gets another refusal than before, and come back where that leads nowhere."""
        seen, furthest = {attempt.gist}, attempt
        paths = [(attempt, iter(Revisions(self._known, attempt, self._actors(attempt))))]
        while paths and self.can_go_on:
            current, revisions = paths[-1]
            if not (plan := next(revisions, None)):
                paths.pop()
                continue
            revised = self.attempt(plan)
            if self.move and not self.move.is_sent_in(revised.step.data):
                continue
            revised = await self.send(revised)
            if revised.status in _DENIED and plan.actor == current.plan.actor and current.status not in _SHUT:
                revised = await self._with_each_actor(revised)  # some APIs look at the sender last
            if revised.succeeded:
                return revised
            if revised.gist in seen or not revised.response:
                continue
            path = (revised, iter(Revisions(self._known, revised, self._actors(revised))))
            if _is_progress(current, revised):
                seen.add(revised.gist)
                furthest = revised
                paths.append(path)
            elif _is_detour(current, revised):
                seen.add(revised.gist)
                paths.insert(0, path)
        return furthest


def _distance(attempt: Attempt) -> tuple[bool, ...]:
    is_guessed = any(source.is_guess for source in attempt.plan.address)
    return is_guessed, attempt.status == 0, attempt.status == HTTPStatus.NOT_FOUND


def _is_progress(before: Attempt, after: Attempt) -> bool:
    """A new complaint about what was just changed is a step back, unless it had been missing."""
    was_blamed, is_blamed = ({field.key for field in attempt.blamed} for attempt in (before, after))
    changed, altered = _changed(before, after, was_sent=False), _changed(before, after, was_sent=True)
    if not before.response:
        return True
    if after.status in _DENIED or after.status >= 500 > before.status:
        return False
    if any(source.is_guess for source in after.draft.sources) and changed & is_blamed:
        return False
    if before.status == HTTPStatus.PRECONDITION_REQUIRED or after.status == HTTPStatus.PRECONDITION_REQUIRED:
        return after.status != before.status  # a condition is looked at last
    if after.status == HTTPStatus.NOT_FOUND != before.status:
        if any(key[0] == "header" and after.draft.sent[key].source for key in changed & after.draft.sent.keys()):
            return True  # with its tenant named, the API has begun to look things up
        return bool(changed & was_blamed) and not any(after.draft.sent[key].source for key in altered)
    if after.plan.actor != before.plan.actor:
        return bool(is_blamed) and not was_blamed
    if after.plan.choices == before.plan.choices:
        return after.status != before.status
    if changed & was_blamed:
        return not altered & was_blamed or not changed & is_blamed or len(is_blamed) < len(was_blamed)
    return not changed & is_blamed and not _made_up_a_reference(before, after)


def _is_detour(before: Attempt, after: Attempt) -> bool:
    """Another refusal may be the next hurdle, or one that the change put up."""
    old, new = before.plan.choices, after.plan.choices
    was_blamed = {field.key for field in before.blamed}
    is_aimed = (
        old == new or old.undeclared != new.undeclared or bool(_changed(before, after, was_sent=False) & was_blamed)
    )
    return is_aimed and after.status not in _SHUT and not _made_up_a_reference(before, after)


def _changed(before: Attempt, after: Attempt, *, was_sent: bool) -> set[InputKey]:
    """The inputs that differ. With `was_sent`, only those that had a value before."""
    old, new = before.draft.sent, after.draft.sent
    keys = old.keys() & new.keys() if was_sent else old.keys() | new.keys()
    return {key for key in keys if key not in old or key not in new or old[key].value != new[key].value}


def _made_up_a_reference(before: Attempt, after: Attempt) -> bool:
    was = before.draft.sent
    return any(key in was and was[key].source and not field.source for key, field in after.draft.sent.items())
