"""What is deleted is gone, and leaves nothing dangling."""

from __future__ import annotations

from explorer.client.messages import Response
from explorer.core.naming import identifier_paths, noun, scalars_in, subscripts, value_at
from explorer.discover.catalog import Catalog, Recipe, Resource, is_item, merge_needs
from explorer.probes.prober import Prober, expect, step_of
from explorer.probes.state import records, rules
from explorer.probes.state.experiment import Experiment, Seen, again, bound_by, own_thing, reading
from explorer.runner.cleanup import GONE
from explorer.scenario.fixture import Use
from explorer.scenario.model import Step

MAX_CHILDREN = 3


async def deleted_is_gone(prober: Prober, recipe: Recipe) -> None:
    if recipe.role != "delete":
        return
    catalog, thing = prober.catalog, own_thing(recipe)
    setup = catalog.setup(recipe.given)
    looks, uses = _looks_and_uses(catalog, thing, bound_by(setup)) if thing else ([], [])
    deleted = step_of(recipe, "deleted", control=True)
    steps = [*looks, deleted, *uses, step_of(recipe, "again")]
    trial = Experiment(prober, recipe, "leave nothing to use", "something that is no longer there", setup, steps)
    if not (seen := await trial.observe()):
        return
    if not thing or seen["deleted"].status_code == 202 or rules.deletes_softly(recipe.operation):
        trial.passed()
        return
    cause = f"deleted {thing.name}"
    if "after" in seen and seen["after"].status_code not in GONE:
        if not (record := records.substance(seen["after"], thing)) or record != records.substance(
            seen["before"], thing
        ):
            trial.passed()  # it is marked as deleted
            return
        gone = expect(f"The {thing.label} is gone", "after.is_client_error", "http")
        fault = f"succeeds, but the {thing.label} can still be read"
        await trial.report(fault, cause, gone, trial.only("before", "deleted", "after"))
        return
    if "listing" in seen and (holds := _unlisted(recipe, thing, seen)):
        unlisted = expect(f"The {thing.label} is no longer listed", holds, "consistency")
        fault = f"succeeds, but the {thing.label} is still listed"
        await trial.report(fault, cause, unlisted, trial.only("deleted", "listing"))
        return
    if "after" in seen and "change" in seen and seen["change"].is_success:
        refused = expect(f"A deleted {thing.label} cannot be changed", "change.is_client_error", "consistency")
        fault = f"succeeds, but the {thing.label} can still be updated"
        await trial.report(fault, cause, refused, trial.only("deleted", "change"))
        return
    trial.passed()


async def parts_go_with_it(prober: Prober, recipe: Recipe) -> None:
    """What lives under a thing's URL is not served once the thing answers 404."""
    catalog, thing = prober.catalog, own_thing(recipe)
    after = reading(catalog, thing, "after", control=False)
    if recipe.role != "delete" or not (thing and after) or rules.deletes_softly(recipe.operation):
        return
    parts = [
        (child, view)
        for child in _children(catalog, thing)
        if child.recipe.target is thing and not rules.keeps(recipe.operation, child)
        if (view := catalog.lister(child) or catalog.reader(child)) and any(s.thing is thing for s in view.address)
    ]
    for child, view in parts[:MAX_CHILDREN]:
        setup = catalog.setup(merge_needs([Use(use=child.name)], view.given, recipe.given))
        steps = [step_of(view, "before", control=True), step_of(recipe, "deleted"), after, step_of(view, "response")]
        rule = f"not be served for a deleted {thing.label}"
        trial = Experiment(prober, view, rule, f"a deleted {thing.label}", setup, steps)
        if not (seen := await trial.observe()):
            continue
        if seen["after"].status_code not in GONE or not _is_still_served(view, child, seen):
            trial.passed()
            continue
        holds = "deleted.is_client_error or response.is_client_error"
        if not is_item(view.operation):
            holds += f" or not {records.entries_expression('response', seen['response'])}"
        gone = expect(f"The {child.label} goes with its {thing.label}", holds, "consistency")
        fault = f"still serves the {child.label} of a deleted {thing.label}"
        await trial.report(
            fault, f"orphan {thing.name} {child.name}", gone, trial.only("before", "deleted", "response")
        )


async def no_orphans(prober: Prober, recipe: Recipe) -> None:
    """History may be kept on purpose, so only the description can say that a child must not outlive its parent."""
    catalog, thing = prober.catalog, own_thing(recipe)
    if recipe.role != "delete" or not thing:
        return
    for child in _children(catalog, thing):
        status = child.record.get(records.status_field(child.record) or "", "")
        rule, before = rules.forbids_orphans(recipe.operation, child, status), reading(catalog, child, "before")
        if not (rule and before):
            continue
        setup = catalog.setup(merge_needs([Use(use=child.name)], recipe.given))
        steps = [before, step_of(recipe, "deleted"), again(before, "after", control=False)]
        trial = Experiment(prober, recipe, f"leave no {child.label} behind", f"a {thing.label} in use", setup, steps)
        if not (seen := await trial.observe()):
            continue
        is_untouched = records.substance(seen["after"], child) == records.substance(seen["before"], child)
        mentions = {str(value) for _, value in scalars_in(seen["after"].data)} | set(seen["after"].url.path.split("/"))
        if seen["deleted"].status_code in (200, 204) and is_untouched and _key_in(seen["deleted"]) in mentions:
            holds = "deleted.is_client_error or after.is_client_error or after.json() != before.json()"
            if seen["after"].data != seen["before"].data:  # an envelope that differs every time
                holds = "deleted.is_client_error or after.is_client_error"
            settled = expect(f"The deletion is refused, or it deals with the {child.label}", holds, "spec", rule)
            fault = f"deletes a {thing.label} that a {child.label} still refers to"
            await trial.report(fault, f"orphan {thing.name} {child.name}", settled, severity="high")
        else:
            trial.passed()


async def links_go_with_it(prober: Prober, recipe: Recipe) -> None:
    catalog, thing = prober.catalog, own_thing(recipe)
    if recipe.role != "delete" or not (thing and thing.key):
        return
    links = (r for r in catalog.recipes.values() if r.role == "action" and thing in r.touched)
    for link, holder in [(r, source.thing) for r in links for source in r.address if source.thing]:
        rule, after = rules.unlinks(recipe.operation, holder), reading(catalog, holder, "after", control=False)
        if holder is thing or not (rule and after):
            continue
        setup = catalog.setup(merge_needs([Use(use=link.name)], recipe.given))
        steps = [step_of(recipe, "deleted"), after]
        trial = Experiment(prober, recipe, f"take it off its {holder.label}", f"a {thing.label} in use", setup, steps)
        if not (seen := await trial.observe()):
            continue
        root, record = records.record_of(seen["after"], holder)
        for name, value in record.items() if seen["deleted"].is_success else ():
            is_about_it = isinstance(value, list) and noun(name) in thing.kinds
            if (
                is_about_it
                and len(value) == 1
                and _key_in(seen["deleted"]) in {str(inner) for _, inner in scalars_in(value)}
            ):
                holds = f"deleted.is_client_error or not {records.expression('after', (*root, name))}"
                gone = expect(f"The {holder.label} no longer has the {thing.label}", holds, "spec", rule)
                await trial.report(
                    f"leaves the {thing.label} in a {holder.label}'s `{name}`", f"link {thing.name}", gone
                )
                return
        trial.passed()


def _looks_and_uses(catalog: Catalog, thing: Resource, known: set[str]) -> tuple[list[Step], list[Step]]:
    """The steps before a deletion and after it. PUT is left out, as it may create the thing again."""
    looks, uses = [], []
    if before := reading(catalog, thing, "before"):
        looks.append(before)
        uses.append(again(before, "after", control=False))
    if (lister := catalog.lister(thing)) and lister.step.reads() <= known:
        looks.append(step_of(lister, "listed"))
        uses.append(step_of(lister, "listing"))
    patches = (r for r in catalog.at(thing, "update") if r.is_partial and r.step.reads() <= known)
    if patch := next(patches, None):
        uses.append(step_of(patch, "change"))
    return looks, uses


def _unlisted(recipe: Recipe, thing: Resource, seen: Seen) -> str | None:
    """If the list shows the thing just as before, the expression that says it must not."""
    template = str(recipe.address[-1].template)
    for entry in records.entries(seen["listing"]):
        for path in identifier_paths(entry, thing.kinds[-1], recipe.operation.path_names[-1])[:1]:
            is_it = str(value_at(entry, path)) == _key_in(seen["deleted"]) and template.startswith("${")
            if is_it and entry in records.entries(seen["listed"]):
                listed = records.entries_expression("listing", seen["listing"])
                return f"str({template[2:-1]}) not in [str(entry{subscripts(path)}) for entry in {listed}]"
    return None


def _is_still_served(view: Recipe, child: Resource, seen: Seen) -> bool:
    if is_item(view.operation):
        return records.substance(seen["before"], child) == records.substance(seen["response"], child) != {}
    return records.entries(seen["before"]) == records.entries(seen["response"]) != []


def _children(catalog: Catalog, parent: Resource) -> list[Resource]:
    """The things that cannot be made without this one."""
    made = (thing for thing in catalog.things.values() if thing.recipe.made is thing and thing is not parent)
    return [thing for thing in made if parent.name in bound_by(catalog.setup(thing.recipe.given))]


def _key_in(answer: Response) -> str:
    return answer.url.path.rstrip("/").rpartition("/")[2]
