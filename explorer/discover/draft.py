"""The first draft of a map, from the description alone."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import label_of
from explorer.apimap.outline import Facts, Kind, Outline
from explorer.apimap.overlay import Overlay
from explorer.apimap.paths import is_item, prefixes
from explorer.client.context import Context
from explorer.config.settings import Config
from explorer.core.json_paths import JsonPath
from explorer.core.text import words
from explorer.discover.effects import REMOVING, effect_of, name_words
from explorer.discover.layout import Layout
from explorer.discover.wanted import NARROWER, affinity, wanted_by
from explorer.scenario.model import ANONYMOUS
from explorer.spec.model import Description, Operation
from explorer.spec.schemas import Schema, properties_of, types_of
from explorer.spec.shapes import objects_in
from explorer.store.journal import Journal


def draft_map(description: Description, config: Config) -> ApiMap:
    """Excluded operations count too: a collection is no catalogue just because its POST is excluded."""
    layout = Layout(description.operations)
    outline = Outline()
    for operation in description.operations:
        effect, signs = effect_of(operation, layout)
        outline.facts[operation.key] = Facts(effect, signs, layout.kinds_of(operation))
        _note_kinds(outline, operation, layout)
    for operation in description.operations:
        facts = outline.facts[operation.key]
        facts.path_kinds = _path_kinds(outline, operation, layout)
        if facts.effect != "read":
            facts.references = dict(_references(outline, operation))
        if facts.effect == "create":
            _note_item_operations(outline, operation, layout)
    api_map = ApiMap(description.covered_by(config), outline)
    api_map.users, api_map.admins = config.actors_in("user"), config.actors_in("admin")
    api_map.is_inferred = description.inferred
    return api_map


def drafted_context(config: Config, description: Description, journal: Journal) -> Context:
    """The context for anything that writes: with the draft of the map, and the person's entries laid over it."""
    context = Context(config, description, journal, api_map=draft_map(description, config), overlay=Overlay.read())
    context.overlay.lay_over(context.api_map, description, [*config.actors, ANONYMOUS])
    return context


def _note_kinds(outline: Outline, operation: Operation, layout: Layout) -> None:
    facts = outline.facts[operation.key]
    for name in facts.kinds if facts.effect == "create" or layout.is_procedure(operation) else ():
        kind = outline.kinds.setdefault(name, Kind())
        kind.is_created |= facts.effect == "create"
        kind.is_deleted |= bool(name_words(operation) & REMOVING)
        kind.is_top_level |= not operation.path_names
    for position, prefix in enumerate(prefixes(operation)):
        kind = outline.kinds.setdefault(layout.noun_at(prefix), Kind())
        kind.is_top_level |= position == 0 and layout.is_whole(prefix)
        if not (is_item(operation) and position == len(operation.path_names) - 1):
            continue
        kind.is_deleted |= operation.method == "DELETE"
        kind.is_created |= operation.method in ("PUT", "PATCH") and "201" in operation.responses
        if position == 0 and operation.method == "GET":
            kind.reader = kind.reader or operation
        if position == 0 and operation.method == "DELETE":
            kind.remover = kind.remover or operation


def _note_item_operations(outline: Outline, operation: Operation, layout: Layout) -> None:
    """What a creation makes lives directly below it, or else at the top under the same noun."""
    facts = outline.facts[operation.key]
    below = [prefix for prefix in layout.below(operation) if prefix.count("{}") == len(operation.path_names) + 1]
    if below:
        facts.reader, facts.remover = layout.at(below[0], "GET"), layout.at(below[0], "DELETE")
    elif kind := outline.kinds.get(facts.kinds[-1]):
        facts.reader, facts.remover = kind.reader, kind.remover
    if item := facts.reader or facts.remover:
        facts.key_name = item.path_names[-1]


def _path_kinds(outline: Outline, operation: Operation, layout: Layout) -> list[list[str]]:
    """The noun before each parameter, and the one in its name, as in `/favourites/{book_id}`."""
    found = []
    for name, prefix in zip(operation.path_names, prefixes(operation), strict=True):
        hinted = _known_kind(outline, wanted_by((name,)).nouns)
        found.append(list(dict.fromkeys(filter(None, [layout.noun_at(prefix), hinted]))) or [""])
    return found


def _references(outline: Outline, operation: Operation) -> Iterator[tuple[str, str]]:
    facts = outline.facts[operation.key]
    for path, schema, siblings in _inputs(operation):
        wanted = wanted_by(path, tuple(siblings))
        types = types_of(schema.get("items") or schema)
        if "enum" in schema or types & {"boolean", "object"} or wanted.ending == "name":
            continue
        kind = _known_kind(outline, wanted.nouns)
        if wanted.is_id:
            own = facts.kinds[-1] if wanted.is_bare else wanted.nouns[0]
            yield label_of(path), kind or own
        elif kind and outline.kinds[kind].is_top_level and (kind not in facts.kinds or facts.effect != "create"):
            is_key = wanted.ending or "string" not in types or schema.get("format") == "uuid"
            if is_key or outline.kinds[kind].reader:
                yield label_of(path), kind


def _inputs(operation: Operation) -> Iterator[tuple[JsonPath, Schema, list[str]]]:
    for parameter in operation.parameters:
        if parameter.location == "query":
            yield (parameter.name,), parameter.schema, []
    for path, holder in objects_in(operation.body.schema if operation.body else None):
        properties = properties_of(holder)
        for name, schema in properties.items():
            yield (*path, name), schema, constants_in(properties)


def constants_in(properties: dict[str, Schema]) -> list[str]:
    """The first text that each enumerated field takes."""
    firsts = [schema.get("const") or next(iter(schema.get("enum") or [None])) for schema in properties.values()]
    return [first for first in firsts if isinstance(first, str) and words(first)]


def _known_kind(outline: Outline, nouns: tuple[str, ...]) -> str:
    for wanted in nouns:
        matching = [kind for kind in outline.kinds if affinity(wanted, [kind]) >= NARROWER]
        if matching:
            return max(matching, key=len)
    return ""
