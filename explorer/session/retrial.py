"""Going back to the API from a review: replays and changed expectations."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pydantic import ValidationError

from explorer.client.client import open_client
from explorer.client.fetching import require_api
from explorer.core.errors import InputError
from explorer.core.text import problems
from explorer.discover.draft import drafted_context
from explorer.records.model import Verdict
from explorer.runner.runner import Runner
from explorer.scenario.model import Scenario
from explorer.spec.model import Description
from explorer.store.journal import Journal
from explorer.verify.examiner import Examiner, Replay
from explorer.verify.remembering import recall


@asynccontextmanager
async def examiner_for(journal: Journal, description: Description) -> AsyncIterator[Examiner]:
    """An examiner outside any budget, so that it works while the audit is paused and after it has ended."""
    async with open_client(drafted_context(journal.session.config, description, journal)) as client:
        await require_api(client)
        yield Examiner(Runner(client), recall(journal))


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
