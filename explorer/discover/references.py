"""Fields of a request that refer to another thing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from explorer.core.naming import (
    KEY_ENDINGS,
    PEOPLE,
    collection_of,
    identifier_paths,
    is_id_name,
    is_id_value,
    noun,
    value_at,
)
from explorer.core.text import words
from explorer.discover.catalog import Address, Catalog, Resource, Source, is_item
from explorer.scenario import templates
from explorer.scenario.fixture import Use
from explorer.spec.model import Operation
from explorer.spec.schemas import Schema, json_type, types_of

VERSIONS = frozenset({"sha", "version", "revision", "rev", "etag"})
_ROLES = PEOPLE | {"assignee", "reviewer", "recipient", "collaborator"}


class References:
    """Resolves the fields of one request. Two that refer to one kind get two instances of it."""

    def __init__(self, catalog: Catalog, operation: Operation, address: Address, actor: str) -> None:
        self._catalog = catalog
        self._operation = operation
        self._address = address
        self._actor = actor
        self._found: dict[str, list[Source]] = {}
        self._uses = Counter(source.thing.name for source in address if source.thing)

    def sources(self, name: str, schema: Schema) -> list[Source]:
        """Likeliest first."""
        if name not in self._found:
            self._found[name] = self._resolve(name, schema)
        return self._found[name]

    def _resolve(self, name: str, schema: Schema) -> list[Source]:
        if "enum" in schema or types_of(schema) & {"boolean", "object"}:
            return []
        kind, key = wanted_kind(name, self._operation)
        people = self._people(name, kind, schema)
        return people or list(filter(None, [self._thing(name, kind, key, schema) or self._field_of_parent(name)]))

    def _thing(self, name: str, kind: str, key: str, schema: Schema) -> Source | None:
        target = self._address[-1].thing if self._address and is_item(self._operation) else None
        candidates = [t for t in self._catalog.things.values() if is_kind(kind, t.kinds) and self._can_use(t)]
        for thing in sorted(candidates, key=lambda thing: (thing.is_borrowed, -len(thing.recipe.address))):
            if thing is target and key != "id":
                continue  # the thing's own name, not a reference
            for path in identifier_paths(thing.record, thing.kinds[-1], key):
                if json_type(value_at(thing.record, path)) in (types_of(schema) or {"string", "integer"}):
                    return self._instance(thing, thing.source(*path), is_own=noun(name) in thing.kinds)
            if thing.key and not thing.record:  # known only by its Location
                is_number = "integer" in types_of(schema)
                template = f"${{int({thing.key.template[2:-1]})}}" if is_number else thing.key.template
                return self._instance(thing, replace(thing.key, template=template), is_own=noun(name) in thing.kinds)
        return None

    def _people(self, name: str, kind: str, schema: Schema) -> list[Source]:
        is_within = any(source.thing and PEOPLE.isdisjoint(source.thing.kinds) for source in self._address)
        is_login = kind in ("username", "login") and is_within and not is_item(self._operation)
        if kind.rpartition("_")[2] not in _ROLES and not is_login:
            return []
        by_id = is_id_name(name) or "integer" in types_of(schema)
        if not by_id and kind in ("author", "customer", "client", "recipient"):
            return []  # a name in free text, such as a book's author
        is_other = bool({"to", "recipient", "reviewer", "new"} & set(words(name)))
        order = sorted(self._catalog.people, key=lambda person: (person == self._actor) == is_other)
        return list(filter(None, (self._catalog.people[person].get("id" if by_id else "name") for person in order[:2])))

    def _can_use(self, thing: Resource) -> bool:
        if thing.recipe.operation is self._operation:
            return False
        roots = [source.thing for source in thing.recipe.address if source.thing][:1]
        if thing.is_borrowed and not roots:
            return self._operation.method == "GET"
        if not (roots and self._uses):
            return True
        return any(step.id == roots[0].name for step in self._catalog.setup(self._uses))

    def _instance(self, thing: Resource, source: Source, *, is_own: bool) -> Source:
        self._uses[thing.name] += 1
        if self._uses[thing.name] == 1 or is_own or thing.is_borrowed:
            return source
        other = f"other_{thing.name}"
        template = templates.rename(source.template, {thing.name: other})
        return replace(source, template=template, needs=(Use(use=thing.name, id=other),))

    def _field_of_parent(self, name: str) -> Source | None:
        """What a change must repeat: a version token, or the key that the thing's URL is made of."""
        thing = self._address[-1].thing if self._address else None
        is_key = thing and name in thing.key_fields and self._operation.method == "PUT" and is_item(self._operation)
        if thing and (name in VERSIONS or is_key) and is_id_value(thing.record.get(name)):
            return thing.source(name)
        return None


def wanted_kind(name: str, operation: Operation) -> tuple[str, str]:
    """The kind of thing that a field of this name would refer to, and by which of its keys."""
    parts = words(name)
    if is_id_name(name):
        return noun(name), "id"
    if len(parts) > 1 and parts[-1] in KEY_ENDINGS:
        return noun("_".join(parts[:-1])), parts[-1]
    if (
        parts
        and parts[0] in KEY_ENDINGS
        and operation.path_names
        and operation.method == "PUT"
        and not is_item(operation)
    ):
        return collection_of(operation.path), name  # PUT /things/{id}/voucher {"code": ...}
    return noun(name), "id"


def is_kind(kind: str, known: Iterable[str]) -> bool:
    """`parent_folder` is a `folder`."""
    return bool(kind) and any(f"_{kind}".endswith(f"_{name}") for name in known)
