"""Keeping the map with its session, and starting a later audit from it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

from explorer.apimap.describing import describe
from explorer.apimap.document import OperationEntry, StoredMap
from explorer.client.context import Context
from explorer.scenario.templates import map_strings
from explorer.spec.drift import fields_of
from explorer.spec.model import Operation
from explorer.store.journal import Journal

_SETTINGS = {"actors", "values", "writes", "include", "exclude", "headers"}


@dataclass(frozen=True)
class EarlierMap:
    recipes: dict[str, OperationEntry] = field(default_factory=dict)  # of operations that are unchanged
    unreached: set[str] = field(default_factory=set)  # empty if anything has changed that could help them


def store(context: Context, *, is_complete: bool) -> None:
    api_map, journal = context.api_map, context.journal
    document = map_strings(describe(api_map).as_data(), context.secrets.mask)
    digests = {operation.key: _digest_of(operation) for operation in api_map.operations}
    stored = {"document": document, "digests": digests, "settings": _settings(context)}
    journal.put(StoredMap.model_validate(stored | {"is_complete": is_complete}), key="")
    for gap in api_map.gaps.values():
        journal.put(gap.model_copy(update={"remedy": context.secrets.mask(gap.remedy)}), key=gap.operation)
    _store_fixtures(context)
    for complaint in context.overlay.take_complaints():
        journal.notice("warning", context.secrets.mask(complaint))


def earlier_map(context: Context) -> EarlierMap:
    """From this session if it is being resumed, else from the latest one on the same API."""
    journal = context.journal
    sessions = [session for session in journal.store.sessions(every_kind=True) if session.api == journal.session.api]
    stored = next((found[0] for s in sessions if (found := Journal(journal.store, s).entries(StoredMap))), None)
    if not stored:
        return EarlierMap()
    digests = {operation.key: _digest_of(operation) for operation in context.api_map.operations}
    unchanged = {key for key, digest in digests.items() if stored.digests.get(key) == digest}
    is_alike = stored.settings == _settings(context)
    recipes = {}
    for name, entry in stored.document.operations.items() if is_alike else ():
        if " ".join(name.split(" ")[:2]) in unchanged and entry.request:
            recipes[name] = entry
    is_unchanged = is_alike and stored.is_complete and len(unchanged) == len(digests)
    allowed = {o.key for o in context.api_map.operations if context.config.allows(o.method, o.path)}
    return EarlierMap(recipes, unchanged - recipes.keys() - allowed if is_unchanged else set())


def _store_fixtures(context: Context) -> None:
    """Keep what makes or changes something, and what those need."""
    api_map = context.api_map
    names = [resource.name for resource in api_map.resources.values() if not resource.is_borrowed]
    names += [recipe.name for recipe in api_map.recipes.values() if recipe.role == "action" and recipe.given]
    names += [move.name for move in api_map.moves.values()]
    needed = {step.id for name in names for step in api_map.setup([name])}
    for name, fixture in api_map.fixtures.items():
        if needed.intersection(step.id for step in fixture.steps):
            context.journal.put(fixture, key=name)


def _digest_of(operation: Operation) -> str:
    return _digest([fields_of(operation), operation.summary, operation.description, sorted(operation.responses)])


def _settings(context: Context) -> str:
    """All else that decides what is learnt."""
    return _digest([context.config.model_dump(include=_SETTINGS), context.config.write_mode, context.overlay.text])


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode(errors="replace")).hexdigest()[:16]
