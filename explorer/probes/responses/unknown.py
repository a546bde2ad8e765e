"""A request for what does not exist is refused, in the way that the description gives."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe, Resource
from explorer.apimap.paths import fill, is_item, path_schema
from explorer.apimap.steps import changed, step_of
from explorer.core.json_paths import body_expression
from explorer.core.naming import collection_of
from explorer.probes.experiment import HTTP, NEVER, SPEC, Checks, Experiment, Peers, Premise, Rule, refused
from explorer.probes.responses.conformance import error_rules
from explorer.scenario.fixture import Use
from explorer.scenario.model import Step
from explorer.spec import values
from explorer.spec.model import Operation


def unknown_key_is_refused(api_map: ApiMap, recipe: Recipe) -> Checks:
    if recipe.is_derived or not (found := _with_unknown_key(recipe)):
        return
    name, step = found
    reads, is_intricate = step.reads(), any(use.id for use in recipe.given)
    needs = [use for use in recipe.given if is_intricate or reads.intersection(api_map.setup([use])[-1].binds)]
    if recipe.role == "list" and (listed := _listed_elsewhere(api_map, recipe)):
        needs.append(Use(use=listed.name))  # without an entry that it could show, its test would pass on a new server
    rules = [*_rules(api_map, recipe, name), *error_rules(recipe.operation)]
    situation = f"an unknown {name}"
    yield Experiment(
        recipe, f"refuse {situation}", situation, api_map.setup(needs), [step], rules, oddity="unknown key"
    )


def _listed_elsewhere(api_map: ApiMap, lister: Recipe) -> Resource | None:
    kind = collection_of(lister.operation.path)
    alike = (each for each in api_map.resources.values() if each.is_made and kind in each.kinds)
    return lister.lists or next(alike, None)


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
    operation = recipe.operation
    fault = f"An unknown {name} is a success"
    rule = Rule(
        f"An unknown {name} is not found", refused("response"), fault, f"unknown id {operation.key}", HTTP, "low"
    )
    if recipe.role == "read" and (is_item(operation) or recipe.is_direct):
        yield replace(rule, holds=f"{rule.holds} or response.text.strip() == '[]'")
    elif recipe.role == "create" and not is_item(operation):
        yield replace(rule, severity="medium", related=[f"unknown {name} of a creation"])
    elif recipe.role == "list":
        rule = replace(rule, fault=f"The list under an unknown {name} is served", related=["unknown parent of a list"])
        entries = body_expression("response", recipe.entries_path)
        yield replace(rule, says="Nothing is listed", holds=f"{rule.holds} or not {entries}", severity="medium")
        yield replace(rule, peers=Peers("lists of no parent", needed=_lists_needed(api_map, operation), most=2))
    else:
        # An upsert and an idempotent delete are fair, and with two keys a documented 404 may be about the first.
        is_documented = "404" in operation.responses and len(recipe.address) == 1 and operation.method != "PUT"
        needed = 2 if is_documented or (api_map.succeeds and recipe.role != "delete") else NEVER
        yield replace(rule, peers=Peers(f"unknown keys in {recipe.role}", needed=needed, most=1))
    if "404" in operation.responses and recipe.is_read:
        yield Rule(
            "It is a 404",
            "response.status_code == 404",
            f"An unknown {name} gets another status than the documented 404",
            f"not 404 {operation.key}",
            SPEC,
            "low",
            only_if=[Premise(f"{refused('response')} and response.status_code != 403", "it was not simply refused")],
            peers=Peers("404", "Unknown keys get another status than the documented 404", share=0.75, most=1),
        )


def _lists_needed(api_map: ApiMap, operation: Operation) -> int:
    """An empty list is a fair answer, unless a 404 is documented for it in particular, or the other lists give one."""
    if "404" not in operation.responses:
        return NEVER
    is_blanket = all("404" in each.responses for each in api_map.operations)
    return 3 if is_blanket else 0
