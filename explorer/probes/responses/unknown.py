"""A request for what does not exist is refused, in the way that the description gives."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe
from explorer.apimap.paths import fill, is_item, path_schema
from explorer.apimap.steps import changed, step_of
from explorer.core.json_paths import body_expression
from explorer.probes.experiment import HTTP, NEVER, SPEC, Checks, Experiment, Peers, Premise, Rule, refused
from explorer.probes.responses.conformance import error_rules
from explorer.scenario.model import Step
from explorer.spec import values


def unknown_key_is_refused(api_map: ApiMap, recipe: Recipe) -> Checks:
    if recipe.move or not (found := _with_unknown_key(recipe)):
        return
    name, step = found
    reads = step.reads()
    needs = [use for use in recipe.given if reads.intersection(api_map.setup([use])[-1].binds)]
    rules = [*_rules(api_map, recipe, name), *error_rules(recipe.operation)]
    situation = f"an unknown {name}"
    yield Experiment(
        recipe, f"refuse {situation}", situation, api_map.setup(needs), [step], rules, oddity="unknown key"
    )


def with_last_key(recipe: Recipe, value: object) -> Step:
    request = fill(recipe.operation, [*(source.template for source in recipe.address[:-1]), value])
    return step_of(recipe, "response", request=request, undo=None)


def _with_unknown_key(recipe: Recipe) -> tuple[str, Step] | None:
    operation = recipe.operation
    if recipe.address and not recipe.step.let and (recipe.address[-1].resource or recipe.address[-1].needs):
        name = operation.path_names[-1]
        return name, with_last_key(recipe, values.absent_key(path_schema(operation, name)))
    for field in recipe.fields if recipe.is_direct and not recipe.address else ():
        if field.required and field.source and field.source.resource is recipe.target and 0 not in field.path:
            return field.name, changed(recipe, {field: values.absent_key(field.schema)})
    return None


def _rules(api_map: ApiMap, recipe: Recipe, name: str) -> Iterator[Rule]:
    """An idempotent delete, an upsert and an empty list are fair answers, unless this API otherwise gives none."""
    operation, documents_404 = recipe.operation, "404" in recipe.operation.responses
    says, fault, cause = (
        f"An unknown {name} is not found",
        f"An unknown {name} is a success",
        f"unknown id {operation.key}",
    )
    holds, related = refused("response"), []
    if recipe.role == "read" and (is_item(operation) or recipe.is_direct):
        holds, peers = f"{holds} or response.text.strip() == '[]'", None
    elif recipe.role == "create" and not is_item(operation):
        peers = None
    elif recipe.role == "list":
        fault, related = f"The list under an unknown {name} is served", ["unknown parent of a list"]
        is_meant = documents_404 and any(
            "404" not in each.responses for each in api_map.operations if not each.path_names
        )
        peers = Peers("lists of no parent", needed=0 if is_meant else 3 if documents_404 else NEVER, most=2)
    else:
        peers = Peers(
            f"unknown keys in {recipe.role}", needed=2 if documents_404 or api_map.succeeds else NEVER, most=1
        )
    if recipe.role == "list":
        entries = body_expression("response", recipe.entries_path)
        served = Rule(
            "Nothing is listed", f"{refused('response')} or not {entries}", fault, cause, HTTP, related=related
        )
        yield served
    yield Rule(says, holds, fault, cause, HTTP, "low", related, peers=peers)
    if documents_404:
        was_refused = Premise(refused("response"), "it was not refused")
        status = f"An unknown {name} gets another status than the documented 404"
        peers = Peers("404", "Unknown keys get another status than the documented 404", share=0.9, most=1)
        yield Rule(
            "It is a 404",
            "response.status_code == 404",
            status,
            f"not 404 {operation.key}",
            SPEC,
            "low",
            (),
            [was_refused],
            peers,
        )
