"""What an input may refer to. Links come first, then what its name suggests; the rest are guesses for a trial."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from explorer.apimap.answers import is_link
from explorer.apimap.handles import spellings
from explorer.apimap.model import Address, Handle, Resource, Source
from explorer.apimap.paths import is_item
from explorer.core.json_paths import last_name, names_in, value_at
from explorer.core.naming import ID_WORDS, VERSIONS, is_id_name, is_id_value, noun
from explorer.core.text import words
from explorer.discover.inputs import Input
from explorer.discover.instances import another
from explorer.discover.knowledge import Knowledge
from explorer.discover.persons import Persons
from explorer.discover.subkinds import of_type, typed_as
from explorer.discover.wanted import EXACT, NARROWER, WIDER, affinity, wanted_by
from explorer.scenario.fixture import Use
from explorer.spec.model import Operation
from explorer.spec.schemas import json_type, types_of
from explorer.spec.validation import violations
from explorer.spec.values import FREE_TEXT

MAX_LIKELY = 3
MAX_GUESSES = 10
_WHICH_RECORD = re.compile(r"(?:the )?id of (?:the|an?) (\w+)|(?:the|an?) (\w+) (?:to|that|which|whose) ", re.I)


class References:
    """Resolves the inputs of one request, so that they share their parents."""

    def __init__(self, known: Knowledge, operation: Operation, address: Address, actor: str) -> None:
        self._known = known
        self._map = known.api_map
        self._operation = operation
        self._address = address
        self._persons = Persons(known.api_map, operation, address, actor)
        self._named = [source.resource for source in address if source.resource]
        self._in_setup = self._map.needed_by(use for source in address for use in source.needs)
        self._taken: dict[str, str] = {}  # the input that each resource was given to

    def take(self, wanted: Input, source: Source) -> None:
        """Note what an input sends."""
        self._in_setup |= self._map.needed_by(source.needs)
        if source.resource:
            self._taken.setdefault(source.resource.name, "/".join(names_in(wanted.path)))

    def likely(self, wanted: Input) -> list[Source]:
        if not wanted.can_refer:
            return []
        found = [*self._linked(wanted), *self._persons.likely(wanted), *self._repeated(wanted)]
        for resource in self._by_name(wanted)[:MAX_LIKELY]:
            if not self._names_the_new_record(resource, wanted):
                found += self._naming(resource, wanted)[:1]
        if found := self._of_type(wanted, found) or found:
            return found
        # A value that every answer shows alike, such as an amount, is a reference only where the input is a key.
        is_key = wanted.is_plainly_a_key or bool(wanted.wanted.ending)
        return [source for source in self._mentioned(wanted) if is_key or not source.is_borrowed][:MAX_LIKELY]

    def _names_the_new_record(self, resource: Resource, wanted: Input) -> bool:
        """A name that every new shelf must be given is its own, not that of an existing shelf."""
        facts = self._map.outline.facts[self._operation.key]
        is_same_kind = facts.effect == "create" and not set(facts.kinds).isdisjoint(resource.kinds)
        return is_same_kind and wanted.required and wanted.wanted.ending == "name"

    def _is_circular(self, needs: Iterable[Use]) -> bool:
        """Whether it takes this very operation to get it."""
        own = self._map.recipes.get(self._operation.key)
        return own is not None and own.name in self._map.needed_by(needs)

    def _of_type(self, wanted: Input, found: list[Source]) -> list[Source]:
        """Where no resource is called so, one that can be made as that type. The nearest in name goes first."""
        kind = next(iter(wanted.wanted.nouns), "")
        is_called_so = any(source.person or (source.resource and kind in source.resource.kinds) for source in found)
        has_its_own_paths = affinity(kind, self._map.outline.kinds) >= NARROWER
        is_own_key = wanted.wanted.is_bare and len(wanted.path) == 1
        if is_called_so or has_its_own_paths or is_own_key or wanted.place == "path" or not wanted.is_plainly_a_key:
            return []
        typed = [r for r in self._map.resources.values() if typed_as(r, kind) and self._can_use(r)]
        holders = {noun(name) for name in names_in(wanted.path)}
        typed.sort(key=lambda r: (holders.isdisjoint(r.kinds), self._clashes(r), -len(r.recipe.given)))
        return [of_type(self._map, source, kind) for r in typed[:MAX_LIKELY] for source in self._sources(r, wanted)[:1]]

    def others(self, wanted: Input) -> Iterator[Source]:
        """Further instances of what is likely, and its other handles."""
        if not wanted.can_refer:
            return
        resources = self._by_name(wanted)[:MAX_LIKELY]
        for resource in resources[:1]:
            for source in self._sources(resource, wanted)[:1] if resource.name in self._in_setup else []:
                yield from (source, another(source), another(source, apart=True))
        yield from self._mentioned(wanted)
        for resource in resources:
            yield from self._sources(resource, wanted)[:3]
        yield from self._as_it_was(wanted)

    def guesses(self, wanted: Input) -> list[Source]:
        """Anything of ours or of a catalogue's that fits. What the input's description names comes first."""
        if not wanted.can_refer or self.awaits_its_creation(wanted):
            return []
        said = {noun(word) for word in words(str(wanted.schema.get("description", "")))}
        resources = [resource for resource in self._map.resources.values() if self._can_use(resource)]
        resources.sort(key=lambda r: (said.isdisjoint(r.kinds), not self._is_family(r), r.is_borrowed))
        choices = [self._sources(resource, wanted, as_it_is=True) for resource in resources]
        found = [sources[0] for sources in choices if sources]
        found += [source for person in self._map.people for source in self._persons.sources_for(person, wanted)][:2]
        found += [m.source for m in self._map.mentions if not violations(wanted.schema, m.sample, "request")]
        found += [source for sources in choices for source in sources[1:3]]
        return [replace(source, is_guess=True) for source in found[:MAX_GUESSES]]

    def described(self, wanted: Input) -> list[Source]:
        """Two instances of the first kind of ours that its description speaks of."""
        usable = [r for r in self._map.resources.values() if not r.is_borrowed and r not in self._named]
        for word in words(str(wanted.schema.get("description", ""))) if wanted.name not in FREE_TEXT else ():
            for resource in usable:
                if noun(word) in resource.kinds and self._can_use(resource) and not self._clashes(resource):
                    first = [replace(s, is_guess=True) for s in self._sources(resource, wanted, as_it_is=True)[:1]]
                    return [*first, *map(another, first)]
        return []

    def listed(self, wanted: Input) -> list[Source]:
        """The first entry of each catalogue, and of each list under a record of ours, that fits."""
        resources = [r for r in self._map.resources.values() if r.is_borrowed and self._can_use(r)]
        found = [source for r in resources for source in self._sources(r, wanted, as_it_is=True)[:1]]
        return [replace(source, is_guess=True) for source in found if wanted.can_refer][:MAX_LIKELY]

    def awaits_its_creation(self, wanted: Input) -> bool:
        """Whether it plainly names a kind of record that an operation would create, so that no other will do."""
        created = [name for name, kind in self._map.outline.kinds.items() if kind.is_created]
        made = {kind for r in self._map.resources.values() if not r.is_borrowed and not r.homes for kind in r.kinds}
        nouns = wanted.wanted.nouns[: 2 if wanted.place == "path" else 1]
        return wanted.is_plainly_a_key and any(affinity(each, created) and each not in made for each in nouns)

    def _linked(self, wanted: Input) -> Iterator[Source]:
        yield from self._known.links.get((self._operation.key, wanted.name), ())

    def _by_name(self, wanted: Input) -> list[Resource]:
        scored = [(self._score(resource, wanted), resource) for resource in self._map.resources.values()]
        fitting = [(score, r) for score, r in scored if score and self._can_use(r) and self._sources(r, wanted)]

        def order(pair: tuple[float, Resource]) -> tuple[float, ...]:
            score, resource = pair
            shared = len(self._map.needed_by([Use(use=resource.name)]) & self._in_setup)
            is_new = resource.name not in self._in_setup
            return resource.is_borrowed, -score, self._clashes(resource), is_new, -shared

        return [resource for _, resource in sorted(fitting, key=order)]

    def _score(self, resource: Resource, wanted: Input) -> float:
        if self._known.referred.get(wanted.name) is resource:
            return EXACT
        names = wanted.wanted
        for distance, each in enumerate(names.nouns):
            score = affinity(each, resource.kinds) or (NARROWER if each == resource.alias and wanted.required else 0)
            if score > WIDER or (score == WIDER and wanted.may_take_a_key):
                return score - distance / 10
        if wanted.required and wanted.place == "body" and _described_kind(wanted) in resource.kinds:
            return NARROWER
        if wanted.name == self._known.layout.folder_key(self._operation) and self._is_family(resource):
            return EXACT
        is_inside = wanted.place == "path" and bool(self._named) and bool(resource.recipe.address)
        own_names = [handle.name for handle in resource.handles[: 3 if is_inside else 1]]
        facts = self._map.outline.facts[self._operation.key]
        is_own_key = facts.effect == "create" and wanted.name == facts.key_name
        if wanted.name in own_names and not (names.is_bare or is_own_key):
            return NARROWER  # the name of its key, whatever that means
        return WIDER / 2 if names.is_bare and self._is_subject(resource, wanted) else 0

    def _is_subject(self, resource: Resource, wanted: Input) -> bool:
        """Whether a bare `id` or `code` would be this resource's: in its own update, or in its folder of calls."""
        if wanted.place == "path" or self._map.outline.effect(self._operation) == "create":
            return False
        if self._named:
            is_own_key = resource is self._named[-1] and is_item(self._operation) and wanted.wanted.is_id
            is_attached = self._operation.method == "PUT" and not is_item(self._operation)
            return is_own_key or (is_attached and noun(self._operation.path.rpartition("/")[2]) in resource.kinds)
        is_its_key = wanted.wanted.is_id or any(handle.name == wanted.name for handle in resource.handles[:1])
        return is_its_key and self._is_family(resource)

    def _is_family(self, resource: Resource) -> bool:
        spoken = f"_{'_'.join(map(noun, words(self._operation.path)))}_"
        return any(f"_{kind}_" in spoken for kind in resource.kinds)

    def _can_use(self, resource: Resource) -> bool:
        if resource.recipe.operation is self._operation or self._is_circular([Use(use=resource.name)]):
            return False
        parents = [source.resource for source in resource.recipe.address if source.resource]
        is_read = self._map.outline.effect(self._operation) == "read"
        if resource.is_borrowed and all(parent.is_borrowed for parent in parents):
            return resource.is_catalogue or is_read
        if resource.is_borrowed and not (is_read or self._named):
            return False  # a list under a record of ours may show anybody's records
        # What lives under one parent is of no use under another.
        is_elsewhere = bool(parents and self._named) and parents[0].name not in self._in_setup
        return not is_elsewhere

    def _clashes(self, resource: Resource) -> bool:
        """Whether it would bring a second parent of a kind that the request already has one of."""
        resources = self._map.resources
        present = {kind for name in self._in_setup if name in resources for kind in resources[name].kinds}
        brought = self._map.needed_by([Use(use=resource.name)]) - self._in_setup
        return any(present.intersection(resources[name].kinds) for name in brought if name in resources)

    def _naming(self, resource: Resource, wanted: Input) -> list[Source]:
        """Two inputs that refer to one kind get two instances of it."""
        sources = self._sources(resource, wanted, as_it_is=not wanted.wanted.ending and not wanted.is_plainly_a_key)
        if wanted.place == "path" or not self._needs_another(resource, wanted):
            return sources
        return [another(source) for source in sources]

    def _needs_another(self, resource: Resource, wanted: Input) -> bool:
        is_plainly_named = wanted.wanted.is_bare or wanted.wanted.nouns[0] in resource.kinds
        if self._taken.get(resource.name, "") not in ("", "/".join(names_in(wanted.path))):
            return wanted.place == "body" and not is_plainly_named
        if resource in self._named:
            return not is_plainly_named
        # An action that takes what its target was made with, as a move to a slot does, means a different one.
        target = self._named[-1] if self._named else None
        is_action = self._operation.method == "POST" and self._map.outline.effect(self._operation) == "action"
        return bool(target and is_action and wanted.required and resource in target.recipe.touched)

    def _sources(self, resource: Resource, wanted: Input, *, as_it_is: bool = False) -> list[Source]:
        """`as_it_is` leaves out handles of another type, for an input that may well be no reference."""
        is_own_name = bool(self._named) and resource is self._named[-1] and wanted.wanted.ending == "name"
        if is_own_name and is_item(self._operation) and wanted.place == "body":
            return []
        in_url = resource.key_fields if wanted.place == "path" else set()
        handles = sorted(resource.handles, key=lambda handle: (_distance(handle, wanted), handle.name not in in_url))
        if wanted.place != "path":
            handles.sort(key=lambda handle: "%" in str(handle.sample))  # only a URL spells a key so
        types = types_of(wanted.schema)
        if as_it_is:
            is_prose = wanted.name in FREE_TEXT and not wanted.required
            handles = [h for h in handles if not is_prose and (not types or json_type(h.sample) in types)]
        return [resource.source_of(text) for handle in handles for text in self._spelt(handle, wanted)]

    def _spelt(self, handle: Handle, wanted: Input) -> list[str]:
        return list(spellings(handle, wanted.schema, is_path=wanted.place == "path", is_typed=wanted.place == "body"))

    def _mentioned(self, wanted: Input) -> Iterator[Source]:
        names = wanted.wanted
        ranked = []
        for mention in self._map.mentions:
            shown = wanted_by(mention.path)
            is_same_name = last_name(mention.path) == wanted.name and not names.is_bare
            is_same_noun = (bool(names.ending) or wanted.place == "path") and any(
                affinity(each, names.nouns[:2]) >= NARROWER for each in shown.nouns[:1]
            )
            if 0 in mention.path and not mention.source.is_borrowed:  # a part of the record, named by its list
                is_same_noun |= any(affinity(each, map(noun, names_in(mention.path)[1:2])) for each in names.nouns[:1])
            if (is_same_name or is_same_noun) and self._spelt(Handle("", "", mention.sample), wanted):
                brought = self._map.needed_by(mention.source.needs)
                is_near = not self._named or self._named[0].name in brought
                if is_near and not self._is_circular(mention.source.needs):
                    ranked.append(((mention.source.is_borrowed, len(brought - self._in_setup)), mention.source))
        is_read = self._map.outline.effect(self._operation) == "read"
        usable = [pair for pair in ranked if is_read or self._named or not pair[1].is_borrowed or wanted.required]
        yield from (source for _, source in sorted(usable, key=lambda pair: pair[0]))

    def _repeated(self, wanted: Input) -> Iterator[Source]:
        """What a change must repeat: a version token, or the key that the record's URL is made of."""
        resource = self._address[-1].resource if self._address else None
        if not resource or wanted.place == "path":
            return
        is_put = self._operation.method == "PUT" and is_item(self._operation)
        if wanted.name in VERSIONS or (is_put and wanted.name in resource.key_fields):
            yield from self._as_it_was(wanted)
        if wanted.name.lower() == "if-match" and wanted.required and "etag" in resource.recipe.answer.headers:
            yield resource.source_of(f"{resource.name}.headers['etag']")

    def _as_it_was(self, wanted: Input) -> Iterator[Source]:
        for resource in self._named[-1:]:
            if is_id_value(resource.record.get(wanted.name)):
                yield resource.source(wanted.name)
            elif wanted.path[: len(resource.record_path)] == resource.record_path:
                inner = wanted.path[len(resource.record_path) :]
                if is_id_value(value_at(resource.record, inner)):
                    yield resource.source(*inner)


def _described_kind(wanted: Input) -> str:
    """Where the description says no more than which record is meant, as in "The shelf to empty"."""
    said = _WHICH_RECORD.match(str(wanted.schema.get("description", "")))
    return noun((said[1] or said[2]).lower()) if said and not wanted.wanted.is_bare else ""


def _distance(handle: Handle, wanted: Input) -> int:
    """How far a handle is from what the input's name, format or description asks for."""
    ending, own = wanted.wanted.ending, words(handle.name)[-1:]
    is_shown_as_a_link = any(map(is_link, wanted.schema.get("examples", ())))
    is_typed_as_a_link = wanted.schema.get("format") in ("uri", "uri-reference", "iri-reference")
    if ending in ("uri", "url", "href") or is_shown_as_a_link or is_typed_as_a_link:
        return 0 if is_link(handle.sample) else 2
    if handle.name == wanted.name or (ending and ending not in ID_WORDS and own == [ending]):
        return 0
    says_name = not ending and "name" in words(str(wanted.schema.get("description", "")))
    return 0 if says_name and own == ["name"] and not is_id_name(wanted.name) else 1
