"""The operations that were not reached, grouped under what blocks them."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from explorer.core.text import counted, one_line
from explorer.records.model import Gap

MAX_NAMED = 6


class Blocker(BaseModel):
    """`operations` starts with the root. Pasting `remedy` into `file` is the way past it, where one is known."""

    operations: list[str]
    reason: str
    file: str = ""
    remedy: str = ""

    @property
    def headline(self) -> str:
        root, *blocked = self.operations
        more = f" blocks {counted(len(self.operations), 'operation')}" if blocked else ""
        return f"{root}{more}: {one_line(self.reason, 300)}"

    def blocks(self, operation: str) -> bool:
        return operation in self.operations[1:]

    def lines(self) -> Iterator[str]:
        yield self.headline
        if blocked := list(filter(self.blocks, self.operations)):
            more = f" and {len(blocked) - MAX_NAMED} more" if len(blocked) > MAX_NAMED else ""
            yield f"  also {', '.join(blocked[:MAX_NAMED])}{more}"
        if self.remedy:
            yield f"  To get past it, put this in {self.file} and {self._instruction}:"
            yield from (f"    {line}" for line in self.remedy.splitlines())

    @property
    def _instruction(self) -> str:
        if self.remedy.startswith("allow"):
            return "keep only the operations that are safe to call"
        if self.remedy.startswith("writes"):
            return "audit again"
        return "mend the request" if self.file.endswith(".yaml") else "fill it in"


class UnknownWrites(Blocker):
    """They share a reason, but none blocks another."""

    @property
    def headline(self) -> str:
        if len(self.operations) == 1:
            return super().headline
        return f"{counted(len(self.operations), 'write')} were not sent: each could change existing data"

    def blocks(self, operation: str) -> bool:
        return False


def blockers(gaps: Iterable[Gap]) -> list[Blocker]:
    """The one that blocks the most comes first."""
    by_operation = {gap.operation: gap for gap in gaps}
    groups: dict[str, list[str]] = defaultdict(list)
    for gap in by_operation.values():
        root = gap.blocked_by if gap.blocked_by and gap.blocked_by in by_operation else gap.operation
        groups[root].append(gap.operation)
    found: list[Blocker] = []
    unknown: list[Gap] = []
    for root, operations in groups.items():
        gap = by_operation[root]
        if len(operations) == 1 and gap.needs_consent:
            unknown.append(gap)
        else:
            ordered = sorted(operations, key=lambda operation: operation != root)
            found.append(Blocker(operations=ordered, reason=gap.reason, file=gap.file, remedy=gap.remedy))
    found.sort(key=lambda blocker: -len(blocker.operations))
    return [*found, _together(unknown)] if unknown else found


def unknown_writes(gaps: Iterable[Gap]) -> list[str]:
    """The operations that were not sent only because nobody has allowed them."""
    return [gap.operation for gap in gaps if gap.needs_consent]


def _together(gaps: list[Gap]) -> Blocker:
    operations = [gap.operation for gap in gaps]
    remedy = gaps[0].remedy
    if len(gaps) > 1:
        remedy = "\n".join(["allow = [", *(f"  {json.dumps(operation)}," for operation in operations), "]"])
    return UnknownWrites(operations=operations, reason=gaps[0].reason, file=gaps[0].file, remedy=remedy)
