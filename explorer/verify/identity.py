"""What a claim is about, and a fingerprint that survives new data, a new port and a new title."""

from __future__ import annotations

import hashlib
import json

from explorer.core import expressions
from explorer.core.records import Claim, Exchange, Run
from explorer.core.scenario import Expectation, Scenario, Step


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


def fingerprint(claim: Claim, run: Run, operation: str) -> str:
    return fingerprint_of(claim.cause or f"{operation} {_shape(claim, run)}")


def fingerprint_of(cause: str) -> str:
    return hashlib.sha256(cause.encode(errors="replace")).hexdigest()[:16]


def _shape(claim: Claim, run: Run) -> str:
    """What was sent and what failed, without the words and names that a writer may choose freely."""
    scenario = claim.scenario
    names = {name: f"v{index}" for index, name in enumerate(n for step in scenario.all_steps for n in step.binds)}
    steps = [step.renamed(names).model_dump(exclude={"undo"}, exclude_defaults=True) for step in scenario.all_steps]
    failed = expressions.rename(run.violations[0].expectation.holds, names)
    return json.dumps([steps, failed], sort_keys=True, default=str)
