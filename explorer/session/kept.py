"""Running the scenarios that earlier audits kept or that a person wrote, which takes no model."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.core.errors import InputError, ScenarioError
from explorer.discover.storing import earlier_fixtures
from explorer.records.events import Phase
from explorer.records.model import Claim, Item, ItemStatus, Origin, Verdict, item_key
from explorer.runner.workers import side_by_side
from explorer.session.campaign import Campaign
from explorer.spec.mismatches import operation_of
from explorer.store.check_files import WrittenCheck
from explorer.store.checks import KeptChecks
from explorer.tools.toolbox import Toolbox
from explorer.verify.spelt_out import require_no_secret


async def provide_fixtures(toolbox: Toolbox, checks: Sequence[WrittenCheck]) -> None:
    """From the last map while that is up to date. Otherwise the API is learnt now."""
    wanted = {use.use for check in checks for use in check.given} - toolbox.fixtures.keys()
    if not wanted or toolbox.context.api_map.recipes:
        return
    if wanted <= (stored := earlier_fixtures(toolbox.context)).keys():
        toolbox.fixtures.update(stored)
    else:
        await Campaign(toolbox.examiner).learn_only()


async def claims_for(toolbox: Toolbox, item: Item, kept: KeptChecks) -> list[Claim]:
    """The store's are preferred, since `recheck` mends those, unless a person has edited the files'."""
    in_store = toolbox.journal.store.kept(toolbox.journal.session.api, item.key)
    if in_store and not kept.is_edited(item):
        return [claim.model_copy(update={"origin": "checklist"}) for claim in in_store]
    checks = [check for check in kept.all if check.tests(item)]
    await provide_fixtures(toolbox, checks)
    return [_claim_of(check, toolbox, "checklist", item) for check in checks]


async def run_for_item(toolbox: Toolbox, item: Item, claims: Sequence[Claim]) -> None:
    declined = 0
    for claim in claims:
        try:
            await toolbox.examine(claim, is_kept=True)
        except ScenarioError:
            declined += 1
    if declined and item.status not in (ItemStatus.VIOLATED, ItemStatus.DROPPED):
        toolbox.agenda.mark(item, ItemStatus.BLOCKED, "the writes of its kept scenarios were declined")


async def run_files(toolbox: Toolbox, checks: Sequence[WrittenCheck]) -> None:
    """For `explorer run`. Each scenario is an item, so one that cannot be judged is not taken for a pass."""
    await provide_fixtures(toolbox, checks)
    claims = []
    for number, check in enumerate(checks, 1):
        key = item_key(check.title, [check.place], [str(number)])
        item = Item(key=key, number=number, text=check.title, notes=[check.place])
        claims.append((item, _claim_of(check, toolbox, "person", item)))
    toolbox.agenda.add(item for item, _ in claims)
    for done, (item, claim) in enumerate(claims):
        toolbox.journal.announce(Phase("running", done, len(claims)))
        if not (await toolbox.examine(claim, is_kept=True)).is_judged:
            toolbox.agenda.mark(item, item.status, f"{item.notes[0]}: {item.reason}")


async def run_the_rest(toolbox: Toolbox) -> None:
    """Those that belong to no item of this audit's checklist. One that cannot be run costs only itself."""
    journal, items = toolbox.journal, toolbox.agenda.items
    checks = [c for c in KeptChecks(journal.session.api).all if not any(map(c.tests, items)) and _is_wanted(toolbox, c)]
    await provide_fixtures(toolbox, checks)

    async def run(numbered: tuple[int, WrittenCheck]) -> None:
        done, check = numbered
        journal.announce(Phase("kept checks", done, len(checks)))
        try:
            claim = _claim_of(check, toolbox, check.by)
        except InputError as error:
            journal.notice("warning", f"A check was not run. {error}")
            return
        try:
            result = await toolbox.examine(claim, is_kept=True)
        except ScenarioError:
            journal.notice("info", f"A kept check was not run, as its writes were declined: {check.title}")
            return
        if check.by == "person" and result.check.verdict in (Verdict.BLOCKED, Verdict.ERROR):
            journal.notice("warning", f"{check.place}: the check was not judged: {result.check.reason}")

    await side_by_side(run, enumerate(checks), toolbox.context.config.workers)


def _claim_of(check: WrittenCheck, toolbox: Toolbox, origin: Origin, item: Item | None = None) -> Claim:
    claim = check.as_claim(origin, toolbox.fixtures, item)
    if check.by == "person":
        require_no_secret(claim.scenario, toolbox.context.secrets, check.place)
    return claim


def _is_wanted(toolbox: Toolbox, check: WrittenCheck) -> bool:
    only = toolbox.journal.session.only
    operations = [operation_of(step, toolbox.context.description) for step in check.steps]
    return only is None or any(operation and operation.key in only for operation in operations)
