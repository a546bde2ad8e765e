"""The state of a rechecked scenario, from today's rounds and what the decisions file remembers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from explorer.recheck.cases import Case
from explorer.recheck.judging import FAIL, PASS, ROUNDS_IF_FLAKY, Trial
from explorer.scenario import templates
from explorer.spec.drift import Change, route
from explorer.spec.mismatches import operation_of
from explorer.spec.model import Description
from explorer.store.decisions import Decisions, Ruling

State = Literal["failing", "fixed", "regressed", "flaky", "stale"]

MAX_RECENT = 30


@dataclass(frozen=True)
class Rechecked:
    case: Case
    trial: Trial
    changes: Sequence[Change] = ()  # those that touch it

    @property
    def state(self) -> State:
        marks, ruling = self.trial.marks, self.case.ruling
        if FAIL not in marks:
            return "fixed" if marks else "stale"
        if PASS in marks:
            return "flaky"
        return "regressed" if self.case.has_held or (ruling and ruling.fixed) else "failing"

    @property
    def recent(self) -> str:
        """More of the same is not noted, so that a quiet recheck leaves the decisions file alone."""
        before, marks = self.case.ruling.recent if self.case.ruling else "", self.trial.marks
        is_news = self.state == "flaky" or not (before or FAIL * len(marks)).endswith(marks)
        return (before + marks)[-MAX_RECENT:] if is_news else before

    @property
    def pass_rate(self) -> float | None:
        marks = self.recent or self.trial.marks
        return round(marks.count(PASS) / len(marks), 2) if marks else None

    def new_ruling(self) -> Ruling | None:
        """None unless there is something to remember."""
        file, listed_as = self.case.file, self.case.bug and self.case.bug.state
        known = file.model_dump(include={"fingerprint", "aliases", "api", "operation", "title", "kind"})
        before = self.case.ruling or Ruling(**known, status="confirmed")
        after = before.model_copy(update={"fixed": before.fixed or self.state == "fixed", "recent": self.recent})
        if self.state in ("fixed", "regressed") and self.state != listed_as:
            after = after.noting(self.state)
        return after if file.fingerprint and after != before else None

    def summary(self) -> dict[str, Any]:
        """The entry in `recheck --json`, whose keys scripts depend on."""
        file = self.case.file
        return {
            "id": file.id,
            "state": self.state,
            "source": "finding" if file.fingerprint else "kept",
            **file.model_dump(include={"title", "operation", "fingerprint"}),
            "reason": self.trial.reason,
            "pass_rate": self.pass_rate,
            "file": self.case.path and self.case.path.as_posix(),
            "drift": [str(change) for change in self.changes],
        }


def remember(results: Sequence[Rechecked]) -> None:
    if news := [ruling for result in results if (ruling := result.new_ruling())]:
        Decisions().save(news)


def was_flaky(case: Case) -> bool:
    """A fix or a regression lasts for a whole recheck; a shorter run of one result is flakiness."""
    recent = case.ruling.recent[-ROUNDS_IF_FLAKY:] if case.ruling else ""
    return re.search("FP{1,2}F|PF{1,2}P", recent) is not None


def touching(case: Case, changes: Sequence[Change], description: Description) -> list[Change]:
    """The changes to the operations that a scenario calls. One that is gone is known by the shape of its path."""
    called = set()
    for step in case.file.scenario.all_steps:
        path = "".join(part if isinstance(part, str) else "{}" for part in templates.split(step.path))
        operation = operation_of(step, description)
        called.add(route(operation.key if operation else f"{step.method} {path.partition('?')[0]}"))
    return [change for change in changes if route(change.operation) in {*called, route(case.file.operation)}]
