"""The claims of one conversation: making them, making them again, and taking them back."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from pydantic import ValidationError

from explorer.core.errors import ScenarioError
from explorer.core.text import one_line, problems
from explorer.records.model import Check, Claim, Finding, Verdict
from explorer.scenario.model import Scenario
from explorer.scenario.shorthands import require_clear_copies
from explorer.tools import inputs, results
from explorer.tools.amending import is_unreviewed
from explorer.tools.drafts import with_sources
from explorer.verify.examiner import Examined

if TYPE_CHECKING:
    from explorer.tools.toolbox import Toolbox

Build = Callable[[], Scenario]
Draft = inputs.CheckScenario | inputs.Vary


@dataclass(frozen=True)
class Claimed:
    draft: Draft  # with this case alone
    result: Examined


class Claims:
    def __init__(self, toolbox: Toolbox) -> None:
        self.unjudged: list[str] = []  # those that got no verdict, until the model has been reminded of them
        self.unheld = 0  # how many were violated, got no verdict or could not be run
        self._toolbox = toolbox
        self._journal = toolbox.journal
        self._by_label: dict[str, Claimed] = {}

    def __len__(self) -> int:
        return len(self._by_label)

    async def check(self, draft: inputs.CheckScenario) -> str:
        if not draft.cases:
            return await self._claim(draft, partial(self._toolbox.drafter.check, draft, None), draft.title)
        lines = []
        for case in draft.cases:
            own = draft.model_copy(update={"cases": [case]})
            lines.append(await self._case(own, partial(self._toolbox.drafter.check, draft, case), case.title))
        return "\n".join(lines)

    async def vary(self, draft: inputs.Vary) -> str:
        control = await self._toolbox.run(self._toolbox.drafter.control(draft))
        if control.verdict is not Verdict.HELD:
            raise ScenarioError(f"The valid request must work first, but {control.reason}")
        lines = []
        for case in draft.cases:
            changes = {"item": case.item or draft.item, "severity": case.severity or draft.severity, "cases": [case]}
            own = draft.model_copy(update=changes)
            varied = [*case.set, *case.unset, *case.query, *case.headers]
            build = partial(self._toolbox.drafter.variation, draft, case)
            lines.append(await self._case(own, build, case.title, varied))
        return "\n".join(lines)

    async def _case(self, draft: Draft, build: Build, title: str, fields: Sequence[str] = ()) -> str:
        """One malformed case does not cost the others."""
        try:
            return await self._claim(draft, build, title, fields)
        except (ScenarioError, ValidationError) as error:
            self.unheld += 1
            fault = problems(error) if isinstance(error, ValidationError) else error
            return f"Not run: {one_line(title, 60)}. {fault}"

    async def _claim(self, draft: Draft, build: Build, title: str, fields: Sequence[str] = ()) -> str:
        try:
            scenario = with_sources(build(), draft.because, self._toolbox.docs)
            if not self._journal.session.hosted:  # MCP clients may rely on copies that share a fresh value
                for step in scenario.all_steps:
                    require_clear_copies(step)
        except (ScenarioError, ValidationError):
            self._journal.record(
                Check(title=title, verdict=Verdict.ERROR, origin="agent", kind="rule", reason="malformed")
            )
            raise
        agenda = self._toolbox.agenda
        key = agenda.numbered(draft.item).key if draft.item is not None and agenda.items else None
        claim = Claim(scenario=scenario, origin="agent", severity=draft.severity, item=key, fields=list(fields))
        claim.operation = self._toolbox.operation_named(draft.operation)
        result = await self._toolbox.examine(claim)
        label = f"C{len(self._by_label) + 1}"
        self._by_label[label] = Claimed(draft, result)
        if result.check.verdict is not Verdict.HELD:
            self.unheld += 1
        if result.finding:
            self._toolbox.news.note_own(result.finding)
        if not result.is_judged:
            self.unjudged.append(label)
        return results.result_text(label, result, self._toolbox.context.description)

    async def resend(self, request: inputs.Resend) -> str:
        earlier = self.labelled(request.claim)
        written = earlier.draft.model_dump(by_alias=True, exclude_unset=True)
        draft = type(earlier.draft).model_validate(written | request.changes)
        self._take_back(request.claim, "its claim was sent again in another form")
        return await (self.vary(draft) if isinstance(draft, inputs.Vary) else self.check(draft))

    async def withdraw(self, draft: inputs.Withdraw) -> str:
        lines, instead = [], self._journal.store.finding(draft.same_as) if draft.same_as else None
        if instead and (not instead.stands or instead.id in draft.findings):
            raise ScenarioError(f"`same_as` must be a finding that stays, which {instead.id} is not.")
        for name in draft.findings:
            if name in self._by_label:
                self._take_back(name, draft.reason, instead)
                lines.append(f"{name} is withdrawn.")
                continue
            finding = self._journal.store.finding(re.sub(r"\s", "", name))
            promises = self._toolbox.teacher.promises_behind(finding)
            if not (is_unreviewed(self._journal, finding) and (finding.origin == "agent" or promises)):
                lines.append(f"{finding.id} stays: only your own unreviewed findings can be withdrawn. See `amend`.")
                continue
            self._toolbox.retract(finding, draft.reason, instead)
            self._toolbox.teacher.retract([] if instead else promises)
            lines.append(f"{finding.id} is withdrawn.")
        return " ".join(lines)

    def labelled(self, label: str) -> Claimed:
        if label not in self._by_label:
            raise ScenarioError(f"There is no claim {label}.")
        return self._by_label[label]

    def _take_back(self, label: str, reason: str, instead: Finding | None = None) -> None:
        result = self.labelled(label).result
        finding = self._journal.store.finding(result.finding.id) if result.finding and result.is_new else None
        if finding and is_unreviewed(self._journal, finding):
            self._toolbox.retract(finding, reason, instead)
        else:
            self._toolbox.agenda.forget(result)
            self._toolbox.notebook.drop(result)
        self.unjudged = [each for each in self.unjudged if each != label]
