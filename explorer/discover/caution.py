"""The writes that are never tried, because they could change what was there before or escape clean-up."""

from __future__ import annotations

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Source
from explorer.core.text import words
from explorer.discover.attempts import Attempt
from explorer.discover.knowledge import Knowledge

UNKNOWN_WRITE = "it names nothing that the audit created, so it could change existing data"


def objection(known: Knowledge, attempt: Attempt) -> str | None:
    operation, address = attempt.operation, attempt.plan.address
    effect = known.api_map.outline.effect(operation)
    if effect == "read" or known.config.allows(operation.method, operation.path):
        return None
    if any(words(field.name) in (["new", "name"], ["new", "owner"]) for field in attempt.draft.sent.values()):
        return "it would move the record out of reach of clean-up"
    first_own = next((index for index, source in enumerate(address) if source.is_ours), len(address))
    if not all(_may_hold_ours(known, source) for source in address[:first_own]):
        return "it would write inside a record that the audit did not create"
    if operation.method == "DELETE" and address and address[-1].is_borrowed and address[-1].resource:
        is_under_ours = first_own < len(address) and bool(address[-1].resource.recipe.address)
        return None if is_under_ours else "it would delete a record that the audit did not create"
    return None if effect == "create" or _is_anchored(attempt) else UNKNOWN_WRITE


def _is_anchored(attempt: Attempt) -> bool:
    """An optional input is no anchor: a server that ignores it acts on everything."""
    required = [field.source for field in attempt.draft.sent.values() if field.source and field.required]
    return any(source.is_ours for source in (*attempt.plan.address, *required))


def _may_hold_ours(known: Knowledge, container: Source) -> bool:
    """A container that the person named, or that nothing can create."""
    if not container.is_borrowed or container.is_fixed or known.config.write_mode == "any":
        return True
    return container.resource.is_catalogue if container.resource else bool(container.needs)


def undeletable(api_map: ApiMap) -> list[str]:
    """The operations that create something at the top level that nothing deletes."""
    outline = api_map.outline
    found = []
    for operation in api_map.operations:
        facts = outline.facts[operation.key]
        is_deleted = any(outline.kinds[kind].is_deleted for kind in facts.kinds if kind in outline.kinds)
        if facts.effect == "create" and not operation.path_names and not is_deleted:
            found.append(operation.key)
    return found
