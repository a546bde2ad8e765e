"""A crash is neither a refusal nor a fix."""

from __future__ import annotations

from explorer.records import trial
from explorer.runner.runner import Outcome
from explorer.scenario import expressions
from explorer.scenario.model import Expectation, Scenario, Step

NO_CRASH = "The server does not fail"


def does_not_crash(step: Step, crashes: str | None) -> str:
    """`crashes` is the map's rule for a server error that comes with a 2xx."""
    name = "each" if step.is_repeated else step.id
    failed = f"{name}.is_server_error"
    if crashes:
        failed = f"({failed} or {expressions.rename(crashes, {'response': name})})"
    return f"not any([{failed} for each in {step.id}])" if step.is_repeated else f"not {failed}"


def with_crash_guard(scenario: Scenario, first: Outcome, crashes: str | None) -> list[Expectation]:
    """The judged expectations, and one more if they would pass were the step on trial to crash."""
    step = trial.subject(scenario, first.run.violations[0].expectation)
    answers = first.answers.get(step.id, [])
    is_pinned = step.control or _is_status_judged(step, first.judged, crashes)
    if is_pinned or not answers or any(answer.is_crash(crashes) for answer in answers):
        return first.judged
    return [*first.judged, Expectation(says=NO_CRASH, holds=does_not_crash(step, crashes), basis="http")]


def unexpected_crash(scenario: Scenario, outcome: Outcome, crashes: str | None) -> str | None:
    """The step on trial, if it crashed although no expectation is about its status code."""
    for expectation in scenario.expect:
        step = trial.subject(scenario, expectation)
        is_meant = any(f"{step.id}.status_code" in each.holds for each in scenario.expect)
        if not is_meant and any(answer.is_crash(crashes) for answer in outcome.answers.get(step.id, ())):
            return step.id
    return None


def _is_status_judged(step: Step, expectations: list[Expectation], crashes: str | None) -> bool:
    exact = [f"{step.id}.is_success", *([] if crashes else [f"{step.id}.is_client_error"])]
    for expectation in expectations:
        holds = expectation.holds
        if holds in exact or expectation.says == NO_CRASH or f"{step.id}.status_code" in holds:
            return True
    return False
