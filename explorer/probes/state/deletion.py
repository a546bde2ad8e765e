"""What is deleted is gone, and leaves nothing dangling."""

from __future__ import annotations

from explorer.apimap.api_map import ApiMap
from explorer.apimap.keys import entry_key
from explorer.apimap.model import Recipe, Resource, merge_needs
from explorer.client.messages import Response
from explorer.core.json_paths import scalars_in
from explorer.core.naming import noun
from explorer.probes.prober import Prober, expect, step_of
from explorer.probes.state import records, rules
from explorer.probes.state.experiment import Experiment, Seen, again, bound_by, own_resource, reading
from explorer.runner.recognising import GONE_STATUSES
from explorer.scenario.fixture import Use
from explorer.scenario.model import Step

MAX_CHILDREN = 3


async def deleted_is_gone(prober: Prober, recipe: Recipe) -> None:
    if recipe.role != "delete":
        return
    api_map, resource = prober.api_map, own_resource(recipe)
    setup = api_map.setup(recipe.given)
    looks, uses = _looks_and_uses(api_map, resource, bound_by(setup)) if resource else ([], [])
    deleted = step_of(recipe, "deleted", control=True)
    steps = [*looks, deleted, *uses, step_of(recipe, "again")]
    trial = Experiment(prober, recipe, "leave nothing to use", "something that is no longer there", setup, steps)
    if not (seen := await trial.observe()):
        return
    if not resource or seen["deleted"].status_code == 202 or rules.deletes_softly(recipe.operation):
        trial.passed()
        return
    cause = f"deleted {resource.name}"
    if "after" in seen and seen["after"].is_success:
        if not (record := records.substance(seen["after"], resource)) or record != records.substance(
            seen["before"], resource
        ):
            trial.passed()  # it is marked as deleted
            return
        gone = expect(f"The {resource.label} is gone", "after.is_client_error", "http")
        fault = f"succeeds, but the {resource.label} can still be read"
        await trial.report(fault, cause, gone, trial.only("before", "deleted", "after"))
        return
    if "listing" in seen and (holds := _unlisted(api_map, resource, seen)):
        unlisted = expect(f"The {resource.label} is no longer listed", holds, "consistency")
        fault = f"succeeds, but the {resource.label} is still listed"
        await trial.report(fault, cause, unlisted, trial.only("deleted", "listing"))
        return
    if "after" in seen and "change" in seen and seen["change"].is_success:
        refused = expect(f"A deleted {resource.label} cannot be changed", "change.is_client_error", "consistency")
        fault = f"succeeds, but the {resource.label} can still be updated"
        await trial.report(fault, cause, refused, trial.only("deleted", "change"))
        return
    trial.passed()


async def parts_go_with_it(prober: Prober, recipe: Recipe) -> None:
    """What lives under a thing's URL is not served once the thing answers 404."""
    api_map, resource = prober.api_map, own_resource(recipe)
    after = reading(api_map, resource, "after", control=False)
    if recipe.role != "delete" or not (resource and after) or rules.deletes_softly(recipe.operation):
        return
    parts = [
        (child, view)
        for child in _children(api_map, resource)
        if child.recipe.target is resource and not rules.keeps(recipe.operation, child)
        if (view := api_map.lister(child) or api_map.reader(child))
        and any(s.resource is resource for s in view.address)
    ]
    for child, view in parts[:MAX_CHILDREN]:
        setup = api_map.setup(merge_needs([Use(use=child.name)], view.given, recipe.given))
        steps = [step_of(view, "before", control=True), step_of(recipe, "deleted"), after, step_of(view, "response")]
        rule = f"not be served for a deleted {resource.label}"
        trial = Experiment(prober, view, rule, f"a deleted {resource.label}", setup, steps)
        if not (seen := await trial.observe()):
            continue
        if seen["after"].status_code not in GONE_STATUSES or not _is_still_served(view, child, seen):
            trial.passed()
            continue
        holds = "deleted.is_client_error or response.is_client_error"
        if view.role == "list":
            holds += f" or not {records.entries_expression('response', view)}"
        gone = expect(f"The {child.label} goes with its {resource.label}", holds, "consistency")
        fault = f"still serves the {child.label} of a deleted {resource.label}"
        await trial.report(
            fault, f"orphan {resource.name} {child.name}", gone, trial.only("before", "deleted", "response")
        )


async def no_orphans(prober: Prober, recipe: Recipe) -> None:
    """History may be kept on purpose, so only the description can say that a child must not outlive its parent."""
    api_map, resource = prober.api_map, own_resource(recipe)
    if recipe.role != "delete" or not resource:
        return
    for child in _children(api_map, resource):
        status = child.record.get(records.status_field(child.record) or "", "")
        rule, before = rules.forbids_orphans(recipe.operation, child, status), reading(api_map, child, "before")
        if not (rule and before):
            continue
        setup = api_map.setup(merge_needs([Use(use=child.name)], recipe.given))
        steps = [before, step_of(recipe, "deleted"), again(before, "after", control=False)]
        trial = Experiment(prober, recipe, f"leave no {child.label} behind", f"a {resource.label} in use", setup, steps)
        if not (seen := await trial.observe()):
            continue
        is_untouched = records.substance(seen["after"], child) == records.substance(seen["before"], child)
        mentions = {str(value) for _, value in scalars_in(seen["after"].data)} | set(seen["after"].url.path.split("/"))
        if seen["deleted"].status_code in (200, 204) and is_untouched and _key_in(seen["deleted"]) in mentions:
            holds = "deleted.is_client_error or after.is_client_error or after.json() != before.json()"
            if seen["after"].data != seen["before"].data:  # an envelope that differs every time
                holds = "deleted.is_client_error or after.is_client_error"
            settled = expect(f"The deletion is refused, or it deals with the {child.label}", holds, "spec", rule)
            fault = f"deletes a {resource.label} that a {child.label} still refers to"
            await trial.report(fault, f"orphan {resource.name} {child.name}", settled, severity="high")
        else:
            trial.passed()


async def links_go_with_it(prober: Prober, recipe: Recipe) -> None:
    api_map, resource = prober.api_map, own_resource(recipe)
    if recipe.role != "delete" or not (resource and resource.key):
        return
    links = (r for r in api_map.recipes.values() if r.role == "action" and resource in r.touched)
    for link, holder in [(r, source.resource) for r in links for source in r.address if source.resource]:
        rule, after = rules.unlinks(recipe.operation, holder), reading(api_map, holder, "after", control=False)
        if holder is resource or not (rule and after):
            continue
        setup = api_map.setup(merge_needs([Use(use=link.name)], recipe.given))
        steps = [step_of(recipe, "deleted"), after]
        trial = Experiment(
            prober, recipe, f"take it off its {holder.label}", f"a {resource.label} in use", setup, steps
        )
        if not (seen := await trial.observe()):
            continue
        root, record = records.record_of(seen["after"], holder)
        for name, value in record.items() if seen["deleted"].is_success else ():
            is_about_it = isinstance(value, list) and noun(name) in resource.kinds
            if (
                is_about_it
                and len(value) == 1
                and _key_in(seen["deleted"]) in {str(inner) for _, inner in scalars_in(value)}
            ):
                holds = f"deleted.is_client_error or not {records.expression('after', (*root, name))}"
                gone = expect(f"The {holder.label} no longer has the {resource.label}", holds, "spec", rule)
                await trial.report(
                    f"leaves the {resource.label} in a {holder.label}'s `{name}`", f"link {resource.name}", gone
                )
                return
        trial.passed()


def _looks_and_uses(api_map: ApiMap, resource: Resource, known: set[str]) -> tuple[list[Step], list[Step]]:
    """The steps before a deletion and after it. PUT is left out, as it may create the thing again."""
    looks, uses = [], []
    if before := reading(api_map, resource, "before"):
        looks.append(before)
        uses.append(again(before, "after", control=False))
    if (lister := api_map.lister(resource)) and lister.step.reads() <= known:
        looks.append(step_of(lister, "listed"))
        uses.append(step_of(lister, "listing"))
    patches = (r for r in api_map.at(resource, "update") if r.is_partial and r.step.reads() <= known)
    if patch := next(patches, None):
        uses.append(step_of(patch, "change"))
    return looks, uses


def _unlisted(api_map: ApiMap, resource: Resource, seen: Seen) -> str | None:
    """If the list shows the record just as before, the expression that says it must not."""
    lister = api_map.lister(resource)
    if not lister or not (resource.key and str(resource.key.template).startswith("${")):
        return None
    for entry in records.entries(seen["listing"], lister):
        name = entry_key(lister, entry)
        if name and str(entry[name]) == _key_in(seen["deleted"]) and entry in records.entries(seen["listed"], lister):
            listed = records.entries_expression("listing", lister)
            return f"str({resource.key.template[2:-1]}) not in [str(entry[{name!r}]) for entry in {listed}]"
    return None


def _is_still_served(view: Recipe, child: Resource, seen: Seen) -> bool:
    if view.role != "list":
        return records.substance(seen["before"], child) == records.substance(seen["response"], child) != {}
    return records.entries(seen["before"], view) == records.entries(seen["response"], view) != []


def _children(api_map: ApiMap, parent: Resource) -> list[Resource]:
    """The things that cannot be made without this one."""
    made = (
        resource
        for resource in api_map.resources.values()
        if resource.recipe.made is resource and resource is not parent
    )
    return [resource for resource in made if parent.name in bound_by(api_map.setup(resource.recipe.given))]


def _key_in(answer: Response) -> str:
    return answer.url.path.rstrip("/").rpartition("/")[2]
