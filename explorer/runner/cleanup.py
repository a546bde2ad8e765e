"""Removing what an audit makes. Each thing is in the store from the moment it exists until it is gone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count

from explorer.client.client import Client
from explorer.client.messages import Call, Response
from explorer.core.errors import BlockedError, BudgetSpentError, ExplorerError, ScenarioError, StoreError
from explorer.core.naming import collection_of, identifier_paths, is_id_value, subscripts, value_at
from explorer.core.secrets import MASK
from explorer.core.text import one_line
from explorer.records.model import Leftover
from explorer.scenario.model import ANONYMOUS, INVALID, Step, Undo
from explorer.scenario.templates import map_strings, rename
from explorer.spec.model import Operation

GONE = frozenset({404, 410})
NOT_ALLOWED = frozenset({401, 403})


class Cleanup:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._context = context = client.context
        self._journal = context.journal
        self._pending = {leftover.number: leftover for leftover in self._journal.leftovers()}
        self._unstored = count(-1, -1)
        self._unmasked: dict[int, Call] = {}  # an undo may hold a secret, which the store must not
        # For each path, the leftover at or below it, which deleting that path takes along.
        self._under: dict[str, set[int]] = defaultdict(set)
        self._taught: dict[str, tuple[str, Undo | None]] = {}
        self._deletes = {
            operation.path.rstrip("/").rpartition("/")[0]: operation
            for operation in context.description.operations
            if operation.method == "DELETE" and operation.path.rstrip("/").endswith("}")
            if not context.config.forbids("DELETE", operation.path)
        }

    def deletes(self, operation: Operation) -> Operation | None:
        """The operation that removes what a POST creates: below it, or at the top under the same name."""
        collection = operation.path.rstrip("/")
        return self._deletes.get(collection) or self._deletes.get("/" + collection.rpartition("/")[2])

    def teach(self, operation: Operation, step_id: str, undo: Undo | None) -> None:
        """Remember that an operation creates something, and the undo for it, written for a step with this id."""
        self._taught[operation.key] = (step_id, undo)

    def has_created(self, answer: Response) -> bool:
        return answer.status_code == 201 or answer.exchange.operation in self._taught

    def undo_in_place(self, answer: Response) -> Call | None:
        """What a PUT created is deleted at the same URL."""
        exchange = answer.exchange
        removable = self._context.description.get((exchange.operation or "").replace("PUT", "DELETE", 1))
        if exchange.method == "PUT" and answer.status_code == 201 and removable:
            return Call(exchange.actor, "DELETE", exchange.target.partition("?")[0])
        return None

    def derive(self, step: Step, answer: Response) -> Undo | None:
        """The undo for a step that has none, where the description makes it plain."""
        operation = self._context.description.get(answer.exchange.operation or "")
        path = step.path.partition("?")[0].rstrip("/")
        taught_for, taught = self._taught.get(answer.exchange.operation or "", ("", None))
        if taught:
            return Undo(request=rename(taught.request, {taught_for: _response_of(step)}))
        if self.undo_in_place(answer):
            is_repeatable = "(" not in path and not step.varies_by_copy  # a call would give another value next time
            return Undo(request=f"DELETE {path}") if is_repeatable else None
        if not operation or step.method != "POST" or not (delete := self.deletes(operation)):
            return None
        if not (key := _key_source(step, answer, delete)):
            return None
        parent = path if len(delete.path_names) > 1 else delete.path.partition("/{")[0]
        return Undo(request=f"DELETE {parent}/${{{key}}}{'/' * delete.path.endswith('/')}")

    async def note(self, made: Response, undo: Call | None) -> Leftover:
        """Store something that was just made, with the request that removes it."""
        exchange = made.exchange
        leftover = Leftover(what=_describe(made), actor=exchange.actor, reason="the API offers no way to delete it")
        if undo:
            try:
                await self._client.clear(undo, "undo")
            except (BlockedError, BudgetSpentError, ScenarioError) as refusal:
                leftover.reason = str(refusal)
            else:
                request, body = map_strings([f"{undo.method} {undo.path}", undo.body], self._context.secrets.mask)
                leftover = Leftover(what=leftover.what, actor=undo.actor, undo=request, body=body)
        self._save(leftover)
        self._pending[leftover.number] = leftover
        if undo:
            self._unmasked[leftover.number] = undo
        for path in (exchange.target.partition("?")[0], undo.path if undo else ""):
            segments = path.rstrip("/").split("/")
            for end in range(3, len(segments) + 1):
                self._under["/".join(segments[:end])].add(leftover.number)
        return leftover

    def note_deleted(self, path: str) -> None:
        for number in self._under.pop(path.rstrip("/"), set()):
            self.forget(number)

    async def sweep(self, things: Iterable[Leftover] | None = None) -> list[Response]:
        """Undo these things, or all that are left, last first. What cannot be undone stays in the store."""
        answers = []
        for leftover in reversed(list(self._pending.values() if things is None else things)):
            if leftover.undo and leftover.number in self._pending:
                answers += await self._undo(leftover, leftover.undo)
        return answers

    async def _undo(self, leftover: Leftover, request: str) -> list[Response]:
        method, _, path = request.partition(" ")
        call = self._unmasked.get(leftover.number) or Call(leftover.actor, method, path, body=leftover.body)
        if MASK in call.path:  # its 404 would pass for success
            leftover.reason = "its address holds a secret, which was not stored"
            self._save(leftover)
            return []
        config = self._context.config
        helpers = config.actors_in("admin") + (
            config.actors_in("user") if leftover.actor in (ANONYMOUS, INVALID) else []
        )
        answers = []
        try:
            for actor in dict.fromkeys([leftover.actor, *helpers]):
                cleared = await self._client.clear(replace(call, actor=actor), "undo", vetted=True)
                answers.append(answer := await self._client.transmit(cleared))
                if answer.is_success or answer.status_code in GONE:
                    leftover.actor = actor
                    self.forget(leftover.number)
                    if method == "DELETE":
                        self.note_deleted(call.path)
                    return answers[-1:]
                leftover.reason = (
                    f"{request} answered {answer.status_code} {one_line(answer.exchange.response_body, 100)}"
                )
                if answer.status_code not in NOT_ALLOWED:
                    break
        except ExplorerError as fault:  # the API may be down, or a helper unable to sign in
            leftover.reason = str(fault)
        self._save(leftover)
        return answers[-1:]

    def forget(self, number: int) -> None:
        self._unmasked.pop(number, None)
        if leftover := self._pending.pop(number, None):
            with suppress(StoreError):  # undoing it once more does no harm
                self._journal.forget_leftover(leftover)

    def _save(self, leftover: Leftover) -> None:
        """A full disk ends the audit at its next request, but must not stop the clean-up."""
        try:
            self._journal.save_leftover(leftover)
        except StoreError:
            leftover.number = leftover.number or next(self._unstored)


def is_parent(answer: Response, key: object) -> bool:
    """Whether a POST answered with the thing that it was sent to, as "add to this" often does."""
    return answer.status_code != 201 and str(key) in answer.exchange.target.partition("?")[0].split("/")


def _response_of(step: Step) -> str:
    return f"{step.id}[n]" if step.times > 1 else step.id


def _key_source(step: Step, answer: Response, delete: Operation) -> str | None:
    made = _response_of(step)
    if paths := identifier_paths(answer.data, collection_of(delete.path), delete.path_names[-1]):
        return None if is_parent(answer, value_at(answer.data, paths[0])) else made + subscripts(paths[0])
    if "location" in answer.headers:
        return f"{made}.headers['location'].rstrip('/').rsplit('/', 1)[-1]"
    return f"{made}.json()" if is_id_value(answer.data) else None


def _describe(made: Response) -> str:
    exchange = made.exchange
    paths = identifier_paths(made.data, collection_of(exchange.operation or exchange.target))
    key = str(value_at(made.data, paths[0])) if paths else ""
    shown = f" ({paths[0][-1]} {one_line(key, 60)})" if key and key in exchange.response_body else ""
    return f"{exchange.method} {exchange.target}{shown}"
