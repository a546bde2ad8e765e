"""The rows of the map pane: each resource, and under it the operations that are blocked."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from explorer.records.model import Gap
from explorer.report.map_tree import Branch
from explorer.tui.listings import Listing


@dataclass(frozen=True)
class MapRow:
    guide: str  # the lines of the tree before it
    branch: Branch
    gap: Gap | None = None

    @property
    def name(self) -> str:
        return self.gap.operation if self.gap else self.branch.name


class MapListing(Listing[MapRow]):
    def __init__(self) -> None:
        super().__init__()
        self.all: list[MapRow] = []

    def show(self, roots: list[Branch]) -> None:
        """The cursor stays on its row or, if that has gone, on its resource."""
        selected = self.selected
        self.all = [row for root in roots for row in _rows_of(root, "", "")]
        self.rows.clear()
        self.rows.extend(filter(self._matches, self.all))
        names = [row.name for row in self.rows]
        wanted = [selected.name, selected.branch.name] if selected else []
        self.cursor = next((names.index(name) for name in wanted if name in names), 0)

    def _unfiltered(self) -> Iterable[MapRow]:
        return self.all

    def _searched(self, row: MapRow) -> str:
        return f"{row.branch.name} {row.name} {'blocked' if row.gap else ''}"


def _rows_of(branch: Branch, guide: str, below: str) -> Iterator[MapRow]:
    yield MapRow(guide, branch)
    for gap in branch.questions:
        yield MapRow(below + ("│ " if branch.children else "  "), branch, gap)
    for child in branch.children:
        is_last = child is branch.children[-1]
        yield from _rows_of(child, below + ("└ " if is_last else "├ "), below + ("  " if is_last else "│ "))
