"""Which step of a scenario is on trial."""

from __future__ import annotations

from explorer.records.model import Exchange, Run
from explorer.scenario import expressions
from explorer.scenario.model import Expectation, Scenario, Step


def subject(scenario: Scenario, expectation: Expectation | None) -> Step:
    """The step on trial: the one whose status is judged, or else the write whose effect is read back."""
    names = expressions.names_in(expectation.holds) if expectation else frozenset()
    read = [index for index, step in enumerate(scenario.steps) if step.id in names]
    if not (expectation and read):
        return scenario.steps[0]
    last = scenario.steps[read[-1]]
    if not last.is_read or is_about_status(expectation):
        return last
    return next((step for step in reversed(scenario.steps[: read[-1]]) if not step.is_read), last)


def is_about_status(expectation: Expectation) -> bool:
    return any(f".{name}" in expectation.holds for name in ("status_code", "is_"))


def decisive(scenario: Scenario, run: Run) -> Exchange | None:
    """The exchange of the step on trial."""
    expectation = run.violations[0].expectation if run.violations else next(iter(scenario.expect), None)
    step = subject(scenario, expectation)
    return next((exchange for exchange in run.exchanges if exchange.step == step.id), None)
