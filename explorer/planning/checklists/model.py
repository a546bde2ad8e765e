"""The items of a checklist, and the parts of its file that became none."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from explorer.core.text import one_line
from explorer.records.model import Item, item_key


@dataclass
class Checklist:
    left_out: list[str] = field(default_factory=list)
    _by_full_key: dict[str, Item] = field(default_factory=dict)

    @property
    def items(self) -> list[Item]:
        """No item keeps a key that it shares: it would get another's scenarios when their sections move."""
        uses = Counter(item.key for item in self._by_full_key.values())
        return [
            item if uses[item.key] == 1 else item.model_copy(update={"key": full_key})
            for full_key, item in self._by_full_key.items()
        ]

    def add(self, text: str, notes: Sequence[str], headings: Sequence[str], key: str = "") -> None:
        """A given `key` may rest on only some of the headings."""
        text, notes, headings = " ".join(text.split()), list(notes), list(headings)
        key = key or item_key(text, notes, headings)
        full_key = item_key(text, notes, [key, *headings])
        if earlier := self._by_full_key.get(full_key):
            self.left_out.append(f"a repeat of item {earlier.number}, {one_line(text, 60)}")
        else:
            number = len(self._by_full_key) + 1
            self._by_full_key[full_key] = Item(key=key, number=number, text=text, headings=headings, notes=notes)
