"""What a team decided about earlier findings, and what that says about new ones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from explorer.core.likeness import nearest
from explorer.core.text import one_line
from explorer.records.model import Correction, Finding, Precedent
from explorer.store.decisions import Ruling

SIMILAR = 0.5
RELATED = 0.15
MAX_EXAMPLES = 12


class Memory:
    def __init__(
        self,
        rulings: Sequence[Ruling] = (),
        corrections: Sequence[Correction] = (),
        undecided: Mapping[str, str] | None = None,
    ) -> None:
        self.undecided = undecided or {}  # see BugList.undecided
        self.rulings = rulings
        self._corrections = [c for c in corrections if c.subject == "item" and c.action != "keep"]
        self._by_fingerprint = {key: ruling for ruling in rulings for key in ruling.aliases}
        self._by_fingerprint |= {ruling.fingerprint: ruling for ruling in rulings}

    def ruling_on(self, fingerprints: Iterable[str]) -> Ruling | None:
        """The decision on this very finding."""
        return next(filter(None, map(self._by_fingerprint.get, fingerprints)), None)

    def precedent_for(self, finding: Finding) -> Precedent | None:
        """The decision on the most similar other finding. It orders the queue, and decides nothing."""
        for ruling in nearest(_words(finding), self.rulings, _words, SIMILAR):
            if ruling.reason != "duplicate":
                return Precedent(title=ruling.title, was_rejected=ruling.status == "rejected", reason=ruling.reason)
        return None

    def for_critic(self, findings: Sequence[Finding]) -> str:
        similar = (nearest(_words(finding), self.rulings, _words, RELATED)[:2] for finding in findings)
        return "\n".join(list(dict.fromkeys(describe(ruling) for some in similar for ruling in some))[:MAX_EXAMPLES])

    def for_planner(self) -> str:
        """The latest changes to plans, and the behaviour that turned out to be no bug."""
        changes = [
            f"- {c.action}: {' => '.join(one_line(text) for text in (c.before, c.after) if text)}"
            for c in self._corrections[-MAX_EXAMPLES:]
        ]
        rejected = [describe(ruling) for ruling in self.rulings if ruling.status == "rejected"]
        return "\n".join([*changes, *rejected[:MAX_EXAMPLES]])


def describe(ruling: Ruling) -> str:
    reason = f" ({one_line(ruling.reason)})" if ruling.reason else ""
    return f"- {ruling.status}{reason}: [{ruling.operation}] {one_line(ruling.title)}"


def _words(finding: Finding | Ruling) -> str:
    return f"{finding.operation} {finding.title}"
