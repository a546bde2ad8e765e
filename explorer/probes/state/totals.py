"""What a thing counts or lists follows what is done to it, no more and no less."""

from __future__ import annotations

import re

from explorer.core.naming import singular, subscripts
from explorer.core.text import words
from explorer.discover.catalog import Catalog, Recipe, Resource
from explorer.probes.prober import Prober, expect, step_of
from explorer.probes.state import records, rules
from explorer.probes.state.counters import Counter, Watch
from explorer.probes.state.experiment import Experiment, again, bound_by, own_thing, reading, with_value
from explorer.spec.schemas import schema_at

_IS_TOTAL = re.compile(r"\b(sum|number|count|total) of\b", re.I)
_IS_HISTORY = re.compile(r"\b(ever|all.time|lifetime|so far|includ\w+ (the )?(deleted|removed))\b", re.I)


async def removal_is_counted(prober: Prober, recipe: Recipe) -> None:
    catalog, thing = prober.catalog, own_thing(recipe)
    if recipe.role != "delete" or not thing or thing.recipe.made is not thing or rules.deletes_softly(recipe.operation):
        return
    setup = catalog.setup(thing.recipe.given)
    if not (watch := Watch(catalog, setup)):
        return
    making = [step.changed(control=True) for step in catalog.setup(recipe.given) if step.id not in bound_by(setup)]
    deleted = step_of(recipe, "deleted", control=True)
    steps = [*watch.at("before"), *making, *watch.at("made"), deleted, *watch.at("after")]
    trial = Experiment(prober, recipe, f"take the {thing.label} out of its totals", "a valid request", setup, steps)
    if not (seen := await trial.observe()):
        return
    for counter in watch.counters(seen, "before", "made", "after"):
        before, made, after = (counter.value(seen, moment) for moment in ("before", "made", "after"))
        if before != made == after and _is_running_total(catalog, counter, thing):
            holds = f"{counter.expression('after')} == {counter.expression('before')}"
            restored = expect(f"Without the {thing.label}, {counter.label} is as it was", holds, "consistency")
            fault = f"leaves the deleted {thing.label} in {counter.label}"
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
    for thing in (source.thing for source in recipe.address if source.thing):
        if once := reading(prober.catalog, thing, "once"):
            steps = [put, once, again(put, "second", control=False), again(once, "twice")]
            setup = prober.catalog.setup(recipe.given)
            if await _lists_twice(Experiment(prober, recipe, "be idempotent", "being repeated", setup, steps), thing):
                return


async def _lists_twice(trial: Experiment, thing: Resource) -> bool:
    """A history may grow, so only an entry that is there twice counts."""
    if not (seen := await trial.observe()):
        return False
    (root, once), (_, twice) = (records.record_of(seen[moment], thing) for moment in ("once", "twice"))
    for name, before in once.items():
        after, where = twice.get(name), subscripts((*root, name))
        is_longer = isinstance(before, list) and isinstance(after, list) and len(after) > len(before)
        if is_longer and all(entry in before for entry in after or ()):
            same = expect(f"The repeat adds nothing to `{name}`", f"len(twice{where}) == len(once{where})", "http")
            await trial.report(f"lists the same entry in `{name}` again", f"put {trial.recipe.operation.key}", same)
            return True
    trial.passed()
    return False


def _is_running_total(catalog: Catalog, counter: Counter, counted: Resource) -> bool:
    """A number that only ever rises, such as a tally of all that were made, is not."""
    reader = catalog.reader(counter.thing)
    said = schema_at(reader.operation.success_schema or {}, counter.path).get("description", "") if reader else ""
    name = [singular(word) for word in words(str(counter.path[-1]))]
    is_named_so = name == [*counted.label.split(), "count"]
    return (is_named_so or bool(_IS_TOTAL.search(said))) and not _IS_HISTORY.search(said)
