"""The tools themselves. None can confirm a finding, reach a file or name another host."""

from __future__ import annotations

import copy
import inspect
import re
from collections import ChainMap
from collections.abc import Awaitable, Callable, MutableMapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import ValidationError

from explorer.core.errors import InputError, ScenarioError
from explorer.core.text import counted, one_line, problems, suggestion
from explorer.llm.conversation import ToolSpec
from explorer.llm.prompts import prompt
from explorer.records.model import Check, Claim, Finding, ItemStatus, Run, Verdict
from explorer.scenario.fixture import Fixture, expand
from explorer.scenario.model import Scenario
from explorer.spec.outline import index, outline
from explorer.store.docs import Docs
from explorer.tools import inputs, results
from explorer.tools.agenda import Agenda
from explorer.tools.amending import amend, is_unreviewed
from explorer.tools.coverage import coverage_lines
from explorer.tools.drafts import Drafter, with_sources
from explorer.tools.news import News
from explorer.tools.notebook import Notebook
from explorer.tools.salvage import read_sound_cases
from explorer.tools.steering import Steering
from explorer.tools.teaching import Probes, Teacher
from explorer.verify.examiner import Examined, Examiner

MAX_RESULT = 40_000
DOCS_ROOM = 6_000

Build = Callable[[], Scenario]
Draft = inputs.CheckScenario | inputs.Vary

INPUTS: dict[str, type[inputs.Input]] = {
    "teach": inputs.Teach,
    "describe": inputs.Describe,
    "fixture": inputs.DefineFixture,
    "send": inputs.Send,
    "check": inputs.CheckScenario,
    "vary": inputs.Vary,
    "resend": inputs.Resend,
    "amend": inputs.Amend,
    "withdraw": inputs.Withdraw,
    "skip": inputs.Skip,
    "ask": inputs.Ask,
}


@dataclass(frozen=True)
class Output:
    text: str
    is_error: bool = False


@dataclass(frozen=True)
class Claimed:
    draft: Draft  # with this case alone
    result: Examined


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
        self.probes: Probes | None = None
        self.late_results: list[str] = []  # of the probes' jobs that were not waited for
        self.teacher = Teacher(self.context, self.docs)
        self.notebook = Notebook(self.context)
        self.news = News(self)
        self._results: list[Examined] = []  # of every conversation, and of kept checks
        self.unjudged: list[str] = []  # claims that got no verdict, until the model has been reminded of them
        self._claims: dict[str, Claimed] = {}  # by label

    @property
    def claims_made(self) -> int:
        return len(self._claims)

    def beside(self) -> Toolbox:
        """For another conversation. It sees the shared fixtures, but one that it redefines stays its own."""
        other = copy.copy(self)
        other.fixtures = ChainMap({}, self._shared_fixtures)
        other.unjudged, other._claims, other.news = [], {}, News(other)
        return other

    async def examine(self, claim: Claim, *, is_kept: bool = False) -> Examined:
        """Run a model-written claim, count it towards its item, and note it for later audits."""
        await self.steering.clear(claim.scenario)
        self._results.append(result := await self.examiner.examine(claim))
        self.agenda.record(result, keep=not is_kept)
        if is_kept:
            self.notebook.note_kept(result)
        else:
            self.notebook.note(result)
        return result

    def retract(self, finding: Finding, reason: str, instead: Finding | None = None) -> None:
        self.examiner.withdraw(finding, reason)
        self.agenda.withdraw(finding, instead)
        for result in self._results:
            # A duplicate still tests its item.
            if result.finding and result.finding.id == finding.id and not (instead and result.claim.item):
                self.notebook.drop(result)

    @property
    def _drafter(self) -> Drafter:
        return Drafter(self.fixtures, self.context.config.default_actor)

    async def call(self, name: str, arguments: Any) -> Output:
        """Run a tool. A malformed call comes back as an error that the model can fix."""
        tools: dict[str, Callable[[Any], Awaitable[str]]] = {
            "teach": self._teach,
            "describe": self._describe,
            "fixture": self._fixture,
            "send": self._send,
            "check": self._check,
            "vary": self._vary,
            "resend": self._resend,
            "amend": self._amend,
            "withdraw": self._withdraw,
            "skip": self._skip,
            "ask": self._ask,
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
        judged = coverage_lines(self.journal.entries(Check), {operation.key for operation in chosen})
        ran = [f"Checks run on {line}" for line in judged]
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
        if opened := await self.probes.extend(fixture) if self.probes else "":
            self.teacher.note_opened()
        return "\n".join(filter(None, [f"Fixture `{fixture.name}` works.", *shown, opened]))

    async def _teach(self, lesson: inputs.Teach) -> str:
        if not self.probes:
            raise ScenarioError("No probes run in this audit, so nothing would test it. Make claims instead.")
        return await self.teacher.teach(lesson, self.probes)

    async def _send(self, draft: inputs.Send) -> str:
        lines = []
        for label in draft.show:
            exchanges = self._claimed(label).result.outcome.run.exchanges
            lines += [label, *results.exchange_lines(exchanges, results.LONG_BODY)]
        if draft.steps or not draft.show:
            run = await self._run(self._drafter.look(draft, draft.steps))
            own = [exchange for exchange in run.exchanges if exchange.purpose == "step"]
            lines += results.exchange_lines(own, results.LONG_BODY, description=self.context.description)
            lines += [f"Stopped: {run.reason}"] if run.reason else []
        return "\n".join(lines)

    async def _check(self, draft: inputs.CheckScenario) -> str:
        if not draft.cases:
            return await self._claim(draft, partial(self._drafter.check, draft, None), draft.title)
        lines = []
        for case in draft.cases:
            own = draft.model_copy(update={"cases": [case]})
            lines.append(await self._case(own, partial(self._drafter.check, draft, case), case.title))
        return "\n".join(lines)

    async def _vary(self, draft: inputs.Vary) -> str:
        control = await self._run(self._drafter.control(draft))
        if control.verdict is not Verdict.HELD:
            raise ScenarioError(f"The valid request must work first, but {control.reason}")
        lines = []
        for case in draft.cases:
            changes = {"item": case.item or draft.item, "severity": case.severity or draft.severity, "cases": [case]}
            own = draft.model_copy(update=changes)
            varied = [*case.set, *case.unset, *case.query, *case.headers]
            lines.append(await self._case(own, partial(self._drafter.variation, draft, case), case.title, varied))
        return "\n".join(lines)

    async def _case(self, draft: Draft, build: Build, title: str, fields: Sequence[str] = ()) -> str:
        """One malformed case does not cost the others."""
        try:
            return await self._claim(draft, build, title, fields)
        except (ScenarioError, ValidationError) as error:
            return f"Not run: {one_line(title, 60)}. {problems(error) if isinstance(error, ValidationError) else error}"

    async def _claim(self, draft: Draft, build: Build, title: str, fields: Sequence[str] = ()) -> str:
        try:
            scenario = with_sources(build(), draft.because, self.docs)
        except (ScenarioError, ValidationError):
            self.journal.record(
                Check(title=title, verdict=Verdict.ERROR, origin="agent", kind="rule", reason="malformed")
            )
            raise
        key = self.agenda.numbered(draft.item).key if draft.item is not None and self.agenda.items else None
        claim = Claim(scenario=scenario, origin="agent", severity=draft.severity, item=key, fields=list(fields))
        claim.operation = self._operation_named(draft.operation)
        result = await self.examine(claim)
        label = f"C{len(self._claims) + 1}"
        self._claims[label] = Claimed(draft, result)
        if result.finding:
            self.news.note_own(result.finding)
        if not result.is_judged:
            self.unjudged.append(label)
        return results.result_text(label, result, self.context.description)

    async def _resend(self, request: inputs.Resend) -> str:
        earlier = self._claimed(request.claim)
        written = earlier.draft.model_dump(by_alias=True, exclude_unset=True)
        draft = type(earlier.draft).model_validate(written | request.changes)
        self._take_back(request.claim, "its claim was sent again in another form")
        return await (self._vary(draft) if isinstance(draft, inputs.Vary) else self._check(draft))

    async def _amend(self, change: inputs.Amend) -> str:
        finding = self.journal.store.finding(change.finding)
        self._operation_named(change.operation)
        masked = {name: self.context.secrets.mask(getattr(change, name)) for name in ("title", "doubt")}
        amend(self.journal, finding, change.model_copy(update=masked))
        return f"{finding.id} is amended."

    async def _withdraw(self, draft: inputs.Withdraw) -> str:
        lines, instead = [], self.journal.store.finding(draft.same_as) if draft.same_as else None
        if instead and (not instead.stands or instead.id in draft.findings):
            raise ScenarioError(f"`same_as` must be a finding that stays, which {instead.id} is not.")
        for name in draft.findings:
            if name in self._claims:
                self._take_back(name, draft.reason, instead)
                lines.append(f"{name} is withdrawn.")
                continue
            finding = self.journal.store.finding(re.sub(r"\s", "", name))
            promises = self.teacher.promises_behind(finding)
            if not (is_unreviewed(self.journal, finding) and (finding.origin == "agent" or promises)):
                lines.append(f"{finding.id} stays: only your own unreviewed findings can be withdrawn. See `amend`.")
                continue
            self.retract(finding, draft.reason, instead)
            self.teacher.retract([] if instead else promises)
            lines.append(f"{finding.id} is withdrawn.")
        return " ".join(lines)

    async def _skip(self, draft: inputs.Skip) -> str:
        item = None if draft.item is None else self.agenda.numbered(draft.item)
        if draft.part:
            check = Check(title=draft.part, verdict=Verdict.BLOCKED, origin="agent", kind="rule", reason=draft.reason)
            check.operation, check.item = self._operation_named(draft.operation), item.key if item else None
            self.journal.record(check)
            self.agenda.skip_part(check)
            return "It is recorded as not tested."
        if not item:
            raise ScenarioError("Give an `item`, or say in `part` what you could not test.")
        if not item.is_owed:
            return f"Item {item.number} stays {item.status}. If a part of it is untested, name that in `part`."
        self.agenda.mark(item, ItemStatus.SKIPPED, draft.reason)
        return f"Item {item.number} is skipped. {counted(len(self.agenda.open), 'item')} still open."

    async def _ask(self, request: inputs.Ask) -> str:
        operation = self._operation_named(request.operation)
        if not (operation and self.steering.permit):
            return "Nobody is there to ask. Record it with `skip`."
        is_allowed = await self.steering.permit(operation, one_line(self.context.secrets.mask(request.why), 400))
        return f"{operation} is allowed." if is_allowed else "The person declined. Do not ask again."

    def _claimed(self, label: str) -> Claimed:
        if label not in self._claims:
            raise ScenarioError(f"There is no claim {label}.")
        return self._claims[label]

    def _take_back(self, label: str, reason: str, instead: Finding | None = None) -> None:
        result = self._claimed(label).result
        finding = self.journal.store.finding(result.finding.id) if result.finding and result.is_new else None
        if finding and is_unreviewed(self.journal, finding):
            self.retract(finding, reason, instead)
        else:
            self.agenda.forget(result)
            self.notebook.drop(result)
        self.unjudged = [each for each in self.unjudged if each != label]

    def _operation_named(self, key: str) -> str | None:
        keys = [operation.key for operation in self.operations]
        if key and keys and key not in keys:
            raise ScenarioError(f"There is no operation `{key}`.{suggestion(key, keys)}")
        return key or None
