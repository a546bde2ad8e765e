"""From a creation to a resource: its record, its key, its addresses, and how it is removed."""

from __future__ import annotations

import copy
import re
from http import HTTPStatus

from explorer.apimap.answers import echoes, record_path
from explorer.apimap.handles import handles_in, with_tails
from explorer.apimap.model import Field, Handle, Recipe, Resource
from explorer.apimap.paths import fill, prefixes
from explorer.core.json_paths import JsonPath, value_at
from explorer.core.naming import key_rank, noun
from explorer.discover.addresses import templates_of
from explorer.discover.creations import Creation
from explorer.discover.homes import Home, carried_inputs, find_homes
from explorer.discover.knowledge import Knowledge
from explorer.discover.trials import Trial
from explorer.scenario.model import Step, Undo, inputs_of

_PARTS = {"query": "query", "header": "headers", "cookie": "cookies"}


async def resource_of(
    known: Knowledge, trial: Trial, recipe: Recipe, creation: Creation
) -> tuple[Resource, list[Home]] | None:
    """None where nothing tells the new record from others."""
    resource = _with_handles(known, trial, recipe, creation)
    homes = _chosen_home(trial, resource)
    found = await find_homes(known, trial, resource)
    if creation.counts_per_parent:
        found = [home for home in found if len(home.address) > 1 or not str(home.handle.sample).isdecimal()]
    homes += [home for home in found if not homes or home.prefix != homes[0].prefix]
    if not (homes or resource.handles):
        return None
    resource.origin = "person" if resource.origin == "person" else homes[0].origin if homes else "trial"
    resource.removal = known.overlay.resource_made_by(recipe.operation.key).remove
    if homes:
        _settle_in(known, trial, resource, homes)
    return resource, homes


def _with_handles(known: Knowledge, trial: Trial, recipe: Recipe, creation: Creation) -> Resource:
    data, kinds = trial.response.data, known.api_map.outline.facts[recipe.operation.key].kinds
    stated_key, stated_record = known.overlay.paths_for(recipe.operation.key)
    around = record_path(data, trial.fresh())
    handles = handles_in(recipe.name, data, creation.differing, around, kinds[-1])
    parents = {str(value) for field, value in trial.attempt.sent.items() if field.source}
    handles.sort(key=lambda handle: str(handle.sample) in parents and key_rank(handle.name, kinds[-1]) is None)
    if creation.has_location:
        handles.append(Handle("location", f"{recipe.name}.headers['location']", trial.response.headers["location"]))
    handles = with_tails(handles)
    stated = handles_in(recipe.name, data, [stated_key], around, kinds[-1]) if stated_key is not None else []
    if stated_key is not None and not stated:
        known.overlay.complain_of_key(recipe.operation.key)
    resource = Resource(recipe.name, kinds, recipe, (), {}, [*stated, *handles], "person" if stated else "trial")
    if called := re.match(r"\w+ an? (?:new )?(\w+)(?:[.,]|$)", recipe.operation.summary):
        resource.alias = noun(called[1])
    _place_record(resource, trial, stated_record)
    return resource


def _place_record(resource: Resource, trial: Trial, stated: JsonPath | None) -> None:
    data = trial.response.data
    key = resource.handles[0].path if resource.handles else None
    if stated is not None:
        resource.record_path = stated
    elif key is not None and not echoes(data, trial.fresh()) and _is_bare(data, key):
        resource.record_path = key
    else:
        resource.record_path = record_path(data, trial.fresh(), key)
    record = value_at(data, resource.record_path)
    resource.record = record if isinstance(record, dict) else {}


def _is_bare(data: object, key: JsonPath) -> bool:
    """Whether the key is all that an envelope, or a list, holds: it is then not called by a key's name."""
    if not key or isinstance(key[-1], int):
        return True
    is_small = not isinstance(data, dict) or len(data) <= 4
    return len(key) == 1 and key_rank(key[-1], "") is None and is_small


def _chosen_home(trial: Trial, resource: Resource) -> list[Home]:
    """The address of a PUT that chose its own key."""
    recipe = resource.recipe
    if not any(source.is_new for source in trial.attempt.plan.address):
        return []
    chosen = trial.value(f"${{{next(iter(trial.attempt.step.let))}}}")
    shown = next((handle for handle in resource.handles if handle.sample == chosen), None)
    handle = Handle(shown.name if shown else "", f"{recipe.name}_key", chosen, shown.path if shown else None)
    address = (*recipe.address[:-1], resource.source_of(handle.expression))
    return [Home(prefixes(recipe.operation)[-1], address, handle, "trial")]


def _settle_in(known: Knowledge, trial: Trial, resource: Resource, homes: list[Home]) -> None:
    recipe, first = resource.recipe, homes[0]
    if first.sent_key:
        recipe.step = _with_key_kept(recipe.step, first.sent_key)
    resource.key, resource.lag = first.address[-1], first.lag
    resource.homes = [home.prefix for home in homes]
    resource.key_fields = {home.handle.name for home in homes if home.handle.name}
    # Other records refer to it by its id, even where its URL takes a name.
    ids = [handle for handle in resource.handles[:1] if key_rank(handle.name, resource.kinds[-1]) == 0]
    resource.handles = _distinct([*ids, first.handle, *resource.handles])
    if first.handle.path is not None and not ids and resource.origin != "person":
        _place_record(resource, trial, None)
    for home in homes:
        remover = known.layout.at(home.prefix, "DELETE")
        if remover and not resource.removal and not (remover.body and remover.body.required):
            request = fill(remover, templates_of(home.address))
            resource.removal = Undo(request=request, **carried_inputs(remover, recipe.step))
    # After a 202, one read that came late enough does not show that the next one will.
    may_lag = first.lag or (first.origin == "trial" and trial.response.status_code == HTTPStatus.ACCEPTED)
    if may_lag and (reader := known.layout.at(first.prefix, "GET")):
        name, request = f"{recipe.name}_ready", fill(reader, templates_of(first.address))
        step = Step(id=name, actor=recipe.actor, request=request, **carried_inputs(reader, recipe.step))
        recipe.settling = [step.changed(until=f"{name}.is_success")]


def _with_key_kept(step: Step, field: Field) -> Step:
    """The step with the value of one input in a variable, since its answer does not repeat it."""
    name = f"{step.id}_key"
    data = copy.deepcopy(inputs_of(step)[field.place])
    value_at(data, field.path[:-1])[field.path[-1]] = f"${{{name}}}"
    step = step.with_data(data) if field.place == "body" else step.changed(**{_PARTS[field.place]: data})
    return step.changed(let={name: field.value})


def _distinct(handles: list[Handle]) -> list[Handle]:
    return list({handle.expression: handle for handle in handles}.values())
