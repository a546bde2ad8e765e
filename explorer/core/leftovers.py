"""What an audit left on the server, in groups that a person can take in."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from explorer.core.records import Litter
from explorer.core.text import one_line

_IDS = re.compile(r"[\w-]*\d[\w-]*")


@dataclass(frozen=True)
class Heap:
    """Things that one operation made, and that stay for one reason."""

    things: list[Litter]

    @property
    def summary(self) -> str:
        first, *others = self.things
        more = f" and {len(others):,} more like it" if others else ""
        return f"{first.what}{more}: {one_line(first.reason) or 'not yet undone'}"


def heaps(leftovers: Iterable[Litter]) -> list[Heap]:
    """The largest first."""
    groups: dict[tuple[str, str], list[Litter]] = defaultdict(list)
    for litter in leftovers:
        groups[_IDS.sub("#", litter.what.partition(" (")[0]), _IDS.sub("#", litter.reason)].append(litter)
    return [Heap(things) for things in sorted(groups.values(), key=len, reverse=True)]
