"""Requests for what does not exist, and valid requests that crash."""

from __future__ import annotations

import re
from dataclasses import replace

from explorer.apimap.model import Crash, Recipe
from explorer.apimap.paths import fill, is_item
from explorer.core.json_paths import value_at
from explorer.probes.prober import Probe, Prober, answer_to, expect, step_of
from explorer.scenario.model import Scenario, Step
from explorer.spec import prose, values
from explorer.spec.schemas import Schema

MAX_SIBLINGS = 3


async def probe_unreached(prober: Prober, crashes: list[Crash]) -> None:
    """A request that follows the description must not crash, even if it is not one that the API wants."""

    async def report(crash: Crash) -> None:
        operation = crash.operation
        scenario = Scenario(title=operation.key, setup=prober.api_map.setup(crash.given), steps=[crash.step])
        situation = "a request that follows the description"
        probe = Probe(operation, "response", scenario, "", situation, cause="")
        await prober.report_crash(probe, await prober.run(scenario))

    await prober.each(report, crashes)


def with_last_id(recipe: Recipe, value: object) -> Step:
    request = fill(recipe.operation, [*(source.template for source in recipe.address[:-1]), value])
    return step_of(recipe, "response", request=request, undo=None)


def last_id_schema(recipe: Recipe) -> Schema:
    return [parameter.schema for parameter in recipe.operation.parameters if parameter.location == "path"][-1]


async def refuse_unknown_keys(prober: Prober, recipe: Recipe) -> None:
    operation = recipe.operation
    if not recipe.address or recipe.step.let or not (recipe.address[-1].resource or recipe.address[-1].needs):
        return
    name = operation.path_names[-1]
    step = with_last_id(recipe, values.absent_key(last_id_schema(recipe)))
    is_detail = recipe.role == "read" and is_item(operation)
    needs = [use for use in recipe.given if use.use in _read_by(step, prober, recipe)]
    scenario = Scenario(
        title=f"{operation.key} must refuse an unknown {name}",
        setup=prober.api_map.setup(needs),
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
    is_empty_list = answer.data == [] or (recipe.role == "list" and not value_at(answer.data, recipe.entries_path))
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
    siblings = [r for r in prober.api_map.recipes.values() if r.role == "list" and r.target is recipe.target]
    siblings = [r for r in siblings if r is not recipe and r.address and recipe.role == "list"][:MAX_SIBLINGS]
    for sibling in siblings:
        step, setup = (
            with_last_id(sibling, values.absent_key(last_id_schema(sibling))),
            prober.api_map.setup(sibling.given),
        )
        answer = answer_to(await prober.run(Scenario(title=sibling.operation.key, setup=setup, steps=[step])), step.id)
        if not answer or answer.status_code != 404:
            return False
    return bool(siblings)


def _read_by(step: Step, prober: Prober, recipe: Recipe) -> set[str]:
    """The fixtures that the step still reads, now that one id no longer comes from them."""
    reads = step.reads()
    return {
        use.use for use in recipe.given if any(reads.intersection(s.binds) for s in prober.api_map.setup([use])[-1:])
    }
