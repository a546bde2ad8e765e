"""The actors' ids where the API has no profile: their entries in its list of users."""

from __future__ import annotations

from typing import Any

from explorer.apimap.keys import entry_key
from explorer.apimap.model import Recipe, Source
from explorer.core.json_paths import body_expression, value_at
from explorer.discover.knowledge import Knowledge
from explorer.scenario.fixture import Use


def note_actors(known: Knowledge, lister: Recipe, entries: list[Any]) -> None:
    api_map = known.api_map
    key = entry_key(lister, entries[0])
    if not key or lister.given:
        return
    for actor, ways in api_map.people.items():
        found = [(entry, name) for entry in entries if (name := _field_naming(entry, actor))]
        if "id" in ways or len(found) != 1:
            continue
        [(entry, name)] = found
        listed = body_expression(lister.name, lister.entries_path)
        own = f"[entry[{key!r}] for entry in {listed} if entry.get({name!r}) == {entry[name]!r}][0]"
        ways["id"] = Source(f"${{{own}}}", (Use(use=lister.name),), person=actor)
        known.actor_keys.append(value_at(entry, (key,)))
        api_map.offer(lister)


def _field_naming(entry: Any, actor: str) -> str | None:
    """One that holds the actor's name, alone or as the start of a mail address."""
    texts = {name: value for name, value in entry.items() if isinstance(value, str)} if isinstance(entry, dict) else {}
    return next((name for name, text in texts.items() if text.lower().partition("@")[0] == actor.lower()), None)
