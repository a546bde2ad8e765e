"""Everything that is on view, worked out from events."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import Enum, StrEnum
from pathlib import Path
from typing import Any

from textual.content import Content

from explorer.core.errors import ExplorerError
from explorer.core.text import counted, one_line
from explorer.records.events import Event, Notice, Phase, Speaking
from explorer.records.model import Check, Ending, Exchange, Finding, Gap, Item, Session, Spent, Status, Turn, Verdict
from explorer.session.reach import Reach
from explorer.tui.findings_listing import Findings
from explorer.tui.listings import Activity, Listing, PlanListing, Remark, Request
from explorer.tui.map_listing import MapListing, MapRow
from explorer.tui.styles import BAD, plain

MAX_REMARK = 4000
MAX_NOTICES = 50
MAX_ITEM_CHECKS = 200

Selection = Finding | Item | Request | Remark | MapRow | None


class Pane(StrEnum):
    FINDINGS = "findings"
    PLAN = "plan"
    ACTIVITY = "activity"
    MAP = "map"


class Tab(StrEnum):
    EVIDENCE = "Evidence"
    EXCHANGE = "Exchange"
    TEST = "Test"
    HISTORY = "History"


class Stage(Enum):
    RUNNING = "RUNNING"
    PAUSED = "PAUSED"
    STOPPING = "STOPPING"
    FINISHED = "FINISHED"
    SHALLOW = "LOW REACH"
    SPENT = "BUDGET SPENT"
    STOPPED = "STOPPED"
    FAULT = "CUT SHORT"
    UNFINISHED = "UNFINISHED"
    OBSTRUCTED = "CANNOT RUN"


class ViewState:
    """`version` grows with every event, so that a redraw can tell whether it has anything to do."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.version = 0
        self.findings = Findings()
        self.plan = PlanListing()
        self.activity = Activity()
        self.map = MapListing()
        self.phase = Phase("starting")
        self.spent = session.spent
        self.notices: dict[Notice, None] = {}  # a set that keeps its order
        self.checks: dict[str, deque[Check]] = defaultdict(lambda: deque(maxlen=MAX_ITEM_CHECKS))
        self.checked = 0
        self.latest: Remark | None = None
        self.saved: dict[int, Path] = {}

        self.running = True
        self.paused = self.stopping = self.can_continue = False
        self.advice = ""  # what would let the audit test more
        self.reach: Reach | None = None  # of an exploration that is over
        self.obstacle = ""  # why the last attempt to carry on failed

        self.pane = Pane.FINDINGS
        self.reading = self.zoomed = self.filtering = False
        self.message: Content | None = None  # the answer to the last key, shown until the person moves on
        self.just_decided: list[Finding] = []
        self._tab = Tab.EVIDENCE

    def recall(self, history: Iterable[Event]) -> None:
        for event in history:
            self.apply(event)
        self.findings.sort()

    def say(self, message: Content | None) -> None:
        self.message = message
        self.version += 1

    @contextmanager
    def showing_faults(self) -> Iterator[None]:
        try:
            yield
        except ExplorerError as fault:
            self.say(plain(str(fault), BAD))

    def apply(self, event: Event) -> None:
        self.version += 1
        match event:
            case Exchange():
                self.activity.add(_request(event))
            case Finding():
                self.findings.put(event)
            case Item():
                self.plan.put(event)
            case Phase():
                self.phase = event
            case Spent():
                self.spent = event
            case _:
                self._note(event)

    def _note(self, event: Check | Notice | Speaking | Turn) -> None:
        remark = _remark(event)
        self.activity.add(remark)
        if not (isinstance(event, Turn) or remark.routine):
            self.latest = remark
        if isinstance(event, Check) and event.verdict.is_judged:
            self.checked += 1
        if isinstance(event, Check) and event.item:
            self.checks[event.item].append(event)
        if isinstance(event, Notice) and event.level != "note" and len(self.notices) < MAX_NOTICES:
            self.notices[event] = None

    @property
    def stage(self) -> Stage:
        if self.running:
            return Stage.STOPPING if self.stopping else Stage.PAUSED if self.paused else Stage.RUNNING
        if self.obstacle:
            return Stage.OBSTRUCTED
        if self.session.ending is Ending.UNFINISHED:
            return Stage.UNFINISHED
        is_shallow = self.reach is not None and self.reach.falls_short(self.session)
        if self.session.ending is Ending.COMPLETE and is_shallow and not self.session.reason:
            return Stage.SHALLOW
        if self.session.ending is Ending.COMPLETE:
            return Stage.SPENT if self.session.reason else Stage.FINISHED
        return Stage.STOPPED if self.session.ending is Ending.STOPPED else Stage.FAULT

    @property
    def progress(self) -> tuple[int, int] | None:
        """How much of the phase is done, of how much."""
        if self.phase.total:
            return self.phase.done, self.phase.total
        turns = self.session.config.turns
        return (self.spent.turns, turns) if self.phase.name == "agent" and turns else None

    @property
    def listing(self) -> Listing[Any]:
        return self.listing_of(self.pane)

    def listing_of(self, pane: Pane) -> Listing[Any]:
        listings: list[Listing[Any]] = [self.findings, self.plan, self.activity, self.map]
        return listings[list(Pane).index(pane)]

    @property
    def gap(self) -> Gap | None:
        """The blocked operation that is selected."""
        return self.selection.gap if isinstance(self.selection, MapRow) else None

    @property
    def selection(self) -> Selection:
        return self.listing.selected

    @property
    def finding(self) -> Finding | None:
        """The finding that is selected, or that the selected item or check led to."""
        match self.selection:
            case Finding() as finding:
                return finding
            case Item() as item:
                return next(iter(self.findings_of(item)), None)
            case Remark(finding=int(number)):
                return self.findings.by_number.get(number)
        return None

    def findings_of(self, item: Item) -> list[Finding]:
        known = self.findings.by_number.values()
        return [each for each in known if each.id in item.findings and each.status is not Status.WITHDRAWN]

    @property
    def tabs(self) -> list[Tab]:
        """Those that have something to show for the selection."""
        if self.finding:
            return list(Tab)
        return [Tab.EXCHANGE if isinstance(self.selection, Request) else Tab.EVIDENCE]

    @property
    def tab(self) -> Tab:
        """The one last chosen, wherever the selection has it."""
        return self._tab if self._tab in self.tabs else self.tabs[0]

    @tab.setter
    def tab(self, tab: Tab) -> None:
        self._tab = tab

    def turn_tab(self, step: int) -> None:
        if len(tabs := self.tabs) > 1:
            self._tab = tabs[(tabs.index(self.tab) + step) % len(tabs)]


def _request(exchange: Exchange) -> Request:
    return Request(
        number=exchange.number,
        actor=exchange.actor,
        method=exchange.method,
        target=one_line(exchange.target),
        status=exchange.status,
        milliseconds=round(exchange.milliseconds),
        purpose=exchange.purpose,
    )


def _remark(event: Check | Notice | Speaking | Turn) -> Remark:
    match event:
        case Check():
            text = f"{event.title}: {event.reason}" if event.reason else event.title
            routine = event.origin == "probe" and event.verdict is not Verdict.VIOLATED
            return Remark(event.verdict, text[:MAX_REMARK], event.finding, routine)
        case Notice():
            return Remark(event.level, event.text[:MAX_REMARK])
        case Speaking():
            return Remark("agent", event.text[:MAX_REMARK])
        case Turn():
            tools = Counter(str(call.get("name")) for call in event.calls)
            called = ", ".join(name if count == 1 else f"{name} x{count}" for name, count in tools.items())
            text = f"Turn {event.number}: {called or 'no calls'} ({counted(event.usage.total, 'token')})"
            return Remark("turn", text[:MAX_REMARK])
