"""A second look, once responses exist. The critic orders and annotates findings; only a person rejects one."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from pydantic import Field, ValidationError

from explorer.apimap.outline import Outline
from explorer.core.errors import ScenarioError
from explorer.core.text import one_line, problems
from explorer.llm.calls import Consultant
from explorer.llm.conversation import Conversation, ToolResult, ToolSpec
from explorer.llm.prompts import prompt
from explorer.records import trial
from explorer.records.model import SEVERITY_ORDER, Exchange, Finding, Proof, Status
from explorer.scenario.expressions import names_in
from explorer.spec.outline import outline
from explorer.tools import inputs, results
from explorer.tools.drafts import Drafter
from explorer.tools.toolbox import Toolbox

MAX_TURNS = 2
MAX_FINDINGS = 60
MAX_WEAK_CLAIMS = 15
BODY = 160  # characters
ROOM = 20_000


class Doubt(inputs.Input):
    finding: str
    reason: str


class Strengthening(inputs.Input):
    claim: str = Field(description="Such as W2")
    before: list[dict[str, Any]] = []
    after: list[dict[str, Any]] = []
    expect: list[dict[str, Any] | str] = Field(min_length=1)


class Review(inputs.Input):
    same_cause: list[list[str]] = Field([], description="Groups of finding ids, the clearest first")
    doubts: list[Doubt] = []
    strengthen: list[Strengthening] = []
    withdraw: list[str] = Field([], description="Only findings that your own strengthening raised by mistake")


TOOL = ToolSpec(name="review", description="Give your whole review.", input_schema=inputs.schema_of(Review))


class Critic:
    def __init__(self, consultant: Consultant, toolbox: Toolbox) -> None:
        self._consultant = consultant
        self._toolbox = toolbox
        self._journal = toolbox.journal
        self._raised: set[str] = set()
        # A stronger claim may be a wrong one, so none is made without a turn left to take it back.
        proofs = self._journal.entries(Proof) if toolbox.context.budget.turns_left >= MAX_TURNS else []
        own = [proof for proof in proofs if proof.claim.origin == "agent"]
        weak = [proof for proof in own if _is_weak(proof, self._exchanges(proof), toolbox.context.api_map.outline)]
        weak = sorted(weak, key=_stake, reverse=True)[:MAX_WEAK_CLAIMS]
        self._weak = {f"W{number}": proof for number, proof in enumerate(weak, 1)}

    async def run(self) -> None:
        findings = [finding for finding in self._journal.findings() if finding.status is Status.OPEN]
        if len(findings) > MAX_FINDINGS:
            self._journal.notice(
                "warning", f"The critic saw only the first {MAX_FINDINGS} of {len(findings)} findings."
            )
            findings = findings[:MAX_FINDINGS]
        if not findings and not self._weak:
            return
        conversation = Conversation(system=prompt("critic"), tools=(TOOL,))
        conversation.say(self._toolbox.context.secrets.mask(self._case(findings)))
        for _ in range(min(MAX_TURNS, self._toolbox.context.budget.turns_left)):
            reply = await self._consultant.ask(conversation, "critic")
            if reply.stop not in ("tools", "done"):
                self._journal.notice("info", f"The critic gave no review ({reply.stop}).")
            answers = [(call.id, await self._apply(call.input)) for call in reply.calls]
            self._weak.clear()
            if not any(text for _, text in answers):
                return
            conversation.answer(ToolResult(call_id=call_id, text=text or "Done.") for call_id, text in answers)

    def _case(self, findings: list[Finding]) -> str:
        keys = {finding.operation for finding in findings} | {proof.claim.operation for proof in self._weak.values()}
        written = [(proof.claim.operation or "").partition(" ")[2] for proof in self._weak.values()]
        operations = [
            operation
            for operation in self._toolbox.operations
            if operation.key in keys or (operation.method == "GET" and any(_shows(operation.path, p) for p in written))
        ]
        return prompt(
            "critic_case",
            about=self._toolbox.context.description.about[:2000],
            operations=outline(operations)[:ROOM],
            passages=self._toolbox.docs.about(operations, ROOM // 4),
            findings=[(finding, _evidence(finding)) for finding in findings],
            weak={label: (proof.claim.scenario, _lines(self._exchanges(proof))) for label, proof in self._weak.items()},
            examples=self._toolbox.examiner.memory.for_critic(findings),
        )

    def _exchanges(self, proof: Proof) -> list[Exchange]:
        return [self._journal.store.exchange(number) for number in proof.exchanges]

    async def _apply(self, arguments: Any) -> str:
        """What the critic must hear back, if anything."""
        try:
            review = Review.model_validate(arguments)
        except ValidationError as error:
            return f"Not applied. {problems(error)}"
        known = {finding.id: finding for finding in self._journal.findings() if finding.stands}
        for name in self._raised.intersection(review.withdraw, known):
            self._toolbox.retract(known.pop(name), "the critic's own expectation was wrong")
        for group in ([name for name in dict.fromkeys(names) if name in known] for names in review.same_cause):
            for name in group[1:]:
                self._annotate(known[name], same_as=known[group[0]].same_as or group[0])
        for doubt in (doubt for doubt in review.doubts if doubt.finding in known):
            self._annotate(known[doubt.finding], doubt=one_line(self._toolbox.context.secrets.mask(doubt.reason), 400))
        return "\n".join(filter(None, [await self._strengthen(change) for change in review.strengthen]))

    def _annotate(self, finding: Finding, **notes: str) -> None:
        if notes.get("same_as") != finding.id:
            for name, note in notes.items():
                setattr(finding, name, note)
            self._journal.file(finding)

    async def _strengthen(self, change: Strengthening) -> str:
        with suppress(KeyError, ScenarioError, ValidationError):  # the weaker claim still stands
            claim = self._weak[change.claim].claim
            drafter = Drafter({}, self._toolbox.context.config.default_actor)
            scenario = drafter.strengthened(claim.scenario, change.before, change.after, change.expect)
            result = await self._toolbox.examine(claim.model_copy(update={"scenario": scenario, "origin": "critic"}))
            if result.finding and result.is_new:
                self._raised.add(result.finding.id)
                return results.result_text(change.claim, result, self._toolbox.context.description)
        return ""


def _shows(read: str, written: str) -> bool:
    """Whether a read is of the thing that a write went to, or of what it made."""
    return written.startswith(read) or read.rpartition("/{")[0] == written


def _is_weak(proof: Proof, exchanges: list[Exchange], api_outline: Outline) -> bool:
    """A model's claim that a write is refused, which looked at nothing but that status."""
    scenario = proof.claim.scenario
    facts = [api_outline.facts.get(exchange.operation or "") for exchange in exchanges]
    reads = any(step.is_read for step in scenario.steps) or any(each and each.effect == "read" for each in facts)
    is_refusal = any(map(results.is_refusal, exchanges))
    is_status_alone = all(trial.is_about_status(each) and "['" not in each.holds for each in scenario.expect)
    return is_refusal and is_status_alone and not (reads or scenario.is_race)


def _stake(proof: Proof) -> tuple[int, int]:
    """The more that a scenario sets up, the more a refused write could have disturbed."""
    return -SEVERITY_ORDER.index(proof.claim.severity), len(proof.claim.scenario.all_steps)


def _evidence(finding: Finding) -> list[str]:
    """With the request on trial, and the last read that shows what came of it."""
    violation = finding.evidence.violations[0]
    lines = [f"  expected ({violation.expectation.basis}): {one_line(violation.expectation.holds, 160)}"]
    lines.append(f"  observed: {one_line(', '.join(violation.observed), 200)}")
    deciding = trial.decisive(finding.scenario, finding.evidence)
    named = names_in(violation.expectation.holds)
    later = [each for each in finding.evidence.exchanges if each.step in named and each.purpose == "step"][-1:]
    shown = {each.step: each for each in [*filter(None, [deciding]), *later]}
    return lines + _lines(list(shown.values()), results.focus_of([violation.expectation.holds]))


def _lines(exchanges: list[Exchange], focus: Collection[str] = ()) -> list[str]:
    bodies = {each.step: each.request_body for each in exchanges if each.request_body}
    sent = [f"  {step} sent {results.brief_body(body, BODY, focus)}" for step, body in bodies.items()]
    return sent + results.exchange_lines(exchanges, BODY, focus)
