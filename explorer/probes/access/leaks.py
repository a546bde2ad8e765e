"""A private record stays out of other users' lists, whatever they filter by, and its text out of all their answers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from explorer.apimap.api_map import ApiMap
from explorer.apimap.keys import is_listed_in
from explorer.apimap.model import Field, Recipe, Resource, Source, merge_needs
from explorer.apimap.promises import Private, of_resource
from explorer.apimap.steps import bound_by, changed, joined, remembering, replacing, step_of
from explorer.core.json_paths import body_expression
from explorer.core.naming import PEOPLE, noun
from explorer.probes.access.strangers import as_stranger
from explorer.probes.experiment import Checks, Experiment, Grounds, Premise, Rule, Skip, accepted
from explorer.scenario.fixture import Use
from explorer.spec import values
from explorer.spec.schemas import types_of

MAX_FILTERS = 8
MAX_MARKED = 8

Mark = tuple[Field | None, Private]  # the input that carries a record's fresh text, if any, and the promise


def private_record_is_not_listed(api_map: ApiMap, recipe: Recipe) -> Checks:
    found_here = [r for r in api_map.resources.values() if r.selector and r.recipe.operation is recipe.operation]
    resource = recipe.lists or next(iter(found_here), None)
    private = of_resource(api_map.promises.private, resource)
    if not (resource and private) or recipe.address or not (is_listed := is_listed_in(resource, recipe, "peek")):
        return
    must = f"not show one user's {resource.label} to another"
    if not (peer := api_map.stranger(api_map.setup([*recipe.given, resource.name]))):
        yield Skip(must, "every `user` actor has a part in the record")
        return
    for field, source in [(None, Source(None)), *list(_filters(api_map, resource, recipe))[:MAX_FILTERS]]:
        how = f" through `{field.label}`" if field else ""
        setup = api_map.setup(merge_needs(recipe.given, [Use(use=resource.name)], source.needs))
        step = changed(recipe, {field: source.template} if field else {}, "peek").changed(actor=peer)
        fault = f"Another user can list a private {resource.label}{how}"
        cause = f"access {recipe.operation.key}"
        holds = f"peek.is_client_error or not ({is_listed})"
        grounds = Grounds.of(private[0])
        rule = Rule(f"It is not in {peer}'s list", holds, fault, cause, grounds, "high")
        plain = step_of(recipe, "peek", actor=peer)
        yield Experiment(recipe, must + how, f"another user's request{how}", setup, [step], [rule], plain=plain)


def private_parent_opens_no_list(api_map: ApiMap, recipe: Recipe) -> Checks:
    """For a list whose entries the audit cannot make itself: the writes under a parent may bring some about."""
    is_covered = bool(of_resource(api_map.promises.private, recipe.lists))
    for field in recipe.fields if recipe.role == "list" and not (is_covered or recipe.address) else ():
        parent, source = field.referent, field.source
        private = of_resource(api_map.promises.private, parent)
        if not (parent and source and private and parent.owner == recipe.actor) or field.required:
            continue
        under = [each for each in api_map.resources.values() if each.is_made and not each.is_borrowed]
        chains = [api_map.setup([*recipe.given, each.name]) for each in under]
        chains = [chain for chain in chains if parent.name in bound_by(chain) and api_map.stranger(chain)]
        if not (setup := max(chains, key=len, default=[])):
            continue
        peer, asked = api_map.stranger(setup), {field: source.template}
        ours, listed, peek = (body_expression(name, recipe.entries_path) for name in ("control", "listed", "peek"))
        steps = [
            changed(recipe, asked, "control").changed(control=True),
            step_of(recipe, "listed", actor=peer, control=True),
            changed(recipe, asked, "peek").changed(actor=peer),
        ]
        is_hidden = f"bool({ours}) and not any([entry in {ours} for entry in {listed}])"
        rule = Rule(
            f"Nothing of the {parent.label}'s is in {peer}'s list",
            f"peek.is_client_error or not any([entry in {ours} for entry in {peek}])",
            f"Another user can list what belongs to a private {parent.label} through `{field.label}`",
            f"access {recipe.operation.key}",
            Grounds.of(private[0]),
            "high",
            only_if=[Premise(is_hidden, "nothing is listed for it, or everyone's list has that")],
        )
        situation = f"another user's {parent.label} in `{field.label}`"
        yield Experiment(recipe, f"show nothing for {situation}", situation, setup, steps, [rule], [field.label])


def private_text_shows_nowhere(api_map: ApiMap, recipe: Recipe) -> Checks:
    """One job for the whole API, so that the marked records are made once. It goes with the first read."""
    reads = [each for each in api_map.recipes.values() if each.is_read and each.actor in api_map.users]
    marked = dict(list(_markable(api_map))[:MAX_MARKED])
    for read in reads if marked and reads[:1] == [recipe] else ():
        if experiment := _looking_for(api_map, read, marked):
            yield experiment


def _markable(api_map: ApiMap) -> Iterator[tuple[Resource, Mark]]:
    for resource in api_map.resources.values():
        private = [each for each in of_resource(api_map.promises.private, resource) if not each.only_unlisted]
        texts = [field for field in resource.recipe.plain if values.is_fresh(field.value) and field.required]
        texts = [field for field in texts if "unique(" in field.value and field.name not in resource.key_fields]
        is_first_users = resource.is_made and resource.owner in api_map.users[:1]
        if private and is_first_users and api_map.stranger(api_map.setup([resource.name])):
            yield resource, (texts[0] if texts else None, private[0])


def _looking_for(api_map: ApiMap, read: Recipe, marked: dict[Resource, Mark]) -> Experiment | None:
    """A record with no text of its own is still made, as it may be what brings its parent's text into an answer."""
    ours, rules = api_map.setup([resource.name for resource in marked]), []
    owner, stranger = api_map.users[0], api_map.stranger(ours)
    for resource, (field, private) in marked.items():
        if field:
            marker = f"{resource.name}_marker"
            creation = next(step for step in ours if step.id == resource.name)
            ours = replacing(ours, remembering(resource.recipe, creation, field, field.value, marker))
            fault = f"A private {resource.label}'s `{field.name}` shows to another user"
            says = f"The `{field.name}` of {owner}'s {resource.label} is not shown"
            holds = f"{marker} not in peek.text"
            cause = f"access {read.operation.key}"
            rules.append(Rule(says, holds, fault, cause, Grounds.of(private), "high", only_if=[accepted("peek")]))
    if not (stranger and rules) or read.actor != owner:
        return None
    theirs, peek = as_stranger(api_map.setup(read.given), step_of(read, "peek"), owner, stranger)
    smaller = partial(_with_fewer, api_map, read, marked) if len(marked) > 1 else None
    must = "not show one user's private text to another"
    setup = joined(ours, theirs)
    return Experiment(read, must, "another user's request", setup, [peek], rules, smaller=smaller)


def _with_fewer(api_map: ApiMap, read: Recipe, marked: dict[Resource, Mark]) -> Iterator[Experiment]:
    for resource in marked:
        chain = bound_by(api_map.setup([resource.name]))
        fewer = {each: mark for each, mark in marked.items() if each.name in chain}
        if len(fewer) < len(marked) and (experiment := _looking_for(api_map, read, fewer)):
            yield experiment


def _filters(api_map: ApiMap, resource: Resource, lister: Recipe) -> Iterator[tuple[Field, Source]]:
    """Those that name the owner or a parent, single the record out, or widen the list."""
    person = api_map.people.get(api_map.holder(resource), {})
    shown = {noun(name): name for name, value in resource.record.items() if isinstance(value, str | int)}
    for field in (field for field in lister.fields if field.place in ("query", "body") and 0 not in field.path):
        parent = field.source.resource if field.source else None
        if noun(field.name) and noun(field.name) in shown:
            yield field, resource.source(shown[noun(field.name)])
        elif field.source and parent and parent.name in bound_by(api_map.setup([resource.name])):
            yield field, field.source
        elif noun(field.name) in PEOPLE and person:
            yield field, person.get("id", person["name"]) if noun(field.name) != field.name else person["name"]
        elif "boolean" in types_of(field.schema):
            yield field, Source(True)
        elif values.is_fresh(field.value) and (text := _own_text(resource)):
            yield field, text


def _own_text(resource: Resource) -> Source | None:
    places = resource.recipe.shape.places(resource.recipe.fields)
    texts = [path for field, path in places.items() if field.required and values.is_fresh(field.value)]
    return resource.source(*texts[0]) if texts and resource.is_made else None
