"""The tools themselves. None can confirm a finding, reach a file or name another host."""

from __future__ import annotations

import copy
import inspect
import re
from collections import ChainMap, Counter
from collections.abc import Awaitable, Callable, MutableMapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import ValidationError

from explorer.core.errors import InputError, ScenarioError
from explorer.core.text import counted, one_line, problems, suggestion
from explorer.llm.conversation import ToolSpec
from explorer.llm.prompts import prompt
from explorer.records.model import Check, Claim, Exchange, Finding, ItemStatus, Run, Status, Verdict
from explorer.scenario.fixture import Fixture, expand
from explorer.scenario.model import Scenario
from explorer.spec.outline import index, outline
from explorer.store.docs import Docs
from explorer.tools import inputs, results
from explorer.tools.agenda import Agenda
from explorer.tools.drafts import Drafter, with_sources
from explorer.tools.salvage import read_sound_cases
from explorer.tools.steering import Steering
from explorer.verify.examiner import Examined, Examiner

MAX_RESULT = 40_000
DOCS_ROOM = 6_000

Build = Callable[[], Scenario]

INPUTS: dict[str, type[inputs.Input]] = {
    "describe": inputs.Describe,
    "fixture": inputs.DefineFixture,
    "send": inputs.Send,
    "check": inputs.CheckScenario,
    "vary": inputs.Vary,
    "withdraw": inputs.Withdraw,
    "skip": inputs.Skip,
}


@dataclass(frozen=True)
class Output:
    text: str
    is_error: bool = False


def tool_specs() -> list[ToolSpec]:
    return [
        ToolSpec(
            name=name, description=" ".join((inspect.getdoc(kind) or "").split()), input_schema=inputs.schema_of(kind)
        )
        for name, kind in INPUTS.items()
    ]


class Toolbox:
    def __init__(self, examiner: Examiner, agenda: Agenda, steering: Steering | None = None) -> None:
        self.docs = Docs.read(examiner.context.config.docs, examiner.context.secrets.mask)
        self.steering = steering or Steering()
        self.examiner = examiner
        self.agenda = agenda
        self.context = examiner.context
        self.journal = examiner.journal
        self.operations = self.context.description.covered_by(self.context.config)
        self._shared_fixtures = self.context.api_map.fixtures
        self._shared_fixtures.update((fixture.name, fixture) for fixture in self.journal.entries(Fixture))
        self.fixtures: MutableMapping[str, Fixture] = self._shared_fixtures
        self.probe_further: Callable[[Fixture], Awaitable[list[str]]] | None = None
        self.unjudged: list[str] = []  # claims that got no verdict, until the model has been reminded of them
        self._responses: dict[str, list[Exchange]] = {}

    @property
    def claims_made(self) -> int:
        return len(self._responses)

    def beside(self) -> Toolbox:
        """For another conversation. It sees the shared fixtures, but one that it redefines stays its own."""
        other = copy.copy(self)
        other.fixtures = ChainMap({}, self._shared_fixtures)
        other.unjudged, other._responses = [], {}
        return other

    async def examine(self, claim: Claim) -> Examined:
        """Run a model-written claim, and count it towards its item."""
        await self.steering.clear(claim.scenario)
        self.agenda.record(result := await self.examiner.examine(claim))
        return result

    def retract(self, finding: Finding, reason: str, instead: Finding | None = None) -> None:
        self.examiner.withdraw(finding, reason)
        self.agenda.withdraw(finding, instead)

    @property
    def _drafter(self) -> Drafter:
        return Drafter(self.fixtures, self.context.config.default_actor)

    async def call(self, name: str, arguments: Any) -> Output:
        """Run a tool. A malformed call comes back as an error that the model can fix."""
        tools: dict[str, Callable[[Any], Awaitable[str]]] = {
            "describe": self._describe,
            "fixture": self._fixture,
            "send": self._send,
            "check": self._check,
            "vary": self._vary,
            "withdraw": self._withdraw,
            "skip": self._skip,
        }
        try:
            if name not in tools:
                raise ScenarioError(f"There is no tool `{name}`.{suggestion(name, tools)}")
            if not isinstance(arguments, dict):
                raise ScenarioError("The input must be one JSON object.")
            draft, left_out = read_sound_cases(INPUTS[name], arguments)
            output = Output(left_out + await tools[name](draft))
        except ValidationError as error:
            keys = [field.alias or key for key, field in INPUTS[name].model_fields.items()]
            output = Output(f"Not run. {problems(error, keys)}", is_error=True)
        except (ScenarioError, InputError) as error:
            output = Output(f"Not run. {error}", is_error=True)
        text = self.context.secrets.mask(output.text)
        cut = f"{text[:MAX_RESULT]}\n[Cut short. Ask for less at once.]" if len(text) > MAX_RESULT else text
        return Output(cut, output.is_error)

    async def _run(self, scenario: Scenario) -> Run:
        await self.steering.clear(scenario)
        return (await self.examiner.run(scenario)).run

    async def _describe(self, draft: inputs.Describe) -> str:
        if draft.search:
            return (
                prompt("passages", passages=self.docs.search(draft.search, DOCS_ROOM))
                or "The docs say nothing of that."
            )
        if not draft.operations:
            return index(self.operations) or "There is no description. Find the operations with `send`."
        keys = {operation.key for operation in self.operations}
        chosen = [
            operation
            for operation in self.operations
            if any(part == operation.key if part in keys else part in operation.key for part in draft.operations)
        ]
        if not chosen:
            raise ScenarioError(f"No operation matches.{suggestion(draft.operations[0], keys)}")
        checks = Counter((check.operation, check.kind) for check in self.journal.entries(Check))
        covered = {
            operation.key: ", ".join(f"{n} {kind}" for (key, kind), n in checks.items() if key == operation.key)
            for operation in chosen
        }
        ran = [f"Checks run on {key}: {text}" for key, text in covered.items() if text]
        return "\n".join(
            [outline(chosen), *ran, prompt("passages", passages=self.docs.about(chosen, DOCS_ROOM))]
        ).strip()

    async def _fixture(self, draft: inputs.DefineFixture) -> str:
        fixture = self._drafter.fixture(draft)
        setup = expand(fixture.given, {**self.fixtures, fixture.name: fixture})
        steps = [step.changed(control=True) for step in fixture.steps]
        run = await self._run(Scenario(title=f"The fixture {fixture.name}", setup=setup, steps=steps))
        if run.verdict is not Verdict.HELD:
            raise ScenarioError(f"The fixture `{fixture.name}` does not work: {run.reason}")
        self.fixtures[fixture.name] = fixture
        if self._shared_fixtures.setdefault(fixture.name, fixture) is fixture:
            self.journal.put(fixture, key=fixture.name)
        own = [exchange for exchange in run.exchanges if exchange.purpose == "step"]
        shown = results.exchange_lines(own, results.SHORT_BODY)
        return "\n".join([f"Fixture `{fixture.name}` works.", *shown, *await self._probe(fixture)])

    async def _probe(self, fixture: Fixture) -> list[str]:
        before = {finding.id for finding in self.journal.findings()}
        if not self.probe_further or not (opened := await self.probe_further(fixture)):
            return []
        found = [f"{finding.id} {finding.title}" for finding in self.journal.findings() if finding.id not in before]
        return [f"It let the probes cover {', '.join(opened)}. They found: {'; '.join(found) or 'nothing'}."]

    async def _send(self, draft: inputs.Send) -> str:
        lines = []
        for label in draft.show:
            if label not in self._responses:
                raise ScenarioError(f"There is no claim {label}.")
            lines += [label, *results.exchange_lines(self._responses[label], results.LONG_BODY)]
        if draft.steps or not draft.show:
            run = await self._run(self._drafter.look(draft, draft.steps))
            lines += results.exchange_lines([e for e in run.exchanges if e.purpose == "step"], results.LONG_BODY)
            lines += [f"Stopped: {run.reason}"] if run.reason else []
        return "\n".join(lines)

    async def _check(self, draft: inputs.CheckScenario) -> str:
        if not draft.cases:
            return await self._claim(draft, partial(self._drafter.check, draft, None), draft.title)
        return "\n".join(
            [await self._case(draft, partial(self._drafter.check, draft, c), c.title) for c in draft.cases]
        )

    async def _vary(self, draft: inputs.Vary) -> str:
        control = await self._run(self._drafter.control(draft))
        if control.verdict is not Verdict.HELD:
            raise ScenarioError(f"The valid request must work first, but {control.reason}")
        lines = []
        for case in draft.cases:
            own = draft.model_copy(
                update={"item": case.item or draft.item, "severity": case.severity or draft.severity}
            )
            varied = [*case.set, *case.unset, *case.query, *case.headers]
            lines.append(await self._case(own, partial(self._drafter.variation, draft, case), case.title, varied))
        return "\n".join(lines)

    async def _case(self, draft: inputs.Claiming, build: Build, title: str, fields: Sequence[str] = ()) -> str:
        """One malformed case does not cost the others."""
        try:
            return await self._claim(draft, build, title, fields)
        except (ScenarioError, ValidationError) as error:
            return f"Not run: {one_line(title, 60)}. {problems(error) if isinstance(error, ValidationError) else error}"

    async def _claim(self, draft: inputs.Claiming, build: Build, title: str, fields: Sequence[str] = ()) -> str:
        try:
            scenario = with_sources(build(), draft.because, self.docs)
        except (ScenarioError, ValidationError):
            self.journal.record(
                Check(title=title, verdict=Verdict.ERROR, origin="agent", kind="rule", reason="malformed")
            )
            raise
        key = self.agenda.numbered(draft.item).key if draft.item is not None and self.agenda.items else None
        claim = Claim(scenario=scenario, origin="agent", severity=draft.severity, item=key, fields=list(fields))
        result = await self.examine(claim)
        label = f"C{len(self._responses) + 1}"
        self._responses[label] = result.outcome.run.exchanges
        if result.check.verdict in (Verdict.BLOCKED, Verdict.ERROR):
            self.unjudged.append(label)
        return results.result_text(label, result)

    async def _withdraw(self, draft: inputs.Withdraw) -> str:
        lines, instead = [], self.journal.store.finding(draft.same_as) if draft.same_as else None
        if instead and (not instead.stands or instead.id in draft.findings):
            raise ScenarioError(f"`same_as` must be a finding that stays, which {instead.id} is not.")
        for name in draft.findings:
            finding = self.journal.store.finding(re.sub(r"\s", "", name))
            if (finding.session, finding.origin, finding.status) != (self.journal.session.number, "agent", Status.OPEN):
                lines.append(f"{finding.id} stays: only your own unreviewed findings can be withdrawn.")
                continue
            self.retract(finding, draft.reason, instead)
            lines.append(f"{finding.id} is withdrawn.")
        return " ".join(lines)

    async def _skip(self, draft: inputs.Skip) -> str:
        item = self.agenda.numbered(draft.item)
        if not item.is_owed:
            return f"Item {item.number} stays {item.status}."
        self.agenda.mark(item, ItemStatus.SKIPPED, draft.reason)
        return f"Item {item.number} is skipped. {counted(len(self.agenda.open), 'item')} still open."
