"""Requests for what does not exist, and valid requests that crash."""

from __future__ import annotations

import re
from dataclasses import replace

from explorer.core.naming import listing_in, value_at
from explorer.discover import paths, prose
from explorer.discover.catalog import Recipe, Source, is_item
from explorer.discover.search import Attempt
from explorer.probes.prober import Probe, Prober, answer_to, expect, step_of
from explorer.scenario.model import Scenario, Step
from explorer.spec.model import Operation
from explorer.spec.schemas import Schema, types_of

ABSENT_NUMBER = 987654321
MAX_SIBLINGS = 3


async def probe_unreached(prober: Prober, crashes: list[tuple[Operation, Attempt]]) -> None:
    """A request that follows the description must not crash, even if it is not one that the API wants."""

    async def report(crash: tuple[Operation, Attempt]) -> None:
        operation, attempt = crash
        scenario = Scenario(title=operation.key, setup=prober.catalog.setup(attempt.given), steps=[attempt.step])
        situation = "a request that follows the description"
        probe = Probe(operation, "response", scenario, "", situation, cause="")
        await prober.report_crash(probe, await prober.run(scenario))

    await prober.each(report, crashes)


def absent_value(schema: Schema) -> object:
    """A well-formed id that nothing has."""
    if "integer" in types_of(schema):
        return min(ABSENT_NUMBER, int(schema.get("maximum", ABSENT_NUMBER)))
    return "${uuid()}" if schema.get("format") == "uuid" else "${unique()}"


def with_last_id(recipe: Recipe, value: object) -> Step:
    address = (*recipe.address[:-1], Source(value))
    request = f"{recipe.operation.method} {paths.fill(recipe.operation, address)}"
    return step_of(recipe, "response", request=request, undo=None)


def last_id_schema(recipe: Recipe) -> Schema:
    return [parameter.schema for parameter in recipe.operation.parameters if parameter.location == "path"][-1]


async def probe(prober: Prober, recipe: Recipe) -> None:
    operation = recipe.operation
    if not recipe.address or recipe.step.let or not (recipe.address[-1].thing or recipe.address[-1].needs):
        return
    name = operation.path_names[-1]
    step = with_last_id(recipe, absent_value(last_id_schema(recipe)))
    is_detail = recipe.role == "read" and is_item(operation)
    needs = [use for use in recipe.given if use.use in _read_by(step, prober, recipe)]
    scenario = Scenario(
        title=f"{operation.key} must refuse an unknown {name}",
        setup=prober.catalog.setup(needs),
        steps=[step],
        expect=[expect(f"An unknown {name} is not found", "response.is_client_error", "http")],
    )
    candidate = Probe(operation, "response", scenario, "", f"an unknown {name}", cause=f"unknown id {operation.key}")
    outcome = await prober.run(scenario)
    answer = answer_to(outcome, "response")
    if not answer or not answer.is_success:
        await prober.conclude(candidate, outcome)
        return
    # An idempotent DELETE, an upsert and an empty list are all fair answers.
    is_empty_list = (where := listing_in(answer.data)) is not None and not value_at(answer.data, where)
    if (
        (is_detail and not is_empty_list)
        or (recipe.role == "create" and not is_item(operation))
        or await _owes_404(prober, recipe)
    ):
        fault = f"{operation.key} answers {answer.status_code} for an unknown {name}"
        await prober.conclude(replace(candidate, fault=fault), outcome)
    else:
        prober.passed(candidate)


async def _owes_404(prober: Prober, recipe: Recipe) -> bool:
    """A documented 404 is owed if the prose speaks of it, or if the parent's other lists give it."""
    text = prose.text_of(recipe.operation)
    if "404" not in recipe.operation.responses:
        return False
    if recipe.role == "delete":
        return "404" in text and not re.search(r"\b(20[04]|idempotent|again)\b", text, re.I)
    siblings = [r for r in prober.catalog.recipes.values() if r.role == "list" and r.target is recipe.target]
    siblings = [r for r in siblings if r is not recipe and r.address and recipe.role == "list"][:MAX_SIBLINGS]
    for sibling in siblings:
        step, setup = with_last_id(sibling, absent_value(last_id_schema(sibling))), prober.catalog.setup(sibling.given)
        answer = answer_to(await prober.run(Scenario(title=sibling.operation.key, setup=setup, steps=[step])), step.id)
        if not answer or answer.status_code != 404:
            return False
    return bool(siblings)


def _read_by(step: Step, prober: Prober, recipe: Recipe) -> set[str]:
    """The fixtures that the step still reads, now that one id no longer comes from them."""
    reads = step.reads()
    return {
        use.use for use in recipe.given if any(reads.intersection(s.binds) for s in prober.catalog.setup([use])[-1:])
    }
