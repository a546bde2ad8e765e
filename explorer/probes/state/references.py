"""A reference must lead somewhere, and a child is found only under its own parent."""

from __future__ import annotations

import re

from explorer.apimap.model import Field, Recipe, Resource, merge_needs
from explorer.core.json_paths import scalars_in, value_at
from explorer.core.naming import KEY_ENDINGS, is_id_name
from explorer.core.text import words
from explorer.probes.prober import Prober, expect, step_of
from explorer.probes.state import records, rules
from explorer.probes.state.experiment import (
    Experiment,
    again,
    own_resource,
    reading,
    sibling,
    with_value,
)
from explorer.scenario import templates
from explorer.spec import values
from explorer.spec.schemas import types_of

MAX_REFERENCES = 4

_UNCHECKED = r"\b(external|opaque|legacy|ignored|not (checked|validated|verified)|need not exist|created if)\b"
_VERBS = {"read": "serves", "update": "changes", "delete": "deletes"}


async def missing_is_refused(prober: Prober, recipe: Recipe) -> None:
    if recipe.is_read or rules.says(recipe.operation, _UNCHECKED):
        return
    own = own_resource(recipe)
    referring = [
        (field, field.source)
        for field in recipe.fields
        if field.source and field.source.resource is not own and field.place == "body" and _is_reference(field)
    ]
    for field, source in referring[:MAX_REFERENCES]:
        if not source.resource or source.is_borrowed or (missing := _missing(field, source.resource)) is None:
            continue
        response = with_value(step_of(recipe, "response"), field.path, missing)
        after = reading(prober.api_map, own, "after", control=False)
        situation, setup = f"an unknown `{field.label}`", prober.api_map.setup(merge_needs(recipe.given, source.needs))
        trial = Experiment(prober, recipe, f"refuse {situation}", situation, setup, [response, *filter(None, [after])])
        if not (seen := await trial.observe()):
            continue
        written, kept = records.sent(seen["response"], field.path), seen.get("after", seen["response"])
        is_kept = str(written) in {str(value) for _, value in scalars_in(kept.data)}
        is_needed = recipe.made and value_at(recipe.step.data, field.path) is not None and not kept.data
        if seen["response"].status_code not in (200, 201, 204) or not (is_kept or is_needed):
            trial.passed()
            continue
        refused = expect(f"An unknown {source.resource.label} is refused", "response.is_client_error", "consistency")
        control = with_value(step_of(recipe, "control", control=True), field.path, source.template)
        fault = f"accepts a `{field.label}` that names no {source.resource.label}"
        await trial.report(fault, f"reference {recipe.operation.key} {field.label}", refused, [response, control])


async def wrong_parent_is_refused(prober: Prober, recipe: Recipe) -> None:
    child = own_resource(recipe)
    parent = child.recipe.target if child and child.recipe.made is child else None
    reader = reading(prober.api_map, child, "before")
    lister = prober.api_map.lister(child) if child and recipe.role != "read" else None
    before = reader or (step_of(lister, "before", control=True) if lister else None)
    if recipe.role not in _VERBS or not (child and parent and before) or not _is_addressed_by(recipe, parent):
        return
    other, renaming = sibling(parent)
    response = step_of(recipe, "response")
    response = response.changed(request=templates.rename(response.request, renaming))
    steps = [before, response] if response.is_read else [before, response, again(before, "after", control=False)]
    situation = f"a {child.label} under another {parent.label}"
    setup = prober.api_map.setup([*recipe.given, other])
    trial = Experiment(prober, recipe, f"not find {situation}", situation, setup, steps)
    if not (seen := await trial.observe()):
        return
    # Children may be numbered within each parent, so only this very child counts.
    was, now = (
        records.entries(answer, lister) if lister and not reader else records.substance(answer, child)
        for answer in (seen["before"], seen[steps[-1].id])
    )
    if not seen["response"].is_success or (was == now) != response.is_read:
        trial.passed()
        return
    refused = expect(f"The {child.label} is not found there", "response.is_client_error", "consistency")
    fault = f"{_VERBS[recipe.role]} a {child.label} that belongs to another {parent.label}"
    if recipe.operation.method == "PUT":  # which may make a new one there
        refused = expect(refused.says, "response.is_client_error or response.status_code == 201", "consistency")
    if recipe.role == "delete":  # which may answer 204 for what is not there
        holds = "after.is_success"
        if lister and not reader:
            holds = " == ".join(f"len({records.entries_expression(moment, lister)})" for moment in ("after", "before"))
        refused = expect(f"The {child.label} is still there", holds, "consistency")
    await trial.report(fault, f"wrong parent {child.name}", refused)


def _is_addressed_by(recipe: Recipe, parent: Resource) -> bool:
    names = {name for name, s in zip(recipe.operation.path_names, recipe.address, strict=False) if s.resource is parent}
    described = " ".join(p.description for p in recipe.operation.parameters if p.name in names)
    return bool(names) and not parent.is_borrowed and not re.search(_UNCHECKED, described, re.I)


def _is_reference(field: Field) -> bool:
    """A plain name, as of a tag, may be made on first use."""
    is_key = is_id_name(field.name) or bool((KEY_ENDINGS - {"name"}).intersection(words(field.name)[-1:]))
    return is_key and not re.search(
        _UNCHECKED, f"{' '.join(words(field.name))} {field.schema.get('description')}", re.I
    )


def _missing(field: Field, resource: Resource) -> object:
    """A well-formed key that nothing has."""
    if types_of(field.schema) & {"integer", "number"}:
        return values.ABSENT_NUMBER if values.fits(values.ABSENT_NUMBER, field.schema) else None
    has_uuids = any(re.fullmatch(r"[0-9a-f-]{36}", str(value)) for value in resource.record.values())
    ideas = ["${uuid()}"] * has_uuids + ["${unique()}", "${uuid()}", *values.options(field.name, field.schema)]
    return next((idea for idea in ideas if values.is_fresh(idea) and values.fits(idea, field.schema)), None)
