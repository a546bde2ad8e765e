"""Running a saved scenario often enough to say whether it passes, fails, or no longer tests anything."""

from __future__ import annotations

import re
from dataclasses import dataclass

from explorer.core.errors import ApiDownError
from explorer.export.module import rounds_to_show
from explorer.export.scenario_files import ScenarioFile
from explorer.records import trial
from explorer.records.model import Verdict
from explorer.runner.runner import Outcome
from explorer.scenario.model import Scenario
from explorer.spec.mismatches import Mismatch, mismatches
from explorer.spec.model import Description
from explorer.verify.crashing import unexpected_crash
from explorer.verify.examiner import RACE_ATTEMPTS, REPLAYS, Examiner

PASS, FAIL = "P", "F"
ROUNDS_IF_FLAKY = 10
MAX_UNJUDGED = 2  # so that one hiccup in set-up does not make a test stale

_ABOUT_ACCESS = (401, 403)
_ABOUT_INPUT = (400, 422)


@dataclass(frozen=True)
class Trial:
    """`marks` has a letter for each round that could be judged. Without any, `reason` says what is broken."""

    marks: str
    reason: str
    last: Outcome

    @property
    def is_stale(self) -> bool:
        return not self.marks


async def run_trial(examiner: Examiner, file: ScenarioFile, *, was_flaky: bool = False) -> Trial:
    aged = aged_parts(file, examiner.context.description)
    is_race, rounds = file.scenario.is_race, _rounds(file, was_flaky)
    marks, observed, broken = "", "", list[str]()
    while True:
        outcome = await examiner.run(file.scenario)
        if outcome.unavailable and not outcome.run.violations:
            raise ApiDownError(f"The API is unavailable ({outcome.run.reason}). Check it, then recheck again.")
        if reason := _why_stale(file, outcome, aged):
            broken.append(reason)
        elif outcome.run.violations:
            violation = outcome.run.violations[0]
            marks, observed = marks + FAIL, f"{violation.expectation.says}: {', '.join(violation.observed)}"
        elif crashed := unexpected_crash(file.scenario, outcome, examiner.context.api_map.crashes):
            marks, observed = marks + FAIL, f"step `{crashed}` now crashes, which is no fix"
        else:
            marks += PASS
        if is_race and observed:
            return Trial(FAIL, observed, outcome)
        if len(marks) == rounds or len(broken) >= MAX_UNJUDGED + len(marks):
            break
    if len(marks) < rounds and not observed:  # too few rounds to call it fixed
        return Trial("", broken[-1], outcome)
    return Trial(PASS if is_race else marks, observed, outcome)


def aged_parts(file: ScenarioFile, description: Description) -> list[Mismatch]:
    """The mismatches with today's description that the scenario did not have when it was written."""
    if file.deliberate is None:
        return []
    return [found for found in mismatches(file.scenario, description) or () if str(found) not in file.deliberate]


def is_about(file: ScenarioFile, name: str) -> bool:
    """Whether the titles or the expectations name a field."""
    said = [file.title, file.scenario.title, *(text for e in file.scenario.expect for text in (e.says, e.holds))]
    return any(re.search(rf"(?<![\w/{{]){re.escape(name)}(?!\w)", text, re.IGNORECASE) for text in said)


def _rounds(file: ScenarioFile, was_flaky: bool) -> int:
    if file.scenario.is_race and not file.fingerprint:
        return RACE_ATTEMPTS
    if file.scenario.is_race or file.seen < file.rounds:
        return rounds_to_show(file.seen, file.rounds)
    return ROUNDS_IF_FLAKY if was_flaky else REPLAYS


def _why_stale(file: ScenarioFile, outcome: Outcome, aged: list[Mismatch]) -> str:
    """A refusal of an aged request proves nothing, whether the scenario wanted one or not."""
    run = outcome.run
    for mismatch in aged:
        answers = outcome.answers.get(mismatch.step, [])
        refused = [a.status_code for a in answers if a.is_client_error and a.status_code not in _ABOUT_ACCESS]
        is_moot = mismatch.kind == "sends" and run.violations and is_about(file, mismatch.name)
        if (refused and len(refused) == len(answers)) or (answers and is_moot):
            how = "is now required" if mismatch.kind == "lacks" else "is no longer described"
            got = answers[0].status_code
            return f"step `{mismatch.step}` {mismatch.kind} `{mismatch.label}`, which {how}, and got {got}"
    if run.verdict in (Verdict.BLOCKED, Verdict.ERROR) or _is_refused_like_its_control(file.scenario, outcome):
        return run.reason
    return ""


def _is_refused_like_its_control(scenario: Scenario, outcome: Outcome) -> bool:
    """This shows a change that the description does not tell of."""
    on_trial = trial.decisive(scenario, outcome.run)
    if not (outcome.run.reason and on_trial and on_trial.status in _ABOUT_INPUT):
        return False
    controls = {step.id for step in scenario.steps if step.control}
    return any(e.step in controls and e.status == on_trial.status for e in outcome.run.exchanges)
