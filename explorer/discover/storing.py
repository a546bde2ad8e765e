"""Keeping the map with its session, and starting a later audit from it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field

from explorer.apimap.describing import describe
from explorer.apimap.document import MapDocument, OperationEntry, StoredMap
from explorer.apimap.paths import operation_in
from explorer.client.context import Context
from explorer.scenario.fixture import Fixture
from explorer.scenario.templates import map_strings
from explorer.spec.drift import fields_of
from explorer.spec.model import Operation
from explorer.store.journal import Journal

_SETTINGS = {"actors", "values", "writes", "include", "exclude", "headers"}


@dataclass(frozen=True)
class EarlierMap:
    recipes: dict[str, OperationEntry] = field(default_factory=dict)  # of operations that are unchanged
    unreached: set[str] = field(default_factory=set)  # empty if anything has changed that could help them


def current_document(context: Context) -> MapDocument:
    return MapDocument.model_validate(map_strings(describe(context.api_map).as_data(), context.secrets.mask))


def store(context: Context, settings: str, *, is_complete: bool) -> None:
    """`settings` are those that the learning began with, as a person may add to them meanwhile."""
    api_map, journal, mask = context.api_map, context.journal, context.secrets.mask
    document = current_document(context)
    journal.put(StoredMap(document=document, digests=_digests(context), settings=settings, is_complete=is_complete), "")
    for gap in api_map.gaps.values():
        journal.put(
            gap.model_copy(update={"remedy": mask(gap.remedy), "attempt": mask(gap.attempt)}), key=gap.operation
        )
    _store_fixtures(context)
    for complaint in context.overlay.take_complaints():
        journal.notice("warning", context.secrets.mask(complaint))


def earlier_map(context: Context) -> EarlierMap:
    """From this session if it is being resumed, else from the latest one on the same API."""
    if not (latest := _latest_map(context)):
        return EarlierMap()
    stored, digests = latest[0], _digests(context)
    unchanged = {key for key, digest in digests.items() if stored.digests.get(key) == digest}
    is_alike = stored.settings == settings_digest(context)
    recipes = {}
    for name, entry in stored.document.operations.items() if is_alike else ():
        if operation_in(name) in unchanged and entry.request:
            recipes[name] = entry
    is_unchanged = is_alike and stored.is_complete and len(unchanged) == len(digests)
    allowed = {o.key for o in context.api_map.operations if context.config.allows(o.method, o.path)}
    return EarlierMap(recipes, unchanged - recipes.keys() - allowed if is_unchanged else set())


def earlier_fixtures(context: Context) -> dict[str, Fixture]:
    """Those of the latest map, if nothing has changed since."""
    if not (latest := _latest_map(context)):
        return {}
    stored, journal = latest
    is_current = (stored.settings, stored.digests) == (settings_digest(context), _digests(context))
    return {fixture.name: fixture for fixture in journal.entries(Fixture)} if is_current else {}


def _latest_map(context: Context) -> tuple[StoredMap, Journal] | None:
    store, api = context.journal.store, context.journal.session.api
    journals = (Journal(store, session) for session in store.sessions(every_kind=True) if session.api == api)
    return next(((found[0], journal) for journal in journals if (found := journal.entries(StoredMap))), None)


def _digests(context: Context) -> dict[str, str]:
    return {operation.key: _digest_of(operation) for operation in context.api_map.operations}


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


def settings_digest(context: Context) -> str:
    """All else that decides what is learnt."""
    return _digest([context.config.model_dump(include=_SETTINGS), context.config.write_mode, context.overlay.text])


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode(errors="replace")).hexdigest()[:16]
