"""Which records are the audit's own, by what the API has answered. That takes a kind and a key, not a bare value."""

from __future__ import annotations

import itertools
import re
import time
from collections import defaultdict
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any

from explorer.apimap.answers import MAX_ENTRIES, echoes
from explorer.apimap.api_map import ApiMap
from explorer.apimap.keys import keys_of, likely_keys
from explorer.apimap.model import Handle, Resource
from explorer.client.messages import Call, Response
from explorer.client.targets import Target
from explorer.core.json_paths import last_name, leaves, names_in, scalars_in, value_at
from explorer.core.naming import PEOPLE, SELF, is_id_name, is_id_value, key_rank, noun

MIN_FRESH_LENGTH = 6  # anything shorter may well exist already
MIN_UNIQUE_LENGTH = 12  # a key so long is no other kind's

FRESH_TEXT = re.compile("x[0-9a-f]{10}")


class Ledger:
    def __init__(self, api_map: ApiMap, actor_names: Iterable[str]) -> None:
        self._map = api_map
        self._own: dict[str, set[str]] = defaultdict(set)  # the kinds under which each key is ours
        self._existing: dict[tuple[str, str], float] = {}  # when a read first showed a key that was not ours
        self._beside_ours: set[str] = set()  # keys that were first seen in the answer to a write of ours
        self._removed: dict[tuple[str, str], float] = {}
        self._last_made: dict[str, str] = {}  # by operation
        self._fresh: set[str] = set()
        self._actor_names = set(actor_names)
        self._actor_ids: set[str] = set()

    def note_fresh(self, value: str) -> None:
        if len(value) >= MIN_FRESH_LENGTH:
            self._fresh.add(value.lower())

    def note_actor(self, body: Any) -> None:
        """Learn an actor's ids from a response that describes the actor."""
        for key, value in scalars_in(body):
            if is_id_name(key) and noun(key) in PEOPLE | {""}:
                self._actor_ids.add(str(value))
            elif key in ("username", "login"):
                self._actor_names.add(str(value))

    def note_actor_key(self, key: object) -> None:
        self._actor_ids.add(str(key))

    def marks_in(self, value: Any) -> list[str]:
        """The fresh values that a JSON value holds."""
        found = []
        for _, item in scalars_in(value):
            text = str(item).lower()
            parts = [text, *FRESH_TEXT.findall(text), *re.split(r"[\W_]+", text)] if is_id_value(item) else []
            found += [part for part in parts if part in self._fresh]
        return list(dict.fromkeys(found))

    def is_ours(self, kinds: Iterable[str], key: str) -> bool:
        owned = self._own.get(key, set())
        is_unique = len(key) >= MIN_UNIQUE_LENGTH and not key.isdecimal()
        return not owned.isdisjoint(kinds) or (bool(owned) and is_unique) or bool(self.marks_in(key))

    def is_a_key_of_ours(self, key: str) -> bool:
        """Whatever its kind. A number does not count, since every kind may use the same ones."""
        return bool(self._own.get(key)) and not key.isdecimal()

    def is_actor(self, kinds: Iterable[str], key: str) -> bool:
        is_person = any(kind.rpartition("_")[2] in PEOPLE for kind in kinds)
        return key in self._actor_names or (key in self._actor_ids and (is_person or not key.isdecimal()))

    def existed(self, kinds: Iterable[str], key: str) -> bool:
        return any((kind, key) in self._existing for kind in kinds)

    def came_with_ours(self, key: str) -> bool:
        return key in self._beside_ours

    def seconds_since_removal(self, kinds: Iterable[str], key: str) -> float | None:
        times = [self._removed[kind, key] for kind in kinds if (kind, key) in self._removed]
        return time.monotonic() - max(times) if times else None

    def shows_ours(self, body: Any) -> bool:
        """Whether a record holds our fresh text, or refers to a record of ours."""
        outermost = min((len(path) for path, _ in leaves(body) if is_id_name(last_name(path))), default=1)
        for path, value in leaves(body, per_list=0):
            is_near = len(path) <= outermost + 1 and is_id_value(value)
            nouns = [noun(name) for name in names_in(path)[:2]]
            if is_near and (self.marks_in(value) or not self._own.get(str(value), set()).isdisjoint(nouns)):
                return True
        return False

    def claim(self, kinds: Iterable[str], keys: Iterable[str]) -> None:
        for key in keys:
            self._own[key].update(kinds)

    def claim_resource(self, resource: Resource, response: Response) -> None:
        """A record of a resource whose trial showed that each creation makes a new one."""
        keys = keys_of(resource, response)
        for seen in itertools.product(resource.kinds, keys) if response.status_code == HTTPStatus.CREATED else ():
            if self._existing.get(seen, 0) > response.sent_at:  # a list that overtook this answer
                del self._existing[seen]
        if not self.shows_ours(response.data):  # then it may have answered with a record that was there before
            keys = {
                key for key in keys if not (self.existed(resource.kinds, key) or self.is_actor(resource.kinds, key))
            }
        self.claim([*resource.kinds, *resource.homes], keys)

    def disown(self, kinds: Iterable[str], key: str) -> None:
        """Ids may be used again, so a record that is gone leaves no claim to its key."""
        for kind in list(kinds):
            self._removed[kind, key] = time.monotonic()
            self._own.get(key, set()).discard(kind)

    def observe(self, call: Call, target: Target, response: Response) -> list[Handle]:
        """Learn from a success what exists and what is ours. Returns the keys of a new record that no trial knows."""
        if target.facts.effect == "read":
            self._observe_read(target, response)
            return []
        made = self._observe_creation(call, target, response) if call.method != "DELETE" else []
        if call.method == "DELETE" and target.is_item and response.status_code != HTTPStatus.ACCEPTED:
            self.disown(target.keys[-1].kinds, target.keys[-1].value)
        elif call.method in ("PUT", "PATCH") and target.is_item and response.status_code == HTTPStatus.CREATED:
            self.claim(target.keys[-1].kinds, [target.keys[-1].value])
        self._observe_side_effects(call, target, response)
        return made

    def _observe_read(self, target: Target, response: Response) -> None:
        kind = target.facts.kinds[0]
        if kind in SELF and not target.keys and not isinstance(response.data, list):
            self.note_actor(response.data)
        is_under_ours = any(self.is_ours(key.kinds, key.value) for key in target.keys)
        for path, value in leaves(response.data, per_list=MAX_ENTRIES):
            name = last_name(path)
            if not (is_id_name(name) and is_id_value(value)) or str(value) in self._own:
                continue
            if is_under_ours or self.shows_ours(value_at(response.data, path[:-1])):
                self._beside_ours.add(str(value))
            elif key_rank(name, kind) == 0 and len(names_in(path)) <= 3:
                self._existing.setdefault((kind, str(value)), time.monotonic())

    def _observe_creation(self, call: Call, target: Target, response: Response) -> list[Handle]:
        if resource := self._map.made_by(target.key):
            self.claim_resource(resource, response)
            return []
        says_so = response.status_code in (HTTPStatus.CREATED, HTTPStatus.ACCEPTED)
        if call.method != "POST" or not (target.facts.effect == "create" or says_so):
            return []
        marks, kinds = self.marks_in([call.data, call.query]), target.facts.kinds
        handles = likely_keys(response, kinds[-1], target.facts.key_name, marks)
        named = {key.value for key in target.keys} | {str(v) for k, v in scalars_in(call.data) if is_id_name(k)}
        key = str(handles[0].sample) if handles else ""
        is_shown = bool(echoes(response.data, marks))
        is_repeat = self._last_made.get(target.key) == key and bool(self._own.get(key))
        self._last_made[target.key] = key
        if not key or is_repeat or self.is_actor(kinds, key):
            return []
        if not is_shown:
            has_record = handles[0].path is not None and len(list(leaves(response.data))) > 4
            is_an_input = key in named and (not says_so or any(k in target.facts.references.values() for k in kinds))
            is_doubtful = (bool(marks) and has_record and _contradicts(call.data, response.data)) or is_an_input
            if is_doubtful or self.existed(kinds, key) or not (says_so or marks or target.keys or call.data):
                return []
        self.claim(
            kinds, [key, *(str(h.sample) for h in handles if not str(h.sample).isdecimal() or is_id_name(h.name))]
        )
        return handles

    def _observe_side_effects(self, call: Call, target: Target, response: Response) -> None:
        sent = {name for name, _ in scalars_in(call.data)}
        for path, value in leaves(response.data, per_list=MAX_ENTRIES):
            name = last_name(path)
            if is_id_name(name) and is_id_value(value) and name not in sent - {"id"}:
                self._beside_ours.add(str(value))
                if call.method == "POST" and noun(name) in PEOPLE and len(path) <= 2:  # an owner that the server set
                    self._actor_ids.add(str(value))
        for mention in self._map.mentions:
            if mention.operation == target.key and not mention.source.is_borrowed:
                value = value_at(response.data, mention.path)
                self.claim([noun(name) for name in names_in(mention.path)], [] if value is None else [str(value)])


def _contradicts(sent: Any, answered: Any) -> bool:
    """Whether the answer has other text in a field that was sent, as when it is a record that was there before."""
    texts = {name: value for name, value in scalars_in(sent) if isinstance(value, str)}
    shown = [(name, value) for name, value in scalars_in(answered) if name in texts and isinstance(value, str)]
    return bool(shown) and all(value != texts[name] for name, value in shown)
