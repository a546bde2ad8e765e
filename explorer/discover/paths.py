"""Filling in the parameters of a path from what is known."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from explorer.core.naming import PEOPLE, collection_of, identifier_paths, is_id_name, is_id_value, noun
from explorer.core.text import words
from explorer.discover import values
from explorer.discover.catalog import Address, Catalog, Resource, Source, is_item, shape
from explorer.spec.model import Operation
from explorer.spec.schemas import Schema, types_of

MAX_ADDRESSES = 5

_PERSON_WORDS = PEOPLE | {"username", "login", "handle", "assignee", "collaborator", "reviewer", "follower"}


def prefix_shapes(operation: Operation) -> list[str]:
    """The shape of the path up to each of its parameters."""
    whole = shape(operation.path)
    return [whole[: slot.end()] for slot in re.finditer(r"\{\}", whole)]


def fill(operation: Operation, address: Address) -> str:
    sources = iter(address)
    return re.sub(r"\{[^}]*\}", lambda _: str(next(sources).template), operation.path)


def addresses(catalog: Catalog, operation: Operation, actor: str) -> list[Address]:
    """Ways to fill the path, likeliest first. Empty while a parameter has no source."""
    prefixes = prefix_shapes(operation)
    starts = [known for prefix in reversed(prefixes) for known in catalog.addresses.get(prefix, [])[:2]]
    if prefixes and not is_item(operation) and names_person(operation, 0):
        starts = [*((own,) for own in people(catalog, operation, 0, actor)[:1]), *starts]
    found: dict[str, Address] = {}
    for start in starts or [()]:
        for address in itertools.islice(_completions(catalog, operation, start, actor), MAX_ADDRESSES):
            if _is_safe(operation, address):
                found.setdefault(fill(operation, address), address)
    return list(found.values())[:MAX_ADDRESSES]


def _completions(catalog: Catalog, operation: Operation, start: Address, actor: str) -> Iterator[Address]:
    if len(start) == len(operation.path_names):
        yield start
        return
    for source in list(_sources(catalog, operation, start, actor))[:3]:
        yield from _completions(catalog, operation, (*start, source), actor)


def _is_safe(operation: Operation, address: Address) -> bool:
    """A write may use what we found only below what we made, and never deletes it."""
    if operation.method == "GET" or not any(source.is_borrowed for source in address):
        return True
    made = next((index for index, s in enumerate(address) if s.thing and not s.is_borrowed), len(address))
    return not any(s.is_borrowed for s in address[:made]) and not (
        operation.method == "DELETE" and address[-1].is_borrowed
    )


def _sources(catalog: Catalog, operation: Operation, start: Address, actor: str) -> Iterator[Source]:
    position = len(start)
    name = operation.path_names[position]
    schema = _schema(operation, name)
    is_last = position == len(operation.path_names) - 1
    if "enum" in schema:
        yield Source(values.options(name, schema)[0])
        return
    if names_person(operation, position):
        yield from people(catalog, operation, position, actor)
    chooses_key = is_last and is_item(operation) and operation.method in ("PUT", "POST")
    wanted = {noun(name).rpartition("_")[2], collection_of(operation.path, name)} - {""}
    related = [thing for thing in catalog.things.values() if _fits_under(catalog, thing, start)]
    for thing in sorted(related, key=lambda thing: (thing.is_borrowed, noun(name) not in thing.kinds)):
        if wanted.intersection(thing.kinds) and (start or not thing.recipe.address or not thing.is_borrowed):
            paths = identifier_paths(thing.record, thing.kinds[-1], key_name(name, schema))
            yield from (thing.source(*path) for path in paths[:1])
    if chooses_key and not names_person(operation, position):
        yield Source(values.options("key", schema)[0], is_new=True)
    for thing in related if start and not is_id_name(name) else []:
        if thing.key and thing.recipe.operation.path_names[-1:] == [name] and is_item(thing.recipe.operation):
            yield thing.key
        fields = (key for key, value in thing.record.items() if is_id_value(value) and words(key)[-1:] == words(name))
        yield from (thing.source(key) for key in itertools.islice(fields, 1))
    if operation.method == "GET" or start:
        yield from (
            Source(example, is_borrowed=True) for example in values.options(name, schema)[:1] if _stated(schema)
        )


def names_person(operation: Operation, position: int) -> bool:
    name = operation.path_names[position]
    named = noun(name) or collection_of(operation.path, name)
    return named.rpartition("_")[2] in _PERSON_WORDS or collection_of(operation.path, name) in ("user", "following")


def people(catalog: Catalog, operation: Operation, position: int, actor: str) -> list[Source]:
    """The actor first, except where a write to something names the person to add to it."""
    name = operation.path_names[position]
    by_id = is_id_name(name) or "integer" in types_of(_schema(operation, name))
    others_first = position > 0 and operation.method != "GET" and position == len(operation.path_names) - 1
    order = sorted(catalog.people, key=lambda person: (person == actor) == others_first)
    sources = (catalog.people[person].get("id" if by_id else "name") for person in order)
    return [source for source in sources if source][:2]


def key_name(name: str, schema: Schema) -> str:
    """The field that a parameter most likely takes: `{book}` is a name if it is text, else an id."""
    if is_id_name(name) or {"name", "slug", "key", "code"} & set(words(name)):
        return name
    if "integer" in types_of(schema):
        return "number" if name == "index" else name
    return "name" if re.search(r"\bname\b", schema.get("description", ""), re.IGNORECASE) else name


def _schema(operation: Operation, name: str) -> Schema:
    parameter = next(p for p in operation.parameters if p.location == "path" and p.name == name)
    return {"description": parameter.description, **parameter.schema}


def parameter_key(operation: Operation, name: str) -> str:
    return key_name(name, _schema(operation, name))


def _stated(schema: Schema) -> bool:
    return (
        bool(schema.get("examples"))
        or "default" in schema
        or ("format" in schema and schema["format"].startswith("date"))
    )


def _fits_under(catalog: Catalog, thing: Resource, start: Address) -> bool:
    """Whether the thing lives at the top, or below the things that the path has named so far."""
    if not any(source.thing for source in start):
        return not (thing.is_borrowed and thing.recipe.address)
    named = {step.id for step in catalog.setup(use for source in start for use in source.needs)}
    parents = [source.thing.name for source in thing.recipe.address if source.thing]
    return (parents[0] in named) if parents else not thing.is_borrowed
