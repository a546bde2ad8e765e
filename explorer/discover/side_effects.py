"""Records that nothing creates directly, such as the receipt of a sent parcel, found by listing after other writes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from explorer.apimap.answers import MAX_ENTRIES, entries_path
from explorer.apimap.handles import entry_handles
from explorer.apimap.model import Recipe, Resource, merge_needs
from explorer.core.errors import BlockedError, ScenarioError
from explorer.core.json_paths import body_expression, last_name, leaves, subscripts, value_at
from explorer.core.text import words
from explorer.discover.borrowing import offer_addresses
from explorer.discover.homes import likely_prefixes
from explorer.discover.trials import Trials
from explorer.discover.wanted import affinity, wanted_by
from explorer.runner.execution import Execution
from explorer.scenario.fixture import Use
from explorer.spec import prose

MAX_WRITES = 6  # tried before one list


def unexplained_lists(trials: Trials, wanted_kinds: set[str]) -> list[Recipe]:
    """The lists whose entries an unreached operation needs, and of which the audit has none of its own."""
    api_map = trials.known.api_map
    ours = {kind for r in api_map.resources.values() if not r.is_borrowed and r.handles for kind in r.kinds}
    found = []
    for recipe in api_map.recipes.values():
        kind = api_map.outline.facts[recipe.operation.key].kinds[0]
        is_wanted = any(affinity(wanted, [kind]) for wanted in wanted_kinds)
        has_entries_of_ours = recipe.name in api_map.resources and any(s.is_ours for s in recipe.address)
        if recipe.role == "list" and is_wanted and kind not in ours and not has_entries_of_ours:
            found.append(recipe)
    return found


def likely_causes(trials: Trials, lister: Recipe) -> list[Recipe]:
    api_map = trials.known.api_map
    kind = api_map.outline.facts[lister.operation.key].kinds[0]
    writes = [r for r in [*api_map.recipes.values(), *api_map.moves.values()] if r.role in ("create", "action")]
    scoped = [r for r in writes if api_map.needed_by(lister.given) <= api_map.needed_by([Use(use=r.name)])]
    filters = {field.source.resource for field in lister.fields if field.source}

    def score(write: Recipe) -> tuple[int, ...]:
        shown = " ".join(" ".join(map(str, path)) for path, _ in leaves(write.answer.data))
        spoken = " ".join(words(f"{write.operation.path} {prose.text_of(write.operation)} {shown}"))
        is_here = write.operation.path == lister.operation.path
        return is_here, kind.replace("_", " ") in spoken, write.target in filters, write.role == "action"

    return sorted(scoped, key=score, reverse=True)[:MAX_WRITES]


async def find_after(trials: Trials, lister: Recipe, write: Recipe) -> Resource | None:
    """The resource, if the list then has an entry that is under, or refers to, something of the write's."""
    api_map = trials.known.api_map
    given = merge_needs(lister.given, [Use(use=write.name)])
    present = api_map.needed_by(given)
    scope = {
        field.name: field.value
        for field in lister.fields
        if field.place == "query" and field.source and field.source.resource and field.source.resource.name in present
    }
    owner = write.target.owner if write.target and write.target.owner not in lister.refused else lister.actor
    step = lister.step.changed(id="found", actor=owner, query=lister.step.query | dict(list(scope.items())[-1:]))
    try:
        async with trials.after(given, step) as execution:
            answer = execution.answers[step.id][0]
    except (BlockedError, ScenarioError):
        return None
    where = entries_path(answer.data, lister.operation.success_schema)
    entries = None if where is None else value_at(answer.data, where)
    if where is None or not isinstance(entries, list) or not entries:
        return None
    recipe = replace(lister, given=given, step=step, answer=answer, lists=None, entries_path=where)
    choice = _choice(trials, execution, recipe, entries)
    return _resource(trials, recipe, *choice) if choice else None


def _choice(trials: Trials, execution: Execution, lister: Recipe, entries: list[Any]) -> tuple[Any, str] | None:
    """An entry of ours, and the condition that picks it. The condition is empty where every entry is ours."""
    if any(source.is_ours for source in lister.address):
        return entries[0], ""
    made = [resource for name, resource in trials.known.api_map.resources.items() if name in execution.answers]
    for resource in reversed(made):
        for handle in [] if resource.is_borrowed else resource.handles[:2]:
            key = execution.scope.evaluate(handle.expression)
            for entry in entries[:MAX_ENTRIES]:
                for path, value in leaves(entry):
                    is_named_so = any(affinity(each, resource.kinds) for each in wanted_by(path).nouns)
                    if value == key and 0 not in path and last_name(path) and (is_named_so or len(str(key)) > 8):
                        return entry, f"entry{subscripts(path)} == {handle.expression}"
    return None


def _resource(trials: Trials, lister: Recipe, entry: Any, condition: str) -> Resource | None:
    known = trials.known
    kind = known.api_map.outline.facts[lister.operation.key].kinds[0]
    name = known.api_map.new_name(kind, f"listed_{kind}")
    lister.step = lister.step.changed(id=name)
    entries, path = body_expression(name, lister.entries_path), (*lister.entries_path, 0)
    selector = f"[entry for entry in {entries} if {condition}][0]" if condition else ""
    handles = entry_handles(selector or f"{entries}[0]", [entry], path, kind)
    record = entry if isinstance(entry, dict) else {}
    resource = Resource(name, [kind], lister, path, record, handles, "name", selector=selector)
    resource.is_borrowed = not condition
    if not handles:
        return None
    known.api_map.resources[name] = resource
    known.api_map.offer(lister)
    offer_addresses(known, resource, likely_prefixes(known, resource))
    return resource
