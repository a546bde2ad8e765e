"""A crash is a finding wherever it occurs, if it happens again and the request without the odd part does not crash."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Crash, Recipe
from explorer.client.messages import Response
from explorer.core.failures import failure_in, trace_mark_in
from explorer.core.naming import collection_of
from explorer.probes.experiment import HTTP, Experiment, Rule
from explorer.probes.symptoms import gist
from explorer.runner.runner import Outcome
from explorer.scenario.model import DROPPED, GATEWAY_STATUSES, Severity, Step
from explorer.spec.model import Description
from explorer.verify.crashing import NO_CRASH, does_not_crash

Crashed = tuple[Step, Response]


def first_crash(api_map: ApiMap, experiment: Experiment, outcome: Outcome) -> Crashed | None:
    for step in experiment.steps:
        for answer in outcome.answers.get(step.id, ()):
            if answer.is_crash(api_map.crashes):
                return step, answer
    return None


def lone_gateway_status(outcome: Outcome) -> int | None:
    """A 502, 503 or 504 that a step got on every try, although its set-up went through."""
    status = outcome.unavailable.status if outcome.unavailable else None
    is_set_up = all(outcome.answers.get(step.id) for step in outcome.scenario.setup)
    return status if is_set_up and status in GATEWAY_STATUSES else None


def about_crash(
    api_map: ApiMap, description: Description, experiment: Experiment, outcome: Outcome, crashed: Crashed
) -> Experiment:
    """The steps that led to a crash, claiming no more than that it must not happen."""
    culprit, answer = crashed
    own = experiment.recipe.operation
    operation = description.get(answer.exchange.operation or "") or own
    steps = _leading_to(culprit, experiment, outcome)
    racing = [step for step in steps if step.together] if culprit.together else [culprit]
    holds = " and ".join(does_not_crash(step, api_map.crashes) for step in racing)
    is_read_back = culprit.is_read and operation is not own
    situation = f"a read after {own.key} got {experiment.situation}" if is_read_back else experiment.situation
    how = "The connection drops on" if answer.status_code == DROPPED else "Crash on"
    cause, *related = _causes(experiment, operation.key, answer, is_race=culprit.together)
    rule = Rule(NO_CRASH, holds, f"{how} {situation}", cause, HTTP, _severity(experiment, culprit), related)
    rule = replace(rule, operation=operation)
    return replace(experiment, must=f"not crash on {situation}", steps=steps, rules=[rule], rules_from=None)


def shown_trace(experiment: Experiment, outcome: Outcome) -> Rule | None:
    """For a refusal that shows a stack trace. One in a 5xx belongs to that crash."""
    step = experiment.steps[0]
    for answer in outcome.answers.get(step.id, ()) if step.times == 1 else ():
        if answer.is_client_error and (mark := trace_mark_in(answer.text)):
            fault = f"A stack trace is shown on {experiment.situation}"
            return Rule(
                "The answer holds no stack trace", f"{mark!r} not in {step.id}.text", fault, "stack trace", HTTP
            )
    return None


def of_clean_up(api_map: ApiMap, outcome: Outcome) -> Iterator[Experiment]:
    """For each undo that crashed, the run up to there with that undo as its step."""
    scenario = outcome.scenario
    for exchange in outcome.run.exchanges:
        remover = api_map.recipes.get(exchange.operation or "")
        if not (exchange.purpose == "undo" and (exchange.status or 0) >= 500 and remover and remover.target):
            continue
        done = [step for step in scenario.all_steps if _succeeded(step, outcome) and step.times == 1]
        made = [s for s in done if outcome.answers[s.id][0].exchange.operation == remover.target.recipe.operation.key]
        for step in made[-1:]:
            if undo := step.undo:
                parts = undo.model_dump(include={"request", "query", "headers", "body"})
                removal = Step(id="removal", actor=undo.actor or step.actors[0], **parts)
                situation = f"removing a {remover.target.label} that has been used"
                setup = [each.changed(control=False, together=False) for each in done]
                yield Experiment(remover, f"survive {situation}", situation, setup, [removal])


def of_learning(api_map: ApiMap, crash: Crash) -> Experiment:
    """A request that follows the description must not crash, even if it is not one that the API wants."""
    situation = "a request that follows the description"
    recipe = Recipe(crash.operation, "action", crash.given, crash.step, (), [], Response(DROPPED))
    return Experiment(recipe, f"survive {situation}", situation, api_map.setup(crash.given), [crash.step])


def _leading_to(culprit: Step, experiment: Experiment, outcome: Outcome) -> list[Step]:
    """Without what was refused on the way, unless a later step reads it."""
    steps = list(experiment.steps)
    last = max(index for index, step in enumerate(steps) if step is culprit or (culprit.together and step.together))
    kept: list[Step] = []
    for step in reversed(steps[: last + 1]):
        is_read_later = any(later.reads().intersection(step.binds) for later in kept)
        if step is culprit or step.together:
            kept.insert(0, step.changed(control=False))
        elif is_read_later or _succeeded(step, outcome):
            kept.insert(0, step)
    return kept


def _succeeded(step: Step, outcome: Outcome) -> bool:
    answers = outcome.answers.get(step.id, [])
    return bool(answers) and all(answer.is_success for answer in answers)


def _causes(experiment: Experiment, operation: str, answer: Response, *, is_race: bool) -> list[str]:
    """Its own place first, then what it shares with other places of the same fault."""
    symptom = gist(answer.status_code, answer.exchange.response_body)
    failure = failure_in(answer.exchange.response_body) or failure_in(answer.exchange.failure + "\n")
    shared = [f"failure {failure.key}"] if failure else []
    if is_race:
        return [f"race crash {symptom}", *shared, *([f"race crash {failure.exception}"] if failure else [])]
    is_own = operation == experiment.recipe.operation.key
    scope = "" if experiment.is_general and is_own else collection_of(operation.partition(" ")[2])
    shared += [f"crash {operation} {symptom}", *(f"crash {scope} `{name}`" for name in experiment.fields[:1])]
    shared += [f"crash {scope} `{re.split(r'[.[]', name)[0]}`" for name in experiment.fields[:1] if name[0] != "["]
    if experiment.oddity:
        shared.append(f"crash on {experiment.oddity} {failure.exception if failure else symptom}")
    return [f"crash {scope} {experiment.situation}", *shared]


def _severity(experiment: Experiment, culprit: Step) -> Severity:
    """High where an accepted write breaks later reads, and low where only a wrong request gets the wrong answer."""
    earlier = experiment.steps[: experiment.steps.index(culprit)]
    if culprit.is_read and experiment.oddity and any(not step.is_read for step in earlier):
        return "high"
    return "low" if experiment.is_invalid else "medium"
