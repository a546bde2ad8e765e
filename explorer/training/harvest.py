"""Reading what people decided out of the store, as masked examples."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from explorer.core.secrets import Secrets
from explorer.records import trial
from explorer.records.model import Correction, Decision, Finding, Reason, Status
from explorer.store.journal import Journal
from explorer.store.store import Store
from explorer.training.examples import Example, Task
from explorer.training.masking import Masker

SUPERSEDED = "replaced by a later decision"
REOPENED = "reopened"
KNOWN = "known from an earlier decision"
CIRCUMSTANTIAL = "rejected as a duplicate or for the environment"

_OPERATION = re.compile(r"\b(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|QUERY) /[^\s`,]*?(?=:?(?:[\s`,]|$))")


class Harvest:
    """`dropped` counts the decisions that gave no example, by the reason."""

    def __init__(self, store: Store, secrets: Secrets) -> None:
        self.dropped: Counter[str] = Counter()
        self._secrets = secrets
        self._journals = [Journal(store, session) for session in reversed(store.sessions())]

    def examples(self) -> list[Example]:
        return [*self._intents(), *self._verdicts(), *self._edits()]

    def _intents(self) -> Iterator[Example]:
        made = [(j.session.api, c) for j in self._journals for c in j.entries(Correction) if c.subject == "item"]
        latest = {(api, c.before, "" if c.before else c.after): c for api, c in sorted(made, key=lambda m: m[1].at)}
        self.dropped[SUPERSEDED] += len(made) - len(latest)
        masker = Masker(self._secrets)
        for (api, *_), correction in latest.items():
            before, after = masker.prose(correction.before), masker.prose(correction.after)
            operation = next(iter(_OPERATION.findall(f"{before} {after}")), "")
            section = masker.prose(correction.context) or "none"
            if correction.action == "add":
                yield Example("addition", _context(section=section, operation=operation), after, api, operation)
            else:
                answer = f"edit: {after}" if correction.action == "edit" else correction.action
                yield Example("intent", _context(section=section, item=before), answer, api, operation)

    def _verdicts(self) -> Iterator[Example]:
        for api, finding, decision in self._last_words():
            if decision.status is Status.OPEN:
                self.dropped[REOPENED] += 1
            elif decision.reason.partition(":")[0].strip().lower() in (Reason.DUPLICATE, Reason.ENVIRONMENT):
                self.dropped[CIRCUMSTANTIAL] += 1  # nothing in the finding itself shows why
            else:
                masker = Masker(self._secrets, finding.evidence.exchanges)
                rejection = f"reject: {masker.prose(decision.reason)}".removesuffix(": ")
                answer = "confirm" if decision.status is Status.CONFIRMED else rejection
                context = _context(**_exchange(finding, masker), **_violation(finding, masker))
                yield Example("verdict", context, answer, api, finding.operation)

    def _last_words(self) -> list[tuple[str, Finding, Decision]]:
        """A person's latest decision on each finding, in whichever session they made it."""
        made = []
        for journal in self._journals:
            for finding in journal.findings():
                self.dropped[KNOWN] += finding.known
                later = finding.decisions[1:] if finding.known else finding.decisions  # explorer made the first
                made += [(journal.session.api, finding, d) for d in later if d.status is not Status.WITHDRAWN]
        made.sort(key=lambda entry: entry[2].at)
        latest = {(api, finding.fingerprint): (api, finding, decision) for api, finding, decision in made}
        self.dropped[SUPERSEDED] += len(made) - len(latest)
        return list(latest.values())

    def _edits(self) -> Iterator[Example]:
        for journal in self._journals:
            findings = {finding.id: finding for finding in journal.findings()}
            made = [c for c in journal.entries(Correction) if c.subject != "item" and c.key in findings]
            net = _net_changes(made)
            self.dropped[SUPERSEDED] += len(made) - len(net)
            yield from (self._edit(journal.session.api, findings[change.key], change) for change in net)

    def _edit(self, api: str, finding: Finding, change: Correction) -> Example:
        masker = Masker(self._secrets, finding.evidence.exchanges)
        facts = _exchange(finding, masker)
        task: Task
        if change.subject == "expectation":  # the stored violation is of the new one, and would give it away
            task, before, after = "expectation", masker.expression(change.before), masker.expression(change.after)
        elif change.subject == "title":
            task, before, after = "title", masker.prose(change.before), masker.prose(change.after)
        else:
            task, before, after = "severity", change.before, change.after
        facts |= {} if task == "expectation" else _violation(finding, masker)
        return Example(task, _context(**facts, draft=before), after, api, finding.operation)


def _net_changes(edits: list[Correction]) -> list[Correction]:
    """Each run of edits as one, from the first draft to the last. One that was undone is none."""
    runs: dict[tuple[str, str, str], Correction] = {}
    for edit in edits:
        first = runs.pop((edit.key, edit.subject, edit.before), edit)
        runs[edit.key, edit.subject, edit.after] = edit.model_copy(update={"before": first.before})
    return [run for run in runs.values() if run.before != run.after]


def _exchange(finding: Finding, masker: Masker) -> dict[str, str]:
    if not (exchange := trial.decisive(finding.scenario, finding.evidence)):
        return {"operation": finding.operation}
    operation = "" if exchange.operation == finding.operation else finding.operation
    return {"operation": operation, "request": masker.request(exchange), "response": masker.response(exchange)}


def _violation(finding: Finding, masker: Masker) -> dict[str, str]:
    violation = finding.evidence.violations[0]
    return {
        "rule": masker.prose(finding.scenario.title),
        "expected": masker.expression(violation.expectation.holds),
        "basis": violation.expectation.basis,
        "observed": "; ".join(map(masker.observation, violation.observed)),
    }


def _context(**facts: str) -> str:
    return "\n".join(f"{name.capitalize()}: {text}" for name, text in facts.items() if text)
