"""An update that names an outdated version, in `If-Match` or in its body, is refused."""

from __future__ import annotations

import re

from explorer.apimap.model import Field, Recipe
from explorer.core.naming import VERSIONS
from explorer.probes.prober import Prober, expect, step_of
from explorer.probes.state import records
from explorer.probes.state.experiment import Experiment, again, own_resource, reading, with_value
from explorer.spec import prose

_IS_CHECKED = re.compile(r"\b(409|412|conflict|stale|optimistic|must match|current version)\b", re.I)


async def stale_etag_is_refused(prober: Prober, recipe: Recipe) -> None:
    resource = own_resource(recipe)
    header = next((f.name for f in recipe.fields if f.place == "header" and f.name.lower() == "if-match"), None)
    reader, before = prober.api_map.reader(resource), reading(prober.api_map, resource, "before")
    if recipe.role != "update" or not (header and before and reader and "etag" in reader.answer.headers):
        return
    headers = recipe.step.headers | {header: "${before.headers['etag']}"}
    first, stale = step_of(recipe, "first", headers=headers, control=True), step_of(recipe, "stale", headers=headers)
    situation, steps = f"an outdated {header}", [before, first, again(before, "between"), stale]
    trial = Experiment(prober, recipe, f"refuse {situation}", situation, prober.api_map.setup(recipe.given), steps)
    if not (seen := await trial.observe()):
        return
    if seen["stale"].is_success and seen["between"].headers.get("etag") != seen["before"].headers["etag"]:
        await _report(trial, f"It declares the header {header}.")
    else:
        trial.passed()


async def stale_version_is_refused(prober: Prober, recipe: Recipe) -> None:
    resource, field = own_resource(recipe), version_field(recipe)
    if not (resource and field and (between := reading(prober.api_map, resource, "between"))):
        return
    said = f"{field.schema.get('description', '')} {prose.text_of(recipe.operation)}"
    if not (rule := next(filter(_IS_CHECKED.search, prose.sentences(said)), None)):
        return
    first, stale = (with_value(step_of(recipe, name), field.path, field.value) for name in ("first", "stale"))
    situation, steps = f"an outdated `{field.name}`", [first.changed(control=True), between, stale]
    trial = Experiment(prober, recipe, f"refuse {situation}", situation, prober.api_map.setup(recipe.given), steps)
    if not (seen := await trial.observe()):
        return
    current = records.shown(seen["between"], resource, field.path)
    if seen["stale"].is_success and current not in (None, records.sent(seen["stale"], field.path)):
        await _report(trial, rule)
    else:
        trial.passed()


def version_field(recipe: Recipe) -> Field | None:
    """The field in which an update repeats the version that it read."""
    fields = recipe.fields if recipe.role == "update" else []
    return next((f for f in fields if f.place == "body" and f.name in VERSIONS and f.source), None)


async def _report(trial: Experiment, because: str) -> None:
    refused = expect("The outdated update is refused", "stale.is_client_error", "spec", because)
    await trial.report(f"accepts {trial.situation}", f"stale {trial.recipe.operation.key}", refused, severity="high")
