"""What every family of probes works with: the map, shared set-up, and the way from a probe to a finding."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from typing import Literal, TypeVar

from explorer.apimap.model import Recipe
from explorer.client.messages import Response
from explorer.core.errors import BlockedError, ScenarioError
from explorer.core.naming import collection_of
from explorer.probes.symptoms import gist
from explorer.records.events import Phase
from explorer.records.model import Check, Claim, Probed, Verdict
from explorer.runner.parent_pool import ParentPool
from explorer.runner.runner import Outcome
from explorer.runner.shared_setup import SharedSetup
from explorer.runner.workers import defects_contained
from explorer.scenario.fixture import Use
from explorer.scenario.model import DROPPED, Basis, Expectation, Scenario, Severity, Step
from explorer.scenario.templates import sources_in
from explorer.spec.model import Operation
from explorer.verify.examiner import Examined, Examiner
from explorer.verify.identity import fingerprint_of

Kind = Literal["input", "response", "state", "list", "access", "race"]
Job = TypeVar("Job")
RecipeCheck = Callable[["Prober", Recipe], Awaitable[None]]


_TRACE = re.compile(
    r"Traceback \(most recent call last\)|\.java:(?=\d+\))|\.cs:line |/node_modules/|goroutine \d+ \[|\.rb:(?=\d+:in)"
)


@dataclass(frozen=True)
class Probe:
    """A claim, worded three ways: the scenario's title is the rule, and `fault` is the finding's title.

    `situation` completes "answers 500 to ...", for when a step crashes instead. Probes with one `cause`, or with
    a `related` one in common, share a finding. A cause holds nothing that changes from one audit to the next.
    """

    operation: Operation
    kind: Kind
    scenario: Scenario
    fault: str
    situation: str
    cause: str
    severity: Severity = "medium"
    related: Sequence[str] = field(default_factory=tuple)
    is_general: bool = False  # the situation is the same on every resource, as with a header or a paging parameter

    @property
    def fields(self) -> list[str]:
        """The inputs that it varies, which its wording puts in backticks."""
        return re.findall("`(.+?)`", f"{self.scenario.title} {self.situation}")


def expect(says: str, holds: str, basis: Basis, because: str = "") -> Expectation:
    return Expectation(says=says, holds=holds, basis=basis, because=because)


def step_of(recipe: Recipe, step_id: str, *, rich: bool = False, **changes: object) -> Step:
    """A recipe's request under another id, with fresh values and a client-chosen key of its own."""
    step = recipe.rich if rich and recipe.rich else recipe.step
    return step.renamed({recipe.name: step_id, f"{recipe.name}_key": f"{step_id}_key"}).changed(**changes)


def answer_to(outcome: Outcome, step_id: str) -> Response | None:
    """None where the run ended before the step."""
    return next(iter(outcome.answers.get(step_id, ())), None)


def crashed(answer: Response) -> bool:
    return answer.is_server_error and answer.status_code != HTTPStatus.NOT_IMPLEMENTED


class Prober:
    def __init__(self, examiner: Examiner, recipes: list[Recipe], workers: int = 0) -> None:
        """`recipes` are the ones to probe. The map may know more, which have been probed before."""
        self.api_map = api_map = examiner.context.api_map
        self.examiner = examiner
        self.recipes = recipes
        self.moves = [move for move in api_map.moves.values() if api_map.recipes.get(move.operation.key) in recipes]
        self.config = examiner.context.config
        self.description = examiner.context.description
        self.users = self.config.actors_in("user")
        self.admins = self.config.actors_in("admin")
        self._done = set(examiner.journal.entries(Probed))
        self._phase = Phase("")
        self._workers = asyncio.Semaphore(workers or self.config.workers)  # shared by passes that overlap
        self._parents = ParentPool(examiner.runner)
        self._worker_count = workers

    def begin(self, phase: str) -> None:
        self._phase = Phase(phase)

    def _advance(self, done: int, total: int) -> None:
        self._phase = Phase(self._phase.name, self._phase.done + done, self._phase.total + total)
        if self._phase.name:
            self.examiner.journal.announce(self._phase)

    async def each(self, work: Callable[[Job], Awaitable[object]], jobs: Iterable[Job]) -> None:
        """Do the jobs side by side. One whose scenario cannot be built is skipped with a note."""
        self._advance(0, len(waiting := list(jobs)))

        async def counted(job: Job) -> None:
            with defects_contained(self.examiner.context, "A probe"):
                try:
                    async with self._workers:
                        await work(job)
                except (BlockedError, ValueError) as fault:
                    self.note(f"A probe could not be built: {fault}")
            self._advance(1, 0)

        await self._parents.side_by_side(counted, waiting, self._worker_count)

    async def apply(self, checks: Sequence[RecipeCheck], recipes: Sequence[Recipe]) -> None:
        """Each check on each recipe, but for those that an interrupted audit has done."""

        async def once(job: tuple[RecipeCheck, Recipe]) -> None:
            check, recipe = job
            await check(self, recipe)
            self.examiner.journal.put(_record_of(check, recipe))

        jobs = ((check, recipe) for check in checks for recipe in recipes)
        await self.each(once, (job for job in jobs if _record_of(*job) not in self._done))

    def note(self, text: str) -> None:
        """Record something harmless, which is kept out of the findings."""
        self.examiner.journal.notice("note", self.examiner.context.secrets.mask(text))

    def stranger(self, setup: Iterable[Step], *insiders: str) -> str | None:
        """A user who has no part in what a set-up makes. One who has may rightly see or change it."""
        writes = [step for step in setup if not step.is_read]
        mentioned = {source for step in writes for source in step.sources()}
        parties = {*insiders, *(actor for step in writes for actor in step.actors)}
        for user in (user for user in self.users if user not in parties):
            names = sources_in([source.template for source in self.api_map.people.get(user, {}).values()])
            if mentioned.isdisjoint(names):
                return user
        return None

    def stage(self, recipe: Recipe, given: Iterable[Use | str] | None = None) -> SharedSetup:
        """Shared set-up for many first runs of a recipe. What it touches is made anew after a write succeeds."""
        setup = self.api_map.setup(recipe.given if given is None else given)
        lend = partial(self._parents.lend, setup, [recipe.step])
        return SharedSetup(self.examiner.runner, setup, [resource.name for resource in recipe.touched], lend)

    async def run(self, scenario: Scenario, stage: SharedSetup | None = None) -> Outcome:
        """A first run, which files nothing. On a stage it skips the closing controls, which the recipes proved."""
        if stage is None:
            return await self._run_alone(scenario)
        steps = list(scenario.steps)
        while len(steps) > 1 and steps[-1].control:
            steps.pop()
        try:
            shared = await stage.ready()
        except (BlockedError, ScenarioError):
            return await self.examiner.run(scenario)
        if stage.is_lent and self._parents.would_alter(scenario.setup, scenario.steps):
            return await self.examiner.run(scenario)
        outcome = await self.examiner.run(scenario.model_copy(update={"steps": steps}), shared)
        own = [step for step in scenario.all_steps if not step.is_read and step.id not in shared.answers]
        if any(not answer.is_client_error for step in own for answer in outcome.answers.get(step.id, ())):
            await stage.spoil()
        return outcome

    async def _run_alone(self, scenario: Scenario) -> Outcome:
        with suppress(BlockedError, ScenarioError):
            if shared := await self._parents.lend(scenario.setup, scenario.steps):
                return await self.examiner.run(scenario, shared)
        return await self.examiner.run(scenario)

    async def check(self, probe: Probe, stage: SharedSetup | None = None) -> Examined:
        """Run a probe, and file it if it is violated again on fresh data."""
        if probe.scenario.is_race:
            return await self.examiner.examine(self._claim(probe))
        return await self.conclude(probe, await self.run(probe.scenario, stage))

    async def conclude(self, probe: Probe, outcome: Outcome) -> Examined:
        """Record a first run. If a step crashed, that is the finding, whatever the probe was about."""
        await self._report_trace(probe, outcome)
        return await self.report_crash(probe, outcome) or await self.examiner.conclude(self._claim(probe), outcome)

    def passed(self, probe: Probe, note: str = "") -> None:
        """Record a probe as held although its scenario was not: what the API did is allowed, or harmless."""
        title, operation = probe.scenario.title, probe.operation.key
        check = Check(title=title, verdict=Verdict.HELD, origin="probe", kind=probe.kind, operation=operation)
        check.fields = probe.fields
        self.examiner.journal.record(check)
        if note:
            self.note(note)

    async def report_crash(self, probe: Probe, outcome: Outcome) -> Examined | None:
        """File the first of a run's steps that answered 5xx, claiming no more than that it must not."""
        scenario = probe.scenario
        for index, step in enumerate(scenario.steps):
            if answer := next(filter(crashed, outcome.answers.get(step.id, ())), None):
                claim = _crash_claim(probe, [*scenario.steps[:index], step.changed(control=False)], answer)
                return await self.examiner.examine(claim)
        return None

    async def _report_trace(self, probe: Probe, outcome: Outcome) -> None:
        """A refusal that shows a stack trace. One in a 5xx belongs to that crash."""
        step = probe.scenario.steps[0]
        answer = answer_to(outcome, step.id)
        if step.times == 1 and answer and answer.is_client_error and (trace := _TRACE.search(answer.text)):
            hidden = expect("The answer holds no stack trace", f"{trace[0]!r} not in {step.id}.text", "http")
            title = f"{probe.operation.key} must not show a stack trace"
            scenario = Scenario(
                title=title, setup=probe.scenario.setup, steps=[step.changed(control=False)], expect=[hidden]
            )
            fault = f"{probe.operation.key} shows a stack trace on {probe.situation}"
            await self.examiner.examine(
                self._claim(Probe(probe.operation, "response", scenario, fault, "", "stack trace"))
            )

    def _claim(self, probe: Probe) -> Claim:
        return Claim(
            scenario=probe.scenario,
            origin="probe",
            kind=probe.kind,
            severity=probe.severity,
            operation=probe.operation.key,
            fault=probe.fault,
            cause=probe.cause,
            related=list(probe.related),
            fields=probe.fields,
        )


def _record_of(check: RecipeCheck, recipe: Recipe) -> Probed:
    """The data tells apart the variants of one operation."""
    return Probed(job=fingerprint_of(f"{check.__name__} {recipe.operation.key} {recipe.step.data}"))


def _crash_claim(probe: Probe, steps: list[Step], answer: Response) -> Claim:
    step, operation = steps[-1], answer.exchange.operation or probe.operation.key
    situation = (
        probe.situation
        if operation == probe.operation.key
        else f"a request after {probe.operation.key} got {probe.situation}"
    )
    holds = (
        f"not any([each.is_server_error for each in {step.id}])" if step.times > 1 else f"not {step.id}.is_server_error"
    )
    scenario = Scenario(
        title=f"{operation} must not crash on {situation}"[:300],
        setup=probe.scenario.setup,
        steps=steps,
        expect=[expect("The server does not fail", holds, "http")],
    )
    how = "drops the connection on" if answer.status_code == DROPPED else f"answers {answer.status_code} to"
    symptom = gist(answer.status_code, answer.exchange.response_body)
    scope = "" if probe.is_general and operation == probe.operation.key else collection_of(operation.partition(" ")[2])
    return Claim(
        scenario=scenario,
        origin="probe",
        kind=probe.kind,
        severity="medium",
        operation=operation,
        fault=f"{operation} {how} {situation}",
        cause=f"crash {scope} {probe.situation}",
        related=[
            f"crash {operation} {symptom}",
            *(f"crash {scope} {name}" for name in re.findall("`.+?`", situation)[:1]),
        ],
    )
