"""The first message of a conversation: the API, the task, and what is already known."""

from __future__ import annotations

import json
from collections import Counter

from explorer.agent.assignments import ROOM, Assignment
from explorer.apimap.api_map import ApiMap
from explorer.core.text import one_line
from explorer.llm.prompts import prompt
from explorer.records.model import Check, Gap, Item, Verdict
from explorer.scenario.fixture import Fixture, Use
from explorer.spec.mismatches import operation_of
from explorer.spec.outline import index, outline
from explorer.store.checks import KeptChecks
from explorer.tools.coverage import coverage_lines
from explorer.tools.toolbox import Toolbox
from explorer.verify.memory import describe

MAX_GAPS = 40
MAX_SETTLED = 100
MAX_FIXTURES = 40
MAX_FINDINGS = 100
MAX_EARLIER_CHECKS = 150
SHORTEST_OUTLINE = 200  # characters that one operation is taken to need in full


def briefing(
    toolbox: Toolbox, *, explores: bool, room: int = ROOM, assignment: Assignment | None = None, left: str = ""
) -> str:
    context = toolbox.context
    assignment = assignment or Assignment("", toolbox.operations, explores)
    operations, is_whole = assignment.operations, len(assignment.operations) == len(toolbox.operations)
    keys = {operation.key for operation in operations}
    full = outline(operations) if len(operations) <= room // SHORTEST_OUTLINE else None
    in_full = full is not None and len(full) <= room
    checks = [check for check in toolbox.journal.entries(Check) if is_whole or check.operation in keys]
    findings = [f for f in toolbox.journal.findings() if is_whole or f.operation in keys]
    held = [one_line(c.title, 100) for c in checks if c.verdict is Verdict.HELD and c.origin != "probe"]
    kept = [one_line(check.title, 100) for check in KeptChecks(toolbox.journal.session.api).all]
    api_map, gaps = context.api_map, _gaps(toolbox, keys)
    rulings = toolbox.examiner.memory.rulings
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
        confirmed=[describe(r) for r in rulings if r.status == "confirmed" and not r.fixed][:MAX_FINDINGS],
        rejected=[describe(r) for r in rulings if r.status == "rejected"][:MAX_FINDINGS],
        held=list(dict.fromkeys([*kept, *held]))[-MAX_EARLIER_CHECKS:],
        people={actor: _identity(api_map, actor) for actor in context.config.actors},
        succeeds=api_map.succeeds,
        can_teach=toolbox.probes is not None,
        resources=[name for name, resource in api_map.resources.items() if not resource.is_borrowed][:MAX_FIXTURES],
        moves=[key for key, move in api_map.moves.items() if move.operation.key in keys],
        taught=list(dict.fromkeys(one_line(promise.because, 100) for promise in api_map.promises.taught)),
        coverage=coverage_lines(checks, keys) if toolbox.probes is None or toolbox.probes.is_done else [],
        unreached=[f"{gap.operation}: {one_line(gap.reason, 240)}" for gap in gaps if not gap.needs_consent][:MAX_GAPS],
        forbidden=[gap.operation for gap in gaps if gap.needs_consent],
        can_ask=toolbox.steering.permit is not None,
        settled=[item for item in toolbox.agenda.items if item.tested][:MAX_SETTLED] if not items else [],
        items=items,
        explores=assignment.explores,
        left=left or context.budget.describe_left(),
    )
    toolbox.news.catch_up()
    return context.secrets.mask(text)


def items_of(toolbox: Toolbox, assignment: Assignment) -> list[Item]:
    return [item for item in toolbox.agenda.open if assignment.items is None or item.key in assignment.items]


def _identity(api_map: ApiMap, actor: str) -> str:
    """How a step can name the actor."""
    known = api_map.people.get(actor, {})
    needs = dict.fromkeys(use.use for source in known.values() for use in source.needs)
    given = f" (given {', '.join(needs)})" if needs else ""
    return ", ".join(f"{name} {source.template}" for name, source in known.items()) + given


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
    needs = f" (given {', '.join(map(_use_text, fixture.given))})" if fixture.given else ""
    steps = [f"{step.id} = {step.actors[0]} {step.request} {_compact(step.data)}".rstrip() for step in fixture.steps]
    return one_line(f"{fixture.name}{needs}: {'; '.join(steps)}", 700)


def _use_text(use: Use) -> str:
    return f"a second {use.use} called {use.id}" if use.id else use.use


def _compact(body: object) -> str:
    return json.dumps(body, separators=(",", ":"), ensure_ascii=False) if body else ""
