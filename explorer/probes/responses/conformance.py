"""Responses against the description: each on its own, and again after each write has filled in more."""

from __future__ import annotations

from explorer.apimap.model import Recipe, Sample
from explorer.core.json_paths import value_at
from explorer.core.naming import is_id_name
from explorer.probes.prober import Probe, Prober, expect, step_of
from explorer.probes.responses.breaches import Breach, breaches
from explorer.records.model import Verdict
from explorer.runner.runner import Outcome
from explorer.scenario.model import Scenario, Step

MIN_COMPARABLE = 3


async def follow_the_schema(prober: Prober, recipe: Recipe) -> None:
    if recipe.is_read:
        setup = prober.api_map.setup(recipe.given)
        scenario = Scenario(title=f"{recipe.operation.key} follows its schema", setup=setup, steps=[recipe.step])
        prober.passed(_plain(recipe, scenario))
        await _inspect(prober, recipe, recipe.answer, setup, recipe.step, None)  # learning has read it already
        return
    api_map = prober.api_map
    setup = api_map.setup(recipe.rich_given if recipe.rich else recipe.given)
    write = recipe.rich or recipe.step
    resources = [*filter(None, [recipe.made]), *recipe.touched]
    views = [*map(api_map.reader, resources), api_map.lister(recipe.made) if recipe.made else None]
    known = {name for step in [*setup, write] for name in step.binds}
    reads = [view for view in dict.fromkeys(views) if view and view.step.reads() <= known and view.name not in known]
    title = f"{recipe.operation.key} follows its schema, and so do the reads after it"
    scenario = Scenario(title=title, setup=setup, steps=[write.changed(control=True), *(read.step for read in reads)])
    outcome = await prober.run(scenario)
    if await prober.report_crash(_plain(recipe, scenario), outcome) or outcome.run.verdict is not Verdict.HELD:
        return
    prober.passed(_plain(recipe, scenario))
    await _check_created_status(prober, recipe, setup, outcome.answers[write.id][0])
    await _inspect(prober, recipe, outcome.answers[write.id][0], setup, write, outcome)
    for read in reads:
        answer = outcome.answers[read.name][0]
        # What is only cancelled or archived is still there to be judged. An empty answer is another probe's business.
        is_kept = read.role == "read" and isinstance(record := value_at(answer.data, read.record_path), dict) and record
        if recipe.role != "delete" or is_kept:
            await _inspect(prober, read, answer, [*setup, write], read.step, outcome)


async def _check_created_status(prober: Prober, recipe: Recipe, setup: list[Step], answer: Sample) -> None:
    """A status that is not documented is usually the description's fault, but not as the only exception."""
    operation = recipe.operation
    if operation.method != "POST" or "201" not in operation.responses or "200" in operation.responses:
        return
    others = [r for r in prober.api_map.recipes.values() if r is not recipe and "201" in r.operation.responses]
    is_exception = len(others) >= MIN_COMPARABLE and all(other.answer.status_code == 201 for other in others)
    if answer.status_code == 200 and is_exception:
        created = expect("It answers 201", "response.status_code == 201", "spec", "So does every other creation.")
        steps = [step_of(recipe, "response", control=True)]
        scenario = Scenario(title=f"{operation.key} must answer 201", setup=setup, steps=steps, expect=[created])
        fault = f"{operation.key} answers 200 instead of the documented 201"
        await prober.check(Probe(operation, "response", scenario, fault, "a valid request", fault, "low"))


def _plain(recipe: Recipe, scenario: Scenario) -> Probe:
    return Probe(recipe.operation, "response", scenario, "", "a valid request", cause="")


async def _inspect(
    prober: Prober, recipe: Recipe, answer: Sample, setup: list[Step], step: Step, outcome: Outcome | None
) -> None:
    operation = recipe.operation
    documented = operation.response_for(answer.status_code)
    if not answer.is_success or answer.data is None:
        return
    if operation.responses and not documented:
        prober.note(f"{operation.key} answers {answer.status_code}, which is not documented.")
    schema = documented.schema if documented and not prober.description.inferred else None
    found = {
        (b.subject, b.keyword): b for b in breaches(schema, answer.data, can_say_null=prober.description.marks_nulls)
    }
    for breach in found.values():
        if not (holds := breach.holds(step.id)) or not _is_about_our_data(recipe, breach, answer, outcome):
            prober.note(f"{operation.key} {breach.fault}.")
            continue
        scenario = Scenario(
            title=f"{operation.key} must {breach.rule}",
            setup=setup,
            steps=[step.changed(control=True)],
            expect=[expect(f"It must {breach.rule}", holds, "spec" if breach.keyword != "secret" else "http")],
        )
        cause = (
            f"response {breach.keyword} {breach.subject if breach.path or breach.keyword != 'type' else operation.key}"
        )
        fault = f"{operation.key} {breach.fault}"
        await prober.check(Probe(operation, "response", scenario, fault, "a valid request", cause, breach.severity))


def _is_about_our_data(recipe: Recipe, breach: Breach, answer: Sample, outcome: Outcome | None) -> bool:
    """A test that rests on a row that happened to be there would pass on another server."""
    if any(source.is_borrowed for source in recipe.address[:1]):
        return False
    index = next((position for position, key in enumerate(breach.path) if isinstance(key, int)), None)
    if index is None or recipe.role != "list" or recipe.target:
        return True
    entry = value_at(answer.data, breach.path[: index + 1])
    ids = [value for key, value in entry.items() if is_id_name(key)][:1] if isinstance(entry, dict) else []
    made = (
        (a.text for answers in outcome.answers.values() for a in answers if a.request.method != "GET")
        if outcome
        else ()
    )
    return any(str(key) in text for text in made for key in ids)
