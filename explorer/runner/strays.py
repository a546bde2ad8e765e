"""Finding what a write may have created where its answer does not say: a 5xx, no key, or no answer at all."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from explorer.apimap.answers import echoes, entries_path
from explorer.apimap.keys import entry_key
from explorer.apimap.model import Recipe
from explorer.apimap.paths import fill
from explorer.client.client import Client
from explorer.client.messages import Call, Response
from explorer.core.json_paths import value_at
from explorer.core.naming import is_id_value

PAGE_SIZE_STEP = 5  # a list whose length is a multiple of this may be a full page of a longer one


@dataclass(frozen=True)
class Search:
    """`exists` is None where the list does not tell."""

    exists: bool | None
    removal: Call | None = None


async def seek(client: Client, made: Response, signs: list[str]) -> Search:
    """Look in the list at the path that was written to."""
    context, exchange = client.context, made.exchange
    path = exchange.target.partition("?")[0]
    match = context.description.match("GET", path, guess=False)
    if not match or context.config.forbids("GET", path):
        return Search(None)
    answer = await client.send(Call(exchange.actor, "GET", path), "undo")
    where = entries_path(answer.data, match[0].success_schema) if answer.is_success else None
    entries = None if where is None else value_at(answer.data, where)
    if not isinstance(entries, list):
        return Search(None)
    lister = context.api_map.recipes.get(match[0].key)
    for entry in entries:
        if echoes(entry, signs):
            return Search(True, _removal(client, made, lister, entry, list(match[1].values())))
    is_whole = len(entries) % PAGE_SIZE_STEP or not entries
    is_explained = bool(signs) or all(_is_known(client, lister, entry) for entry in entries)
    return Search(False if is_whole and is_explained else None)


def _removal(client: Client, made: Response, lister: Recipe | None, entry: Any, parents: list[str]) -> Call | None:
    facts = client.context.api_map.outline.facts[made.exchange.operation or ""]
    name = (
        facts.key_name if isinstance(entry, dict) and facts.key_name in entry else lister and entry_key(lister, entry)
    )
    key = entry[name] if name else None
    if not facts.remover or not is_id_value(key):
        return None
    client.ledger.claim(facts.kinds, [str(key)])
    keys = [*parents, str(key)][-len(facts.remover.path_names) :]
    method, _, path = fill(facts.remover, (quote(each, safe="") for each in keys)).partition(" ")
    return Call(made.exchange.actor, method, path)


def _is_known(client: Client, lister: Recipe | None, entry: Any) -> bool:
    """Whether it was there before, or another request of the audit made it."""
    earlier = value_at(lister.answer.data, lister.entries_path) if lister else None
    return client.ledger.shows_ours(entry) or (isinstance(earlier, list) and entry in earlier)
