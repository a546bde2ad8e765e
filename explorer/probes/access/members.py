"""A member with a role that only reads changes nothing, and one who has been removed sees nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe, Resource, Source, merge_needs
from explorer.apimap.paths import fill
from explorer.apimap.promises import ReadOnlyRole, of_recipe, of_resource
from explorer.apimap.steps import bound_by, joined, replacing, step_of, with_inputs
from explorer.probes.access.outsiders import TURNED_AWAY, Outsider, attempt_by
from explorer.probes.experiment import Checks, Experiment, Grounds, Peers, Premise, Rule
from explorer.probes.state.reading import view_in
from explorer.scenario.model import Step


@dataclass(frozen=True)
class Membership:
    promise: ReadOnlyRole
    grant: Recipe
    container: Resource


def reader_changes_nothing(api_map: ApiMap, recipe: Recipe) -> Checks:
    """Some APIs let every member comment or subscribe, so most other writes have to be refused."""
    is_open = any(each.who == "anyone" and not each.input for each in of_recipe(api_map.promises.access, recipe))
    is_leaving = recipe.role == "delete" and any(source.person for source in recipe.address)
    if recipe.is_read or is_open or is_leaving or recipe.actor not in api_map.users:
        return
    for membership in _memberships(api_map):
        promise, container = membership.promise, membership.container
        setup = api_map.setup(recipe.given)
        member = recipe.actor if recipe.actor != container.owner else _other_user(api_map, container)
        is_inside = container.name in bound_by(setup)
        if not (member and is_inside) or any(member in step.actors and not step.is_read for step in setup):
            continue
        situation = f"a member whose `{promise.input}` is `{promise.role}`"
        peers = Peers(f"role {promise.role}", needed=2, share=0.7, most=2)
        outsider = Outsider(member, situation, situation, Grounds.of(promise), peers)
        yield attempt_by(api_map, recipe, _with_reader(api_map, membership, setup, member), outsider)


def former_member_sees_nothing(api_map: ApiMap, recipe: Recipe) -> Checks:
    member = recipe.address[-1].person if recipe.role == "delete" and recipe.address else None
    container = recipe.address[0].resource if member else None
    private, setup = of_resource(api_map.promises.private, container), api_map.setup(recipe.given)
    view = view_in(container, setup)
    if not (member and container and private and view) or member == container.owner:
        return
    was_hidden = Premise("first.is_client_error", "it was not hidden before the member was added")
    rule = Rule(
        "The former member is refused",
        TURNED_AWAY,
        f"A removed member can still read the {container.label}",
        f"access former {recipe.operation.key}",
        Grounds.of(private[0]),
        "high",
        only_if=[was_hidden],
    )
    before = api_map.setup([container.name])
    joining = [step.changed(control=True) for step in setup if step.id not in bound_by(before)]
    first, attempt = (view.read(step_id, control=False).changed(actor=member) for step_id in ("first", "attempt"))
    steps = [first, *joining, step_of(recipe, "deleted", control=True), attempt]
    yield Experiment(recipe, "end the member's access", "a former member's request", before, steps, [rule])


def _memberships(api_map: ApiMap) -> Iterator[Membership]:
    for promise in api_map.promises.read_only_roles:
        grant = api_map.recipe(promise.operation)
        if grant and grant.target and not (promise.waived or grant.target.is_borrowed):
            yield Membership(promise, grant, grant.target)


def _other_user(api_map: ApiMap, container: Resource) -> str | None:
    return next((user for user in api_map.users if user != container.owner), None)


def _with_reader(api_map: ApiMap, membership: Membership, setup: list[Step], member: str) -> list[Step]:
    """The set-up, in which the member is given the role in place of any other."""
    grant, promise = membership.grant, membership.promise
    fields = [field for field in grant.fields if field.source and field.source.person]
    named = {field: _naming(api_map, field.source, member) for field in fields[:1] if field.source}
    address = [_naming(api_map, source, member) for source in grant.address]
    inputs = {field: source.template for field, source in named.items()}
    inputs |= {field: promise.role for field in grant.fields if field.label == promise.input}
    step = with_inputs(grant, grant.step, inputs)
    step = step.changed(request=fill(grant.operation, (source.template for source in address)))
    needs = merge_needs(grant.given, *(source.needs for source in (*address, *named.values())))
    if step.id not in bound_by(setup):
        return joined(setup, api_map.setup(needs), [step])
    return joined(api_map.setup(needs), replacing(setup, step))


def _naming(api_map: ApiMap, source: Source, member: str) -> Source:
    """The member, named in the way that the source names a person."""
    known = api_map.people.get(source.person or "", {})
    way = next((way for way, each in known.items() if each.template == source.template), None)
    return api_map.people[member].get(way, source) if way else source
