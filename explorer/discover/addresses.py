"""Filling in the parameters of a path from what is known."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from explorer.apimap.model import Address, Source
from explorer.apimap.paths import fill, is_item, may_create_in_place, prefixes
from explorer.discover.inputs import Input
from explorer.discover.knowledge import Knowledge
from explorer.discover.references import References
from explorer.scenario import templates
from explorer.spec import values
from explorer.spec.model import Operation
from explorer.spec.schemas import Schema, types_of

MAX_ADDRESSES = 5
MAX_GUESSED = 8


def addresses(known: Knowledge, operation: Operation, actor: str, *, guessing: bool = False) -> list[Address]:
    """Ways to fill the path, likeliest first. Empty while a parameter has no source."""
    filler = _Filler(known, operation, actor, guessing)
    limit = MAX_ADDRESSES + (MAX_GUESSED if guessing else 0)
    found: dict[str, Address] = {}
    for start in filler.starts():
        for address in itertools.islice(filler.completions(start), limit):
            found.setdefault(fill(operation, templates_of(address)), address)
    ranked = sorted(found.values(), key=lambda address: sum(source.is_guess for source in address))
    return ranked[:limit]


def templates_of(address: Address) -> list[object]:
    return [source.template for source in address]


def path_input(known: Knowledge, operation: Operation, position: int) -> Input:
    name = operation.path_names[position]
    parameter = next(p for p in operation.parameters if p.location == "path" and p.name == name)
    schema = {"description": parameter.description, **parameter.schema}
    return Input("path", (name,), schema, True, (known.layout.noun_at(prefixes(operation)[position]),))


def unfilled(known: Knowledge, operation: Operation, actor: str) -> int:
    """The position of the first parameter for which nothing is known."""
    filler = _Filler(known, operation, actor, guessing=False)
    address = next(iter(filler.starts()))
    while len(address) < len(operation.path_names) - 1 and (sources := list(filler.sources(address))):
        address = (*address, sources[0])
    return min(len(address), len(operation.path_names) - 1)


def _new_keys(schema: Schema) -> Iterator[str]:
    """Servers differ on whether a slash in a key is written as it is, so both are tried."""
    shapes = [str(example) for example in schema.get("examples", ()) if "/" in str(example)]
    alike = [text for shape in shapes[:1] for text in values.lookalikes(shape)[:1]]
    for key in filter(values.is_fresh, [*alike, *values.options("key", schema)[:1]]):
        yield from dict.fromkeys([key.replace("/", "%2F"), key])


class _Filler:
    def __init__(self, known: Knowledge, operation: Operation, actor: str, guessing: bool) -> None:
        self._known = known
        self._operation = operation
        self._actor = actor
        self._guessing = guessing
        self._is_read = known.api_map.outline.effect(operation) == "read"

    def starts(self) -> list[Address]:
        """The known addresses of the path's prefixes, longest first."""
        proven = self._known.api_map.addresses
        starts = [each for prefix in reversed(prefixes(self._operation)) for each in proven.get(prefix, [])[:3]]
        starts = [start for start in starts if self._keeps_fixed_values(start) and self._may_be_used(start)]
        if self._operation.path_names and not is_item(self._operation):
            first = next(self.sources(()), None)
            if first and first.person:
                starts.insert(0, (first,))
        return [*starts, ()] if self._guessing or not starts else starts

    def completions(self, start: Address) -> Iterator[Address]:
        if len(start) == len(self._operation.path_names):
            yield start
            return
        for source in itertools.islice(self.sources(start), MAX_GUESSED if self._guessing else 3):
            yield from self.completions((*start, source))

    def _may_be_used(self, start: Address) -> bool:
        """A write has no use for the address of someone else's record, unless it may create inside it."""
        last = start[-1].resource
        is_foreign = last is not None and last.is_borrowed and not any(source.is_ours for source in start)
        is_container = len(start) < len(self._operation.path_names) or not is_item(self._operation)
        may_hold_ours = is_container and last is not None and last.is_catalogue
        return self._is_read or not is_foreign or may_hold_ours or self._known.config.write_mode == "any"

    def _under_the_same_name(self, wanted: Input, start: Address) -> Iterator[Source]:
        """What is known to fill a parameter of this name in another path under the same parent."""
        for prefix, proven in self._known.api_map.addresses.items() if start and not wanted.wanted.is_bare else ():
            for address in proven[:1]:
                names = self._known.layout.under(prefix)[0].path_names[: len(address)]
                is_beside = templates_of(address[:-1]) == templates_of(start)
                if is_beside and names[-1:] == [wanted.name]:
                    yield address[-1]

    def _keeps_fixed_values(self, start: Address) -> bool:
        for name, source in zip(self._operation.path_names, start, strict=False):
            if not source.is_fixed and self._known.config.value_for(self._operation.key, name) is not None:
                return False
        return True

    def sources(self, start: Address) -> Iterator[Source]:
        operation = self._operation
        wanted = path_input(self._known, operation, len(start))
        if (fixed := self._known.config.value_for(operation.key, wanted.name)) is not None:
            yield Source(templates.escape(fixed), is_fixed=True, is_borrowed=True)
            return
        if not wanted.can_refer:
            yield from map(Source, values.options(wanted.name, wanted.schema)[:2])
            return
        references = References(self._known, operation, start, self._actor)
        likely = references.likely(wanted)
        yield from likely
        is_last = len(start) == len(operation.path_names) - 1
        chooses_key = is_last and may_create_in_place(operation)
        is_created_elsewhere = chooses_key and self._known.layout.is_created_at(prefixes(operation)[-1])
        if chooses_key and not any(source.person for source in likely) and (self._guessing or not is_created_elsewhere):
            yield from (Source(key, is_new=True) for key in _new_keys(wanted.schema))
        yield from self._under_the_same_name(wanted, start)
        yield from self._plain(wanted, start)
        if self._guessing:
            yield from references.others(wanted)
            yield from references.guesses(wanted)
            if self._is_read and not is_item(operation):
                yield from (Source(value, is_borrowed=True) for value in values.options(wanted.name, wanted.schema)[:1])

    def _plain(self, wanted: Input, start: Address) -> Iterator[Source]:
        """What the description states, or a number in its range. It may name an existing record."""
        schema = wanted.schema
        stated = [value for value in (*schema.get("examples", ()), schema.get("default")) if value not in (None, "")]
        is_number = bool(types_of(schema) & {"integer", "number"})
        is_plain_number = is_number and ("maximum" in schema or (self._guessing and not wanted.wanted.is_id))
        options = templates.escape(stated) or (values.options(wanted.name, schema) if is_plain_number else [])
        if self._is_read or any(source.is_ours for source in start) or self._known.config.write_mode == "any":
            yield from (Source(option, is_borrowed=True) for option in options[:1])
