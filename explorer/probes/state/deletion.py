"""What is deleted is gone, and leaves nothing dangling."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.apimap.api_map import ApiMap
from explorer.apimap.keys import is_listed_in
from explorer.apimap.model import Recipe, Resource, merge_needs
from explorer.apimap.promises import Deletion, of_recipe
from explorer.apimap.steps import bound_by, joined, step_of, with_inputs
from explorer.core.json_paths import body_expression
from explorer.core.naming import noun
from explorer.probes.experiment import HTTP, Checks, Experiment, Grounds, Premise, Rule, accepted, refused
from explorer.probes.state.reading import unreadable, view_in
from explorer.scenario.fixture import Use
from explorer.scenario.model import Step

MAX_CHILDREN = 4


def deleted_is_gone(api_map: ApiMap, recipe: Recipe) -> Checks:
    if recipe.role != "delete":
        return
    setup, resource = api_map.setup(recipe.given), recipe.own_target
    before, after, rules = [], [], []
    view = view_in(resource, setup)
    if resource and removes_at_once(api_map, recipe):
        cause = f"state deleted {resource.name}"
        label = resource.label
        known = bound_by(setup)
        is_gone = Premise(view.is_gone("after"), "it is only marked as deleted") if view else None
        if view:
            before = [view.read("before")]
            after = [view.read("after", control=False)]
            holds = f"{view.is_gone('after')} or not ({view.is_unchanged('after', 'before')})"
            rules.append(
                Rule(f"The {label} is gone, or marked", holds, f"A deleted {label} can still be read", cause, HTTP)
            )
        lister = api_map.lister(resource)
        if (
            is_gone
            and lister
            and lister.step.reads() <= known
            and (listed := is_listed_in(resource, lister, "listing"))
        ):
            after.append(step_of(lister, "listing", actor=view.step.actor if view else lister.actor))
            is_same = Premise(f"listing.is_success and ({is_gone.holds})", is_gone.otherwise)
            rules.append(
                Rule(
                    f"The {label} is not listed",
                    f"not ({listed})",
                    f"A deleted {label} is still listed",
                    cause,
                    only_if=[is_same],
                )
            )
        # A PUT may create it again.
        patches = [each for each in api_map.at(resource, "update") if each.is_partial and each.step.reads() <= known]
        for patch in patches[:1] if is_gone else ():
            assert is_gone
            after.append(step_of(patch, "change"))
            fault = f"A deleted {label} can still be updated"
            rules.append(
                Rule(f"A deleted {label} cannot be changed", refused("change"), fault, cause, only_if=[is_gone])
            )
    steps = [*before, step_of(recipe, "deleted", control=True), *after, step_of(recipe, "again")]
    yield Experiment(recipe, "leave nothing to use", "something that is no longer there", setup, steps, rules)


def children_are_dealt_with(api_map: ApiMap, recipe: Recipe) -> Checks:
    """History may be kept on purpose, so only a promise, or an address under the parent, says that a child must go."""
    resource = recipe.own_target if recipe.role == "delete" else None
    promises = {promise.other: promise for promise in of_recipe(api_map.promises.deletions, recipe)}
    children = list(dict.fromkeys([*api_map.children(resource), *api_map.links_to(resource)])) if resource else []
    for child in sorted(children, key=lambda child: child.name not in promises)[:MAX_CHILDREN]:
        assert resource
        promise = promises.get(child.name)
        is_removed = removes_at_once(api_map, recipe) and not (promise and promise.does == "keeps")
        if is_removed and child.recipe.target is resource:
            yield from _parts_go(api_map, recipe, resource, child)
        yield from _no_orphan(api_map, recipe, resource, child, promise)


def children_do_not_return(api_map: ApiMap, recipe: Recipe) -> Checks:
    """Where the caller chooses the key, a new record under a deleted one's key starts empty."""
    parent = recipe.own_target if recipe.role == "delete" else None
    again = parent.recipe.replacement if parent and parent.is_made else None
    archives = _archives(api_map, recipe)
    archives |= any(recipe in each.preparations for each in api_map.recipes.values())  # something restores it
    for child in api_map.children(parent)[:MAX_CHILDREN] if parent and again and not archives else ():
        assert parent and again
        setup = api_map.setup(merge_needs([Use(use=child.name)], recipe.given))
        outer, inner = view_in(parent, setup), view_in(child, setup)
        if not (outer and inner and inner.step.path.startswith(f"{outer.step.path.rstrip('/')}/")):
            continue
        gone = outer.read("gone", control=False)
        gone = gone.changed(until=outer.is_gone("gone")) if recipe.answer.status_code == 202 else gone
        steps = [inner.read("before"), step_of(recipe, "deleted", control=True), gone]
        steps += [step_of(again, "again", control=True), inner.read("after", control=False)]
        rule = Rule(
            f"The new {parent.label} has no {child.label}",
            f"{inner.is_gone('after')} or not ({inner.is_unchanged('after', 'before')})",  # another may have its key
            f"The {child.label} of a deleted {parent.label} returns in a new one with its key",
            f"state orphan {parent.name} {child.name}",
            severity="high",
            only_if=[Premise(outer.is_gone("gone"), f"the {parent.label} is only marked as deleted")],
        )
        situation = f"a new {parent.label} with a deleted one's key"
        yield Experiment(recipe, f"leave no {child.label} for {situation}", situation, setup, steps, [rule])


def links_go_with_it(api_map: ApiMap, recipe: Recipe) -> Checks:
    resource = recipe.own_target
    for promise in of_recipe(api_map.promises.deletions, recipe):
        holder = api_map.resources.get(promise.other)
        if promise.does != "unlinks" or not (holder and resource):
            continue
        links = [each for each in api_map.recipes.values() if each.role == "action" and resource in each.touched]
        link = next((each for each in links if holder in [source.resource for source in each.address]), None)
        setup = api_map.setup(merge_needs([Use(use=link.name)] if link else [], recipe.given))
        must = f"take it off its {holder.label}"
        if not (view := view_in(holder, setup)):
            yield unreadable(must, holder)
            continue
        rules = []
        for name in (name for name in view.shape.sample if noun(name) in resource.kinds):
            holds = f"{refused('deleted')} or not {view.value('after', (name,))}"
            fault = f"A deleted {resource.label} stays in a {holder.label}'s `{name}`"
            says = f"The {holder.label} no longer has the {resource.label}"
            rules.append(Rule(says, holds, fault, f"state link {resource.name}", Grounds.of(promise)))
        steps = [step_of(recipe, "deleted"), view.read("after", control=False)]
        yield Experiment(recipe, must, f"a {resource.label} in use", setup, steps, rules)


def removes_at_once(api_map: ApiMap, recipe: Recipe) -> bool:
    return not _archives(api_map, recipe) and recipe.answer.status_code != 202


def _archives(api_map: ApiMap, recipe: Recipe) -> bool:
    return any(promise.does == "archives" for promise in of_recipe(api_map.promises.deletions, recipe))


def _parts_go(api_map: ApiMap, recipe: Recipe, parent: Resource, child: Resource) -> Iterator[Experiment]:
    """What lives under a record's URL is not served once the record is gone."""
    read = api_map.lister(child) or api_map.reader(child)
    if not read or parent not in [source.resource for source in read.address]:
        return
    setup = api_map.setup(merge_needs([Use(use=child.name)], read.given, recipe.given))
    if not (view := view_in(parent, setup)):
        return
    holds = f"{refused('response')} or {refused('deleted')}"
    holds += f" or not {body_expression('response', read.entries_path)}" if read.role == "list" else ""
    rule = Rule(
        f"The {child.label} goes with its {parent.label}",
        holds,
        f"The {child.label} of a deleted {parent.label} is still served",
        f"state orphan {parent.name} {child.name}",
        only_if=[accepted("deleted"), Premise(view.is_gone("gone"), f"the {parent.label} is only marked as deleted")],
        operation=read.operation,
    )
    steps = [step_of(read, "before", control=True), step_of(recipe, "deleted"), step_of(read, "response")]
    must = f"leave no {child.label} to be served"
    situation = f"a {parent.label} in use"
    yield Experiment(recipe, must, situation, setup, [*steps, view.read("gone", control=False)], [rule])


def _with_child(api_map: ApiMap, delete: Recipe, parent: Resource, child: Resource) -> list[Step]:
    if child in api_map.children(parent):
        return api_map.setup(merge_needs([Use(use=child.name)], delete.given))
    link, field = api_map.links_to(parent)[child]
    assert field.source
    setup = api_map.setup(merge_needs(link.given, field.source.needs, delete.given))
    return joined(setup, [with_inputs(link, link.step, {field: field.source.template})])


def _no_orphan(api_map: ApiMap, recipe: Recipe, parent: Resource, child: Resource, promise: Deletion | None) -> Checks:
    setup = _with_child(api_map, recipe, parent, child)
    steps = [step_of(recipe, "deleted")]
    must = f"leave no {child.label} behind"
    situation = f"a {parent.label} in use"
    rules = []
    if promise and promise.does == "leaves no orphan":
        if not (view := view_in(child, setup)):
            yield unreadable(must, child)
            return
        steps = [view.read("before"), *steps, view.read("after", control=False)]
        holds = f"{refused('deleted')} or {view.is_gone('after')} or not ({view.is_unchanged('after', 'before')})"
        fault = f"A {parent.label} is deleted while a {child.label} still refers to it"
        says = f"It is refused, or deals with the {child.label}"
        cause = f"state orphan {parent.name} {child.name}"
        at_once = Premise("deleted.status_code != 202", "it is carried out later")
        rules.append(Rule(says, holds, fault, cause, Grounds.of(promise), "high", only_if=[at_once]))
    yield Experiment(recipe, must if rules else f"survive {situation}", situation, setup, steps, rules)
