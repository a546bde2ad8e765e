"""The first message of a conversation: the API, the task, and what is already known."""

from __future__ import annotations

import json
from collections import Counter

from explorer.agent.assignments import ROOM, Assignment
from explorer.core.text import one_line
from explorer.llm.prompts import prompt
from explorer.records.model import Check, Gap, Item, Verdict
from explorer.scenario.fixture import Fixture
from explorer.spec.mismatches import operation_of
from explorer.spec.outline import index, outline
from explorer.tools.toolbox import Toolbox
from explorer.verify.memory import describe

MAX_GAPS = 40
MAX_FIXTURES = 40
MAX_FINDINGS = 100
MAX_EARLIER_CHECKS = 150


def briefing(
    toolbox: Toolbox, *, explores: bool, room: int = ROOM, assignment: Assignment | None = None, left: str = ""
) -> str:
    context = toolbox.context
    assignment = assignment or Assignment("", toolbox.operations, explores)
    operations, is_whole = assignment.operations, len(assignment.operations) == len(toolbox.operations)
    keys = {operation.key for operation in operations}
    full = outline(operations) if len(operations) <= room // 200 else None
    in_full = full is not None and len(full) <= room
    checks = [check for check in toolbox.journal.entries(Check) if is_whole or check.operation in keys]
    findings = [f for f in toolbox.journal.findings() if is_whole or f.operation in keys]
    held = [one_line(c.title, 100) for c in checks if c.verdict is Verdict.HELD and c.origin != "probe"]
    judged = [check for check in checks if check.verdict in (Verdict.HELD, Verdict.VIOLATED)]
    items = items_of(toolbox, assignment)
    topics = " ".join(item.text for item in items) or "GET POST PUT PATCH DELETE"  # to find docs with no description
    text = prompt(
        "briefing",
        api=context.description,
        about=context.description.about[: room // 10],
        part=None if is_whole else assignment.name,
        operations=full if in_full else index(operations)[:room],
        in_full=in_full,
        passages=toolbox.docs.about(operations, room // 4) or toolbox.docs.search(topics, room // 4),
        config=context.config,
        fixtures=[_fixture_line(fixture) for fixture in _fixtures(toolbox, keys)],
        findings=[finding for finding in findings if finding.status != "withdrawn"][:MAX_FINDINGS],
        rejected=[describe(r) for r in toolbox.examiner.memory.rulings if r.status == "rejected"][:MAX_FINDINGS],
        held=held[-MAX_EARLIER_CHECKS:],
        probed=Counter(check.kind for check in judged if check.origin == "probe"),
        unreached=[f"{gap.operation}: {one_line(gap.reason, 140)}" for gap in _gaps(toolbox, keys)][:MAX_GAPS],
        items=items,
        explores=assignment.explores,
        left=left or context.budget.describe_left(),
    )
    return context.secrets.mask(text)


def items_of(toolbox: Toolbox, assignment: Assignment) -> list[Item]:
    return [item for item in toolbox.agenda.open if assignment.items is None or item.key in assignment.items]


def _gaps(toolbox: Toolbox, keys: set[str]) -> list[Gap]:
    unreached = keys - toolbox.journal.reached()
    return [gap for gap in toolbox.journal.entries(Gap) if gap.operation in unreached]


def _fixtures(toolbox: Toolbox, keys: set[str]) -> list[Fixture]:
    """Those that call the conversation's operations, then those that many others need."""
    stored = toolbox.journal.entries(Fixture)
    needed = Counter(use.use for fixture in stored for use in fixture.given)

    def relevance(fixture: Fixture) -> tuple[bool, int]:
        operation = operation_of(fixture.steps[-1], toolbox.context.description)
        return bool(operation and operation.key in keys), needed[fixture.name]

    chosen = {fixture.name for fixture in sorted(stored, key=relevance, reverse=True)[:MAX_FIXTURES]}
    return [fixture for fixture in stored if fixture.name in chosen]


def _fixture_line(fixture: Fixture) -> str:
    needs = f" (given {', '.join(use.id or use.use for use in fixture.given)})" if fixture.given else ""
    steps = [f"{step.id} = {step.actors[0]} {step.request} {_compact(step.data)}".rstrip() for step in fixture.steps]
    return one_line(f"{fixture.name}{needs}: {'; '.join(steps)}", 700)


def _compact(body: object) -> str:
    return json.dumps(body, separators=(",", ":"), ensure_ascii=False) if body else ""
