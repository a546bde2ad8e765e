"""A private thing must stay out of other users' lists, whatever filter they try."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.core.naming import (
    PEOPLE,
    identifier_paths,
    is_id_value,
    listing_in,
    noun,
    records_in,
    subscripts,
    value_at,
)
from explorer.discover import values
from explorer.discover.catalog import Catalog, Recipe, Resource, Source, merge_needs
from explorer.probes.lists.conventions import SEARCHES, spelling
from explorer.probes.prober import Probe, Prober, expect, step_of
from explorer.scenario.fixture import Use
from explorer.scenario.model import Scenario
from explorer.spec.schemas import types_of

MAX_FILTERS = 6


def contains(thing: Resource, lister: Recipe, response: str) -> str | None:
    """The expression for whether a list response holds the thing."""
    where = listing_in(lister.answer.data) or ()
    entries = f"for entry in {response}{subscripts(where)}"
    if keys := identifier_paths(thing.record, thing.kinds[-1]):
        return f"{thing.read(*keys[0])} in [entry.get({keys[0][-1]!r}) {entries}]"
    if thing.key and (fields := identifier_paths(value_at(lister.answer.data, (*where, 0)), thing.kinds[-1])):
        return f"str({thing.key.template[2:-1]}) in [str(entry.get({fields[0][-1]!r})) {entries}]"
    return None


async def probe(prober: Prober, thing: Resource) -> None:
    lister = prober.catalog.lister(thing)
    if not lister or lister not in prober.recipes or lister.address or not (leak := contains(thing, lister, "peek")):
        return
    operation = lister.operation
    if not (peer := prober.stranger(prober.catalog.setup([*lister.given, thing.name]))):
        return
    filters = list(_filters(prober, thing, lister))[:MAX_FILTERS]
    given = merge_needs(lister.given, [Use(use=thing.name)], *(source.needs for _, source in filters))
    async with prober.stage(lister, given) as stage:
        for name, source in [("", Source(None)), *filters]:
            how = f" through the `{name}` filter" if name else ""
            query = lister.step.query | ({name: source.template} if name else {})
            scenario = Scenario(
                title=f"{operation.key} must not show one user's {thing.label} to another{how}",
                setup=prober.catalog.setup([*lister.given, thing.name, *source.needs]),
                steps=[step_of(lister, "peek", actor=peer, query=query)],
                expect=[expect(f"It is not in {peer}'s list", f"not (peek.is_success and {leak})", "consistency")],
            )
            fault = f"{operation.key} shows one user's {thing.label} to another{how}"
            situation = f"another user's request{how}"
            await prober.check(
                Probe(operation, "access", scenario, fault, situation, f"access {operation.key}", "high"), stage
            )


def _filters(prober: Prober, thing: Resource, lister: Recipe) -> Iterator[tuple[str, Source]]:
    """Filters that name the owner, or that would single the thing out."""
    for field in (field for field in lister.fields if field.place == "query"):
        own = next((key for key in thing.record if noun(key) == noun(field.name) != ""), None)
        known = prober.catalog.people.get(thing.owner, {})
        if own and is_id_value(thing.record[own]):
            yield field.name, thing.source(own)
        elif noun(field.name) in PEOPLE and known:
            yield field.name, known.get("id", known["name"]) if noun(field.name) != field.name else known["name"]
        elif spelling(field.name) in SEARCHES and (text := _own_text(prober.catalog, thing)):
            yield field.name, text
        elif field.name in ("all", "include_all", "includeAll") and "boolean" in types_of(field.schema):
            yield field.name, Source(True)


def _own_text(catalog: Catalog, thing: Resource) -> Source | None:
    """A name or title that only this thing has, from its creation's answer or else from reading it."""
    names = [field.name for field in thing.recipe.fields if field.required and values.is_fresh(field.value)]
    if name := next((name for name in names if name in thing.record), None):
        return thing.source(name)
    if reader := catalog.reader(thing):
        for path, record in records_in(reader.answer.data, thing.kinds[-1]):
            for name in filter(record.__contains__, names):
                catalog.offer(reader)
                return Source(f"${{{reader.name}{subscripts((*path, name))}}}", (Use(use=reader.name),))
    return None
