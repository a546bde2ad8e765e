"""Making a violated scenario as short as it can be while it stays true of a correct API.

Only what the expectations cannot depend on is removed. Trying removals until the violation goes away would be
unsound: without its DELETE, "create, delete, expect 404" is violated by every API.
"""

from explorer.scenario.expressions import names_in
from explorer.scenario.model import Expectation, Scenario, Step


def shrink(scenario: Scenario, judged: list[Expectation]) -> Scenario:
    """Drop the expectations that could not be judged, steps after the last that matters, and unread reads."""
    needed = {name for expectation in judged for name in names_in(expectation.holds)}
    steps = list(scenario.steps)
    while len(steps) > 1 and not (needed.intersection(steps[-1].binds) or steps[-1].control or steps[-1].together):
        steps.pop()
    kept: list[Step] = []
    for step in reversed([*scenario.setup, *steps]):
        # With only reads after it, a read may be the very act on trial, as with a view counter.
        precedes_write = any(not later.is_read for later in kept)
        if needed.intersection(step.binds) or not (precedes_write and _is_idle(step, scenario)):
            kept.insert(0, step)
            needed |= step.reads()
    setup = [step for step in kept if step in scenario.setup]
    return scenario.changed(setup=setup, steps=kept[len(setup) :] or steps, expect=judged)


def _is_idle(step: Step, scenario: Scenario) -> bool:
    """A plain read among the steps. One in set-up may be there to prove that the thing was readable."""
    has_role = step.control or step.until or step.wait or step.together or step.is_repeated or step in scenario.setup
    return step.is_read and not has_role
