"""Where a new record lives, and by which key: the one whose read shows our fresh text."""

from __future__ import annotations

import asyncio
import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from http import HTTPStatus
from typing import Any

from explorer.apimap.answers import echoes
from explorer.apimap.handles import spellings
from explorer.apimap.model import Address, Field, Handle, Origin, Resource, Source
from explorer.apimap.paths import fill, prefixes, shape
from explorer.core.json_paths import leaves
from explorer.core.naming import is_id_value, key_rank, noun
from explorer.core.text import words
from explorer.discover.addresses import path_input, templates_of
from explorer.discover.attempts import KEY, STEP_ID
from explorer.discover.inputs import Input
from explorer.discover.knowledge import Knowledge
from explorer.discover.layout import collection_above
from explorer.discover.references import References
from explorer.discover.trials import Trial
from explorer.scenario import templates
from explorer.scenario.model import Step, inputs_of
from explorer.spec import values
from explorer.spec.model import Operation

MAX_READS = 8  # at one prefix
MAX_UNRELATED = 6  # prefixes that only a trial could connect with the creation
PAUSES = (0.5, 1.0)
PAUSES_AFTER_202 = (0.25, 0.5, 1.0, 1.0, 2.0, 2.0)


@dataclass(frozen=True)
class Home:
    prefix: str
    address: Address
    handle: Handle
    origin: Origin
    sent_key: Field | None = None  # the input that chose the key, where the answer does not repeat it
    lag: float = 0


async def find_homes(known: Knowledge, trial: Trial, resource: Resource) -> list[Home]:
    finder = _Finder(known, trial, resource)
    homes: list[Home] = []
    for prefix in likely_prefixes(known, resource):
        home = await finder.home_at(prefix, is_likely=True, may_wait=not homes)
        if home and (not homes or home.sent_key in (None, homes[0].sent_key)):
            homes.append(home)
    for prefix in [] if homes else _unrelated_prefixes(known):
        if home := await finder.home_at(prefix, is_likely=False, may_wait=False):
            return [home]
    return homes


def likely_prefixes(known: Knowledge, resource: Resource) -> list[str]:
    """Directly below its collection, and wherever its noun is, at the top or under the same root."""
    layout, operation = known.layout, resource.recipe.operation
    root = shape(operation.path).partition("/{}")[0] if operation.path_names else None
    below = layout.below(operation)
    by_noun = []
    for prefix in layout.prefixes:
        start = prefix.partition(" ")[0]
        is_near = "{}" not in collection_above(prefix) or (root is not None and start.startswith(f"{root}/"))
        is_another = prefix not in below and layout.is_created_at(prefix) and len(resource.kinds) == 1
        is_anothers = is_another and "{}" in collection_above(prefix)
        if layout.noun_at(prefix) in resource.kinds and layout.is_whole(prefix) and is_near and not is_anothers:
            by_noun.append(prefix)
    return list(dict.fromkeys([*sorted(below, key=len), *sorted(by_noun, key=len)]))


def _unrelated_prefixes(known: Knowledge) -> list[str]:
    layout = known.layout
    free = [
        prefix
        for prefix in layout.prefixes
        if layout.at(prefix, "GET") and not layout.is_created_at(prefix)
        if "{}" not in collection_above(prefix)
    ]
    return sorted(free, key=lambda prefix: bool(known.api_map.addresses.get(prefix)))[:MAX_UNRELATED]


def carried_inputs(operation: Operation, creation: Step) -> dict[str, Any]:
    """The headers and queries of a creation that another operation takes too, such as a tenant."""
    sent = inputs_of(creation)
    carried: dict[str, Any] = {"headers": {}, "query": {}}
    for parameter in operation.parameters:
        value = sent[parameter.location].get(parameter.name) if parameter.location in ("header", "query") else None
        if value is not None and not values.is_fresh(value):
            carried["headers" if parameter.location == "header" else "query"][parameter.name] = value
    return carried


class _Finder:
    def __init__(self, known: Knowledge, trial: Trial, resource: Resource) -> None:
        self._known = known
        self._trial = trial
        self._resource = resource
        self._recipe = resource.recipe

    async def home_at(self, prefix: str, *, is_likely: bool, may_wait: bool) -> Home | None:
        candidates = list(itertools.islice(self._candidates(prefix), MAX_READS))
        reader = self._known.layout.at(prefix, "GET")
        if not candidates or not reader or not self._known.config.covers("GET", reader.path):
            return candidates[0] if candidates and is_likely else None
        started, plausible = time.monotonic(), None
        for home in candidates:
            status, is_shown = await self._read(reader, home)
            if is_shown:
                return replace(home, origin="trial")
            if status != HTTPStatus.NOT_FOUND and status != HTTPStatus.BAD_REQUEST:
                plausible = plausible or home
        is_accepted = self._trial.response.status_code == HTTPStatus.ACCEPTED
        for pause in () if plausible or not may_wait else PAUSES_AFTER_202 if is_accepted else PAUSES:
            await asyncio.sleep(pause)
            for home in candidates[:2]:
                if (await self._read(reader, home))[1]:
                    return replace(home, origin="trial", lag=time.monotonic() - started)
        if not is_likely:
            return None
        is_below = prefix in self._known.layout.below(self._recipe.operation)
        return plausible or (candidates[0] if is_below and not candidates[0].sent_key else None)

    async def _read(self, reader: Operation, home: Home) -> tuple[int, bool]:
        """The status, and whether the answer is our record."""
        name, trial = self._resource.name, self._trial
        if home.sent_key:
            trial.execution.scope.values[KEY] = home.handle.sample
        request = fill(reader, templates_of(home.address))
        step = Step(id="look", actor=self._recipe.actor, request=request, **carried_inputs(reader, self._recipe.step))
        needs = [use for source in home.address if source.person for use in source.needs]
        response = await trial.look(step.renamed({name: STEP_ID, f"{name}_key": KEY}), needs)
        if not response or not response.is_success:
            return response.status_code if response else 0, False
        if echoes(trial.response.data, trial.fresh()) or (trial.fresh() and not self._resource.record):
            return response.status_code, bool(echoes(response.data, trial.fresh()))
        shown = {str(value) for _, value in leaves(response.data)}
        made = {str(value) for _, value in leaves(self._resource.record)} | {str(home.handle.sample)}
        return response.status_code, str(home.handle.sample) in shown and 2 * len(shown & made) >= len(made)

    def _candidates(self, prefix: str) -> Iterator[Home]:
        operation = self._known.layout.under(prefix)[0]
        position = prefixes(operation).index(prefix)
        parents: list[Address] = [()]
        for index in range(position):
            parents = [(*start, source) for start in parents for source in self._parents(operation, start, index)[:2]]
        wanted = path_input(self._known, operation, position)
        for handle, sent_key in self._keys(wanted):
            for expression in spellings(handle, wanted.schema, is_path=True, is_typed=False):
                for start in parents[:2]:
                    yield Home(prefix, (*start, self._resource.source_of(expression)), handle, "name", sent_key)

    def _keys(self, wanted: Input) -> Iterator[tuple[Handle, Field | None]]:
        kind, ending = self._resource.kinds[-1], words(wanted.name)[-1:]
        says_name = "name" in words(str(wanted.schema.get("description", ""))) and not wanted.wanted.is_id

        def order(handle: Handle) -> int:
            own = words(handle.name)
            is_its_own = key_rank(handle.name, kind) is not None and (handle.path is None or len(handle.path) <= depth)
            if words(wanted.name) == own and (handle.path is None or len(handle.path) <= depth):
                return 0
            is_meant = own[-1:] == ending or (says_name and own == ["name"]) or (ending, own) == (["index"], ["number"])
            return 1 if is_its_own and is_meant else 2

        depth = len(self._resource.record_path) + 1
        # Two counters may stand at the same number, and then a read cannot tell a record's key from a part's.
        by_depth = sorted(self._resource.handles, key=lambda handle: len(handle.path or ()), reverse=True)
        outermost = {str(handle.sample): len(handle.path or ()) for handle in by_depth}
        handles = [
            h
            for h in self._resource.handles
            if len(h.path or ()) == outermost[str(h.sample)] or 0 not in (h.path or ())
        ]
        yield from ((handle, None) for handle in (handles[:1] if self._resource.origin == "person" else []))
        yield from ((handle, None) for handle in sorted(handles, key=order)[:5])
        shown = {handle.sample for handle in handles}
        sent = sorted(self._trial.attempt.sent.items(), key=lambda pair: words(pair[0].name)[-1:] != ending)
        for field, value in sent if not self._recipe.step.let else ():
            is_distinct = values.is_fresh(field.value) or any(source.is_ours for source in self._recipe.address)
            if is_id_value(value) and value not in shown and is_distinct and not field.source:
                yield Handle(field.name, f"{self._resource.name}_key", value), field

    def _parents(self, operation: Operation, start: Address, position: int) -> list[Source]:
        """A record that names its parent itself can be removed without knowing how it was made."""
        recipe, prefix = self._recipe, prefixes(operation)[position]
        wanted = path_input(self._known, operation, position)
        own = prefixes(recipe.operation)
        inherited = [recipe.address[position]] if prefix in own and position < len(recipe.address) else []
        is_person = bool(inherited) and bool(inherited[0].person)
        if inherited and len(self._resource.kinds) == 1 and not is_person:
            return inherited
        likely = References(self._known, operation, start, recipe.actor).likely(wanted)
        in_setup = self._known.api_map.needed_by(recipe.given)
        present = [s for s in likely if s.person or all(use.use in in_setup for use in s.needs)]
        sent = [f.value for f in self._trial.attempt.sent if f.name == wanted.name and not values.is_fresh(f.value)]
        constants = [Source(value) for value in sent if not templates.names_read(value)]
        return [*self._named_in_record(wanted), *inherited, *present, *constants]

    def _named_in_record(self, wanted: Input) -> list[Source]:
        """`owner`, `owner.login` or `shelf_id`."""
        found = []
        for path, value in leaves(self._resource.record):
            is_about_it = 0 < len(path) <= 2 and noun(str(path[0])) in wanted.wanted.nouns[:1]
            rank = 0 if len(path) == 1 else key_rank(str(path[-1]), "") if path else None
            if is_about_it and rank is not None and list(spellings(Handle("", "", value), wanted.schema)):
                is_other_type = isinstance(value, int) != wanted.wanted.is_id and len(path) == 2
                found += [((is_other_type, rank), path)] if is_id_value(value) else []
        return [self._resource.source(*path) for _, path in sorted(found, key=lambda pair: pair[0])]
