"""The first message of a conversation: the API, the task, and what is already known."""

from __future__ import annotations

import json
from collections import Counter

from explorer.core.fixture import Fixture
from explorer.core.records import Check, Gap, Verdict
from explorer.core.text import one_line
from explorer.llm.prompts import prompt
from explorer.spec.outline import index, outline
from explorer.toolbox.toolbox import Toolbox

ROOM = 50_000  # characters of the description that a first message may hold
MAX_GAPS = 40
MAX_EARLIER_CHECKS = 150


def briefing(toolbox: Toolbox, *, explores: bool, room: int = ROOM) -> str:
    client, operations = toolbox.client, toolbox.operations
    full = outline(operations) if len(operations) <= room // 200 else None
    in_full = full is not None and len(full) <= room
    checks = toolbox.journal.entries(Check)
    text = prompt(
        "briefing",
        api=client.description,
        about=client.description.about[: room // 10],
        operations=full if in_full else index(operations)[:room],
        in_full=in_full,
        config=client.config,
        fixtures=[_fixture_line(fixture) for fixture in toolbox.journal.entries(Fixture)],
        findings=[finding for finding in toolbox.journal.findings() if finding.stands],
        held=[one_line(c.title, 100) for c in checks if c.verdict is Verdict.HELD and c.origin != "probe"][
            -MAX_EARLIER_CHECKS:
        ],
        probed=Counter(check.kind for check in checks if check.origin == "probe"),
        unreached=[f"{gap.operation}: {one_line(gap.reason, 140)}" for gap in _gaps(toolbox)][:MAX_GAPS],
        items=toolbox.agenda.open,
        explores=explores,
        left=client.budget.describe_left(),
    )
    return client.secrets.mask(text)


def _gaps(toolbox: Toolbox) -> list[Gap]:
    statuses = toolbox.journal.statuses()
    gaps = toolbox.journal.entries(Gap)
    return [gap for gap in gaps if not any(200 <= status < 300 for status in statuses.get(gap.operation, ()))]


def _fixture_line(fixture: Fixture) -> str:
    needs = f" (given {', '.join(use.id or use.use for use in fixture.given)})" if fixture.given else ""
    steps = [
        f"{step.id} = {step.actors[0]} {step.request} {_compact(step.body or step.form)}".rstrip()
        for step in fixture.steps
    ]
    return one_line(f"{fixture.name}{needs}: {'; '.join(steps)}", 700)


def _compact(body: object) -> str:
    return json.dumps(body, separators=(",", ":"), ensure_ascii=False) if body else ""
