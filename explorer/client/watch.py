"""The backstop of the guard: existing records are read before the first write, now and then, and at the end."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from explorer.client.context import Context
from explorer.client.ledger import Ledger
from explorer.client.messages import Call, Response
from explorer.client.samples import Sample, worth_watching
from explorer.client.targets import Target
from explorer.core.errors import BlockedError, ExplorerError, StoreError
from explorer.core.json_paths import JsonPath, last_name, path_text, scalars_in
from explorer.core.naming import noun
from explorer.records.watched import Change, Watched

MIN_PAUSE = 10  # seconds between two looks
PAUSE_PER_LOOK = 30  # times as long as the last one took

Send = Callable[[Call], Awaitable[Response]]
Difference = tuple[JsonPath, Any]


@dataclass(frozen=True)
class _Write:
    operation: str
    request: str
    kinds: frozenset[str]  # of what it makes or acts on
    marks: frozenset[str]
    named: frozenset[tuple[str, str]]  # its values, each with the kind that it refers to, if any
    fields: frozenset[str]
    is_unproven: bool  # it was sent only because a person allowed it


class Watch:
    def __init__(self, context: Context, ledger: Ledger, send: Send, count_restarts: Callable[[], int]) -> None:
        self._count_restarts = count_restarts
        self._restarts = 0  # of the server, when the samples were taken
        self._context = context
        self._ledger = ledger
        self._send = send
        self._samples: list[Sample] | None = None
        self._beginning = asyncio.Lock()
        self._next_look = 0.0
        self._writes: list[_Write] = []  # since the last look at everything
        self._seen: set[str] = set()  # the operations that have written
        self._changes: dict[tuple[str, str], Change] = {}
        self._stopped: dict[str, Change] = {}

    async def before_write(self, target: Target) -> None:
        """Raise if the operation has been seen to change existing data."""
        async with self._beginning:
            if self._samples is None or self._is_outdated:
                await self._begin()
        if time.monotonic() > self._next_look:
            await self._look_at_all()
        if change := self._stopped.get(target.key):
            raise BlockedError(f"refused: it was stopped after the existing {change.record} {change.what}")

    async def after_write(self, call: Call, target: Target, answer: Response) -> None:
        """An operation's first write is followed by a look at what it may have touched."""
        write = self._described(call, target, answer)
        self._writes.append(write)
        if write.operation in self._seen:
            return
        self._seen.add(write.operation)
        for sample in self._samples or ():
            if write.is_unproven or any(_names(write, sample, key) for key in sample.records):
                await self._look(sample, [write])

    async def finish(self) -> None:
        if self._samples is not None:
            await self._look_at_all()
            self._store()

    @property
    def _is_outdated(self) -> bool:
        """A server that starts anew may make its data anew."""
        return self._restarts != self._count_restarts()

    def _is_current(self, sample: Sample) -> bool:
        return not self._is_outdated and any(each is sample for each in self._samples or ())

    async def _begin(self) -> None:
        config, outline = self._context.config, self._context.api_map.outline
        started, self._samples, self._restarts = time.monotonic(), [], self._count_restarts()
        for operation in worth_watching(self._context):
            for actor in dict.fromkeys([config.default_actor, *config.actors_in("admin")[:1]]):
                blank = Sample(operation, actor, outline.facts[operation.key].kinds[0])
                if (data := await self._read(blank)) is not None:
                    await self._add(Sample.of(operation, actor, blank.kind, data))
                    break
        self._rest(since=started)
        self._store()

    async def _add(self, sample: Sample) -> None:
        sample.records = {key: record for key, record in sample.records.items() if not self._ledger.shows_ours(record)}
        if sample.records and self._samples is not None:
            sample.note_volatile(await self._read(sample))
            self._samples.append(sample)

    async def _look_at_all(self) -> None:
        started, writes, self._writes = time.monotonic(), self._writes, []
        self._next_look = float("inf")  # one worker looks, and the others go on
        try:
            for sample in self._samples or ():
                await self._look(sample, [*writes, *self._writes])
        finally:
            self._rest(since=started)

    def _rest(self, since: float) -> None:
        now = time.monotonic()
        self._next_look = now + max(MIN_PAUSE, PAUSE_PER_LOOK * (now - since))

    async def _look(self, sample: Sample, writes: list[_Write]) -> None:
        if (data := await self._read(sample)) is None or not self._is_current(sample):
            return
        now = sample.records_in(data)
        has_shrunk = len(sample.entries_in(data)) < sample.length  # in a full page, newer records may push one out
        for key in sample.records:
            differences = list(sample.changes(key, now[key])) if key in now else []
            if differences or (key not in now and has_shrunk):
                self._note_change(sample, key, differences, writes)
            elif key in now and (earlier := self._changes.get((sample.operation.key, key))) and not earlier.request:
                del self._changes[sample.operation.key, key]  # it is as it was again

    def _note_change(self, sample: Sample, key: str, differences: list[Difference], writes: list[_Write]) -> None:
        """With no differences, the record is gone."""
        if (sample.operation.key, key) in self._changes:
            return
        mask = self._context.secrets.mask
        record = f"{sample.kind} {key}" if key else f"record at {sample.operation.path}"
        what = f"changed at {path_text(differences[0][0])}" if differences else "disappeared"
        cause = self._cause(sample, key, differences, writes)
        change = Change(record=mask(record), what=mask(what), request=cause.request if cause else None)
        self._changes[sample.operation.key, key] = change
        self._store()
        if cause:
            ending = ""
            if self._context.config.write_mode == "own":
                self._stopped[cause.operation] = change
                ending = f" {cause.operation} is not sent again."
            self._context.journal.notice("warning", f"{change}{ending}")

    def _cause(self, sample: Sample, key: str, differences: list[Difference], writes: list[_Write]) -> _Write | None:
        """Other people write too, so a request is blamed only where something ties it to the change."""
        marks = set(self._ledger.marks_in([value for _, value in differences]))
        flags = {last_name(path) for path, value in differences if isinstance(value, bool)}
        ties: list[Callable[[_Write], object]] = [
            lambda write: write.marks & marks and not self._is_put_back(write),
            lambda write: _names(write, sample, key),
            lambda write: sample.kind in write.kinds and write.fields & flags,
            lambda write: write.is_unproven and not self._is_put_back(write),
        ]
        return next((write for is_tied in ties for write in writes if is_tied(write)), None)

    def _is_put_back(self, write: _Write) -> bool:
        return write.is_unproven and write.operation in self._context.restored

    def _described(self, call: Call, target: Target, answer: Response) -> _Write:
        sent = list(scalars_in([call.data, call.query]))
        references = {label.rpartition(".")[2]: kind for label, kind in target.facts.references.items()}
        named = {(references.get(name) or noun(name), str(value)) for name, value in sent}
        config, exchange = self._context.config, answer.exchange
        fixed = {str(value) for _, value in scalars_in(config.values)}
        return _Write(
            operation=target.key,
            request=f"{exchange.method} {exchange.target} (request {exchange.number})",
            kinds=frozenset([*target.facts.kinds, *(kind for key in target.keys for kind in key.kinds)]),
            marks=frozenset(self._ledger.marks_in([call.data, call.query])),
            named=frozenset(pair for pair in named if pair[1] not in fixed),
            fields=frozenset(name for name, _ in sent),
            is_unproven=config.allows(call.method, call.path.partition("?")[0]),
        )

    async def _read(self, sample: Sample) -> Any:
        """None where it cannot be read now."""
        operation = sample.operation
        with suppress(ExplorerError):
            answer = await self._send(Call(sample.actor, operation.method, operation.path, body=operation.body and {}))
            return answer.data if answer.is_success else None
        return None

    def _store(self) -> None:
        watched = Watched(records=sum(len(s.records) for s in self._samples or ()), changes=[*self._changes.values()])
        with suppress(StoreError):  # the audit ends at its next request
            self._context.journal.put(watched, key="")


def _names(write: _Write, sample: Sample, key: str) -> bool:
    """A number names a record only together with its kind."""
    return any(value == key and (kind == sample.kind or not key.isdecimal()) for kind, value in write.named)
