"""From one experiment to its checks: held, violated, or not judged with the reason."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from http import HTTPStatus

from explorer.apimap.steps import replacing, step_of
from explorer.probes import crashes, timing
from explorer.probes.consensus import Consensus, Doubt
from explorer.probes.experiment import Experiment, Kind, Rule
from explorer.probes.stage import Stage
from explorer.probes.wording import finding_title, rule_title, sentence
from explorer.records.model import Check, Claim, Verdict
from explorer.runner.runner import Outcome
from explorer.scenario import expressions
from explorer.scenario.model import Expectation, Scenario, Step
from explorer.verify.examiner import Examiner

RACE_ROUNDS = 3
MAX_SHRINKING_RUNS = 30


class Judge:
    def __init__(self, examiner: Examiner, kind: Kind, consensus: Consensus) -> None:
        self._examiner = examiner
        self._context = examiner.context
        self._map = examiner.context.api_map
        self._kind = kind
        self._consensus = consensus
        self._undone: set[str] = set()  # the deletes that were followed up after they crashed in a clean-up
        self.deferred: set[Experiment] = set()

    async def judge(self, experiment: Experiment, stage: Stage) -> bool:
        """Whether every rule held."""
        if self._map.is_cached and _reads_back(experiment):
            return self.skip(experiment, "reads are cached, so a change may not show")
        outcome = await self._first_run(experiment, stage)
        await self._follow_clean_up(outcome, stage)
        crashed = crashes.first_crash(self._map, experiment, outcome)
        if crashed and not await self._shows_its_effect(experiment, outcome, crashed[0]):
            await self._report_crash(experiment, outcome, crashed)
            return False
        rules = self._rules(experiment, outcome)
        reasons = {rule: self._why_unjudged(experiment, rule, outcome) for rule in rules}
        broken = [rule for rule in rules if not reasons[rule] and not outcome.value(rule.holds)]
        held = [rule for rule in rules if not reasons[rule] and rule not in broken]
        await self._report_broken(experiment, outcome, broken)
        if outcome.run.verdict is not Verdict.HELD:
            return not broken and self.skip(experiment, outcome.run.reason)
        for rule in (rule for rule in held if rule.peers):
            self._consensus.vote(experiment, rule, held=True)
        if not broken and (held or not rules):
            await self._examiner.conclude(self._claim(experiment, held), outcome.judging(_expectations(held)))
        elif not broken:
            self.skip(experiment, next(iter(reasons.values())))
        return not broken and bool(held or not rules)

    async def settle(self, doubt: Doubt, reason: str) -> None:
        if reason:
            self.skip(doubt.experiment, reason)
        else:
            await self._examiner.examine(self._claim(doubt.experiment, [doubt.rule], is_broken=True))

    def skip(self, experiment: Experiment, reason: str) -> bool:
        """Returns False, which is what `judge` says of an experiment that was not judged."""
        self.record_skip(experiment.recipe.operation.key, experiment.must, reason)
        return False

    def record_skip(self, operation: str, must: str, reason: str) -> None:
        title = rule_title(operation, must)
        reason = self._context.secrets.mask(reason)
        check = Check(title=title, verdict=Verdict.BLOCKED, origin="probe", kind=self._kind, operation=operation)
        self._examiner.journal.record(check.model_copy(update={"reason": reason}))

    async def _first_run(self, experiment: Experiment, stage: Stage) -> Outcome:
        """A race gets several rounds, and an experiment that its first steps do not settle a second run."""
        steps = experiment.steps[: experiment.quick]
        outcome = await stage.run(self._scenario(experiment, steps))
        if (status := crashes.lone_gateway_status(outcome)) and experiment.plain:
            return await self._examiner.run(self._scenario(experiment, steps, [status]))
        is_whole_run = outcome.run.verdict is Verdict.HELD and not crashes.first_crash(self._map, experiment, outcome)
        if is_whole_run and _needs_the_rest(experiment, outcome):
            return await stage.run(self._scenario(experiment))
        for _ in range(RACE_ROUNDS - 1 if experiment.is_race else 0):
            open_rules = [rule for rule in experiment.rules if not self._why_unjudged(experiment, rule, outcome)]
            is_quiet = not crashes.first_crash(self._map, experiment, outcome)
            if is_quiet and open_rules and all(outcome.value(rule.holds) for rule in open_rules):
                outcome = await stage.run(self._scenario(experiment))
        return outcome

    def _rules(self, experiment: Experiment, outcome: Outcome) -> list[Rule]:
        derived = experiment.rules_from(outcome) if experiment.rules_from else ()
        return [*experiment.rules, *derived, *filter(None, [crashes.shown_trace(experiment, outcome)])]

    def _why_unjudged(self, experiment: Experiment, rule: Rule, outcome: Outcome) -> str:
        result = outcome.value(rule.holds)
        names = expressions.names_in(rule.holds)
        for premise in rule.only_if:
            was_run = all(name in outcome.scope.values for name in expressions.names_in(premise.holds))
            if (was_run or not result) and not outcome.value(premise.holds):
                return premise.otherwise
        for step in (step for step in experiment.steps if step.id in names):
            for answer in outcome.answers.get(step.id, ()):
                if answer.status_code in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.NOT_IMPLEMENTED):
                    return f"`{step.id}` answered {answer.status_code}"
                if answer.is_redirect and answer.status_code != HTTPStatus.NOT_MODIFIED and not result:
                    return f"`{step.id}` was redirected, which is neither a refusal nor an acceptance"
        return "" if result is not None else outcome.run.reason or "the answers lack what the rule reads"

    async def _report_broken(self, experiment: Experiment, outcome: Outcome, broken: list[Rule]) -> None:
        causes = set()
        for rule in broken:
            if rule.cause in causes:
                continue
            if rule.peers:
                self._consensus.vote(experiment, rule, held=False)
            if rule.peers and not rule.peers.only_votes:
                self._consensus.defer(experiment, rule)
                self.deferred.add(experiment)
            elif experiment.is_race and not await self._holds_in_turn(experiment, rule):
                self.skip(experiment, "the same happens when the requests are sent in turn")
            else:
                causes.add(rule.cause)
                await self._file(*await self._shrunk(experiment, rule, outcome))

    async def _file(self, experiment: Experiment, rule: Rule, outcome: Outcome) -> None:
        claim = self._claim(experiment, [rule], is_broken=True, judges=outcome.scenario.judges)
        await self._examiner.conclude(claim, outcome.judging(claim.scenario.expect))

    async def _holds_in_turn(self, experiment: Experiment, rule: Rule) -> bool:
        at_once = self._scenario(experiment)
        outcome = await self._examiner.run(at_once.changed(steps=_in_turn(at_once.steps)), is_replay=True)
        return bool(outcome.value(rule.holds))

    async def _shows_its_effect(self, experiment: Experiment, outcome: Outcome, culprit: Step) -> bool:
        """A read that crashes after an accepted write, as it does after the rightful one, must not hide that write."""
        plain = experiment.plain
        if not plain or plain.is_read or not culprit.is_read:
            return False
        if not any(answer.is_success for answer in outcome.answers.get(plain.id, ())):
            return False
        steps = experiment.steps[: experiment.steps.index(culprit) + 1]
        return await self._crashes_anyway(experiment, steps, outcome.scenario.judges)

    async def _report_crash(self, experiment: Experiment, outcome: Outcome, crashed: crashes.Crashed) -> None:
        """The audit's own load can crash a server, so a crash has to happen again with nothing else going on."""
        culprit, judges = crashed[0], outcome.scenario.judges
        steps = experiment.steps[: experiment.steps.index(culprit) + 1]
        if culprit.together:
            in_turn = replace(experiment, steps=_in_turn(experiment.steps), situation="a repeated request")
            tried = await self._run_alone(in_turn, in_turn.steps, judges)
            if again := crashes.first_crash(self._map, in_turn, tried):
                experiment, outcome, crashed = in_turn, tried, again
        elif not crashes.first_crash(self._map, experiment, await self._run_alone(experiment, steps, judges)):
            self.skip(experiment, "it crashed once, but not when it was sent alone")
            return
        elif await self._crashes_anyway(experiment, steps, judges):
            self.skip(experiment, "it crashes without that too, so something else is at fault")
            return
        about = crashes.about_crash(self._map, self._context.description, experiment, outcome, crashed)
        await self._file(*await self._shrunk(about, about.rules[0], outcome))

    async def _crashes_anyway(self, experiment: Experiment, steps: Sequence[Step], judges: Sequence[int]) -> bool:
        """Without the input on trial. That is no finding, as its test would pass on a server with other data."""
        recipe = experiment.recipe
        if plain := experiment.plain:
            control = replace(experiment, steps=replacing(steps, plain))
        elif experiment.fields:
            plain = step_of(recipe, "response")
            control = replace(experiment, setup=self._map.setup(recipe.given), steps=[plain])
        else:
            return False
        tried = await self._examiner.run(self._scenario(control, judges=judges), is_replay=True)
        crashed = crashes.first_crash(self._map, control, tried)
        if crashed and crashed[0] is plain:
            warning = f"{recipe.operation.key} now crashes on a request that worked earlier in this audit."
            self._examiner.journal.notice("warning", f"{warning} Something stored since then may have broken it.")
        return crashed is not None

    async def _run_alone(self, experiment: Experiment, steps: Sequence[Step], judges: Sequence[int]) -> Outcome:
        alone = self._scenario(replace(experiment, exclusive=True), steps, judges)
        return await self._examiner.run(alone, is_replay=True)

    async def _follow_clean_up(self, outcome: Outcome, stage: Stage) -> None:
        for experiment in crashes.of_clean_up(self._map, outcome):
            if experiment.recipe.key not in self._undone:
                self._undone.add(experiment.recipe.key)
                await self.judge(experiment, stage)

    async def _shrunk(self, experiment: Experiment, rule: Rule, outcome: Outcome) -> tuple[Experiment, Rule, Outcome]:
        """The smallest variant that breaks a rule with the same cause."""
        found, runs = (experiment, rule, outcome), 0
        waiting = list(experiment.smaller()) if experiment.smaller and not self._examiner.has_filed(rule.cause) else []
        while waiting and runs < MAX_SHRINKING_RUNS:
            candidate, runs = waiting.pop(0), runs + 1
            tried = await self._examiner.run(self._scenario(candidate))
            if crashed := crashes.first_crash(self._map, candidate, tried):
                candidate = crashes.about_crash(self._map, self._context.description, candidate, tried, crashed)
            for each in candidate.rules:
                is_same = {each.cause, *each.related} & {rule.cause, *rule.related}
                if is_same and not self._why_unjudged(candidate, each, tried) and not tried.value(each.holds):
                    found = (candidate, each, tried)
                    waiting = list(candidate.smaller() if candidate.smaller else ())
                    break
        return found

    def _scenario(self, experiment: Experiment, steps: Sequence[Step] = (), judges: Sequence[int] = ()) -> Scenario:
        steps = timing.in_time(self._map, experiment.setup, steps or experiment.steps)
        title = rule_title(experiment.recipe.operation.key, experiment.must)
        parts = {"title": title, "setup": experiment.setup, "steps": steps, "exclusive": experiment.exclusive}
        return Scenario.model_validate(parts | {"judges": judges})

    def _claim(
        self, experiment: Experiment, rules: list[Rule], *, is_broken: bool = False, judges: Sequence[int] = ()
    ) -> Claim:
        operation = (rules[0].operation if is_broken else None) or experiment.recipe.operation
        parts = {"title": rule_title(operation.key, experiment.must), "expect": _expectations(rules)}
        scenario = self._scenario(experiment, judges=judges).model_copy(update=parts)
        claim = Claim(scenario=scenario, origin="probe", kind=self._kind, operation=operation.key)
        claim.fields = list(experiment.fields)
        if is_broken:
            (rule,) = rules
            claim.fault, claim.severity = finding_title(rule.fault, operation.key), rule.severity
            claim.cause, claim.related, claim.deciding = rule.cause, list(rule.related), _deciding(rule, scenario)
        return claim


def _expectations(rules: list[Rule]) -> list[Expectation]:
    return [
        Expectation(says=sentence(rule.says), holds=rule.holds, basis=rule.grounds.basis, because=rule.grounds.because)
        for rule in rules
    ]


def _deciding(rule: Rule, scenario: Scenario) -> str:
    steps = {step.id for step in scenario.steps}
    unquoted = re.sub(r"'[^']*'", "", rule.holds)
    return next((name for name in re.findall(r"(?<!\.)\b\w+", unquoted) if name in steps), "")


def _needs_the_rest(experiment: Experiment, quick: Outcome) -> bool:
    unsent = {step.id for step in experiment.steps if step.id not in quick.answers}
    for rule in experiment.rules:
        sources = [rule.holds, *(premise.holds for premise in rule.only_if)]
        if any(unsent & expressions.names_in(source) for source in sources) and not quick.value(rule.holds):
            return True
    return False


def _in_turn(steps: Sequence[Step]) -> list[Step]:
    return [step.changed(together=False) for step in steps]


def _reads_back(experiment: Experiment) -> bool:
    writes = [index for index, step in enumerate(experiment.steps) if not step.is_read]
    later = {step.id for step in experiment.steps[writes[0] :] if step.is_read} if writes else set()
    return experiment.quick is None and any(later & expressions.names_in(rule.holds) for rule in experiment.rules)
