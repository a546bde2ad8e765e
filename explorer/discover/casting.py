"""Who should send a request. A user whom only a bug lets in would make every later test unsound."""

from __future__ import annotations

import re
from functools import lru_cache

from explorer.apimap.model import Address, Resource
from explorer.apimap.paths import prefixes
from explorer.core.naming import PEOPLE, collection_of, singular
from explorer.core.text import words
from explorer.discover.knowledge import Knowledge
from explorer.scenario.model import ANONYMOUS
from explorer.spec import prose
from explorer.spec.model import Operation
from explorer.spec.schemas import properties_of

MIN_RESERVED = 2  # operations that must share a mark before it means anything


def actors_for(
    known: Knowledge, operation: Operation, address: Address, referred: list[Resource], *, is_move: bool
) -> list[str]:
    """Who is likeliest to be allowed, in order."""
    users, admins = known.config.actors_in("user"), known.config.actors_in("admin")
    made = [source.resource for source in address if source.resource and not source.is_borrowed]
    owners = [resource.owner for resource in made[-1:]]
    changes_it = operation.method in ("PUT", "PATCH", "DELETE") and bool(made) and not address[-1].is_new
    if is_move:  # each may be someone else's to make, which an administrator usually may too
        order = [*admins[:1], *owners, *users[:2]]
    elif reservation(known, operation) or (changes_it and owners[0] in admins):
        order = [*admins[:1], *users[:1]]
    else:
        # What took another user to make is probably for that user to use.
        owners = owners or [r.owner for r in referred if not r.is_borrowed and r.owner in users[1:]]
        order = [*(owner for owner in owners[:1] if owner in users), *users[:1], *admins[:1], *users[1:2]]
    return list(dict.fromkeys(order)) or [ANONYMOUS]


def reservation(known: Knowledge, operation: Operation) -> str:
    """Why an operation is for administrators: its own words, or a mark that it shares with ones that refuse users."""
    admins = known.config.actors_in("admin")
    if reserved := known.overlay.reservation(operation.key):
        return reserved
    for promise in known.api_map.promises.access:
        is_told = promise.source in ("model", "person") and not promise.waived
        if is_told and (promise.operation, promise.who, promise.input) == (operation.key, "admin", ""):
            return promise.because or "It is promised to be for administrators."
    if stated := prose.admin_rule(operation, admins):
        return "" if _speaks_of_a_member(known, operation, stated) else stated
    users = known.config.actors_in("user")
    others = [recipe for recipe in known.api_map.recipes.values() if recipe.operation is not operation]
    guarded = [r.operation for r in others if r.actor in admins and set(r.refused) & set(users)]
    if len(guarded) < MIN_RESERVED:
        return ""
    for mark in _marks(operation):
        sharing = [other for other in known.api_map.operations if mark in _marks(other)]
        refusing = [other for other in sharing if other in guarded]
        is_open = any(recipe.operation in sharing and recipe.actor in users for recipe in others)
        has_reads = any(other.method == "GET" and other not in guarded for other in sharing)
        if len(refusing) >= MIN_RESERVED and not is_open and not has_reads:
            return f"It shares {mark} with {refusing[0].key}, which refuses other users."
    return ""


def _speaks_of_a_member(known: Knowledge, operation: Operation, sentence: str) -> bool:
    """A manager of one team is no administrator, where a write under the team can give that role."""
    container = next(iter(prefixes(operation)), None)
    if not container or known.layout.noun_at(container) in PEOPLE:
        return False
    spoken = set(map(singular, words(sentence)))
    for other in known.layout.under(container):
        fields = properties_of(other.body.schema).values() if other.body and collection_of(other.path) in PEOPLE else ()
        if any(str(choice).lower() in spoken for field in fields for choice in field.get("enum", ())):
            return True
    return False


@lru_cache(maxsize=4096)
def _marks(operation: Operation) -> list[str]:
    text = prose.text_of(operation)
    asides = re.findall(r"\([^\d()]+\)", text)  # one with a number gives a status or a limit
    phrases = [part for part in [*prose.sentences(text), *asides] if len(part) > 1]
    marks = [f"the tag `{tag}`" for tag in operation.tags]
    marks += [f"the scope `{scope}`" for scope in operation.scopes]
    return marks + [f'the words "{phrase}"' for phrase in phrases]
