"""What an audit leaves behind. Every text in these records has been masked."""

from __future__ import annotations

import hashlib
import json
import re
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, Literal

from pydantic import BaseModel, Field

from explorer.config.settings import Config
from explorer.core.usage import Usage
from explorer.scenario.model import Expectation, Scenario, Severity, Step

SEVERITY_ORDER: tuple[Severity, ...] = ("high", "medium", "low")

Origin = Literal["probe", "agent", "critic", "checklist", "person"]
Subject = Literal["item", "title", "severity", "expectation"]
Purpose = Literal["setup", "step", "undo", "login", "guard", "watch", "description"]


def utc_now() -> datetime:
    return datetime.now(UTC)


class Exchange(BaseModel):
    """One request and its answer. `status` is None when there was no answer; `fault` says why."""

    number: int = 0
    actor: str
    method: str
    target: str  # the path under the base URL, with its query
    operation: str | None = None
    purpose: Purpose = "step"
    step: str = ""
    trail: int | None = None  # the stored step that sent it, which leads back through the steps before
    request_headers: dict[str, str] = {}
    request_body: str = ""
    status: int | None = None
    response_headers: dict[str, str] = {}
    response_body: str = ""
    refused: bool = False  # a 2xx whose body says no
    fault: str = ""
    failure: str = ""  # a server error's exception, message and top frame, as far as it shows them
    traceback: str = ""  # from the server's log
    aftermath: str = ""  # why the server had to be restarted after it
    milliseconds: float = 0


class TrailStep(BaseModel):
    """A step as it was written, so that a logged request can be sent again on fresh data."""

    number: int = 0
    previous: int | None
    step: Step
    is_setup: bool


class Verdict(StrEnum):
    HELD = "held"
    VIOLATED = "violated"
    BLOCKED = "blocked"
    ERROR = "error"

    @property
    def is_judged(self) -> bool:
        return self in (Verdict.HELD, Verdict.VIOLATED)


class Violation(BaseModel):
    expectation: Expectation
    observed: list[str]


class Run(BaseModel):
    """One execution of a scenario. `reason` explains a run that was blocked or in error."""

    verdict: Verdict
    violations: list[Violation] = []
    reason: str = ""
    exchanges: list[Exchange] = []


class Claim(BaseModel):
    """A scenario, with who makes the claim and how to file it if it is violated."""

    scenario: Scenario
    origin: Origin
    kind: str = "rule"  # the kind of check, for coverage: input, state, access, race and so on
    severity: Severity = "medium"
    operation: str | None = None  # worked out from the run when left out
    fault: str | None = None  # the finding's title; the scenario's title states the rule
    cause: str | None = None  # claims with one cause share one finding
    related: list[str] = []  # other ways to put the cause; a match on any of them is the same finding
    fields: list[str] = []  # the inputs that it varies
    deciding: str = ""  # the step that shows the fault, where that is not the last one judged
    item: str | None = None  # the key of the checklist item that it tests


class Proof(BaseModel):
    """A claim that held, with the numbers of the exchanges on trial."""

    claim: Claim
    exchanges: list[int]


class Status(StrEnum):
    OPEN = "open"
    CONFIRMED = "confirmed"
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"


class Reason(StrEnum):
    INTENDED = "intended"
    BAD_TEST = "bad test"
    DUPLICATE = "duplicate"
    ENVIRONMENT = "environment"
    WONT_FIX = "won't fix"


class Decision(BaseModel):
    """Decisions are only ever added; the latest gives a finding its status."""

    status: Status
    reason: str = ""
    merged_into: str = ""  # the fingerprint of the bug that it duplicates
    at: datetime = Field(default_factory=utc_now)


class Precedent(BaseModel):
    """How a similar finding was decided."""

    title: str
    was_rejected: bool
    reason: str = ""


class Finding(BaseModel):
    """A violated scenario that reproduced: `seen` times in `rounds` replays on fresh data."""

    number: int = 0
    session: int = 0
    title: str
    operation: str
    severity: Severity
    kind: str
    origin: Origin
    fingerprint: str
    item: str | None = None
    scenario: Scenario
    evidence: Run
    seen: int
    rounds: int
    shows_fresh: bool | None = None  # on a server that had just been started, where explorer starts it
    line_at_fault: str = ""  # by the server's log
    aliases: list[str] = []  # the fingerprints of other ways in which this cause shows
    also: list[str] = []  # the titles of other violations that were put down to it
    same_as: str | None = None  # the finding that the critic thinks has the same cause
    doubt: str = ""  # why the critic thinks it may be no bug
    known: bool = False  # it was confirmed in an earlier audit, and has not been seen fixed since
    precedent: Precedent | None = None
    shrunk_from: int | None = None
    deciding: str = ""  # as in its claim
    decisions: list[Decision] = []

    @property
    def id(self) -> str:
        return f"F-{self.number}"

    @property
    def fingerprints(self) -> list[str]:
        return [self.fingerprint, *self.aliases]

    @property
    def rank(self) -> tuple[int, ...]:
        """Its place in the review queue. Within a severity, those like a confirmed finding come first."""
        is_unlikely = bool(self.doubt or (self.precedent and self.precedent.was_rejected))
        severity = SEVERITY_ORDER.index(self.severity)
        return self.known, is_unlikely, bool(self.same_as), severity, not self.precedent, self.number

    def summary(self) -> dict[str, Any]:
        """The entry in `findings --json`, whose keys scripts depend on."""
        first = self.evidence.violations[0]
        return {
            "id": self.id,
            **self.model_dump(
                include={"title", "operation", "severity", "kind", "origin", "fingerprint", "seen", "rounds", "also"}
            ),
            "status": self.status,
            "reason": self.decisions[-1].reason if self.decisions else "",
            "known": self.known,
            "same_as": self.same_as,
            "doubt": self.doubt,
            "rule": self.scenario.title,
            "expected": first.expectation.holds,
            "observed": first.observed,
            "basis": first.expectation.basis,
        }

    @property
    def merged_into(self) -> str:
        return self.decisions[-1].merged_into if self.decisions else ""

    @property
    def is_rare(self) -> bool:
        """A race that the next audit may well miss."""
        return 2 * self.seen < self.rounds

    @property
    def stands(self) -> bool:
        """Whether it still counts as a bug."""
        return self.status in (Status.OPEN, Status.CONFIRMED)

    @property
    def status(self) -> Status:
        return self.decisions[-1].status if self.decisions else Status.OPEN


class ItemStatus(StrEnum):
    HELD = "held"
    VIOLATED = "violated"
    BLOCKED = "blocked"
    SKIPPED = "skipped"
    NOT_REACHED = "not reached"
    DROPPED = "dropped"


def item_key(text: str, notes: list[str], sections: list[str]) -> str:
    return hashlib.sha256(json.dumps([text, notes, sections]).encode()).hexdigest()[:16]


class Item(BaseModel):
    """One thing that a checklist asks for. `key` stays the same while its words and context do."""

    key: str
    number: int
    text: str
    headings: list[str] = []
    notes: list[str] = []
    status: ItemStatus = ItemStatus.NOT_REACHED
    reason: str = ""
    findings: list[str] = []

    @property
    def tested(self) -> bool:
        return self.status in (ItemStatus.HELD, ItemStatus.VIOLATED)

    @property
    def probed_operation(self) -> str | None:
        """For an item such as `[probe] POST /books: inputs`, the operation that the probes are to cover."""
        match = re.match(r"\\?\[probe\\?\] *`?([A-Za-z]+) +(/\S*?)`?(:\s|:?$|\s)", self.text)
        return f"{match[1].upper()} {match[2]}" if match else None

    @property
    def is_owed(self) -> bool:
        """Whether it was asked for and left untested."""
        return not self.tested and self.status is not ItemStatus.DROPPED


class Correction(BaseModel):
    """A person's decision on the plan, or their change to a finding. Corrections are only ever added."""

    subject: Subject
    action: Literal["keep", "edit", "drop", "add"] = "edit"
    key: str  # the item's key, or the finding's id
    before: str = ""
    after: str = ""
    context: str = ""  # an item's section, or a finding's operation
    at: datetime = Field(default_factory=utc_now)

    @classmethod
    def of(cls, action: Literal["keep", "edit", "drop", "add"], item: Item, before: str) -> Correction:
        after, context = "" if action == "drop" else item.text, "".join(item.headings[-1:])
        return cls(subject="item", action=action, key=item.key, before=before, after=after, context=context)


class Check(BaseModel):
    """The outcome of one claim, kept for coverage and for checklist statuses."""

    title: str
    verdict: Verdict
    origin: Origin
    kind: str
    operation: str | None = None
    item: str | None = None
    reason: str = ""
    fields: list[str] = []
    is_system: bool = False  # it spans several operations
    finding: int | None = None


class Gap(BaseModel):
    """Why the probes could not reach an operation, and what a person can do about it."""

    operation: str
    reason: str
    blocked_by: str | None = None  # the operation whose own gap explains this one
    file: str = ""  # where the `remedy` goes
    remedy: str = ""  # lines to paste
    input: str = ""  # the one that a value is most likely wanted for
    scope: str = ""  # the pattern of the operations that such a value is for; all, if empty
    attempt: str = ""  # the closest request, as an entry of explorer-map.yaml

    @property
    def needs_consent(self) -> bool:
        """Whether it was not sent only because nobody has allowed it."""
        return self.remedy.startswith("allow")


class Probed(BaseModel, frozen=True):
    """A job of the probes that a resumed audit need not do again."""

    job: str


class Turn(BaseModel):
    """One model call."""

    number: int
    role: str
    model: str
    stop: str
    text: str
    calls: list[dict[str, Any]]
    usage: Usage
    cost: float | None


class Spent(BaseModel):
    """`cost` is None once a model without a price has been used."""

    turns: int = 0
    requests: int = 0
    seconds: float = 0
    usage: Usage = Usage()
    cost: float | None = 0


class Leftover(BaseModel):
    """Something that an audit made and has not removed. `undo` is the request that would remove it."""

    number: int = 0
    what: str
    actor: str
    undo: str | None = None
    query: dict[str, Any] = {}
    headers: dict[str, Any] = {}
    body: Any = None
    succeeds: str | None = None
    reason: str = ""
    signs: list[str] = []  # values that the record shows for as long as its key is not another's
    digest: str = ""  # of the record as it was made, which tells it where it has no signs
    read: str | None = None  # the request that shows it, where a GET of the undo's path does not
    read_body: Any = None
    restores: bool = False  # the undo puts back an existing record


class Ending(StrEnum):
    """`UNFINISHED` is a session that is still running, or whose process died."""

    UNFINISHED = "unfinished"
    COMPLETE = "complete"
    STOPPED = "stopped"
    FAULT = "fault"


class Session(BaseModel):
    """One audit. `api` names the API across ports and hosts; `reason` says why the audit ended."""

    number: int = 0
    api: str
    config: Config
    explores: bool = True
    probes: bool = True
    kind: Literal["audit", "plan", "recheck", "map"] = "audit"  # only audits are listed, or count as the latest
    only: list[str] | None = None  # the operations to test, where the others serve only as set-up
    approves_writes: bool = False
    checklist: str | None = None
    files: list[str] = []  # the scenario files of `explorer run`
    demo_bugs: str | None = None  # where the API was the bundled one, which ends with its audit
    model: str | None = None
    hosted: bool = False  # the model is an MCP client's: it calls us, and we cannot call it
    started: datetime = Field(default_factory=utc_now)
    ending: Ending = Ending.UNFINISHED
    reason: str = ""
    spent: Spent = Spent()
    finished: list[str] = []  # the parts of the work that a resumed audit need not do again

    @property
    def covers_everything(self) -> bool:
        """A checklist, or an audit of what changed, does not set out to reach every operation."""
        return self.explores and self.only is None and bool(self.probes or self.model)

    @property
    def id(self) -> str:
        return f"S-{self.number}"

    @property
    def mode(self) -> str:
        if self.files:
            return "run"
        return "+".join(["checklist"] * bool(self.checklist) + ["explore"] * self.explores)
