"""A contest run in turn or at once, claiming nothing, and what came of it."""

from __future__ import annotations

from dataclasses import dataclass

from explorer.apimap.model import Resource
from explorer.client.messages import Response
from explorer.core.json_paths import JsonPath, value_at
from explorer.probes.prober import Probe, Prober, answer_to, crashed
from explorer.probes.races.contests import RACERS, Contest
from explorer.probes.races.gauges import Meter, meters_in, reading
from explorer.records.model import Verdict
from explorer.scenario.model import Step

DECIMALS = 6


@dataclass(frozen=True)
class Tally:
    answers: list[Response]
    levels: dict[str, dict[Meter, float]]  # by moment: before, between (after the first request) and after

    @property
    def successes(self) -> list[Response]:
        return [answer for answer in self.answers if answer.is_success]

    @property
    def crash(self) -> Response | None:
        return next(filter(crashed, self.answers), None)

    @property
    def only_first_succeeded(self) -> bool:
        return self.successes == self.answers[:1]

    def moves(self, until: str) -> dict[Meter, float]:
        start, end = self.levels["before"], self.levels[until]
        return {meter: round(end[meter] - start[meter], DECIMALS) for meter in start if meter in end}

    def identities(self, path: JsonPath) -> set[str]:
        return {str(value_at(answer.data, path)) for answer in self.successes}

    def identity_path(self, resource: Resource) -> JsonPath | None:
        """Where every success names the record that it made."""
        paths = [handle.path for handle in resource.handles[:1] if handle.path is not None]
        return next((p for p in paths if all(value_at(a.data, p) is not None for a in self.successes)), None)


async def in_turn(prober: Prober, contest: Contest) -> Tally | None:
    """Two requests show a limit. A counter takes as many as will race, since it may stop at a ceiling."""
    rest = contest.sends("again", RACERS - 1 if contest.gauges else 1, skip=1)
    return await _tally(
        prober, contest, [*contest.sends("first", control=True), *reading(contest.gauges, "between"), *rest]
    )


async def at_once(prober: Prober, contest: Contest) -> Tally | None:
    return await _tally(prober, contest, contest.sends("racers", RACERS, together=True))


async def _tally(prober: Prober, contest: Contest, middle: list[Step]) -> Tally | None:
    steps = [*reading(contest.gauges, "before"), *middle, *reading(contest.gauges, "after")]
    operation = contest.recipe.operation
    outcome = await prober.run(scenario := contest.scenario(f"{operation.key} with {contest.rivals}", steps))
    if not scenario.is_race:
        await prober.report_crash(Probe(operation, "state", scenario, "", "a repeated request", cause=""), outcome)
    if outcome.run.verdict is not Verdict.HELD:
        return None
    levels = {
        moment: {
            meter: level
            for gauge in contest.gauges
            if (answer := answer_to(outcome, f"{gauge.id}_{moment}")) and answer.is_success
            for meter, level in meters_in(gauge.id, answer.data)
        }
        for moment in ("before", "between", "after")
    }
    return Tally([answer for step in middle if not step.is_read for answer in outcome.answers[step.id]], levels)
