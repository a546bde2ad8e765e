"""Invalid values must be refused.

Many APIs ignore or coerce some bad input on purpose. So an accepted value is a finding only if it was kept as
sent, or if comparable fields refuse it.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from explorer.apimap.model import Field, Recipe
from explorer.core.json_paths import subscripts
from explorer.core.naming import collection_of
from explorer.probes.inputs.changes import changed, echoes, fields_of, place_of, with_control
from explorer.probes.inputs.mutations import Mutation, mutations
from explorer.probes.prober import Probe, Prober, answer_to, expect
from explorer.scenario.model import Step
from explorer.scenario.templates import names_read
from explorer.spec.validation import violations

STRICT_SHARE = 0.85
MIN_COMPARABLE = 3


@dataclass(frozen=True)
class Accepted:
    recipe: Recipe
    field: Field
    mutation: Mutation
    probe: Probe


class _Survey:
    """For each kind of wrong value, which fields refused it."""

    def __init__(self) -> None:
        self.doubtful: list[Accepted] = []
        self._strict: set[str] = set()  # the operations that refused some body
        self._refused: dict[tuple[str, str], dict[tuple[str, str], bool]] = defaultdict(dict)

    def record(self, recipe: Recipe, field: Field, mutation: Mutation, *, refused: bool) -> None:
        tally, key = self._refused[field.place, mutation.family], (recipe.operation.key, field.label)
        tally[key] = tally.get(key, True) and refused
        if refused and field.place == "body":
            self._strict.add(recipe.operation.key)

    def is_exception(self, accepted: Accepted) -> bool:
        tally = self._refused[accepted.field.place, accepted.mutation.family]
        others = [
            refused for key, refused in tally.items() if key != (accepted.recipe.operation.key, accepted.field.label)
        ]
        is_usually_refused = len(others) >= MIN_COMPARABLE and sum(others) >= STRICT_SHARE * len(others)
        return is_usually_refused and not self._ignores_its_body(accepted)

    def _ignores_its_body(self, accepted: Accepted) -> bool:
        """A generated description may give an action a body that it never reads."""
        operation = accepted.recipe.operation.key
        fields = {each.field.label for each in self.doubtful if each.recipe.operation.key == operation}
        return accepted.field.place == "body" and len(fields) >= MIN_COMPARABLE and operation not in self._strict


async def probe(prober: Prober, recipes: list[Recipe]) -> None:
    survey = _Survey()
    await prober.each(partial(_try_each, prober, survey), recipes)

    async def settle(accepted: Accepted) -> None:
        if survey.is_exception(accepted):
            await prober.check(accepted.probe)
        else:
            where = f"a {accepted.field.place}"
            prober.passed(accepted.probe, f"{accepted.recipe.operation.key} ignores or converts bad values in {where}.")

    await prober.each(settle, survey.doubtful)


async def _try_each(prober: Prober, survey: _Survey, recipe: Recipe) -> None:
    async with prober.stage(recipe) as stage:
        for field in fields_of(recipe):
            for mutation in mutations(field, is_typed=field.place == "body" and recipe.step.form is None):
                if not names_read(mutation.value) <= recipe.step.reads():  # it would need another fixture
                    continue
                attempt = partial(_probe, recipe, field, mutation, stage.setup)
                outcome = await prober.run(attempt().scenario, stage)
                answer = answer_to(outcome, "response")
                if answer and not answer.is_server_error:
                    survey.record(recipe, field, mutation, refused=answer.is_client_error)
                if not answer or not answer.is_success:
                    await prober.conclude(attempt(), outcome)
                    continue
                echo = next(echoes(recipe, field, answer.data), None)
                if prober.description.inferred:
                    prober.passed(attempt())
                elif echo and _was_kept(recipe, field, mutation, echo[1]):
                    await prober.conclude(attempt(subscripts(echo[0])), outcome)
                elif _is_harmless(field, mutation, echo is not None):
                    prober.passed(attempt())
                else:
                    survey.doubtful.append(Accepted(recipe, field, mutation, attempt()))


def _was_kept(recipe: Recipe, field: Field, mutation: Mutation, echo: object) -> bool:
    if mutation.family == "sense":
        return (isinstance(echo, str) and "@" not in echo and echo != "") or echo == mutation.value
    if mutation.family == "null":  # on a create, an optional null is merely not given
        return echo is None and field.required
    if mutation.family == "missing":
        return echo is None and not recipe.is_partial
    is_gone = echo is None or (echo == "" and str(mutation.value).strip() != "")
    return not is_gone and bool(violations(field.schema, echo, "request", formats=True))


def _is_harmless(field: Field, mutation: Mutation, was_echoed: bool) -> bool:
    if mutation.family == "sense" or (mutation.family == "null" and not field.required):
        return True
    return was_echoed and mutation.family in ("range", "length", "missing")  # clamped, cut or given a default


def _probe(recipe: Recipe, field: Field, mutation: Mutation, setup: list[Step], echo: str = "") -> Probe:
    operation, what = recipe.operation, f"{place_of(field)} {mutation.what}"
    what = f"a request without {place_of(field)}" if mutation.family == "missing" else what
    says, holds = "The request is refused", "response.is_client_error"
    if echo and field.place == "query" and mutation.family == "range":
        says, holds = "The value is refused or clamped", f"{holds} or response{echo} != {mutation.value!r}"
    step = changed(recipe, {field: mutation.value})
    scenario = with_control(
        recipe, setup, f"{operation.key} must refuse {what}", step, expect(says, holds, mutation.basis)
    )
    return Probe(
        operation,
        "input",
        scenario,
        f"{operation.key} accepts {what}",
        what,
        cause=f"validation {collection_of(operation.path)} {field.place} {field.label}",
        severity="medium" if echo and field.place == "body" else "low",
        is_general=field.place != "body",
    )
