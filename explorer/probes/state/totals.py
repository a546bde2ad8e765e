"""What a thing counts or lists follows what is done to it, no more and no less."""

from __future__ import annotations

import re

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe, Resource
from explorer.core.json_paths import subscripts
from explorer.core.naming import singular
from explorer.core.text import words
from explorer.probes.prober import Prober, expect, step_of
from explorer.probes.state import records, rules
from explorer.probes.state.counters import Counter, Watch
from explorer.probes.state.experiment import Experiment, again, bound_by, own_resource, reading, with_value
from explorer.spec.schemas import schema_at

_IS_TOTAL = re.compile(r"\b(sum|number|count|total) of\b", re.I)
_IS_HISTORY = re.compile(r"\b(ever|all.time|lifetime|so far|includ\w+ (the )?(deleted|removed))\b", re.I)


async def removal_is_counted(prober: Prober, recipe: Recipe) -> None:
    api_map, resource = prober.api_map, own_resource(recipe)
    if (
        recipe.role != "delete"
        or not resource
        or resource.recipe.made is not resource
        or rules.deletes_softly(recipe.operation)
    ):
        return
    setup = api_map.setup(resource.recipe.given)
    if not (watch := Watch(api_map, setup)):
        return
    making = [step.changed(control=True) for step in api_map.setup(recipe.given) if step.id not in bound_by(setup)]
    deleted = step_of(recipe, "deleted", control=True)
    steps = [*watch.at("before"), *making, *watch.at("made"), deleted, *watch.at("after")]
    trial = Experiment(prober, recipe, f"take the {resource.label} out of its totals", "a valid request", setup, steps)
    if not (seen := await trial.observe()):
        return
    for counter in watch.counters(seen, "before", "made", "after"):
        before, made, after = (counter.value(seen, moment) for moment in ("before", "made", "after"))
        if before != made == after and _is_running_total(api_map, counter, resource):
            holds = f"{counter.expression('after')} == {counter.expression('before')}"
            restored = expect(f"Without the {resource.label}, {counter.label} is as it was", holds, "consistency")
            fault = f"leaves the deleted {resource.label} in {counter.label}"
            await trial.report(fault, f"total {recipe.operation.key}", restored, watch.narrowed(steps, counter))
            return
    trial.passed()


async def repeated_put_adds_nothing(prober: Prober, recipe: Recipe) -> None:
    if recipe.operation.method != "PUT" or recipe.role != "action":
        return
    put = step_of(recipe, "first", control=True)
    for field in (
        field for field in recipe.fields if field.place == "body" and field.required and field.value is False
    ):
        put = with_value(put, field.path, True)  # switching something on is what may add an entry
    for resource in (source.resource for source in recipe.address if source.resource):
        if once := reading(prober.api_map, resource, "once"):
            steps = [put, once, again(put, "second", control=False), again(once, "twice")]
            setup = prober.api_map.setup(recipe.given)
            if await _lists_twice(
                Experiment(prober, recipe, "be idempotent", "being repeated", setup, steps), resource
            ):
                return


async def _lists_twice(trial: Experiment, resource: Resource) -> bool:
    """A history may grow, so only an entry that is there twice counts."""
    if not (seen := await trial.observe()):
        return False
    (root, once), (_, twice) = (records.record_of(seen[moment], resource) for moment in ("once", "twice"))
    for name, before in once.items():
        after, where = twice.get(name), subscripts((*root, name))
        is_longer = isinstance(before, list) and isinstance(after, list) and len(after) > len(before)
        if is_longer and all(entry in before for entry in after or ()):
            same = expect(f"The repeat adds nothing to `{name}`", f"len(twice{where}) == len(once{where})", "http")
            await trial.report(f"lists the same entry in `{name}` again", f"put {trial.recipe.operation.key}", same)
            return True
    trial.passed()
    return False


def _is_running_total(api_map: ApiMap, counter: Counter, counted: Resource) -> bool:
    """A number that only ever rises, such as a tally of all that were made, is not."""
    reader = api_map.reader(counter.resource)
    said = schema_at(reader.operation.success_schema or {}, counter.path).get("description", "") if reader else ""
    name = [singular(word) for word in words(str(counter.path[-1]))]
    is_named_so = name == [*counted.label.split(), "count"]
    return (is_named_so or bool(_IS_TOTAL.search(said))) and not _IS_HISTORY.search(said)
