"""Running a scenario on fresh data and judging it. Verdicts come from here and nowhere else."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from explorer.client.client import Client
from explorer.client.expiry import Lease
from explorer.client.messages import Response
from explorer.core.errors import BlockedError, ScenarioError, UnavailableError
from explorer.core.text import one_line
from explorer.records.model import Exchange, Leftover, Run, Verdict, Violation
from explorer.runner.cleanup import Cleanup
from explorer.runner.execution import Execution
from explorer.runner.setup_pool import SetupPool
from explorer.runner.turnstile import Turnstile
from explorer.scenario.evaluation import Scope
from explorer.scenario.model import Expectation, Scenario, Step, groups_of


@dataclass(frozen=True)
class Outcome:
    run: Run
    scenario: Scenario  # as it ran, with the undo steps and encodings that were worked out
    answers: dict[str, list[Response]]
    judged: list[Expectation]
    scope: Scope
    mask: Callable[[str], str]
    unavailable: UnavailableError | None = None  # blocked by something that may pass, so worth another run

    def value(self, expression: str) -> Any:
        """None where the run gave too little to work it out."""
        try:
            return self.scope.evaluate(expression)
        except ScenarioError:
            return None

    def judging(self, expectations: list[Expectation]) -> Outcome:
        """The same run, as if its scenario had had these expectations. Each must be one that can be worked out."""
        violations = [found for each in expectations if (found := _violation(each, self.scope, self.mask))]
        verdict = Verdict.VIOLATED if violations else self.run.verdict
        run = self.run.model_copy(update={"verdict": verdict, "violations": violations})
        return replace(self, run=run, judged=expectations)


class Runner:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.context = client.context
        self.cleanup = Cleanup(client)
        self.setups = SetupPool(self)
        self._turnstile = Turnstile()

    def begin(self, parent: Execution | None = None) -> Execution:
        return Execution(self.client, self.cleanup, parent)

    async def prepare(self, execution: Execution, setup: Sequence[Step]) -> None:
        """Perform set-up that several runs will share. The caller cleans up."""
        async with self._turnstile.enter(alone=False):
            for group in groups_of(setup):
                await execution.perform(group, "setup")
                for step in group:
                    require_success(step, execution.answers[step.id])

    async def dismiss(self, execution: Execution) -> None:
        """Clean up after `prepare`."""
        async with self._turnstile.enter(alone=False):
            await execution.clean_up()

    async def remove(self, leftovers: Sequence[Leftover]) -> list[Exchange]:
        """Clean up what an execution handed over."""
        async with self._turnstile.enter(alone=False):
            return [answer.exchange for answer in await self.cleanup.sweep(leftovers)]

    async def run(
        self, scenario: Scenario, shared: Execution | None = None, *, is_replay: bool = False, alone: bool = False
    ) -> Outcome:
        """Run once and clean up. Set-up steps that `shared` has already performed are not sent again.

        If a credential dies or the server is restarted, it is run again alone, so that no other scenario is the cause.
        """
        attempt = partial(self._attempt, scenario, is_replay=is_replay)
        alone = alone or scenario.exclusive
        trial = await attempt(shared, alone=alone)
        if trial.met_restart and (shared or not alone):
            trial = await attempt(None, alone=True)
        elif trial.lapsed:
            trial = await attempt(None if trial.lease.has_written else shared, alone=True)
        execution = trial.execution
        parts = {part: [execution.as_run(s) for s in getattr(scenario, part)] for part in ("setup", "steps")}
        as_run = scenario.model_copy(update={**parts, "succeeds": scenario.succeeds or self.context.api_map.succeeds})
        unavailable = trial.fault if isinstance(trial.fault, UnavailableError) else None
        return Outcome(
            trial.result(), as_run, execution.answers, trial.judged, execution.scope, trial.mask, unavailable
        )

    async def _attempt(self, scenario: Scenario, shared: Execution | None, *, is_replay: bool, alone: bool) -> _Trial:
        async with self._turnstile.enter(alone=alone):
            trial = _Trial(scenario, self.begin(shared), self.client)
            trial.execution.is_replay = is_replay
            try:
                with self.client.expiry.holding(trial.lease):
                    await trial.perform()
                trial.met_restart = trial.execution.restarts != self.client.supervision.restarts
                trial.lapsed = await self.client.expiry.lapsed(trial.lease)
            finally:
                await trial.execution.clean_up()
        if actor := next((actor for actor in trial.lapsed if not trial.lease.explains(actor)), None):
            trial.violations, trial.judged = [], []
            trial.fault = BlockedError(f"the credential of {actor} expired before the scenario was over")
        return trial


class _Trial:
    def __init__(self, scenario: Scenario, execution: Execution, client: Client) -> None:
        self.scenario = scenario
        self.execution = execution
        execution.succeeds, execution.judges = scenario.succeeds, scenario.judges
        self.mask = client.context.secrets.mask
        self.lease = Lease()
        self.lapsed: list[str] = []
        self.met_restart = False
        self.violations: list[Violation] = []
        self.judged: list[Expectation] = []
        self.fault: BlockedError | ScenarioError | None = None

    async def perform(self) -> None:
        setup = {step.id for step in self.scenario.setup}
        try:
            for group, due in self.scenario.stages():
                if group[0].id in setup and group[0].id in self.execution.answers:
                    continue
                await self.execution.perform(group, "setup" if group[0].id in setup else "step")
                for step in filter(self.scenario.must_succeed, group):
                    require_success(step, self.execution.answers[step.id])
                for expectation in due:
                    self._judge(expectation)
        except (BlockedError, ScenarioError) as fault:
            self.fault = fault

    def _judge(self, expectation: Expectation) -> None:
        if violation := _violation(expectation, self.execution.scope, self.mask):
            self.violations.append(violation)
        self.judged.append(expectation)

    def result(self) -> Run:
        if self.violations:  # whatever broke afterwards may well be the fault's doing
            verdict = Verdict.VIOLATED
        elif self.fault:
            verdict = Verdict.BLOCKED if isinstance(self.fault, BlockedError) else Verdict.ERROR
        else:
            verdict = Verdict.HELD
        reason = one_line(self.mask(str(self.fault or "")), 600)
        return Run(verdict=verdict, violations=self.violations, reason=reason, exchanges=self.execution.exchanges)


def _violation(expectation: Expectation, scope: Scope, mask: Callable[[str], str]) -> Violation | None:
    if scope.evaluate(expectation.holds):
        return None
    observed = [one_line(mask(line), 400) for line in scope.explain(expectation.holds)]
    return Violation(expectation=expectation, observed=observed)


def require_success(step: Step, answers: list[Response]) -> None:
    for answer in answers:
        if not answer.is_success:
            exchange = answer.exchange
            raise BlockedError(
                f"{'the control' if step.control else 'set-up step'} `{step.id}` failed: {exchange.method}"
                f" {exchange.target} answered {exchange.status} {one_line(exchange.response_body, 300)}"
            )
