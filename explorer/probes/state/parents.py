"""A reference must lead somewhere, and a child belongs to one parent at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe, Resource, merge_needs
from explorer.apimap.promises import Reference, of_recipe
from explorer.apimap.steps import bound_by, changed, copied, joined, remembering, step_of
from explorer.apimap.views import View
from explorer.core.json_paths import JsonPath, last_name
from explorer.probes.experiment import Checks, Experiment, Grounds, Premise, Rule, accepted, refused
from explorer.probes.state.deletion import removes_at_once
from explorer.probes.state.reading import view_in
from explorer.scenario import templates
from explorer.spec import values
from explorer.spec.schemas import types_of

MAX_REFERENCES = 4
_VERBS = {"read": "read", "update": "changed", "delete": "deleted"}


def missing_parent_is_refused(api_map: ApiMap, recipe: Recipe) -> Checks:
    for promise, field, parent in _references(api_map, recipe):
        if (missing := _absent_key(field, parent)) is None:
            continue
        assert field.source
        setup = api_map.setup(merge_needs(recipe.given, field.source.needs))
        step = remembering(recipe, step_of(recipe, "response"), field, missing)
        view = None if recipe.made else view_in(recipe.target, setup)
        # An optional reference may be ignored, as long as it is not kept.
        holds = refused("response")
        holds += f" or str(sent) not in {'after' if view else 'response'}.text" if view or not field.required else ""
        rule = _dangling(recipe, promise, field, holds, f"A `{field.label}` that names no {parent.label} is accepted")
        control = changed(recipe, {field: field.source.template}, "control").changed(control=True)
        steps = [step, *([view.read("after", control=False)] if view else []), control]
        situation = f"an unknown `{field.label}`"
        plain = step_of(recipe, "response")
        yield Experiment(
            recipe,
            f"refuse {situation}",
            situation,
            setup,
            steps,
            [rule],
            [field.label],
            "unknown key",
            plain=plain,
            quick=1 if field.required else None,  # the plain request is no control for an input that it lacks
        )


def deleted_parent_is_refused(api_map: ApiMap, recipe: Recipe) -> Checks:
    setup = api_map.setup(recipe.given)
    parents: dict[Resource, Any] = {
        parent: (promise, field) for promise, field, parent in _references(api_map, recipe) if field.required
    }
    if recipe.made and recipe.target and not recipe.target.is_borrowed:
        parents.setdefault(recipe.target, None)
    for parent, named in parents.items() if recipe.role != "update" else ():
        deletes = [each for each in api_map.at(parent, "delete") if each.step.reads() <= bound_by(setup)]
        view = view_in(parent, setup)
        if not (deletes and view and removes_at_once(api_map, deletes[0])):
            continue
        situation = f"a deleted {parent.label}"
        rule = Rule(
            f"A deleted {parent.label} is refused",
            f"{refused('response')} or {refused('deleted')}",
            f"A deleted {parent.label} can still be referred to",
            f"state deleted reference {recipe.operation.key}",
            related=[f"state reference {recipe.operation.key} {named[1].label}"]
            if named
            else [f"unknown id {recipe.operation.key}"],
            only_if=[
                accepted("deleted"),
                Premise(view.is_gone("gone"), f"the {parent.label} is only marked as deleted"),
            ],
        )
        steps = [step_of(deletes[0], "deleted"), step_of(recipe, "response"), view.read("gone", control=False)]
        yield Experiment(recipe, f"refuse {situation}", situation, setup, steps, [rule])


def wrong_parent_is_refused(api_map: ApiMap, recipe: Recipe) -> Checks:
    """Children may be numbered within each parent, so only this very child counts."""
    child, setup = recipe.own_target, api_map.setup(recipe.given)
    parent = child.recipe.target if child and child.is_made else None
    view = view_in(child, setup)
    if recipe.role not in _VERBS or recipe.move or not (child and parent and view) or parent.is_borrowed:
        return
    if parent not in [source.resource for source in recipe.address]:
        return
    others, names = copied(api_map.setup([parent.name]), [parent.name], "another")
    texts = {field: field.value for field in recipe.plain if values.is_fresh(field.value)}
    step = changed(recipe, dict(list(texts.items())[:1]))
    step = step.changed(request=templates.rename(step.request, names))
    if recipe.is_read:
        steps = [view.read("before"), step]
        holds = f"{refused('response')} or not ({view.is_unchanged('response', 'before')})"
    else:
        steps = [view.read("before"), step, view.read("after", control=False)]
        holds = f"{view.is_there('after')} and {view.is_unchanged('after', 'before')}"
        if view.shape.match:  # an entry can move off the page that is read
            holds = f"{refused('response')} or ({holds})"
    situation = f"a {child.label} under another {parent.label}"
    fault = f"A {child.label} can be {_VERBS[recipe.role]} under another {parent.label}"
    rule = Rule(f"The {child.label} is not found there", holds, fault, f"state wrong parent {child.name}")
    yield Experiment(recipe, f"not find {situation}", situation, joined(setup, others), steps, [rule])


def old_parent_is_let_go(api_map: ApiMap, recipe: Recipe) -> Checks:
    """Where a record is moved to another parent and takes hold of that, it gives up the old one."""
    child = recipe.target if recipe.role in ("update", "action") and not recipe.move else None
    behaviour = child.recipe.behaviour if child and child.is_made else None
    for field in recipe.fields if behaviour else ():
        assert child and behaviour
        parent = field.source.resource if field.source and 0 not in field.path else None
        if not (field.source and parent and parent in child.recipe.touched and parent.view):
            continue
        held = [switch.path for switch in behaviour.switches if switch.view.name == parent.name]
        held += [each.meter.path for each in behaviour.readings if each.step and each.meter.view.name == parent.name]
        first = api_map.setup(child.recipe.given)
        others, names = copied(api_map.setup([parent.name]), _parent_chain(api_map, parent), "another")
        old, new = parent.view, parent.view.renamed(names)
        making = [s.changed(control=True) for s in api_map.setup([child.name]) if s.id not in bound_by(first)]
        template = templates.rename(parent.source_of(parent.handles[0].expression).template, names)
        move = changed(recipe, {field: template})
        if not held or not move.reads() <= bound_by([*first, *others, *making]):
            continue
        steps = [old.read("before"), new.read("first"), *making, move, old.read("after"), new.read("second")]
        rules = [_let_go(recipe, child, old, new, path) for path in dict.fromkeys(held)]
        situation = f"a move to another {parent.label}"
        yield Experiment(recipe, f"let go of the old {parent.label}", situation, joined(first, others), steps, rules)


def _parent_chain(api_map: ApiMap, parent: Resource) -> list[str]:
    """With parents of its own, the second cannot clash with the first."""
    return [resource.name for resource in api_map.resources_in(api_map.setup([parent.name]))]


def _let_go(recipe: Recipe, child: Resource, old: View, new: View, path: JsonPath) -> Rule:
    took_hold = f"{new.value('second', path)} != {new.value('first', path)}"
    return Rule(
        f"The old {old.label}'s `{last_name(path)}` is as it was without the {child.label}",
        f"{old.value('after', path)} == {old.value('before', path)} or {refused('response')}",
        f"The old {old.label}'s `{last_name(path)}` is not given back when its {child.label} is moved",
        f"state let go {recipe.operation.key}",
        severity="high",
        only_if=[accepted("response"), Premise(took_hold, f"it does not take hold of the new {new.label}")],
    )


def _references(api_map: ApiMap, recipe: Recipe) -> Iterator[tuple[Reference, Field, Resource]]:
    for promise in of_recipe(api_map.promises.references, recipe)[:MAX_REFERENCES]:
        field = recipe.input(promise.input)
        if field and field.source and field.source.resource:
            yield promise, field, field.source.resource


def _dangling(recipe: Recipe, promise: Reference, field: Field, holds: str, fault: str) -> Rule:
    at_once = Premise("response.status_code != 202", "it is checked later")
    cause = f"state reference {recipe.operation.key} {field.label}"
    related = [f"state references of {recipe.operation.key}"]
    return Rule("It is refused", holds, fault, cause, Grounds.of(promise), related=related, only_if=[at_once])


def _absent_key(field: Field, resource: Resource) -> object:
    """A well-formed key that nothing has."""
    if types_of(field.schema) & {"integer", "number"}:
        return values.ABSENT_NUMBER if values.fits(values.ABSENT_NUMBER, field.schema) else None
    key = str(resource.handles[0].sample) if resource.handles else ""
    ideas = [values.fresh_key_like(key), "${unique()}", "${uuid()}", *values.options(field.name, field.schema)]
    return next((idea for idea in ideas if values.is_fresh(idea) and values.fits(idea, field.schema)), None)
