"""The tools that make no claim: they show the description, or send requests and show the answers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from explorer.core.errors import ScenarioError
from explorer.core.text import suggestion
from explorer.llm.prompts import prompt
from explorer.records.model import Check, Verdict
from explorer.scenario.fixture import expand
from explorer.scenario.model import Scenario
from explorer.spec.outline import index, outline
from explorer.tools import inputs, results
from explorer.tools.coverage import coverage_lines

if TYPE_CHECKING:
    from explorer.tools.toolbox import Toolbox

DOCS_ROOM = 6_000


async def describe(toolbox: Toolbox, draft: inputs.Describe) -> str:
    if draft.search:
        return (
            prompt("passages", passages=toolbox.docs.search(draft.search, DOCS_ROOM)) or "The docs say nothing of that."
        )
    if not draft.operations:
        return index(toolbox.operations) or "There is no description. Find the operations with `send`."
    keys = {operation.key for operation in toolbox.operations}
    chosen = [
        operation
        for operation in toolbox.operations
        if any(part == operation.key if part in keys else part in operation.key for part in draft.operations)
    ]
    if not chosen:
        raise ScenarioError(f"No operation matches.{suggestion(draft.operations[0], keys)}")
    judged = coverage_lines(toolbox.journal.entries(Check), {operation.key for operation in chosen})
    ran = [f"Checks run on {line}" for line in judged]
    return "\n".join(
        [outline(chosen), *ran, prompt("passages", passages=toolbox.docs.about(chosen, DOCS_ROOM))]
    ).strip()


async def define_fixture(toolbox: Toolbox, draft: inputs.DefineFixture) -> str:
    fixture = toolbox.drafter.fixture(draft)
    setup = expand(fixture.given, {**toolbox.fixtures, fixture.name: fixture})
    steps = [step.changed(control=True) for step in fixture.steps]
    run = await toolbox.run(Scenario(title=f"The fixture {fixture.name}", setup=setup, steps=steps))
    if run.verdict is not Verdict.HELD:
        raise ScenarioError(f"The fixture `{fixture.name}` does not work: {run.reason}")
    toolbox.define(fixture)
    own = [exchange for exchange in run.exchanges if exchange.purpose == "step"]
    shown = results.exchange_lines(own, results.SHORT_BODY)
    if opened := await toolbox.probes.extend(fixture) if toolbox.probes else "":
        toolbox.teacher.note_opened()
    return "\n".join(filter(None, [f"Fixture `{fixture.name}` works.", *shown, opened]))


async def send(toolbox: Toolbox, draft: inputs.Send) -> str:
    lines = []
    for label in draft.show:
        if label.startswith("F"):
            lines += results.finding_lines(toolbox.journal.store.finding(label))
        else:
            exchanges = toolbox.claims.labelled(label).result.outcome.run.exchanges
            lines += [label, *results.exchange_lines(exchanges, results.LONG_BODY)]
    if draft.steps or not draft.show:
        run = await toolbox.run(toolbox.drafter.look(draft, draft.steps))
        own = [exchange for exchange in run.exchanges if exchange.purpose == "step"]
        lines += results.exchange_lines(own, results.LONG_BODY, description=toolbox.context.description)
        lines += [f"Stopped: {run.reason}"] if run.reason else []
    return "\n".join(lines)
