"""What has happened in an audit since one conversation last heard of it."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from explorer.llm.prompts import prompt
from explorer.records.model import Check, Finding
from explorer.tools.coverage import coverage_lines

if TYPE_CHECKING:
    from explorer.tools.toolbox import Toolbox


class News:
    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox
        self._known: set[str] = set()  # findings
        self._knows_coverage = False

    def note_own(self, finding: Finding) -> None:
        self._known.add(finding.id)

    def catch_up(self) -> None:
        """For a conversation that has just been briefed."""
        self._known = {finding.id for finding in self._toolbox.journal.findings()}
        self._knows_coverage = self._are_probes_done

    def take(self, operations: Collection[str] | None = None) -> str:
        """`operations` are those whose coverage is of interest. Findings are told wherever they are."""
        toolbox = self._toolbox
        findings = [each for each in toolbox.journal.findings() if each.id not in self._known and each.stands]
        coverage = []
        if self._are_probes_done and not self._knows_coverage:
            keys = operations or {operation.key for operation in toolbox.operations}
            coverage = coverage_lines(toolbox.journal.entries(Check), keys)
        results = list(toolbox.late_results)
        toolbox.late_results.clear()
        self.catch_up()
        taught = {finding.id for finding in findings if toolbox.teacher.promises_behind(finding)}
        text = prompt("news", results=results, findings=findings, taught=taught, coverage=coverage)
        return toolbox.context.secrets.mask(text.strip())

    @property
    def _are_probes_done(self) -> bool:
        return self._toolbox.probes is None or self._toolbox.probes.is_done
