"""Finding a repair for a stale scenario: from what is learnt anew, else from the model. Only a run proves one."""

from __future__ import annotations

import difflib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from explorer.apimap.api_map import ApiMap
from explorer.core.errors import BudgetSpentError, ModelError, ScenarioError
from explorer.core.text import problems
from explorer.core.yaml_text import as_yaml
from explorer.discover.learner import Learner
from explorer.export.scenario_files import ScenarioFile
from explorer.llm.calls import Consultant
from explorer.llm.conversation import Conversation, ToolResult, ToolSpec
from explorer.llm.prompts import prompt
from explorer.recheck import mending
from explorer.recheck.judging import run_trial
from explorer.recheck.states import Rechecked
from explorer.scenario.model import Scenario
from explorer.spec.mismatches import operation_of
from explorer.spec.outline import index, outline
from explorer.verify.examiner import Examiner

MAX_TURNS = 2  # for one scenario
MAX_PART_LENGTH = 20_000  # characters, for each part of the prompt

_REQUEST_PARTS = frozenset({"request", "query", "headers", "cookies", "body", "form", "text", "encoding", "undo"})


class _Mend(BaseModel, extra="forbid"):
    steps: dict[str, dict[str, Any]] = Field({}, description="By id of a set-up or control step: its new parts.")
    renamed: dict[str, str] = Field({}, description='For the steps on trial, like {"body.old_name": "new_name"}.')


@dataclass(frozen=True)
class Repair:
    """`proof` is the result of running the mended `file`."""

    file: ScenarioFile
    proof: Rechecked

    def diff(self) -> str:
        before, after = (as_yaml(file.scenario.as_data()).splitlines() for file in (self.proof.case.file, self.file))
        return "\n".join(difflib.unified_diff(before, after, "stale", "repaired", lineterm=""))


class Repairer:
    def __init__(self, examiner: Examiner, consultant: Consultant | None) -> None:
        self._examiner = examiner
        self._context = examiner.context
        self._consultant = consultant
        self._api_map: ApiMap | None = None

    async def repair(self, stale: Rechecked) -> Repair | str:
        """A proven repair, or why there is none."""
        file, api_map, description = stale.case.file, await self._learnt(), self._context.description
        refused = {name for name, answers in stale.trial.last.answers.items() if not all(a.is_success for a in answers)}
        found = await self._prove(stale, lambda: mending.relearnt(file, description, api_map, stale.changes, set()))
        if isinstance(found, str) and any(change.kind == "changed" for change in stale.changes):
            found = await self._prove(
                stale, lambda: mending.relearnt(file, description, api_map, stale.changes, refused)
            )
        if isinstance(found, Repair) or not self._consultant:
            return found
        try:
            mending.require_subject(file, description)
            return await self._ask(self._consultant, stale)
        except (BudgetSpentError, ModelError, ScenarioError) as fault:
            return str(fault)

    async def _learnt(self) -> ApiMap:
        if not self._api_map:
            self._api_map = self._context.api_map
            await Learner(self._examiner.runner).learn()
        return self._api_map

    async def _prove(self, stale: Rechecked, mend: Callable[[], Scenario]) -> Repair | str:
        try:
            file = stale.case.file.model_copy(update={"scenario": mend()})
        except ScenarioError as fault:
            return str(fault)
        except ValidationError as error:
            return problems(error)
        if file.scenario == stale.case.file.scenario:
            return "no change to its requests was found that would help"
        trial = await run_trial(self._examiner, file)
        return f"once mended, {trial.reason}" if trial.is_stale else Repair(file, replace(stale, trial=trial))

    async def _ask(self, consultant: Consultant, stale: Rechecked) -> Repair | str:
        tool = ToolSpec(name="mend", description="Mend the scenario.", input_schema=_Mend.model_json_schema())
        conversation = Conversation(system=prompt("repair"), tools=(tool,))
        conversation.say(self._context.secrets.mask(self._case_prompt(stale)))
        reason = "the model offered no repair"
        for _ in range(MAX_TURNS):
            if not (calls := (await consultant.ask(conversation, "repair")).calls):
                break
            found = await self._prove(stale, _mender(stale.case.file, calls[0].input))
            if isinstance(found, Repair):
                return found
            reason = self._context.secrets.mask(found)
            conversation.answer(ToolResult(call_id=call.id, text=reason, is_error=True) for call in calls)
        return reason

    def _case_prompt(self, stale: Rechecked) -> str:
        description, scenario = self._context.description, stale.case.file.scenario
        called = [operation_of(step, description) for step in scenario.all_steps]
        return prompt(
            "repair_case",
            scenario=as_yaml(scenario.as_data())[:MAX_PART_LENGTH],
            reason=stale.trial.reason,
            changes=stale.changes,
            operations=outline(dict.fromkeys(filter(None, called)))[:MAX_PART_LENGTH],
            others=index(description.operations)[:MAX_PART_LENGTH] if None in called else "",
        )


def _mender(file: ScenarioFile, arguments: Any) -> Callable[[], Scenario]:
    def mend() -> Scenario:
        asked, scenario = _Mend.model_validate(arguments), file.scenario
        steps = {step.id: step for step in scenario.all_steps}
        for name, parts in asked.steps.items():
            if name not in steps or not scenario.must_succeed(steps[name]):
                raise ScenarioError(f"`{name}` is not a set-up or control step, so it may not be changed")
            if others := parts.keys() - _REQUEST_PARTS:
                raise ScenarioError(f"the `{min(others)}` of a step may not be changed")
            steps[name] = steps[name].changed(**parts)
        for step in (step for step in scenario.steps if not step.control):
            steps[step.id] = mending.with_renames(file, step, asked.renamed)
        return mending.with_steps(scenario, steps)

    return mend
