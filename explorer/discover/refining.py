"""What probes need beyond a first success: a request's optional fields and other forms, and what a list shows."""

from __future__ import annotations

from dataclasses import replace

from explorer.apimap.answers import MAX_ENTRIES, entries_holding
from explorer.apimap.model import InputKey, Recipe, Resource, label_of, merge_needs
from explorer.apimap.paths import is_item
from explorer.core.errors import BlockedError, ScenarioError
from explorer.core.json_paths import last_name, leaves
from explorer.core.text import words
from explorer.discover.attempts import KEY, STEP_ID, Attempt
from explorer.discover.search import Search, Send
from explorer.discover.trials import Trials
from explorer.discover.wanted import affinity
from explorer.scenario.fixture import Use
from explorer.scenario.model import Step
from explorer.spec import values

MAX_REQUESTS = 12
MAX_BRANCHES = 4
MAX_ROWS = 3  # kinds of record that are tried in one list


async def enrich(search: Search, send: Send, recipe: Recipe, success: Attempt) -> None:
    """Find the request with as many of its optional fields as the API takes together."""
    search.begin(send, MAX_REQUESTS)
    plan = success.plan
    keys = recipe.target.key_fields if recipe.target and is_item(recipe.operation) else set()
    # A new key would move the record away from its address, and so from clean-up.
    fields = [f for f in success.draft.fields if f.key not in success.draft.sent]
    choices = replace(plan.choices, everything=True)
    choices = choices.without([f.key for f in fields if f.name in keys or f.label in recipe.left_out])
    while (attempt := search.attempt(replace(plan, choices=choices))).step != success.step:
        attempt = await search.send(attempt)
        if attempt.succeeded:
            recipe.rich, recipe.rich_given = _named(attempt, recipe), attempt.given
            recipe.rich_answer = attempt.response
            return
        sent = attempt.draft.sent
        extra = [key for key, field in sent.items() if key not in success.draft.sent and not field.required]
        if not extra or not search.can_go_on:
            return
        blamed = {(field.place, field.path[:end]) for field in attempt.blamed for end in range(1, len(field.path) + 1)}
        dropped = [key for key in extra if key in blamed] or _riskier_half(extra)
        recipe.left_out += [label_of(path) for _, path in dropped]
        choices = choices.without(dropped)


async def find_variants(search: Search, send: Send, recipe: Recipe, success: Attempt) -> None:
    """The request in each other form that a oneOf allows and the API accepts."""
    search.begin(send, MAX_BRANCHES)
    choices = success.plan.choices
    for step in range(1, success.draft.branches):
        other = replace(choices, branch=choices.branch + step)
        attempt = search.attempt(replace(success.plan, choices=other))
        if attempt.step == success.step:  # the alternatives are in optional fields
            attempt = search.attempt(replace(success.plan, choices=other.sending(success.draft.branching)))
        if attempt.step != success.step and (await search.send(attempt)).succeeded:
            parts = {"step": _named(attempt, recipe), "given": attempt.given, "fields": attempt.draft.fields}
            recipe.variants.append(replace(recipe, rich=None, variants=[], **parts))  # type: ignore[arg-type]


async def find_listed(trials: Trials, lister: Recipe) -> None:
    """Make a record and look for it in the list, which shows both what it lists and where."""
    api_map = trials.known.api_map
    has_entries = isinstance(lister.answer.data, list) or bool(lister.entries_path)
    if lister.lists and has_entries:
        return
    for resource in [lister.lists] if lister.lists else _possibly_listed(trials, lister):
        given = merge_needs(lister.given, [Use(use=resource.name)])
        try:
            async with trials.after(given, lister.step.changed(id=STEP_ID)) as execution:
                key = str(execution.scope.evaluate(resource.handles[0].expression))
        except (BlockedError, ScenarioError):
            continue
        data = execution.answers[STEP_ID][0].data
        where = entries_holding(data, execution.fresh.get(resource.name, []))
        keyed = (p for p, value in leaves(data, per_list=MAX_ENTRIES) if str(value) == key)
        if where is None and any(last_name(path) in ("id", resource.handles[0].name) for path in keyed):
            where = lister.entries_path
        if where is not None and api_map.lister(resource) in (None, lister):
            lister.lists, lister.entries_path, lister.role = resource, where, "list"
            return


def _possibly_listed(trials: Trials, lister: Recipe) -> list[Resource]:
    api_map = trials.known.api_map
    kind = api_map.outline.facts[lister.operation.key].kinds[0]
    scope = api_map.needed_by(lister.given)
    unlisted = [
        resource
        for resource in api_map.resources.values()
        if resource.recipe.made is resource and resource.handles and not api_map.lister(resource)
        if resource.name not in scope and scope <= api_map.needed_by([Use(use=resource.name)])
    ]
    return [resource for resource in unlisted if affinity(kind, resource.kinds)][:MAX_ROWS]


def _named(attempt: Attempt, recipe: Recipe) -> Step:
    step = attempt.step.renamed({STEP_ID: recipe.name, KEY: f"{recipe.name}_key"})
    if step.let or not recipe.step.let:
        return step
    return step.with_data(_keeping_key(step.data, recipe.step.data, recipe.name)).changed(let=recipe.step.let)


def _keeping_key(data: object, model: object, name: str) -> object:
    """With the variable that holds the chosen key wherever the recipe's own request has it."""
    if isinstance(data, dict) and isinstance(model, dict):
        return {key: _keeping_key(value, model.get(key), name) for key, value in data.items()}
    return model if model == f"${{{name}_key}}" else data


def _riskier_half(keys: list[InputKey]) -> list[InputKey]:
    """Free text is what probes need most, and what is least often refused."""
    ordered = sorted(keys, key=lambda key: bool(values.FREE_TEXT.intersection(words(last_name(key[1]))[-1:])))
    return ordered[: (len(ordered) + 1) // 2]
