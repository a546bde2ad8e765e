"""Who is said to be allowed. What the API's own refusals show is in `privacy`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Origin, Recipe
from explorer.apimap.promises import Access, ReadOnlyRole
from explorer.discover.promises.sentences import names, says, sentences_of
from explorer.spec import prose

_ONLY_READS = re.compile(r"view(er)?|read(er|[ _-]?only)?", re.I)
_SAYS_OPEN = r"\b(any(one|body)|every(one|body)|any (signed-in |logged-in )?\w+ (can|may)|public|shared)\b"


def promises_of(api_map: ApiMap, recipe: Recipe) -> Iterator[Access]:
    operation, target = recipe.operation, recipe.target
    base = api_map.recipes.get(operation.key, recipe)
    if base.reserved and recipe.actor in api_map.admins:
        source: Origin = "description" if prose.admin_rule(operation, api_map.admins) else "name"
        yield Access(operation=recipe.key, who="admin", because=base.reserved, source=source)
    elif said := says(operation, _SAYS_OPEN):
        yield Access(operation=recipe.key, who="anyone", because=said)
    elif target and recipe.role in ("update", "delete") and recipe.actor in api_map.admins:
        is_guarded = target.recipe.reserved or set(target.recipe.refused) & set(api_map.users)
        if is_guarded and target.is_made:
            because = f"Only administrators may use {target.recipe.operation.key}."
            yield Access(operation=recipe.key, who="admin", because=because, source="trial")
    role = prose.staff_pattern(api_map.admins)
    reserves = re.compile(rf"\bonly (\w+ ){{0,2}}{role} (can|may) (?P<what>(\S+ ?){{1,4}})", re.I)
    for field in recipe.fields if recipe.actor in api_map.users and not recipe.is_derived else ():
        for text in sentences_of(operation):
            if (match := reserves.search(text)) and names(match["what"], field.name):
                yield Access(operation=recipe.key, who="admin", input=field.label, because=text)
        own = field.schema.get("description", "")
        if re.search(rf"\b{role} only\b|^only (\w+ ){{0,2}}{role}\b", own, re.I):
            yield Access(operation=recipe.key, who="admin", input=field.label, because=own)


def read_only_roles(recipe: Recipe) -> Iterator[ReadOnlyRole]:
    """For a write that names a person and chooses among roles, as the one that adds a member does."""
    sources = [*recipe.address, *(field.source for field in recipe.fields if field.source and field.required)]
    if not recipe.target or recipe.is_derived or not any(source.person for source in sources):
        return
    if recipe.preparations or any(source.person and source.resource for source in recipe.address):
        return  # it changes a membership that exists
    for field in (field for field in recipe.fields if field.place == "body"):
        for role in field.schema.get("enum", ()):
            if _ONLY_READS.fullmatch(str(role)):
                yield ReadOnlyRole(operation=recipe.key, input=field.label, role=role, source="name")
