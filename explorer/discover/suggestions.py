"""Requests that someone else wrote: an earlier audit, the model or the person. Each is tried before it is kept."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.document import OperationEntry
from explorer.apimap.model import Origin, Source, merge_needs
from explorer.apimap.paths import path_templates
from explorer.core.errors import ScenarioError
from explorer.core.json_paths import value_at
from explorer.discover.attempts import KEY, STEP_ID, Attempt, Plan
from explorer.discover.request_draft import Choices
from explorer.discover.search import Search
from explorer.scenario import templates
from explorer.scenario.fixture import Use, merged
from explorer.scenario.model import Step, inputs_of


@dataclass(frozen=True)
class Suggestion:
    entry: OperationEntry
    origin: Origin
    is_stored: bool = False  # an earlier audit learnt it

    def is_ready(self, api_map: ApiMap) -> bool:
        return all(use.use in api_map.fixtures for use in self.entry.given)

    def attempt(self, search: Search, api_map: ApiMap) -> Attempt | None:
        """Without a `request`, what the entry gives is laid over the search's own first attempt."""
        entry, parts = self.entry, self.entry.step_parts()
        if entry.request:
            step = Step.model_validate({"id": entry.name or STEP_ID, "as": search.default_actor} | parts)
            step = step.renamed({step.id: STEP_ID, f"{step.id}_key": KEY})
            return following(search, api_map, step, entry.given, waits=entry.waits)
        first = next(iter(search.first_attempts(guessing=False)), None)
        if not first:
            return None
        step = Step.model_validate(merged(first.step.as_data(), parts))
        return following(search, api_map, step, merge_needs(first.given, entry.given))


def following(search: Search, api_map: ApiMap, step: Step, given: list[Use], *, waits: bool = False) -> Attempt:
    """An attempt that sends this step, whose values then count as the valid ones."""
    path = path_templates(search.operation, step.path)
    if path is None or step.method != search.operation.method:
        raise ScenarioError(f"`{step.request}` is not a request to {search.operation.key}")
    chosen = Source(step.let.get(KEY), is_new=True)
    address = tuple(chosen if value == f"${{{KEY}}}" else _source(api_map, value, given) for value in path)
    named = templates.names_read([step.path, step.payload])
    recipes = {recipe.name: recipe for recipe in [*api_map.recipes.values(), *api_map.moves.values()]}
    preparations = tuple(recipes[use.use] for use in given if use.use in recipes and (use.id or use.use) not in named)
    plan = Plan(address, step.actors[0], preparations=preparations, waits=waits)
    forms = [search.attempt(plan)]
    forms += [search.attempt(replace(plan, choices=Choices(branch=n))) for n in range(1, forms[0].draft.branches)]
    sent = inputs_of(step)
    form = max(forms, key=lambda form: sum(value_at(sent[f.place], f.path) == f.value for f in form.draft.fields))
    choices = form.plan.choices
    for field in form.draft.fields:
        value = value_at(sent[field.place], field.path)
        if value is None and not field.required:
            choices = choices.without([field.key])
        elif value is not None and field.key in form.draft.inputs and value != f"${{{KEY}}}":
            choices = choices.with_value(field.key, _source(api_map, value, given))
        elif value is not None:
            choices = choices.sending([field.key])
    attempt = search.attempt(replace(plan, choices=choices))
    return replace(attempt, given=given, step=step.changed(control=False), is_suggested=True)


def _source(api_map: ApiMap, template: Any, given: list[Use]) -> Source:
    people = (source for known in api_map.people.values() for source in known.values())
    for known in (*people, *(mention.source for mention in api_map.mentions)):
        if known.template == template:
            return known
    names = templates.names_read(template)
    for use in reversed(given):
        instance = use.id or use.use
        if any(name == instance or (name.startswith(f"{instance}_") and name.endswith("_key")) for name in names):
            resource = api_map.resources.get(use.use)
            parents = [other for other in given if other.id and other.id in use.using.values()]
            return Source(template, (*parents, use), resource, is_borrowed=bool(resource and resource.is_borrowed))
    resource = next((api_map.resources[name] for name in sorted(names) if name in api_map.resources), None)
    if resource:
        return Source(template, (Use(use=resource.name),), resource, is_borrowed=resource.is_borrowed)
    return Source(template, tuple(given) if names else ())
