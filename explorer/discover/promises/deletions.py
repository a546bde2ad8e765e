"""What a delete is said to do to its record, and to those that refer to it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe, Resource
from explorer.apimap.promises import Deletion
from explorer.core.json_paths import scalars_in
from explorer.discover.promises.sentences import REFUSAL, about, says, stem
from explorer.spec.model import Operation

_BLOCKS = rf"{REFUSAL}|\b(?:cannot|can't|not possible|must (?:not|be empty|\w+ no)|only (?:if|when))\b"
_CASCADES = (
    r"\bcascad|\band (?:cancels|deletes|removes) (?:all )?(?:its|their)\b"
    r"|\b(?:along|together) with\b|\b(?:and|with) (?:all )?(?:of )?(?:its|their)\b|\b(?:also|too|as well)\b"
)
_KEEPS = r"\b(?:keeps?|kept|remains?|stays?|retain\w*|preserv\w+|not (?:deleted|removed))\b"
_SOFT = r"\b(?:soft|archiv\w+|trash\w*|deactivat\w+|disabl\w+|marks?|marked|schedul\w+|eventual\w*|asynchron\w+)\b"
_UNLINKS = r"\b(?:off|from|detach\w*|unlink\w*)\b"


def promises_of(api_map: ApiMap, recipe: Recipe) -> Iterator[Deletion]:
    operation, resource = recipe.operation, recipe.own_target
    if recipe.role != "delete" or not resource:
        return
    if said := says(operation, _SOFT):
        yield Deletion(operation=recipe.key, does="archives", because=said)
    children = api_map.children(resource)
    referrers = list(dict.fromkeys([*children, *api_map.links_to(resource)]))
    for child in referrers:
        if said := _no_orphans(operation, child):
            yield Deletion(operation=recipe.key, does="leaves no orphan", other=child.name, because=said)
        elif said := _first(about(operation, child), _KEEPS):
            yield Deletion(operation=recipe.key, does="keeps", other=child.name, because=said)
        elif (children or referrers) == [child] and _has_unexplained_conflict(operation):
            because = f"It documents a 409, and only a {child.label} refers to a {resource.label}."
            yield Deletion(operation=recipe.key, does="leaves no orphan", other=child.name, because=because)
    for link in api_map.recipes.values():
        holders = [source.resource for source in link.address] if link.role == "action" else []
        for holder in filter(None, holders if resource in link.touched else ()):
            unkept = [text for text in about(operation, holder) if not re.search(_KEEPS, text, re.I)]
            if holder is not resource and (said := _first(unkept, _UNLINKS)):
                yield Deletion(operation=recipe.key, does="unlinks", other=holder.name, because=said)


def _no_orphans(delete: Operation, child: Resource) -> str | None:
    """The words by which a deletion is refused over, or takes with it, a child as it is when new."""
    fitting = {str(value).lower() for _, value in scalars_in(child.record)}
    fitting |= {"associated", "related", "linked", "attached"}
    for text in about(delete, child):
        qualifier = re.search(rf"(\w+(?:ed|due|paid))`? {stem(child)}", text, re.I)
        cascades = re.search(_CASCADES, text, re.I) and not re.search(_KEEPS, text, re.I)
        if (not qualifier or qualifier[1].lower() in fitting) and (cascades or re.search(_BLOCKS, text, re.I)):
            return text
    return says(delete, r"\b(?:must be|only (?:if|when)(?: it is)?) empty\b")


def _has_unexplained_conflict(delete: Operation) -> bool:
    conflict = delete.responses.get("409")
    is_bare = conflict is not None and len(conflict.description.split()) <= 1
    return is_bare and not says(delete, rf"{_KEEPS}|{_BLOCKS}")


def _first(texts: list[str], pattern: str) -> str | None:
    return next((text for text in texts if re.search(pattern, text, re.I)), None)
