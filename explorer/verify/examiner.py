"""Runs claims. A violation that reproduces on fresh data is filed, once for each cause."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from http import HTTPStatus

from explorer.core.errors import ApiDownError
from explorer.core.failures import line_at_fault
from explorer.records import trial
from explorer.records.model import Check, Claim, Decision, Exchange, Finding, Proof, Status, Verdict
from explorer.runner.execution import Execution
from explorer.runner.runner import Outcome, Runner
from explorer.scenario.model import DROPPED, Scenario
from explorer.verify import identity
from explorer.verify.crashing import with_crash_guard
from explorer.verify.memory import Memory
from explorer.verify.shrinking import shrink

REPLAYS = 3
RACE_ATTEMPTS = 6  # rounds in which a race must show for the first time
RACE_REPLAYS = 10
MAX_RACE_REPLAYS = 40  # for one that shows about every second time, where a gate could go either way
CLEAR_LEAD = 6  # more rounds of one outcome than of the other
MAX_SIGHTINGS = 100
RETRY_PAUSES = (0.2, 1.0, 4.0)
MAX_OUTAGES = 12  # runs in a row, over all claims, that may find the API unavailable before the audit gives up


@dataclass(frozen=True)
class Examined:
    claim: Claim
    outcome: Outcome
    check: Check
    finding: Finding | None = None
    is_new: bool = False
    was_rejected: bool = False  # what it found, in an earlier audit

    @property
    def is_judged(self) -> bool:
        return self.check.verdict.is_judged


@dataclass(frozen=True)
class Replay:
    """`evidence` is a violated run, if there was one."""

    seen: int
    rounds: int
    evidence: Outcome | None
    last: Outcome

    def convinces(self, scenario: Scenario) -> bool:
        return self.seen > 0 if scenario.is_race else self.seen == REPLAYS


class Examiner:
    def __init__(self, runner: Runner, memory: Memory | None = None) -> None:
        self.memory = memory or Memory()
        self.runner = runner
        self.context = runner.context
        self.journal = runner.context.journal
        filed = [finding for finding in self.journal.findings() if finding.status is not Status.WITHDRAWN]
        self._filed = {key: finding.id for finding in filed for key in finding.fingerprints}
        self._lines = {key: each.line_at_fault for each in filed if each.line_at_fault for key in each.fingerprints}
        self._filing: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._outages = 0
        self.known_to_bring_down: set[str | None] = set()  # the operations of findings that took a restart

    async def examine(self, claim: Claim, shared: Execution | None = None) -> Examined:
        """Only the first run may use `shared` set-up; replays make their own."""
        outcome = await self.run(claim.scenario, shared)
        for _ in range(RACE_ATTEMPTS - 1 if claim.scenario.is_race else 0):
            if outcome.run.verdict is Verdict.HELD:
                outcome = await self.run(claim.scenario, shared)
        return await self.conclude(claim, outcome)

    async def conclude(self, claim: Claim, outcome: Outcome) -> Examined:
        """Record the outcome of a claim's first run, reproducing and filing it if it is a violation."""
        line = await self._line_at_fault(claim, outcome)
        run = outcome.run
        exchange = trial.decisive(claim.scenario, run)
        operation = claim.operation or (exchange and (exchange.operation or _request_line(exchange)))
        check = Check(
            title=claim.scenario.title,
            verdict=run.verdict,
            origin=claim.origin,
            kind="race" if claim.scenario.is_race else claim.kind,
            operation=operation or None,
            item=claim.item,
            reason=run.reason,
            fields=claim.fields,
            is_system=len({e.operation for e in run.exchanges if e.purpose == "step"}) > 1,
        )
        finding, is_new = None, False
        prints = identity.fingerprints(claim, run, check.operation or "") if run.violations else []
        prints = self._grouped_by(line, prints)
        ruling = self.memory.ruling_on(prints)
        was_rejected = bool(ruling and ruling.status == "rejected")
        if ruling and was_rejected:
            check.verdict, check.reason = Verdict.HELD, f"what it found was rejected earlier: {ruling.reason}"
            self.journal.notice("info", f"Not raised again, as it was rejected ({ruling.reason}): {ruling.title}")
        elif run.verdict is Verdict.VIOLATED:
            earlier = (
                [ruling.fingerprint, *ruling.aliases] if ruling else [self.memory.undecided.get(prints[0], prints[0])]
            )
            prints = self._grouped_by(line, [*earlier, *prints])
            finding, is_new = await self._file_once(claim, outcome, check, prints, line)
            check.finding = finding.number if finding else None
            if finding and any(each.aftermath for each in run.exchanges):
                self.known_to_bring_down |= {each.operation for each in run.exchanges if each.purpose == "step"}
            if not finding:
                check.verdict, check.reason = Verdict.BLOCKED, "violated once, but not on every replay with fresh data"
        elif run.verdict is Verdict.HELD and claim.scenario.is_race:
            check.reason = f"no race observed in {RACE_ATTEMPTS} rounds"
        if run.verdict is Verdict.HELD and claim.scenario.expect:
            self.journal.put(_proof(claim, outcome, check))
        self.journal.record(check)
        return Examined(claim, outcome, check, finding, is_new, was_rejected)

    async def _line_at_fault(self, claim: Claim, first: Outcome) -> str:
        """For a claim that a server error broke. Only a run alone shows whose traceback is in the log."""
        if not (first.run.violations and self._is_logged(first)):
            return ""
        alone = await self.run(claim.scenario, is_replay=True, alone=True)
        traces = [exchange.traceback for exchange in alone.run.exchanges if exchange.purpose == "step"]
        return line_at_fault(next(filter(None, traces), "")) if alone.run.violations else ""

    def _is_logged(self, outcome: Outcome) -> bool:
        statuses = [exchange.status or 0 for exchange in outcome.run.exchanges if exchange.purpose == "step"]
        return self.runner.client.supervision.is_on and max(statuses, default=0) >= HTTPStatus.INTERNAL_SERVER_ERROR

    def _grouped_by(self, line: str, prints: list[str]) -> list[str]:
        """One line is one finding. A mere likeness to a finding at another line counts for nothing."""
        if line:
            related = [key for key in prints[1:] if self._lines.get(key, line) == line]
            prints = [prints[0], identity.fingerprint_of(f"line {line}"), *related]
        return list(dict.fromkeys(prints))

    async def run(
        self, scenario: Scenario, shared: Execution | None = None, *, is_replay: bool = False, alone: bool = False
    ) -> Outcome:
        """One run, begun anew if the API was unavailable. No single write is ever sent twice."""
        for pause in (*RETRY_PAUSES, None):
            outcome = await self.runner.run(scenario, shared, is_replay=is_replay, alone=alone)
            self._outages = self._outages + 1 if outcome.unavailable and not scenario.is_race else 0
            if self._outages > MAX_OUTAGES * self.context.config.workers:
                raise ApiDownError(f"The API stayed unavailable ({outcome.run.reason}). Check it, then resume.")
            if not outcome.unavailable or outcome.run.violations or pause is None:
                break
            with suppress(TimeoutError):
                await asyncio.wait_for(self.context.budget.stopped.wait(), pause)
        return outcome

    async def replay(self, scenario: Scenario, *, alone: bool = False) -> Replay:
        seen, evidence = 0, None
        for rounds in range(1, (MAX_RACE_REPLAYS if scenario.is_race else REPLAYS) + 1):
            outcome = await self.run(scenario, is_replay=True, alone=alone)
            if outcome.run.verdict is Verdict.VIOLATED:
                seen, evidence = seen + 1, outcome
            elif not scenario.is_race:
                break
            if _is_settled(seen, rounds):
                break
        return Replay(seen, rounds, evidence, outcome)

    def has_filed(self, cause: str) -> bool:
        return identity.fingerprint_of(cause) in self._filed

    def withdraw(self, finding: Finding, reason: str) -> None:
        self.journal.decide(finding, Decision(status=Status.WITHDRAWN, reason=reason))
        self._filed = {key: name for key, name in self._filed.items() if name != finding.id}

    async def _file_once(
        self, claim: Claim, first: Outcome, check: Check, prints: list[str], line: str
    ) -> tuple[Finding | None, bool]:
        async with AsyncExitStack() as filing:
            for key in sorted(set(prints)):
                await filing.enter_async_context(self._filing[key])
            prints = self._grouped_by(line, prints)  # again, as another may have been filed meanwhile
            if known := next((self._filed[key] for key in prints if key in self._filed), None):
                return self._add_sighting(known, prints, claim.fault or claim.scenario.title), False
            judged = with_crash_guard(claim.scenario, first, self.context.api_map.crashes)
            whole = claim.scenario.changed(expect=judged)
            small = shrink(claim.scenario, judged)
            for scenario in [small] if small == whole else [small, whole]:
                replay = await self.replay(scenario, alone=self._is_logged(first))
                if replay.evidence and replay.convinces(scenario):
                    break
            else:
                return None, False
            self._lines |= dict.fromkeys(prints, line) if line else {}
            return self.file(claim, check, replay, prints, line), True

    def file(self, claim: Claim, check: Check, replay: Replay, prints: list[str], line: str = "") -> Finding:
        """A known bug needs no second review, but one that has come back after a fix does."""
        assert replay.evidence
        before, after = len(claim.scenario.all_steps), len(replay.evidence.scenario.all_steps)
        ruling = self.memory.ruling_on(prints)
        finding = Finding(
            title=claim.fault or _title(replay.evidence),
            operation=check.operation or "",
            severity="high" if any(each.aftermath for each in replay.evidence.run.exchanges) else claim.severity,
            kind=check.kind,
            origin=claim.origin,
            fingerprint=prints[0],
            aliases=prints[1:],
            item=claim.item,
            scenario=replay.evidence.scenario,
            evidence=replay.evidence.run,
            seen=replay.seen,
            rounds=replay.rounds,
            line_at_fault=line,
            known=bool(ruling and not ruling.fixed),
            shrunk_from=before if after < before else None,
            deciding=claim.deciding,
        )
        finding.precedent = None if finding.known else self.memory.precedent_for(finding)
        self.journal.file(finding)
        self._filed |= dict.fromkeys(prints, finding.id)
        return self.journal.decide(finding, Decision(status=Status.CONFIRMED)) if finding.known else finding

    def _add_sighting(self, name: str, prints: list[str], title: str) -> Finding:
        """A bug that was confirmed in any of its places is known, whichever place this audit met first."""
        finding, ruling = self.journal.store.finding(name), self.memory.ruling_on(prints)
        if prints[0] not in finding.fingerprints:
            finding.aliases.append(prints[0])
        is_newly_known = bool(ruling and not ruling.fixed) and not finding.decisions
        finding.known |= is_newly_known
        if title not in (finding.title, finding.scenario.title, *finding.also) and len(finding.also) < MAX_SIGHTINGS:
            finding.also.append(title)
        self.journal.store.save_finding(finding)
        return self.journal.decide(finding, Decision(status=Status.CONFIRMED)) if is_newly_known else finding


def _is_settled(seen: int, rounds: int) -> bool:
    """Whether a race plainly shows in more, or in fewer, than half of its rounds."""
    lead = abs(2 * seen - rounds)
    return seen == rounds == REPLAYS + 2 or (rounds >= RACE_REPLAYS and lead >= CLEAR_LEAD)


def _proof(claim: Claim, outcome: Outcome, check: Check) -> Proof:
    """The whole scenario, although a first run may skip its controls, with the undo steps that were worked out."""
    ran = {step.id: step for step in outcome.scenario.all_steps}
    parts = {part: [ran.get(step.id, step) for step in getattr(claim.scenario, part)] for part in ("setup", "steps")}
    proven = claim.model_copy(
        update={
            "scenario": claim.scenario.model_copy(update={**parts, "succeeds": outcome.scenario.succeeds}),
            "operation": check.operation,
        }
    )
    on_trial = {step.id for step in claim.scenario.steps if not step.control}
    return Proof(claim=proven, exchanges=[e.number for e in outcome.run.exchanges if e.step in on_trial])


def _request_line(exchange: Exchange) -> str:
    return f"{exchange.method} {exchange.target.partition('?')[0]}"


def _title(outcome: Outcome) -> str:
    scenario, run = outcome.scenario, outcome.run
    exchange = trial.decisive(scenario, run)
    if not exchange or scenario.is_race or not trial.is_about_status(run.violations[0].expectation):
        return scenario.title
    if any(step.id == exchange.step and (step.each or step.follow) for step in scenario.steps):
        return scenario.title  # the status of its first request may not be the wrong one
    return f"{scenario.title.rstrip('.')} (got {'no answer' if exchange.status == DROPPED else exchange.status})"
