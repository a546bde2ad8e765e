"""`--writes own`: a write may name only what this audit made, the actors, and ids that do not exist."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from explorer.client.messages import Call, Response
from explorer.core.errors import BlockedError
from explorer.core.naming import (
    PEOPLE,
    SELF,
    collection_of,
    identifier_paths,
    is_id_name,
    is_id_value,
    keyed_noun,
    noun,
    records_in,
    scalars_in,
    value_at,
)
from explorer.spec.model import Description, Operation

Match = tuple[Operation, dict[str, str]]
Name = tuple[str, str]  # a kind of thing, and the id of one
LookUp = Callable[[str], Awaitable[list[Response]]]  # reads a path as each actor

_FRESH_TEXT = re.compile("x[0-9a-f]{10}")
_IMPROBABLE = re.compile(
    r"-\d+|0|[1-9]\d{6,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|.*(no.?such|no[nt].?exist|missing|unknown).*",
    re.IGNORECASE,
)
_ABSENT = frozenset({400, 404, 410, 422})


class Ownership:
    def __init__(self, description: Description, actor_names: Iterable[str], look_up: LookUp) -> None:
        self._description = description
        self._look_up = look_up
        self._own: set[Name] = set()
        self._seen: set[Name] = set()
        self._made_up: set[Name] = set()
        self._seen_values: set[str] = set()
        self._fresh: set[str] = set()
        self._actor_names = set(actor_names)
        self._actor_ids: set[str] = set()
        # For each kind of thing with a URL of its own, the operation that reads one, if any does.
        self._top_level: dict[str, Operation | None] = {}
        self._item_parameters: dict[str, str] = {}
        self._collections: set[str] = set()
        for operation in description.operations:
            if operation.path.rstrip("/").endswith("}"):
                if not (above := operation.path.rstrip("/").rpartition("/")[0]).endswith(("}", *SELF)):
                    self._collections.add(above)
                kind = collection_of(operation.path)
                self._item_parameters.setdefault(kind, operation.path_names[-1])
                if len(operation.path_names) == 1 and not self._top_level.get(kind):
                    self._top_level[kind] = operation if operation.method == "GET" else None

    def note_fresh(self, value: str) -> None:
        if len(value) >= 6:  # anything shorter may well exist already
            self._fresh.add(value.lower())

    def note_actor(self, body: Any) -> None:
        """Learn an actor's ids from a response that describes the actor."""
        self._actor_ids.update(str(value) for key, value in scalars_in(body) if _names_a_person(key, own_id=True))
        self._actor_names.update(str(value) for key, value in scalars_in(body) if key in ("username", "login"))

    async def check(self, call: Call, path: str, match: Match | None) -> None:
        """Raise unless this write stays within the audit's own data."""
        names = list(_path_names(path, match))
        anchored = False
        for position, (kind, value) in enumerate(names):
            is_last = position == len(names) - 1 and unquote(path).rstrip("/").endswith(value)
            is_target = is_last and call.method != "POST"
            hinted = noun(match[0].path_names[position]) if match else ""  # as in /favourites/{book_id}
            if self._is_ours(kind, value) or self._is_ours(hinted or kind, value):
                anchored = True
            elif self._is_actor(kind, value) and not (is_target and kind in self._top_level):
                continue
            elif not anchored or kind in self._top_level:
                await self._require_free(kind, value, self._read_path(match, position, kind, value))
                anchored = True
        references = list(self._body_names(call, collection_of(match[0].path if match else path)))
        for kind, value in references:
            if not (self._is_ours(kind, value) or self._is_actor(kind, value)):
                await self._check_reference(kind, value, anchored)
        if call.method == "DELETE" and not anchored:
            raise BlockedError("refused: it could delete data that this audit did not create")
        if match and not anchored and self._is_bulk_update(call, match[0], references):
            raise BlockedError("refused: it could change a whole collection. Name what this audit created")

    def _is_bulk_update(self, call: Call, operation: Operation, references: list[Name]) -> bool:
        """A PUT or PATCH of a collection that neither picks some of its members nor brings a new one."""
        if call.method not in ("PUT", "PATCH") or operation.path.rstrip("/") not in self._collections:
            return False
        filters = [call.query, dict(parse_qsl(call.path.partition("?")[2]))]
        picks = [*filters, call.data] if call.method == "PUT" and isinstance(call.data, dict) else filters
        filtered = {str(value) for _, _, value in _fields(filters)}
        return not (
            any(kind == collection_of(operation.path) or value in filtered for kind, value in references)
            or any(self._is_ours("", str(value)) for _, _, value in _fields(picks))
        )

    def observe(self, call: Call, path: str, match: Match | None, answer: Response) -> None:
        """Learn from a successful response what exists, and what is ours."""
        template = match[0].path if match else path
        kind = collection_of(template)
        if call.method == "POST":
            for made in self._description.kinds.made_by(match[0]) if match else [kind]:
                self._claim_created(made, call, answer)
        elif call.method == "PUT" and template.rstrip("/").endswith("}"):
            self._own.update(name for name in list(_path_names(path, match))[-1:] if not self._is_actor(*name))
        elif call.is_read and kind in SELF and "{" not in template and template.rstrip("/").endswith(kind):
            self.note_actor(answer.data)
        for parent, key, value in _fields(answer.data):
            if is_id_name(key) and is_id_value(value):
                self._seen.add((self._kind_named(parent, key, kind), str(value)))
                self._seen_values.add(str(value))

    def _claim_created(self, kind: str, call: Call, answer: Response) -> None:
        body = answer.data
        paths = identifier_paths(body, kind, self._item_parameters.get(kind, "id"))
        values = [value_at(body, path) for path in paths]
        # A second number, such as a position or a code, could be some other thing's id.
        keys = [str(value) for index, value in enumerate(values) if index == 0 or not str(value).isdigit()]
        keys += [str(value_at(body, path)) for path in paths if is_id_name(str(path[-1]))]
        if location := answer.headers.get("location"):
            keys.append(location.partition("?")[0].rstrip("/").rpartition("/")[2])
        if is_id_value(body):
            keys.append(str(body))
        if answer.status_code == 201 or not any((kind, key) in self._seen for key in keys):
            self._own.update((kind, key) for key in keys)
        sent = {key for key, _ in scalars_in(call.data)}
        for _, record in records_in(body, kind):  # an owner that the server filled in is the caller
            self._actor_ids.update(str(v) for key, v in record.items() if key not in sent and _names_a_person(key))

    def _is_ours(self, kind: str, value: str) -> bool:
        if (kind, value) in self._own:
            return True
        lowered = value.lower()
        parts = [lowered, *_FRESH_TEXT.findall(lowered), *re.split(r"[\W_]+", lowered)]
        return not self._fresh.isdisjoint(parts)

    def _is_actor(self, kind: str, value: str) -> bool:
        if value in self._actor_names:
            return True
        return value in self._actor_ids and (not value.isdigit() or kind.rpartition("_")[2] in PEOPLE)

    def _body_names(self, call: Call, collection: str) -> Iterator[Name]:
        in_path = [{name: value} for name, value in parse_qsl(call.path.partition("?")[2])]
        for parent, key, value in _fields([call.data, call.query, in_path]):
            if is_id_name(key) or keyed_noun(key) in self._top_level:
                kind = self._kind_named(parent, key, collection)
                known = (name for name in self._item_parameters if f"_{kind}".endswith(f"_{name}"))
                kind = max(known, key=len, default=kind)
                if kind != collection or is_id_name(key) or call.method != "POST":  # else the new thing's own key
                    yield from ((kind, found) for found in _ids_in(key, value))

    def _kind_named(self, parent: str, key: str, collection: str) -> str:
        """`{"shelf": {"id": 3}}` names shelf 3, and a bare `id` one of the collection."""
        is_thing = noun(parent) in self._top_level or noun(parent) in PEOPLE
        return keyed_noun(key) or (noun(parent) if is_thing else collection)

    async def _check_reference(self, kind: str, value: str, anchored: bool) -> None:
        if kind in self._top_level:
            await self._require_free(kind, value, self._read_path(None, 0, kind, value))
        elif not anchored and value in self._seen_values and not any(value == own for _, own in self._own):
            raise _foreign(kind, value)

    def _read_path(self, match: Match | None, position: int, kind: str, value: str) -> str | None:
        if match and position:
            operation, values = match
            end = operation.path.index(last := f"{{{operation.path_names[position]}}}") + len(last)
            path = re.sub(r"\{([^}]+)\}", lambda slot: quote(values[slot[1]], safe=""), operation.path[:end])
            if self._description.match("GET", path):
                return path
        if reader := self._top_level.get(kind):
            return re.sub(r"\{[^}]+\}", lambda _: quote(value, safe=""), reader.path)
        return None

    async def _require_free(self, kind: str, value: str, read_path: str | None) -> None:
        """Pass a thing that does not exist, or that came about as a side effect of our own writes."""
        answers = await self._look_up(read_path) if read_path else []
        found = [answer for answer in answers if answer.is_success and _has_content(answer.data)]
        if any(self._refers_to_ours(answer.data, kind) for answer in found):
            self._own.add((kind, value))
            return
        denied = bool(answers) and all(a.is_success or a.status_code in _ABSENT for a in answers)
        # An API may say 404 for what it hides, so a small number is not believed to be free.
        believable = _IMPROBABLE.fullmatch(value) or (denied and not value.isdigit())
        if found or not believable or ((kind, value) in self._seen and (kind, value) not in self._made_up):
            raise _foreign(kind, value)
        self._made_up.add((kind, value))  # if the API stores and echoes it, that does not make it real

    def _refers_to_ours(self, body: Any, kind: str) -> bool:
        records = (record for _, record in records_in(body, kind))
        return any((noun(key), str(value)) in self._own for record in records for key, value in record.items())


def _path_names(path: str, match: Match | None) -> Iterator[Name]:
    if match:
        operation, values = match
        yield from ((collection_of(operation.path, name), values[name]) for name in operation.path_names)
        return
    # With no description to go by, a path alternates collections and ids.
    segments = [segment for segment in path.split("/") if segment and not re.fullmatch(r"api|v\d+", segment)]
    yield from ((noun(kind), value) for kind, value in zip(segments[::2], segments[1::2], strict=False))


def _fields(data: Any) -> Iterator[tuple[str, str, Any]]:
    """Every scalar in a JSON value, after the key of the object that holds it and its own."""
    pending = [("", "", data)]
    while pending:
        parent, key, item = pending.pop()
        if isinstance(item, dict):
            pending += [(key, str(name), inner) for name, inner in item.items()]
        elif isinstance(item, list | tuple):
            pending += [(parent, key, inner) for inner in item]
        else:
            yield parent, key, item


def _ids_in(key: str, value: Any) -> list[str]:
    """The ids that a lenient server could read: 1.0 and true may both mean 1, and `1,2` two things."""
    if (value is True and is_id_name(key)) or (isinstance(value, float) and value.is_integer()):
        return [str(int(value))]
    if isinstance(value, str) and is_id_name(key):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [str(value)] if is_id_value(value) else []


def _names_a_person(key: str, *, own_id: bool = False) -> bool:
    return is_id_name(key) and (noun(key) in PEOPLE or (own_id and not noun(key)))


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
