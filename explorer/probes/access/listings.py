"""A private thing must stay out of other users' lists, whatever filter they try."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.apimap.api_map import ApiMap
from explorer.apimap.keys import entry_key
from explorer.apimap.model import Recipe, Resource, Source, merge_needs
from explorer.core.json_paths import subscripts, value_at
from explorer.core.naming import PEOPLE, is_id_value, noun
from explorer.probes.lists.conventions import SEARCHES, spelling
from explorer.probes.prober import Probe, Prober, expect, step_of
from explorer.scenario.fixture import Use
from explorer.scenario.model import Scenario
from explorer.spec import values
from explorer.spec.schemas import types_of

MAX_FILTERS = 6


def contains(resource: Resource, lister: Recipe, response: str) -> str | None:
    """The expression for whether a list response holds the thing."""
    entries = f"for entry in {response}{subscripts(lister.entries_path)}"
    if key := resource.key_path:
        return f"{resource.read(*key)} in [entry{subscripts(key[:-1])}.get({key[-1]!r}) {entries}]"
    if resource.handles and (name := entry_key(lister, value_at(lister.answer.data, (*lister.entries_path, 0)))):
        return f"str({resource.handles[0].expression}) in [str(entry.get({name!r})) {entries}]"
    return None


async def probe(prober: Prober, resource: Resource) -> None:
    found_in = prober.api_map.recipes.get(resource.recipe.operation.key) if resource.selector else None
    lister = prober.api_map.lister(resource) or found_in
    if not lister or lister not in prober.recipes or lister.address or not (leak := contains(resource, lister, "peek")):
        return
    operation = lister.operation
    if not (peer := prober.stranger(prober.api_map.setup([*lister.given, resource.name]))):
        return
    filters = list(_filters(prober, resource, lister))[:MAX_FILTERS]
    given = merge_needs(lister.given, [Use(use=resource.name)], *(source.needs for _, source in filters))
    async with prober.stage(lister, given) as stage:
        for name, source in [("", Source(None)), *filters]:
            how = f" through the `{name}` filter" if name else ""
            query = lister.step.query | ({name: source.template} if name else {})
            scenario = Scenario(
                title=f"{operation.key} must not show one user's {resource.label} to another{how}",
                setup=prober.api_map.setup([*lister.given, resource.name, *source.needs]),
                steps=[step_of(lister, "peek", actor=peer, query=query)],
                expect=[expect(f"It is not in {peer}'s list", f"not (peek.is_success and {leak})", "consistency")],
            )
            fault = f"{operation.key} shows one user's {resource.label} to another{how}"
            situation = f"another user's request{how}"
            await prober.check(
                Probe(operation, "access", scenario, fault, situation, f"access {operation.key}", "high"), stage
            )


def _filters(prober: Prober, resource: Resource, lister: Recipe) -> Iterator[tuple[str, Source]]:
    """Filters that name the owner, or that would single the thing out."""
    for field in (field for field in lister.fields if field.place == "query"):
        own = next((key for key in resource.record if noun(key) == noun(field.name) != ""), None)
        known = prober.api_map.people.get(resource.owner, {})
        if own and is_id_value(resource.record[own]):
            yield field.name, resource.source(own)
        elif noun(field.name) in PEOPLE and known:
            yield field.name, known.get("id", known["name"]) if noun(field.name) != field.name else known["name"]
        elif spelling(field.name) in SEARCHES and (text := _own_text(prober.api_map, resource)):
            yield field.name, text
        elif field.name in ("all", "include_all", "includeAll") and "boolean" in types_of(field.schema):
            yield field.name, Source(True)


def _own_text(api_map: ApiMap, resource: Resource) -> Source | None:
    """A name or title that only this thing has, from its creation's answer or else from reading it."""
    names = [field.name for field in resource.recipe.fields if field.required and values.is_fresh(field.value)]
    if name := next((name for name in names if name in resource.record), None):
        return resource.source(name)
    if reader := api_map.reader(resource):
        for name in filter(reader.record.__contains__, names):
            api_map.offer(reader)
            return Source(f"${{{reader.name}{subscripts((*reader.record_path, name))}}}", (Use(use=reader.name),))
    return None
