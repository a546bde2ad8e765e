"""The tools by which a model tells the map or the person something."""

from __future__ import annotations

from typing import TYPE_CHECKING

from explorer.core.errors import ScenarioError
from explorer.core.text import counted, one_line
from explorer.records.model import Check, ItemStatus, Verdict
from explorer.tools import inputs
from explorer.tools.amending import amend

if TYPE_CHECKING:
    from explorer.tools.toolbox import Toolbox


async def teach(toolbox: Toolbox, lesson: inputs.Teach) -> str:
    if not toolbox.probes:
        raise ScenarioError("No probes run in this audit, so nothing would test it. Make claims instead.")
    return await toolbox.teacher.teach(lesson, toolbox.probes)


async def amend_finding(toolbox: Toolbox, change: inputs.Amend) -> str:
    finding = toolbox.journal.store.finding(change.finding)
    toolbox.operation_named(change.operation)
    masked = {name: toolbox.context.secrets.mask(getattr(change, name)) for name in ("title", "doubt")}
    amend(toolbox.journal, finding, change.model_copy(update=masked))
    return f"{finding.id} is amended."


async def skip(toolbox: Toolbox, draft: inputs.Skip) -> str:
    item = None if draft.item is None else toolbox.agenda.numbered(draft.item)
    if draft.part or not item:
        title = draft.part or "What the agent could not test"
        check = Check(title=title, verdict=Verdict.BLOCKED, origin="agent", kind="rule", reason=draft.reason)
        check.operation, check.item = toolbox.operation_named(draft.operation), item.key if item else None
        toolbox.journal.record(check)
        toolbox.agenda.skip_part(check)
        return "It is recorded as not tested."
    if not item.is_owed:
        return f"Item {item.number} stays {item.status}. If a part of it is untested, name that in `part`."
    toolbox.agenda.mark(item, ItemStatus.SKIPPED, draft.reason)
    return f"Item {item.number} is skipped. {counted(len(toolbox.agenda.open), 'item')} still open."


async def ask(toolbox: Toolbox, request: inputs.Ask) -> str:
    operation = toolbox.operation_named(request.operation)
    if not (operation and toolbox.steering.permit):
        return "Nobody is there to ask. Record it with `skip`."
    is_allowed = await toolbox.steering.permit(operation, one_line(toolbox.context.secrets.mask(request.why), 400))
    return f"{operation} is allowed." if is_allowed else "The person declined. Do not ask again."
