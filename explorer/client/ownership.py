"""`--writes own`: a write creates a record, or acts on one of the audit's, and names no record of anyone else's."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from itertools import zip_longest
from typing import Any
from urllib.parse import parse_qsl, quote

from explorer.apimap.answers import is_link
from explorer.apimap.model import label_of
from explorer.apimap.outline import Kind
from explorer.apimap.paths import fill
from explorer.client.context import Context
from explorer.client.ledger import MIN_UNIQUE_LENGTH, Ledger
from explorer.client.messages import Call, Response
from explorer.client.targets import PathKey, Target
from explorer.core.errors import BlockedError, TakenError, UnknownWriteError
from explorer.core.json_paths import leaves, names_in, scalars_in
from explorer.core.naming import PEOPLE, is_exclusive_flag, is_id_name, is_id_value, noun
from explorer.spec.model import Operation

LookUp = Callable[[str], Awaitable[list[Response]]]  # reads a path as each actor

MAX_INPUTS_PER_LIST = 1000
JUST_REMOVED = 1  # seconds in which a key is taken not to have been used again, where nothing can read it

_IMPROBABLE = re.compile(
    r"-\d+|[1-9]\d{6,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|.*(no.?such|no[nt].?exist|missing|unknown).*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class _Input:
    label: str
    value: str
    kind: str | None  # of the record that it names, if it names one


class Ownership:
    def __init__(self, context: Context, ledger: Ledger, look_up: LookUp) -> None:
        self._config = context.config
        self._description = context.description
        self._outline = context.api_map.outline
        self._ledger = ledger
        self._look_up = look_up
        self._made_up: set[tuple[str, str]] = set()
        self._fixed = {str(value) for _, value in scalars_in(context.config.values)}

    async def check(self, call: Call, target: Target) -> None:
        """Raise unless this write stays within the audit's own data."""
        if target.facts.effect == "read":
            return
        is_allowed = self._config.allows(call.method, call.path.partition("?")[0])
        is_anchored = await self._check_path(call, target)
        for each in self._inputs(call, target):
            names_ours = await self._check_input(each, target, is_anchored=is_anchored)
            is_anchored |= names_ours and (call.method != "DELETE" or self._is_required(each, target))
        if not (is_allowed or self._is_inside_ours(target)):
            _require_no_exclusive_flag(call)
        if target.facts.effect == "create":
            await self._require_unused_key(call, target)
        elif not (is_anchored or is_allowed):
            raise UnknownWriteError(
                "refused: it names nothing that this audit created, so it could change data that this audit"
                f" did not create. It may be sent with the key of a record that the same scenario creates."
                f" Otherwise a person can admit it with --allow '{target.key}'"
            )

    def _is_inside_ours(self, target: Target) -> bool:
        containers = target.keys[:-1] if target.is_item else target.keys
        return any(self._ledger.is_ours(key.kinds, key.value) for key in containers)

    async def _check_path(self, call: Call, target: Target) -> bool:
        """Whether the path names a record of ours, or one that does not exist."""
        is_anchored = False
        for key, following in zip_longest(target.keys, target.keys[1:]):
            if following and following.path.rpartition("/")[0] == key.path and self._ledger.marks_in(following.value):
                continue  # half of a key whose other half is fresh
            is_target = target.is_item and key is target.keys[-1]
            kind = self._kind(key.kinds[0])
            is_global = any(self._kind(each).is_top_level for each in key.kinds)
            if self._ledger.is_ours(key.kinds, key.value):
                is_anchored = True
            elif (self._ledger.is_actor(key.kinds, key.value) and not (is_target and kind.is_top_level)) or (
                is_anchored and not is_global
            ):
                continue
            elif self._may_be_named(key.kinds, key.value) and (is_anchored or not is_target):
                if is_target and kind.is_top_level and call.method == "DELETE" and not kind.is_catalogue:
                    raise _foreign(key.kinds[0], key.value)
            else:
                await self._require_free(key.kinds, key.value, self._reader_of(key))
                is_anchored = True
        return is_anchored

    async def _check_input(self, each: _Input, target: Target, *, is_anchored: bool) -> bool:
        """Whether the input names a record of ours, or one that does not exist."""
        ledger, value = self._ledger, each.value
        if each.kind is None:
            return ledger.is_a_key_of_ours(value)
        kinds, kind = [each.kind], self._kind(each.kind)
        if ledger.is_ours(kinds, value):
            return True
        if ledger.is_actor(kinds, value):
            return False
        if ledger.came_with_ours(value) and not ledger.existed(kinds, value) and not kind.reader:
            return len(value) >= MIN_UNIQUE_LENGTH or kind.is_catalogue
        if self._may_be_named(kinds, value) or (is_anchored and not kind.is_top_level and each.kind not in PEOPLE):
            return False
        await self._require_free(kinds, value, _read_path(kind.reader, [value]) if kind.reader else None)
        return True

    def _may_be_named(self, kinds: list[str], value: str) -> bool:
        """To refer to an entry of a catalogue, or to what the person gave, is not to change it."""
        nouns = [kind for kind in kinds if not kind.startswith("/")]
        is_person = any(each.rpartition("_")[2] in PEOPLE for each in nouns)
        is_described = bool(self._description.operations)
        is_catalogue = is_described and not is_person and all(self._kind(each).is_catalogue for each in nouns)
        return is_catalogue or value in self._fixed

    def _inputs(self, call: Call, target: Target) -> Iterator[_Input]:
        in_path = [{name: value} for name, value in parse_qsl(call.path.partition("?")[2])]
        for sent in (call.data, call.query, call.headers, *in_path):
            for path, value in leaves(sent, per_list=MAX_INPUTS_PER_LIST):
                label = label_of(path).removesuffix("[]")
                kind = target.facts.references.get(label) or self._undeclared_kind(names_in(path), target)
                kind = kind if sent is not call.headers or label in target.facts.references else None
                yield from (_Input(label, text, kind) for text in _keys_in(value, is_reference=kind is not None))

    def _undeclared_kind(self, names: list[str], target: Target) -> str | None:
        """`shelf_id` and `{"shelf": {"id": 3}}` name a shelf whether or not the description has them."""
        if not names or not is_id_name(names[0]):
            return None
        nouns = [each for each in map(noun, names[:2]) if each]
        for each in nouns:
            known = [kind for kind in self._outline.kinds if f"_{each}".endswith(f"_{kind}")]
            if known:
                return max(known, key=len)
        return noun(names[0]) or target.facts.kinds[-1]

    def _is_required(self, each: _Input, target: Target) -> bool:
        """A server that ignores an optional filter deletes everything."""
        operation = target.operation
        if not operation:
            return False
        in_body = operation.body.schema.get("required", ()) if operation.body else ()
        is_whole_body = each.label.startswith("[]")
        return (
            is_whole_body
            or each.label in in_body
            or any(p.required and p.name == each.label for p in operation.parameters)
        )

    async def _require_unused_key(self, call: Call, target: Target) -> None:
        """A creation that chooses its key may replace the record that has it."""
        facts = target.facts
        chosen = next((v for name, v in scalars_in(call.data) if name == facts.key_name and is_id_value(v)), None)
        if chosen is None or not facts.reader or self._ledger.is_ours(facts.kinds, str(chosen)):
            return
        if any(self._ledger.is_ours(key.kinds, key.value) for key in target.keys):
            return
        keys = [*(key.value for key in target.keys), str(chosen)]
        if len(keys) == len(facts.reader.path_names):
            found = _with_record(await self._look_up(_read_path(facts.reader, keys)))
            if found and not self._ledger.shows_ours(found[0].data):
                raise TakenError(f"refused: a {facts.kinds[-1]} that this audit did not create has the key {chosen}")

    def _kind(self, name: str) -> Kind:
        return self._outline.kinds.get(name) or Kind()

    def _reader_of(self, key: PathKey) -> str | None:
        if self._description.match("GET", key.path, guess=False):
            return key.path
        reader = next(filter(None, (self._kind(kind).reader for kind in key.kinds)), None)
        return _read_path(reader, [key.value]) if reader else None

    async def _require_free(self, kinds: list[str], value: str, read_path: str | None) -> None:
        """Pass a record that does not exist, or that came about as a side effect of our own writes."""
        ledger = self._ledger
        answers = await self._look_up(read_path) if read_path else []
        found = _with_record(answers)
        was_removed = ledger.seconds_since_removal(kinds, value)
        if any(ledger.shows_ours(answer.data) for answer in found) and not ledger.existed(kinds, value):
            ledger.claim(kinds, [value])
            return
        if not answers and ledger.came_with_ours(value) and len(value) >= MIN_UNIQUE_LENGTH:
            return
        is_denied = bool(answers) and not any(_hides(answer) for answer in answers)
        was_ours = was_removed is not None and (is_denied or was_removed < JUST_REMOVED or not value.isdecimal())
        if was_ours and (not found or ((was_removed or 0) < JUST_REMOVED and not value.isdecimal())):
            return
        # An API may say 404 for what it hides, so a small number is not believed to be free.
        is_believable = _IMPROBABLE.fullmatch(value) or (is_denied and not value.isdecimal() and "/" not in value)
        if found or not is_believable or (ledger.existed(kinds, value) and (kinds[0], value) not in self._made_up):
            raise _foreign(kinds[0], value)
        self._made_up.add((kinds[0], value))  # if the API stores and echoes it, that does not make it real


def _require_no_exclusive_flag(call: Call) -> None:
    for name, value in scalars_in([call.data, call.query]):
        if is_exclusive_flag(name) and value not in (False, None, "", "false"):
            raise BlockedError(f"refused: only one record may hold `{name}`, so an existing one could lose it")


def _read_path(reader: Operation, keys: Iterable[str]) -> str:
    return fill(reader, [quote(key, safe="") for key in keys])[len("GET ") :]


def _with_record(answers: list[Response]) -> list[Response]:
    return [answer for answer in answers if answer.is_success and _has_content(answer.data)]


def _hides(answer: Response) -> bool:
    return answer.is_server_error or answer.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


def _keys_in(value: Any, *, is_reference: bool) -> list[str]:
    """The keys that a lenient server could read: 1.0 and true may both mean 1, and `1,2` two records."""
    if is_reference and (value is True or (isinstance(value, float) and value.is_integer())):
        return [str(int(value))]
    if is_reference and isinstance(value, str) and is_link(value):
        return [value.rstrip("/").rpartition("/")[2]]
    if is_reference and isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [str(value)] if is_id_value(value) else []


def _has_content(body: Any) -> bool:
    """Some APIs answer 200 with an empty body, or an error, for what does not exist."""
    if isinstance(body, dict) and body.keys() <= {"data", "meta", "error", "detail", "message", "success"}:
        return bool(body.get("data"))
    return bool(body)


def _foreign(kind: str, value: str) -> BlockedError:
    return BlockedError(
        f"refused: it names {kind or 'id'} {value}, which this audit did not create."
        " Create one first, or use an id that cannot exist"
    )
