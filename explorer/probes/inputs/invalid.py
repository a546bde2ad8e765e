"""Invalid values must be refused.

Many APIs ignore or coerce some bad input on purpose. So an accepted value is a finding only if it was kept as
sent, or if comparable inputs refuse it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Field, Recipe
from explorer.apimap.steps import MISSING, changed, remembering, step_of
from explorer.core.naming import collection_of
from explorer.probes.experiment import NEVER, SPEC, Checks, Experiment, Peers, Rule, refused
from explorer.probes.inputs.mutations import UNKNOWN_FIELD, Mutation, mutations
from explorer.probes.inputs.variation import Echo, echoes_of, fields_to_vary, varied
from explorer.probes.responses.conformance import error_rules
from explorer.probes.wording import input_name
from explorer.scenario.templates import names_read, sources_in
from explorer.spec.alternatives import is_allowed_by_another_branch

_LIMITS = ("range", "length", "enum", "pattern", "format")
_NOTES = {
    "missing": "Inputs that are declared as required may be left out",
    "unknown": "Unknown fields are accepted where the schema allows none",
    "null": "Nulls are accepted where the schema allows none",
    "limits": "Values beyond the declared limits are accepted, and then ignored or corrected",
}
_COERCION = "Values of another type are converted or ignored"


def invalid_input_is_refused(api_map: ApiMap, recipe: Recipe) -> Checks:
    for form, fields in fields_to_vary(recipe):
        echoes, is_json = echoes_of(api_map, form), form.step.form is None
        uploads = [field for field in form.fields if field.name in form.step.uploads and field.required]
        for field in uploads:
            yield _experiment(api_map, form, field, Mutation("missing", "missing", MISSING), None)
        yield from _unknown_field(api_map, form)
        for field in fields:
            for mutation in mutations(field, is_typed=field.place == "body" and is_json):
                if names_read(mutation.value) <= form.step.reads() and not _is_valid_anyway(form, field, mutation):
                    yield _experiment(api_map, form, field, mutation, echoes.get(field))


def _unknown_field(api_map: ApiMap, recipe: Recipe) -> Checks:
    step, body = step_of(recipe, "response"), recipe.operation.body
    if body and body.schema.get("additionalProperties") is False and isinstance(step.body, dict):
        what = "an unknown field"
        cause = f"validation {collection_of(recipe.operation.path)} unknown field"
        peers = Peers("unknown in body", _NOTES["unknown"], most=1)
        rule = Rule("It is refused", refused("response"), f"{what} is accepted", cause, SPEC, "low", peers=peers)
        step = step.changed(body=step.body | UNKNOWN_FIELD)
        yield varied(api_map, recipe, f"refuse {what}", what, step, [rule], [], oddity="unknown")


def _is_valid_anyway(recipe: Recipe, field: Field, mutation: Mutation) -> bool:
    body = recipe.operation.body
    if not body or field.place != "body":
        return False
    return is_allowed_by_another_branch(body.schema, changed(recipe, {field: mutation.value}).data, field.path)


def _experiment(api_map: ApiMap, recipe: Recipe, field: Field, mutation: Mutation, echo: Echo | None) -> Experiment:
    what = f"{input_name(field)} {mutation.what}"
    what = f"a request without {input_name(field)}" if mutation.family == "missing" else what
    step = changed(recipe, {field: mutation.value})
    sent = repr(mutation.value)
    if echo and any(sources_in(mutation.value)):
        step = remembering(recipe, step_of(recipe, "response"), field, mutation.value)
        sent = "sent"
    rules = [] if api_map.is_inferred or field.is_inferred else list(_rules(recipe, field, mutation, what, echo, sent))
    rules += error_rules(recipe.operation) if mutation.family == "missing" else ()
    read = echo.read if echo else None
    return varied(api_map, recipe, f"refuse {what}", what, step, rules, [field], oddity=mutation.family, read=read)


def _rules(recipe: Recipe, field: Field, mutation: Mutation, what: str, echo: Echo | None, sent: str) -> Iterator[Rule]:
    family = mutation.family
    collection = collection_of(recipe.operation.path)
    cause = f"validation {collection} {field.place} {field.label}"
    related = [f"validation of {field.label} in lists" if recipe.is_read else f"validation {collection} of {family}"]
    rule = Rule("The request is refused", refused("response"), f"{what} is accepted", cause, SPEC, "low", related)
    if echo and family not in ("missing", "null"):
        kept = f"{echo.value} is not True" if mutation.value is True else f"{echo.value} != {sent}"  # as 1 == True
        yield replace(
            rule,
            says="It is refused, or at least not kept",
            holds=f"{rule.holds} or {kept}",
            fault=f"{what} is {'used' if recipe.is_read else 'stored'}",
            severity="low" if recipe.is_read else "medium",
            related=related if family in _LIMITS else [*related, "wrong types are stored"],
        )
    elif echo and echo.is_seen and family == "missing" and not recipe.is_partial:
        holds = f"{rule.holds} or {echo.value} is not None"
        yield replace(rule, says="It is refused, or given a default", holds=holds, severity="medium")
    # A clamped number, cut text and an optional null that counts as not given do no harm.
    is_corrected = bool(echo and echo.is_seen) and family in ("range", "length")
    is_harmless = is_corrected or (family == "null" and not field.required)
    group = "limits" if family in _LIMITS else family
    where = "body" if field.place == "body" else "parameters"
    note = _NOTES.get(group, _COERCION)
    yield replace(rule, peers=Peers(f"{group} in {where}", note, needed=NEVER if is_harmless else 3, most=5))
