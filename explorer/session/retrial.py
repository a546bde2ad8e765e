"""Going back to the API from a review: replays, changed expectations, and logged requests made into claims."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pydantic import ValidationError

from explorer.client.client import open_client
from explorer.client.connecting import require_api
from explorer.core.errors import InputError
from explorer.core.text import problems
from explorer.discover.draft import drafted_context
from explorer.records.model import Exchange, TrailStep, Verdict
from explorer.runner.runner import Runner
from explorer.scenario.model import Expectation, Scenario
from explorer.spec.model import Description
from explorer.store.journal import Journal
from explorer.tools.drafts import status_expectation
from explorer.verify.examiner import Examiner, Replay

RESPONSE = "response"


@asynccontextmanager
async def examiner_for(journal: Journal, description: Description) -> AsyncIterator[Examiner]:
    """An examiner outside any budget, so that it works while the audit is paused and after it has ended."""
    async with open_client(drafted_context(journal.session.config, description, journal)) as client:
        await require_api(client)
        yield Examiner(Runner(client))


def describe(replay: Replay) -> str:
    if replay.seen:
        return f"The bug showed in {replay.seen} of {replay.rounds} replays."
    if replay.last.run.verdict is not Verdict.HELD:
        return f"It could not be judged: {replay.last.run.reason}"
    return f"No race showed in {replay.rounds} rounds." if replay.last.scenario.is_race else "It holds now."


def restated(scenario: Scenario, index: int, says: str, holds: str) -> Scenario:
    expectations = list(scenario.expect)
    expectations[index] = expectations[index].model_copy(update={"says": says.strip() or holds, "holds": holds.strip()})
    try:
        return scenario.changed(expect=expectations)
    except ValidationError as error:
        raise InputError(problems(error)) from None


def from_trail(exchange: Exchange, trail: list[TrailStep], should: str) -> Scenario:
    """The request with the steps that led to it, since the data that it named is long gone."""
    if not trail:
        raise InputError("That request was a login, a look-up or clean-up. Choose one that a scenario sent.")
    names = {RESPONSE: f"earlier_{RESPONSE}", trail[-1].step.id: RESPONSE}
    *earlier, last = [entry.step.renamed(names) for entry in trail]
    setup = earlier[: next((i for i, entry in enumerate(trail[:-1]) if not entry.is_setup), len(earlier))]
    subject = exchange.operation or f"{exchange.method} {exchange.target}"
    if re.fullmatch(r"(\d(\d\d|xx)\b[\s,]*(or)?\s*)+", should := should.strip(), re.IGNORECASE):
        codes = re.findall(r"\d\w\w", should)
        expectation, title = (
            status_expectation(last, codes, "assumption"),
            f"{subject} must answer {' or '.join(codes)}",
        )
    else:
        expectation, title = Expectation(says=should, holds=should), f"{subject} must satisfy {should}"
    steps = [*earlier[len(setup) :], last.changed(control=False)]
    try:
        return Scenario(title=title[:300], setup=setup, steps=steps, expect=[expectation])
    except ValidationError as error:
        advice = f"Give a status such as 404, or an expression such as {RESPONSE}['total'] == 5."
        raise InputError(f"{problems(error)} {advice}") from None
