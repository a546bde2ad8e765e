"""The first entry of a list stands in for a record that the audit cannot make."""

from __future__ import annotations

from typing import Any

from explorer.apimap.answers import MAX_ENTRIES
from explorer.apimap.handles import entry_handles, spellings
from explorer.apimap.model import Recipe, Resource
from explorer.apimap.outline import Kind
from explorer.apimap.paths import prefixes
from explorer.core.json_paths import body_expression, leaves, value_at
from explorer.core.naming import PEOPLE, key_rank
from explorer.core.text import words
from explorer.discover.addresses import path_input
from explorer.discover.directory import note_actors
from explorer.discover.knowledge import Knowledge
from explorer.discover.wanted import wanted_by


def borrow(known: Knowledge, lister: Recipe) -> None:
    entries = value_at(lister.answer.data, lister.entries_path)
    if not isinstance(entries, list) or not entries:
        return
    outline = known.api_map.outline
    kind, path = outline.facts[lister.operation.key].kinds[0], (*lister.entries_path, 0)
    record = entries[0] if isinstance(entries[0], dict) else {}
    handles = entry_handles(body_expression(lister.name, path), entries, path, kind)
    resource = Resource(lister.name, [kind], lister, path, record, handles, "name", is_borrowed=True)
    resource.is_catalogue = kind not in outline.kinds or outline.kinds[kind].is_catalogue
    if not lister.given and _is_live_data(known, kind, record):
        resource.is_catalogue = False
        outline.kinds.setdefault(kind, Kind()).is_changed = True
    if not lister.given and resource.key_path is not None:
        keys = [str(value_at(entry, resource.key_path)) for entry in entries[:MAX_ENTRIES]]
        known.foreign_numbers[kind].update(int(key) for key in keys if key.isdecimal())
        known.foreign_names.update(key for key in keys if not (key.isdecimal() or resource.is_catalogue))
    if kind == "user":
        note_actors(known, lister, entries)
    if kind in PEOPLE or not handles:
        return
    known.api_map.resources[resource.name] = resource
    known.api_map.offer(lister)
    offer_addresses(known, resource, known.layout.below(lister.operation))


def _is_live_data(known: Knowledge, kind: str, record: dict[str, Any]) -> bool:
    """Whether it holds money, or belongs to a record that users create, as a receipt does to its parcel."""
    created = [name for name, each in known.api_map.outline.kinds.items() if each.is_created and name not in PEOPLE]
    references = [wanted for path, _ in leaves(record) if (wanted := wanted_by(path)).is_id]
    parents = {noun for wanted in references for noun in wanted.nouns[:1] if noun != kind}
    return not parents.isdisjoint(created) or any("balance" in words(name) for name in record)


def offer_addresses(known: Knowledge, resource: Resource, homes: list[str]) -> None:
    """For a resource that was found in a list: the read of one will show which of its values is the key."""
    lister = resource.recipe
    for prefix in homes:
        operation = known.layout.under(prefix)[0]
        position = prefixes(operation).index(prefix)
        if position != len(lister.address) and position:
            continue
        wanted = path_input(known, operation, position)
        ending = words(wanted.name)[-1:]
        near = [
            h for h in resource.handles if h.name == wanted.name or key_rank(h.name, resource.kinds[-1]) is not None
        ]
        ranked = sorted(near or resource.handles, key=lambda handle: words(handle.name)[-1:] != ending)
        spelt = [text for h in ranked for text in spellings(h, wanted.schema, is_path=True, is_typed=False)]
        for expression in spelt[:3]:
            resource.key = resource.key or resource.source_of(expression)
            known.offer_address(prefix, (*lister.address[:position], resource.source_of(expression)))
        resource.homes.append(prefix)
