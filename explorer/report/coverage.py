"""What an audit reached and checked, operation by operation."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from pydantic import BaseModel

from explorer.records.model import Check, Correction, Gap, Status
from explorer.report.blockers import Blocker, blockers
from explorer.session.review import Review
from explorer.spec.model import Operation
from explorer.spec.schemas import properties_of


class NotJudged(BaseModel):
    check: str
    reason: str


class OperationCoverage(BaseModel):
    """`reached` means that it answered with a success at least once; where it did not, `reason` says why."""

    operation: str
    reached: bool
    reason: str
    requests: int
    statuses: list[int]
    checks: dict[str, int]  # claims that ran to a verdict, by kind
    not_judged: list[NotJudged]
    findings: list[str]
    documented_statuses: list[int]
    fields: list[str]
    fields_varied: list[str]


class Share(BaseModel):
    count: int
    of: int

    def __str__(self) -> str:
        return f"{self.count:,} of {self.of:,}" + (f" ({self.count / self.of:.0%})" if self.of else "")


class Coverage(BaseModel):
    operations: list[OperationCoverage]
    reached: int
    total: int
    blockers: list[Blocker]
    documented_statuses_seen: Share
    fields_varied: Share
    unit_scenarios: int
    system_scenarios: int
    valid_at_first_try: Share  # model-written scenarios that ran to a verdict as first written
    bugs_per_operation: float
    findings_kept: Share  # confirmed, of those decided
    plan_items_kept: Share  # unchanged, of those reviewed


def measure(review: Review) -> Coverage:
    journal, description, reach = review.journal, review.description, review.reach()
    config, statuses, findings = journal.session.config, journal.statuses(), journal.findings()
    every_check = journal.entries(Check)
    checks: dict[str | None, list[Check]] = defaultdict(list)
    not_judged: dict[str | None, list[NotJudged]] = defaultdict(list)
    for check in every_check:
        if check.verdict.is_judged:
            checks[check.operation].append(check)
        else:
            not_judged[check.operation].append(NotJudged(check=check.title, reason=check.reason))
    gaps = {gap.operation: gap.reason for gap in journal.entries(Gap)}

    def row(operation: Operation) -> OperationCoverage:
        seen, fields = statuses.get(operation.key, {}), _inputs(operation)
        reached = operation.key in reach.reached
        varied = {re.split(r"[.\[]", name)[0] for check in checks[operation.key] for name in check.fields}
        return OperationCoverage(
            operation=operation.key,
            reached=reached,
            reason="" if reached else gaps.get(operation.key) or _why_not(sorted(seen)),
            requests=sum(seen.values()),
            statuses=sorted(seen),
            checks=Counter(check.kind for check in checks[operation.key]),
            not_judged=not_judged[operation.key],
            findings=[finding.id for finding in findings if finding.stands and finding.operation == operation.key],
            documented_statuses=sorted(int(status) for status in operation.responses if status.isdecimal()),
            fields=fields,
            fields_varied=[name for name in fields if name in varied],
        )

    rows = [row(operation) for operation in description.covered_by(config)]
    system = _share(check.is_system for ran in checks.values() for check in ran)
    first_tries = {check.title: check for check in reversed(every_check) if check.origin == "agent"}
    decided = [finding.status for finding in findings if finding.status in (Status.CONFIRMED, Status.REJECTED)]
    reviewed = [c.action for c in journal.entries(Correction) if c.subject == "item" and c.action != "add"]
    return Coverage(
        operations=rows,
        reached=sum(row.reached for row in rows),
        total=len(rows),
        blockers=blockers(review.gaps()),
        documented_statuses_seen=_share(status in row.statuses for row in rows for status in row.documented_statuses),
        fields_varied=_share(name in row.fields_varied for row in rows for name in row.fields),
        unit_scenarios=system.of - system.count,
        system_scenarios=system.count,
        valid_at_first_try=_share(check.verdict.is_judged for check in first_tries.values()),
        bugs_per_operation=round(sum(finding.stands for finding in findings) / max(1, len(rows)), 2),
        findings_kept=_share(status is Status.CONFIRMED for status in decided),
        plan_items_kept=_share(action == "keep" for action in reviewed),
    )


def _share(outcomes: Iterable[bool]) -> Share:
    counts = Counter(outcomes)
    return Share(count=counts[True], of=counts.total())


def _inputs(operation: Operation) -> list[str]:
    body = properties_of(operation.body.schema) if operation.body else {}
    parameters = [parameter.name for parameter in operation.parameters if parameter.location in ("query", "header")]
    return [*parameters, *(name for name, schema in body.items() if not schema.get("readOnly"))]


def _why_not(statuses: list[int]) -> str:
    return f"it answered only {', '.join(map(str, statuses))}" if statuses else "no request was sent to it"
