"""The items of a checklist, and the parts of its file that became none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from explorer.core.text import one_line
from explorer.records.model import Item, item_key


@dataclass
class Checklist:
    by_key: dict[str, Item] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)

    @property
    def items(self) -> list[Item]:
        return list(self.by_key.values())

    def add(self, text: str, notes: Sequence[str], headings: Sequence[str], key: str = "") -> None:
        text, number = " ".join(text.split()), len(self.by_key) + 1
        key = key or item_key(text, list(notes), list(headings))
        if key in self.by_key:
            self.left_out.append(f"a repeat of item {self.by_key[key].number}, {one_line(text, 60)}")
        else:
            self.by_key[key] = Item(key=key, number=number, text=text, headings=list(headings), notes=list(notes))
