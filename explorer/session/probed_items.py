"""Checklist items marked `[probe]`, which the probes settle with no model."""

from __future__ import annotations

from collections import defaultdict

from explorer.records.model import Check, ItemStatus, Verdict
from explorer.tools.toolbox import Toolbox


def settle_probed_items(toolbox: Toolbox, *, is_complete: bool) -> None:
    items, api_map = toolbox.agenda.for_probes, toolbox.context.api_map
    checks: dict[str | None, list[Check]] = defaultdict(list)
    for check in toolbox.journal.entries(Check) if items else ():
        if check.origin == "probe":
            checks[check.operation].append(check)
    for item in items:
        ran = checks[item.probed_operation]
        item.findings = list(dict.fromkeys(f"F-{check.finding}" for check in ran if check.finding))
        if item.findings:
            toolbox.agenda.mark(item, ItemStatus.VIOLATED, "")
        elif is_complete and any(check.verdict is Verdict.HELD for check in ran):
            toolbox.agenda.mark(item, ItemStatus.HELD, "")
        elif is_complete:
            operation = item.probed_operation or ""
            is_known = operation in api_map.recipes
            reason = "no probe applies to it" if is_known else "it names no operation of this audit"
            if gap := api_map.gaps.get(operation):
                reason = gap.reason
            toolbox.agenda.mark(item, ItemStatus.BLOCKED, reason)
