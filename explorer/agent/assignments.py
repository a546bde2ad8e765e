"""Dividing the agent's work into conversations, which share the budget and the fixtures."""

from __future__ import annotations

from dataclasses import dataclass

from explorer.core.naming import singular
from explorer.core.text import words
from explorer.records.model import Item
from explorer.spec.areas import CHARACTERS_PER_OPERATION, areas
from explorer.spec.model import Operation
from explorer.tools.toolbox import Toolbox

ROOM = 50_000  # characters of the description that a first message may hold
MAX_ITEMS = 50


@dataclass(frozen=True)
class Assignment:
    """`items` are the keys of its checklist items. None stands for any that nobody else has."""

    name: str
    operations: list[Operation]
    explores: bool
    items: frozenset[str] | None = None


def assignments(toolbox: Toolbox, *, explores: bool) -> list[Assignment]:
    """The checklist first, then the areas with the most to go wrong."""
    only, items = toolbox.journal.session.only, toolbox.agenda.open
    operations = [operation for operation in toolbox.operations if only is None or operation.key in only]
    parts = areas(operations, ROOM)
    if len(parts) == 1 and len(items) <= MAX_ITEMS:
        return [Assignment(parts[0].name, operations, explores)]
    batches = [items[start : start + MAX_ITEMS] for start in range(0, len(items), MAX_ITEMS)]
    listed = [
        Assignment(
            f"items {batch[0].number} to {batch[-1].number}",
            _mentioned(operations, batch),
            explores=False,
            items=frozenset(item.key for item in batch),
        )
        for batch in batches
    ]
    parts.sort(key=lambda area: -sum(operation.method != "GET" for operation in area.operations))
    explored = [Assignment(area.name, area.operations, True, frozenset()) for area in parts if explores]
    return [*listed, *explored] or [Assignment(parts[0].name, parts[0].operations, explores)]


def _mentioned(operations: list[Operation], items: list[Item]) -> list[Operation]:
    """The operations that the items most likely concern, in the description's order."""
    text = " ".join(part for item in items for part in (item.text, *item.headings, *item.notes))
    spoken = {singular(word) for word in words(text)}

    def overlap(operation: Operation) -> float:
        named = {singular(word) for word in words(operation.path)} - {"id"}
        return (operation.path in text) + len(named & spoken) / (len(named) + 1)

    chosen = set(sorted(operations, key=overlap, reverse=True)[: ROOM // CHARACTERS_PER_OPERATION])
    return [operation for operation in operations if operation in chosen]
