"""Running the scenarios that earlier audits kept, which takes no model."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.core.errors import ScenarioError
from explorer.records.events import Phase
from explorer.records.model import Claim, Item, ItemStatus
from explorer.runner.workers import side_by_side
from explorer.spec.mismatches import operation_of
from explorer.store.checks import KeptCheck, KeptChecks
from explorer.tools.toolbox import Toolbox


def claims_for(toolbox: Toolbox, item: Item, kept: KeptChecks) -> list[Claim]:
    """The store's are preferred, since `recheck` mends those, unless a person has edited the files'."""
    in_files = [check.as_claim("checklist") for check in kept.all if check.item == item.key]
    in_store = toolbox.journal.store.kept(toolbox.journal.session.api, item.key)
    if kept.is_edited(item.key) or not in_store:
        return in_files
    return [claim.model_copy(update={"origin": "checklist"}) for claim in in_store]


async def run_for_item(toolbox: Toolbox, item: Item, claims: Sequence[Claim]) -> None:
    declined = 0
    for claim in claims:
        try:
            await toolbox.examine(claim, is_kept=True)
        except ScenarioError:
            declined += 1
    if declined and item.status not in (ItemStatus.VIOLATED, ItemStatus.DROPPED):
        toolbox.agenda.mark(item, ItemStatus.BLOCKED, "the writes of its kept scenarios were declined")


async def run_the_rest(toolbox: Toolbox) -> None:
    """Those that belong to no item of this audit's checklist."""
    journal, items = toolbox.journal, {item.key for item in toolbox.agenda.items}
    checks = [c for c in KeptChecks(journal.session.api).all if c.item not in items and _is_wanted(toolbox, c)]

    async def run(numbered: tuple[int, KeptCheck]) -> None:
        done, check = numbered
        journal.announce(Phase("kept checks", done, len(checks)))
        try:
            await toolbox.examine(check.as_claim("agent").model_copy(update={"item": None}), is_kept=True)
        except ScenarioError:
            journal.notice("info", f"A kept check was not run, as its writes were declined: {check.title}")

    await side_by_side(run, enumerate(checks), toolbox.context.config.workers)


def _is_wanted(toolbox: Toolbox, check: KeptCheck) -> bool:
    only = toolbox.journal.session.only
    operations = [operation_of(step, toolbox.context.description) for step in check.steps]
    return only is None or any(operation and operation.key in only for operation in operations)
