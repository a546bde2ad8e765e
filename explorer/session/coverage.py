"""What an audit reached and checked, operation by operation."""

from __future__ import annotations

from collections import Counter, defaultdict

from pydantic import BaseModel

from explorer.core.records import Check, Gap, Verdict
from explorer.spec.model import Description, Operation
from explorer.store.journal import Journal


class OperationCoverage(BaseModel):
    """`reached` means that it answered 2xx at least once; where it did not, `reason` says why."""

    operation: str
    reached: bool
    reason: str
    requests: int
    statuses: list[int]
    checks: dict[str, int]  # claims that ran to a verdict, by kind
    findings: list[str]


class Coverage(BaseModel):
    operations: list[OperationCoverage]
    reached: int
    total: int


def measure(journal: Journal, description: Description) -> Coverage:
    config, statuses = journal.session.config, journal.statuses()
    checks: dict[str | None, Counter[str]] = defaultdict(Counter)
    for check in journal.entries(Check):
        if check.verdict in (Verdict.HELD, Verdict.VIOLATED):
            checks[check.operation][check.kind] += 1
    findings: dict[str, list[str]] = defaultdict(list)
    for finding in journal.findings():
        if finding.stands:
            findings[finding.operation].append(finding.id)

    gaps = {gap.operation: gap.reason for gap in journal.entries(Gap)}

    def row(operation: Operation) -> OperationCoverage:
        seen = statuses.get(operation.key, {})
        reached = any(200 <= status < 300 for status in seen)
        return OperationCoverage(
            operation=operation.key,
            reached=reached,
            reason="" if reached else gaps.get(operation.key) or _why_not(sorted(seen)),
            requests=sum(seen.values()),
            statuses=sorted(seen),
            checks=checks[operation.key],
            findings=findings[operation.key],
        )

    rows = [row(operation) for operation in description.operations if config.covers(operation.method, operation.path)]
    return Coverage(operations=rows, reached=sum(row.reached for row in rows), total=len(rows))


def _why_not(statuses: list[int]) -> str:
    return f"it answered only {', '.join(map(str, statuses))}" if statuses else "no request was sent to it"
