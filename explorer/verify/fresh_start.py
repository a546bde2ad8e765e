"""The end of an audit of a server that explorer starts: what brought it down, and which findings show on a new one."""

from __future__ import annotations

import json
from collections.abc import Callable

from explorer.client.supervision import Incident, Witness
from explorer.records.events import Phase
from explorer.records.model import Claim, Finding, Status, TrailStep, Verdict
from explorer.records.trails import steps_of
from explorer.scenario.model import Expectation, Scenario, Step
from explorer.spec.mismatches import operation_of
from explorer.verify.crashing import NO_CRASH, does_not_crash
from explorer.verify.examiner import MAX_RACE_REPLAYS, Examiner

MAX_SUSPECTS = 300  # over all incidents
WITNESS = "afterwards"


class FreshStart:
    def __init__(self, examiner: Examiner, withdraw: Callable[[Finding, str], None]) -> None:
        self._withdraw = withdraw
        self._examiner = examiner
        self._journal = examiner.journal
        self._supervision = examiner.runner.client.supervision
        self._tried: dict[str, bool] = {}  # whether each trail brought the server down

    async def run(self) -> None:
        server, incidents = self._supervision.server, list(self._supervision.incidents)
        waiting = [each for each in self._journal.findings() if each.stands and each.shows_fresh is None]
        if not (server and (incidents or waiting)):
            return
        self._journal.announce(Phase("confirming on a fresh start", 0, len(waiting)))
        await self._examiner.runner.cleanup.sweep()
        await server.restart()
        for done, finding in enumerate(waiting):
            self._journal.announce(Phase("confirming on a fresh start", done, len(waiting)))
            await self._confirm(finding)
        for incident in incidents:
            await self._find_culprit(incident)

    async def _confirm(self, finding: Finding) -> None:
        """One that needs what the audit left behind would make a test that passes."""
        for _ in range(MAX_RACE_REPLAYS if finding.scenario.is_race else 1):
            outcome = await self._examiner.run(finding.scenario, is_replay=True)
            if outcome.run.verdict is not Verdict.HELD:
                break
        if not outcome.run.verdict.is_judged:
            return
        finding = self._journal.store.finding(finding.id)
        finding.shows_fresh = outcome.run.verdict is Verdict.VIOLATED
        self._journal.file(finding)
        if not finding.shows_fresh and finding.status is Status.OPEN:
            self._withdraw(finding, "it did not show on a fresh start")
            self._journal.notice("warning", f"{finding.id} did not show on a fresh start: {finding.title}")

    async def _find_culprit(self, incident: Incident) -> None:
        """The earliest step after which the server is down, since later ones only suffer from it."""
        for suspect in incident.suspects:
            trail = self._journal.store.trail(suspect.trail)
            for length in range(1, len(trail) + 1):
                if await self._brings_down(trail[:length], incident.witness):
                    return

    async def _brings_down(self, trail: list[TrailStep], witness: Witness) -> bool:
        key = json.dumps([entry.step.as_data() for entry in trail], default=str)
        if key not in self._tried and len(self._tried) < MAX_SUSPECTS:
            claim = self._claim_against(trail, witness)
            outcome = await self._examiner.run(claim.scenario, is_replay=True)
            self._tried[key] = bool(outcome.run.violations) and any(each.aftermath for each in outcome.run.exchanges)
            if self._tried[key] and claim.operation not in self._examiner.known_to_bring_down:
                await self._examiner.conclude(claim, outcome)
        return self._tried.get(key, False)

    def _claim_against(self, trail: list[TrailStep], witness: Witness) -> Claim:
        described = operation_of(trail[-1].step, self._examiner.context.description)
        operation = described.key if described else trail[-1].step.request
        setup, steps = steps_of(trail)
        after = Step(id=WITNESS, actor=witness.actor, request=f"GET {witness.path}")
        expect = [
            Expectation(says=NO_CRASH, holds=does_not_crash(steps[-1], None), basis="http"),
            Expectation(says="The server goes on working", holds=does_not_crash(after, None), basis="http"),
        ]
        title = f"{operation} must leave the server working"
        return Claim(
            scenario=Scenario(title=title, setup=setup, steps=[*steps, after], expect=expect, exclusive=True),
            origin="probe",
            kind="response",
            severity="high",
            operation=operation,
            fault=f"The server stops working until it is restarted ({operation})",
            cause=f"restart after {operation}",
        )
