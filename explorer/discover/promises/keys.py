"""What must be unique, what happens only once, and what guards against a retry or a stale update."""

from __future__ import annotations

import re
from collections.abc import Iterator

from explorer.apimap.model import Field, Recipe, Resource
from explorer.apimap.promises import Idempotent, Once, Promise, Unique, Versioned
from explorer.core.naming import VERSIONS
from explorer.core.text import words
from explorer.discover.promises.sentences import REFUSAL, names, says, sentences_of, stem
from explorer.spec import prose, values

_IGNORES_CASE = re.compile(r"case.insensitive|(ignoring|regardless of|whatever|in any) (\w+ ){0,2}case", re.I)
_GUARDS_RETRIES = re.compile(r"idempoten|\bsafe\w* (to )?retr|\bretr\w+ safe", re.I)
_IS_CHECKED = re.compile(r"\b(409|412|conflict|stale|optimistic|must match|current version)\b", re.I)


def promises_of(recipe: Recipe) -> Iterator[Promise]:
    resource = recipe.made or (recipe.own_target if recipe.role == "update" else None)
    if resource and resource.is_made and not recipe.move:
        yield from _unique(recipe, resource)
    if said := _only_one(recipe):
        yield Once(operation=recipe.key, because=said)
    for field in recipe.fields:
        if field.place == "header" and _GUARDS_RETRIES.search(f"{field.name} {field.schema.get('description')}"):
            because = field.schema.get("description") or f"It declares the header {field.name}."
            yield Idempotent(operation=recipe.key, input=field.label, because=because)
        if said := _checks_version(recipe, field):
            yield Versioned(operation=recipe.key, input=field.label, because=said)


def _unique(recipe: Recipe, resource: Resource) -> Iterator[Unique]:
    """A sentence that names several inputs makes them unique together."""
    fresh = [field for field in resource.recipe.fields if field.place == "body" and values.is_fresh(field.value)]
    conflict = recipe.operation.responses.get("409")
    texts: list[tuple[str, Field | None]] = [(text, None) for text in sentences_of(recipe.operation)]
    texts += [(text, None) for text in prose.sentences(conflict.description if conflict else "")]
    for field in fresh:
        own = recipe.input(field.label) or field
        if re.search(r"\bunique\b", said := own.schema.get("description", ""), re.I):
            texts.append((said, field))
    for text, subject in texts:
        named = [field for field in fresh if field is subject or names(text, field.name) or _in_plural(text, field)]
        if named and prose.says_unique(text):
            labels = [field.label for field in named]
            ignores_case = bool(_IGNORES_CASE.search(text))
            yield Unique(resource=resource.name, fields=labels, ignores_case=ignores_case, because=text)


def _in_plural(text: str, field: Field) -> bool:
    """ "The same names" speaks of `firstName` and `lastName`."""
    return any(re.search(rf"\bsame {re.escape(word)}s\b", text, re.I) for word in words(field.name)[-1:])


def _only_one(recipe: Recipe) -> str | None:
    if not (resource := recipe.made):
        return None
    owners = "|".join(["user", *map(stem, recipe.touched)])
    each = rf"(?:^|\b(?:only|at most) )one (?:{stem(resource)}\w* )?per (?:{owners})\w*(?:[.;,]|$)"
    return says(recipe.operation, rf"\ba second {stem(resource)}\w* (?:by|for|of|from|on) .*{REFUSAL}|{each}")


def _checks_version(recipe: Recipe, field: Field) -> str | None:
    if field.place == "header" and field.name.lower() == "if-match":
        return f"It declares the header {field.name}."
    if field.place != "body" or recipe.role != "update" or field.name not in VERSIONS or not field.source:
        return None
    said = f"{field.schema.get('description', '')} {prose.text_of(recipe.operation)}"
    return next(filter(_IS_CHECKED.search, prose.sentences(said)), None)
