"""Which of an audit's model-written claims are kept for later audits."""

from __future__ import annotations

from explorer.client.context import Context
from explorer.core.text import counted
from explorer.records.model import Item
from explorer.store.check_files import WrittenCheck
from explorer.store.checks import FOLDER, KeptChecks
from explorer.verify.examiner import Examined


class Notebook:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._new: list[Examined] = []
        self._dropped: set[str] = set()  # titles
        self._broken: list[Examined] = []  # kept checks that no longer run

    def note(self, result: Examined) -> None:
        if result.was_rejected:
            self.drop(result)
        elif result.is_judged:
            self._new.append(result)

    def note_kept(self, result: Examined) -> None:
        if result.was_rejected:
            self.drop(result)
        elif not result.is_judged:
            self._broken.append(result)

    def drop(self, result: Examined) -> None:
        self._new = [each for each in self._new if each is not result]
        self._dropped.add(result.check.title)

    def save(self, items: list[Item]) -> None:
        """The files are read again, as someone may have edited them during the audit."""
        if not (self._new or self._dropped):
            return
        journal = self._context.journal
        kept, rewritten = KeptChecks(journal.session.api), {result.claim.item for result in self._new} - {None}
        replaced = {result.check.title for result in self._broken if result.claim.item in rewritten}
        kept.remove(lambda check: check.title in self._dropped | replaced)
        sections = {item.key: "".join(item.headings[-1:]) or "checklist" for item in items}
        for result in self._new:
            group = sections.get(result.claim.item or "") or self._resource_of(result)
            kept.add(self._check_of(result), group)
        kept.save()
        if self._new:
            journal.notice("info", f"{counted(len(self._new), 'check')} kept in {FOLDER}/ for later audits.")
        self._new = []

    def _resource_of(self, result: Examined) -> str:
        facts = self._context.api_map.outline.facts.get(result.check.operation or "")
        kinds = next(iter(facts.path_kinds), facts.kinds) if facts else []
        return kinds[-1] if kinds else "other"

    def _check_of(self, result: Examined) -> WrittenCheck:
        return WrittenCheck.of(result.claim, result.outcome.scenario.succeeds, self._context.secrets.mask)
