"""The items of a checklist. Each one's status comes from the runs that tested it, never from anyone's word."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from explorer.core.errors import InputError, ScenarioError
from explorer.records.model import Check, Correction, Finding, Item, ItemStatus, item_key
from explorer.store.journal import Journal
from explorer.verify.examiner import Examined

_UNTRIED = (ItemStatus.NOT_REACHED, ItemStatus.BLOCKED)


class Agenda:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._items = {item.key: item for item in journal.entries(Item)}
        self._results: dict[str, list[Examined]] = defaultdict(list)
        self._skipped: dict[str, list[Check]] = defaultdict(list)  # the parts that the model could not test

    @property
    def items(self) -> list[Item]:
        return list(self._items.values())

    @property
    def open(self) -> list[Item]:
        """The items that still need scenarios."""
        return [item for item in self.items if item.status in _UNTRIED and not item.probed_operation]

    @property
    def for_probes(self) -> list[Item]:
        return [item for item in self.items if item.status in _UNTRIED and item.probed_operation]

    def add(self, items: Iterable[Item]) -> None:
        for item in items:
            self._journal.record(self._items.setdefault(item.key, item))

    def add_own(self, text: str, beside: Item | None = None) -> Item:
        """Add a person's item, or their rewording of the one `beside` it, which is dropped."""
        headings, notes = (beside.headings, beside.notes) if beside else ([], [])
        if not (text := " ".join(text.split())):
            raise InputError("An item needs some words. Say what a correct API does.")
        number = max((item.number for item in self.items), default=0) + 1
        item = Item(key=item_key(text, notes, headings), number=number, text=text, headings=headings, notes=notes)
        if item.key in self._items and self._items[item.key].status is not ItemStatus.DROPPED:
            raise InputError("The plan has that item already.")
        self._journal.record(item := self._items.setdefault(item.key, item))
        self.mark(item, ItemStatus.NOT_REACHED, "")
        if beside:
            self.mark(self._items[beside.key], ItemStatus.DROPPED, f"reworded as item {item.number}")
        self._journal.put(Correction.of("edit" if beside else "add", item, before=beside.text if beside else ""))
        return item

    def drop(self, item: Item) -> None:
        self.mark(self._items[item.key], ItemStatus.DROPPED, "")
        self._journal.put(Correction.of("drop", item, before=item.text))

    def keep_the_rest(self) -> None:
        """After a review of the plan, what the person left alone counts as kept."""
        decided = {correction.key for correction in self._journal.entries(Correction)}
        for item in self.open:
            if item.key not in decided:
                self._journal.put(Correction.of("keep", item, before=item.text))

    def numbered(self, number: int) -> Item:
        for item in self.items:
            if item.number == number:
                return item
        raise ScenarioError(f"There is no checklist item {number}.")

    def record(self, result: Examined, *, keep: bool = True) -> None:
        """Count a result towards its item, and keep the item's working scenarios for the next audit."""
        if item := self._unless_dropped(result.claim.item):
            results = self._results[item.key]
            if keep:  # the model is writing anew what no longer runs
                results[:] = [each for each in results if each.is_judged or each.claim.origin != "checklist"]
            if result.is_judged or result.claim.origin != "critic":  # the weaker claim still stands
                results.append(result)
            self._settle(item, keep=keep)

    def forget(self, result: Examined) -> None:
        if item := self._unless_dropped(result.claim.item):
            self._results[item.key] = [each for each in self._results[item.key] if each is not result]
            self._settle(item, keep=True)

    def skip_part(self, check: Check) -> None:
        if item := self._unless_dropped(check.item):
            self._skipped[item.key].append(check)
            self._settle(item, keep=False)

    def withdraw(self, finding: Finding, instead: Finding | None = None) -> None:
        """Forget the results behind a finding or, for a duplicate, put them down to the one that stays."""
        for key, results in self._results.items():
            own = [result for result in results if result.finding and result.finding.id == finding.id]
            if own and self._items[key].status is not ItemStatus.DROPPED:
                moved = [replace(result, finding=instead) for result in own if instead]
                results[:] = [result for result in results if result not in own] + moved
                self._settle(self._items[key], keep=True)

    def mark(self, item: Item, status: ItemStatus, reason: str) -> None:
        """`reason` says what is untested, and why."""
        item.status, item.reason = status, reason
        self._journal.record(item)

    def _unless_dropped(self, key: str | None) -> Item | None:
        item = self._items.get(key or "")
        return item if item and item.status is not ItemStatus.DROPPED else None

    def _settle(self, item: Item, *, keep: bool) -> None:
        results = self._results[item.key]
        worked = [result for result in results if result.is_judged]
        item.findings = list(dict.fromkeys(result.finding.id for result in results if result.finding))
        if keep:  # a claim that the critic strengthened takes the place of the weaker one
            stronger = {result.check.title for result in worked if result.claim.origin == "critic"}
            claims = [r.claim for r in worked if r.claim.origin == "critic" or r.check.title not in stronger]
            self._journal.store.keep(self._journal.session.api, item.key, claims)
        tested = {result.check.title for result in worked}
        blocked = [result.check for result in results if result.check.title not in tested]
        skipped = [check for check in self._skipped[item.key] if check.title not in tested]
        reason = _untested(len(tested), [*blocked, *skipped])
        if item.findings:
            self.mark(item, ItemStatus.VIOLATED, reason)
        elif blocked:
            self.mark(item, ItemStatus.BLOCKED, reason)
        elif skipped and worked:
            self.mark(item, ItemStatus.SKIPPED, reason)
        else:
            self.mark(item, ItemStatus.HELD if worked else ItemStatus.NOT_REACHED, reason)


def _untested(tested: int, checks: list[Check]) -> str:
    reasons = {check.title: check.reason for check in checks}
    if not tested or not reasons:
        return checks[-1].reason if checks else ""
    parts = "; ".join(f"{title} ({reason})" for title, reason in reasons.items())
    return f"only {tested} of {tested + len(reasons)} parts tested. Not tested: {parts}"
