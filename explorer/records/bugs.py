"""A bug: the findings of all audits that share a cause, and what has become of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from pydantic import BaseModel, Field

from explorer.records.model import SEVERITY_ORDER, Finding, Status, utc_now

NAME_DIGITS = 6


class BugState(StrEnum):
    """In the order of a list."""

    REGRESSED = "regressed"
    OPEN = "open"
    CONFIRMED = "confirmed"
    FIXED = "fixed"
    REJECTED = "rejected"


class Passed(BaseModel):
    """An audit ran the scenario of an earlier finding that nobody has decided on, and it held."""

    fingerprint: str
    at: datetime = Field(default_factory=utc_now)


@dataclass(frozen=True)
class Happening:
    at: datetime | None  # the first release noted no times in the decisions file
    what: str  # found, confirmed, rejected, reopened, merged, fixed or regressed
    detail: str = ""


def name_of(fingerprint: str) -> str:
    return f"B-{fingerprint[:NAME_DIGITS]}"


@dataclass(eq=False)
class Bug:
    name: str
    fingerprint: str
    title: str
    operation: str
    decision: Status = Status.OPEN
    reason: str = ""
    state: BugState = BugState.OPEN
    findings: list[Finding] = field(default_factory=list)  # oldest first; none, if only a teammate has seen it
    history: list[Happening] = field(default_factory=list)

    @property
    def finding(self) -> Finding | None:
        """The one that stands for it: the latest that bears its decision, or else the latest."""
        own = [finding for finding in reversed(self.findings) if not finding.merged_into]
        return next((finding for finding in own if finding.status is self.decision), next(iter(own), None))

    @property
    def stands(self) -> bool:
        return self.state not in (BugState.FIXED, BugState.REJECTED)

    @property
    def rank(self) -> tuple[int, int, str]:
        severity = SEVERITY_ORDER.index(self.finding.severity if self.finding else "medium")
        return list(BugState).index(self.state), severity, self.operation

    def summary(self) -> dict[str, Any]:
        """The entry in `findings --all --json`, whose keys scripts depend on."""
        history = [
            {"at": each.at and each.at.isoformat(timespec="seconds"), "what": each.what, "detail": each.detail}
            for each in self.history
        ]
        return {
            **(self.finding.summary() if self.finding else {"id": None, "severity": None}),
            "bug": self.name,
            "state": self.state,
            "status": self.decision,
            "reason": self.reason,
            "title": self.title,
            "operation": self.operation,
            "fingerprint": self.fingerprint,
            "findings": [finding.id for finding in self.findings],
            "history": history,
        }
