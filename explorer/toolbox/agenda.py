"""The items of a checklist. Each one's status comes from the runs that tested it, never from anyone's word."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from explorer.core.errors import ScenarioError
from explorer.core.records import Finding, Item, ItemStatus, Verdict
from explorer.store.journal import Journal
from explorer.verify.examiner import Result


class Agenda:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._items = {item.key: item for item in journal.entries(Item)}
        self._results: dict[str, list[Result]] = defaultdict(list)

    @property
    def items(self) -> list[Item]:
        return list(self._items.values())

    @property
    def open(self) -> list[Item]:
        return [item for item in self.items if item.status in (ItemStatus.NOT_REACHED, ItemStatus.BLOCKED)]

    def add(self, items: Iterable[Item]) -> None:
        for item in items:
            self._journal.record(self._items.setdefault(item.key, item))

    def numbered(self, number: int) -> Item:
        for item in self.items:
            if item.number == number:
                return item
        raise ScenarioError(f"There is no checklist item {number}.")

    def record(self, result: Result, *, keep: bool = True) -> None:
        """Count a result towards its item, and keep the item's working scenarios for the next audit."""
        if item := self._items.get(result.claim.item or ""):
            self._results[item.key].append(result)
            self._settle(item, keep=keep)

    def withdraw(self, finding: Finding) -> None:
        for key, results in self._results.items():
            if any(result.check.finding == finding.number for result in results):
                results[:] = [result for result in results if result.check.finding != finding.number]
                self._settle(self._items[key], keep=True)

    def mark(self, item: Item, status: ItemStatus, reason: str) -> None:
        """Say why an item is untested."""
        item.status, item.reason = status, reason
        self._journal.record(item)

    def _settle(self, item: Item, *, keep: bool) -> None:
        results = self._results[item.key]
        worked = [result for result in results if result.check.verdict in (Verdict.HELD, Verdict.VIOLATED)]
        item.findings = list(dict.fromkeys(result.finding.id for result in results if result.finding))
        if keep:
            self._journal.store.keep(self._journal.session.api, item.key, [result.claim for result in worked])
        if worked:
            self.mark(item, ItemStatus.VIOLATED if item.findings else ItemStatus.HELD, "")
        elif results:
            self.mark(item, ItemStatus.BLOCKED, results[-1].check.reason)
        else:
            self.mark(item, ItemStatus.NOT_REACHED, "")
