"""What an audit left on the server, in groups that a person can take in."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from explorer.core.text import one_line
from explorer.records.model import Leftover

_IDS = re.compile(r"[\w-]*\d[\w-]*")


@dataclass(frozen=True)
class Heap:
    """Things that one operation made, and that stay for one reason."""

    things: list[Leftover]

    @property
    def summary(self) -> str:
        first, *others = self.things
        more = f" and {len(others):,} more like it" if others else ""
        return f"{first.what}{more}: {one_line(first.reason) or 'not yet undone'}"


def heaps(leftovers: Iterable[Leftover]) -> list[Heap]:
    """The largest first."""
    groups: dict[tuple[str, str], list[Leftover]] = defaultdict(list)
    for leftover in leftovers:
        groups[_IDS.sub("#", leftover.what.partition(" (")[0]), _IDS.sub("#", leftover.reason)].append(leftover)
    return [Heap(things) for things in sorted(groups.values(), key=len, reverse=True)]
