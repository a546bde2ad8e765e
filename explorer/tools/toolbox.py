"""What the tools share, and calling one by name. None can confirm a finding, reach a file or name another host."""

from __future__ import annotations

import copy
import inspect
from collections import ChainMap
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import ValidationError

from explorer.core.errors import InputError, ScenarioError
from explorer.core.text import problems, suggestion
from explorer.llm.conversation import ToolSpec
from explorer.records.model import Claim, Finding, Run
from explorer.scenario.fixture import Fixture
from explorer.scenario.model import Scenario
from explorer.store.docs import Docs
from explorer.tools import inputs, looking, telling
from explorer.tools.agenda import Agenda
from explorer.tools.claims import Claims
from explorer.tools.drafts import Drafter
from explorer.tools.news import News
from explorer.tools.notebook import Notebook
from explorer.tools.salvage import read_sound_cases
from explorer.tools.steering import Steering
from explorer.tools.teaching import Probes, Teacher
from explorer.verify.examiner import Examined, Examiner

MAX_RESULT = 40_000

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
        self.fixtures = ChainMap({}, self._shared_fixtures)
        self.probes: Probes | None = None
        self.late_results: list[str] = []  # of the probes' jobs that were not waited for
        self.teacher = Teacher(self.context, self.docs, self.steering)
        self.notebook = Notebook(self.context)
        self.news = News(self)
        self.claims = Claims(self)
        self._results: list[Examined] = []  # of every conversation, and of kept checks

    def beside(self) -> Toolbox:
        """For another conversation."""
        other = copy.copy(self)
        other.fixtures = ChainMap({}, self._shared_fixtures)
        other.claims, other.news = Claims(other), News(other)
        return other

    async def examine(self, claim: Claim, *, is_kept: bool = False) -> Examined:
        """Run a new or kept claim, count it towards its item, and note it for later audits."""
        await self.steering.require_approval(claim.scenario)
        self._results.append(result := await self.examiner.examine(claim))
        self.agenda.record(result, keep=not is_kept)
        if is_kept:
            self.notebook.note_kept(result)
        else:
            self.notebook.note(result)
        return result

    def define(self, fixture: Fixture) -> None:
        """A fixture of the probes or of another conversation is replaced for this one alone."""
        name = fixture.name
        if name not in self._shared_fixtures or self._shared_fixtures[name] is self.fixtures.maps[0].get(name):
            self._shared_fixtures[name] = fixture
            self.journal.put(fixture, key=name)
        self.fixtures[name] = fixture

    def retract(self, finding: Finding, reason: str, instead: Finding | None = None) -> None:
        self.examiner.withdraw(finding, reason)
        self.agenda.withdraw(finding, instead)
        for result in self._results:
            # A duplicate still tests its item.
            if result.finding and result.finding.id == finding.id and not (instead and result.claim.item):
                self.notebook.drop(result)

    @property
    def drafter(self) -> Drafter:
        return Drafter(self.fixtures, self.context.config.default_actor)

    async def call(self, name: str, arguments: Any) -> Output:
        """Run a tool. A malformed call comes back as an error that the model can fix."""
        tools: dict[str, Callable[[Any], Awaitable[str]]] = {
            "teach": partial(telling.teach, self),
            "describe": partial(looking.describe, self),
            "fixture": partial(looking.define_fixture, self),
            "send": partial(looking.send, self),
            "check": self.claims.check,
            "vary": self.claims.vary,
            "resend": self.claims.resend,
            "amend": partial(telling.amend_finding, self),
            "withdraw": self.claims.withdraw,
            "skip": partial(telling.skip, self),
            "ask": partial(telling.ask, self),
        }
        try:
            if name not in tools:
                raise ScenarioError(f"There is no tool `{name}`.{suggestion(name, tools)}")
            if not isinstance(arguments, dict):
                raise ScenarioError("The input must be one JSON object.")
            draft, left_out = read_sound_cases(INPUTS[name], arguments)
            if left_out:
                self.claims.unheld += 1
            output = Output(left_out + await tools[name](draft))
        except ValidationError as error:
            keys = [field.alias or key for key, field in INPUTS[name].model_fields.items()]
            output = Output(f"Not run. {problems(error, keys)}", is_error=True)
        except (ScenarioError, InputError) as error:
            output = Output(f"Not run. {error}", is_error=True)
        text = self.context.secrets.mask(output.text)
        cut = f"{text[:MAX_RESULT]}\n[Cut short. Ask for less at once.]" if len(text) > MAX_RESULT else text
        return Output(cut, output.is_error)

    async def run(self, scenario: Scenario) -> Run:
        await self.steering.require_approval(scenario)
        return (await self.examiner.run(scenario)).run

    def operation_named(self, key: str) -> str | None:
        keys = [operation.key for operation in self.operations]
        if key and keys and key not in keys:
            raise ScenarioError(f"There is no operation `{key}`.{suggestion(key, keys)}")
        return key or None
