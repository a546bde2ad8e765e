"""The panes, and what the keys do to them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.content import Content
from textual.screen import Screen
from textual.style import Style
from textual.widgets import Footer, Static

from explorer.core.errors import ExplorerError
from explorer.core.records import Finding, Item, Reason
from explorer.core.text import one_line
from explorer.session.review import Review
from explorer.tui import rows
from explorer.tui.dialogs import Choice, Question, Sheet, help_page
from explorer.tui.headline import headline, status_line
from explorer.tui.overview import overview
from explorer.tui.pages import detail_page
from explorer.tui.state import Pane, Tab, ViewState
from explorer.tui.styles import ACCENT, BAD, DOUBTFUL, FAINT, GOOD, MUTED, plain
from explorer.tui.widgets import LineView, Page, RowList

REDRAW_SECONDS = 0.1
WIDE_COLUMNS = 100

REASONS = [
    Choice("i", Reason.INTENDED, "Intended", "the API is meant to do this"),
    Choice("b", Reason.BAD_TEST, "Bad test", "the scenario or its expectation is wrong"),
    Choice("d", Reason.DUPLICATE, "Duplicate", "another finding has the same cause"),
    Choice("e", Reason.ENVIRONMENT, "Environment", "this deployment or its data caused it"),
    Choice("w", Reason.WONT_FIX, "Won't fix", "a bug, but one that will stay"),
]
DECIDING: list[BindingType] = [
    Binding("c", "confirm", "confirm", tooltip="Confirm, save the test and go to the next"),
    Binding("x", "reject", "reject", tooltip="Reject, with a one-key reason"),
]
LOOKING: list[BindingType] = [
    Binding("1", "pane('findings')", "Findings", show=False),
    Binding("2", "pane('plan')", "Plan", show=False),
    Binding("3", "pane('activity')", "Activity", show=False),
    Binding("tab", "turn_pane(1)", "list", tooltip="Next list"),
    Binding("shift+tab", "turn_pane(-1)", "Previous list", show=False),
    Binding("enter", "open", "open", key_display="enter", tooltip="Go into the detail pane"),
    Binding("escape", "back", "back", tooltip="Back to the list"),
    Binding("right_square_bracket", "turn_tab(1)", "view", tooltip="Next detail tab"),
    Binding("left_square_bracket", "turn_tab(-1)", "Previous detail tab", show=False),
    Binding("f", "follow", "follow", tooltip="Follow the activity, or stop following"),
    Binding("z", "zoom", "Give the pane the whole screen, or give it back", show=False),
    Binding("o", "overview", "overview", tooltip="The audit's settings, notices and leftovers"),
    Binding("question_mark", "help", "help", tooltip="This help"),
    Binding(
        "q,ctrl+c", "app.quit", "quit", key_display="q", tooltip="Quit. A running audit asks first, then cleans up"
    ),
]


class AuditScreen(Screen[None], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [*DECIDING, *LOOKING]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE_COLUMNS, "-wide")]
    AUTO_FOCUS = "#findings"

    def __init__(self, state: ViewState, review: Review) -> None:
        super().__init__(classes="" if state.session.checklist else "-no-plan")
        self._state = state
        self._review = review
        self._lists: dict[Pane, RowList[Any]] = {
            Pane.FINDINGS: RowList(state.findings, rows.finding_row, id=Pane.FINDINGS),
            Pane.PLAN: RowList(state.plan, rows.item_row, id=Pane.PLAN),
            Pane.ACTIVITY: RowList(state.activity, rows.activity_row, id=Pane.ACTIVITY),
        }
        self._detail = Page(lambda room: detail_page(state, review, room), id="detail")
        self._headline = Static(id="headline")
        self._status = Static(id="status")
        self._message: Content | None = None  # the answer to the last key, shown until the person moves on
        self._drawn_version = -1
        self._drawn_detail: tuple[object, Tab | None] = (None, None)
        self._drawn_keys: list[bool] = []

    def compose(self) -> ComposeResult:
        findings, plan, activity = self._lists.values()
        yield self._headline
        yield Container(findings, self._detail, plan, activity, id="panes")
        yield self._status
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.set_interval(REDRAW_SECONDS, self._catch_up)

    def on_screen_resume(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    def on_descendant_focus(self) -> None:
        if isinstance(self.focused, RowList):
            self._state.pane = Pane(str(self.focused.id))
            self.remove_class("-reading")
        self.redraw()

    def on_row_list_moved(self) -> None:
        self._message = None
        self.redraw()

    def _catch_up(self) -> None:
        if self._drawn_version != self._state.version:
            self.redraw()

    def redraw(self) -> None:
        state, width = self._state, self.size.width - 2
        self._drawn_version = state.version
        self._headline.update(headline(state, width), layout=False)
        status = self._message or status_line(state, width)
        self._status.update(status, layout=status.cell_length > width or self._status.size.height > 1)
        for pane, view in self._lists.items():
            view.set_class(pane is state.pane, "-current")
            view.placeholder = rows.placeholder(state, pane)
            view.border_title = self._list_title(pane)
            view.border_subtitle = rows.position(view.listing)
            view.sync()
        self._redraw_detail()
        if (keys := [self.check_action(action, ()) for action in self._conditions()]) != self._drawn_keys:
            self._drawn_keys = keys
            self.refresh_bindings()

    def _redraw_detail(self) -> None:
        state = self._state
        subject, tab = self._drawn_detail
        self._drawn_detail = state.selection, state.tab
        if isinstance(subject, Item) and isinstance(state.selection, Item) and subject.key == state.selection.key:
            subject = state.selection
        if subject is not state.selection or tab is not state.tab:
            self._detail.rewrite(from_top=True)
        elif state.selection is None or isinstance(state.selection, Item):  # these pages change as the audit runs
            self._detail.rewrite()
        tabs = [(tab, f"screen.tab('{tab}')" if tab in state.tabs else None) for tab in Tab]
        self._detail.border_title = _tab_bar(tabs, state.tab) if state.selection else plain("Overview")

    def _list_title(self, pane: Pane) -> Content:
        title = rows.pane_title(self._state, pane)
        if self.size.width >= WIDE_COLUMNS:
            return plain(title)
        return _tab_bar([(rows.pane_title(self._state, each), f"screen.pane('{each}')") for each in Pane], title)

    def _conditions(self) -> dict[str, bool]:
        """The actions that apply only at times, and whether they do now."""
        state, in_detail = self._state, self.focused is self._detail
        can_decide = isinstance(state.selection, Finding)
        return {
            "confirm": can_decide,
            "reject": can_decide,
            "open": not in_detail,
            "back": in_detail or self.has_class("-zoomed"),
            "turn_tab": len(state.tabs) > 1,
            "follow": state.pane is Pane.ACTIVITY,
        }

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._conditions().get(action, True)

    def action_confirm(self) -> None:
        if not (finding := self._state.findings.selected):
            return
        try:
            saved = self._review.confirm(finding)
        except ExplorerError as fault:
            self._say(plain(f"No test was saved for {finding.id}. {fault}", BAD))
            return
        self._state.saved[finding.number] = saved.path
        outcome = ("Kept your edited", DOUBTFUL) if saved.state == "kept" else ("Saved", GOOD)
        self._move_on(Content.assemble((f"✓ {finding.id} ", GOOD), outcome, " ", plain(str(saved.path))))

    def action_reject(self) -> None:
        if finding := self._state.findings.selected:
            question = Question(f"Reject {finding.id}", one_line(finding.title), REASONS)
            self.app.push_screen(question, self._reject)

    def _reject(self, reason: Reason | None) -> None:
        if not (reason and (finding := self._state.findings.selected)):
            return
        try:
            self._review.reject(finding, reason)
        except ExplorerError as fault:
            self._say(plain(str(fault), BAD))
            return
        self._state.saved.pop(finding.number, None)
        self._move_on(plain(f"✗ {finding.id} Rejected: {reason}"))

    def _move_on(self, message: Content) -> None:
        self._state.findings.advance()
        self._lists[Pane.FINDINGS].reveal_cursor()
        self._say(message)

    def _say(self, message: Content | None) -> None:
        self._message = message
        self.redraw()

    def clear_message(self) -> None:
        """Make way for news of the audit itself."""
        self._say(None)

    def action_pane(self, name: str) -> None:
        self._state.pane = Pane(name)
        self.remove_class("-reading")
        self.clear_message()
        self.set_focus(self._lists[self._state.pane])

    def action_turn_pane(self, step: int) -> None:
        panes = list(Pane)
        self.action_pane(panes[(panes.index(self._state.pane) + step) % len(panes)])

    def action_open(self) -> None:
        if self._state.pane is Pane.ACTIVITY:
            self._state.activity.following = False  # or the page would change while it is being read
        self.add_class("-reading")
        self.set_focus(self._detail)

    def action_back(self) -> None:
        self.remove_class("-zoomed")
        self.action_pane(self._state.pane)

    def action_tab(self, name: str) -> None:
        self._state.tab = Tab(name)
        self.redraw()

    def action_turn_tab(self, step: int) -> None:
        self._state.turn_tab(step)
        self.redraw()

    def action_follow(self) -> None:
        activity = self._state.activity
        if activity.following:
            activity.following = False
        else:
            activity.move_to(len(activity.rows))
        self.redraw()

    def action_zoom(self) -> None:
        self.set_class(self.focused is self._detail, "-reading")
        self.toggle_class("-zoomed")
        self.redraw()

    def action_overview(self) -> None:
        self.app.push_screen(Sheet("Overview", lambda: overview(self._state, self._review)))

    def action_help(self) -> None:
        groups = {"On a finding": DECIDING, "Anywhere": LOOKING, "In a pane": LineView.BINDINGS}
        self.app.push_screen(Sheet("Keys", lambda: help_page(groups)))


def _tab_bar(tabs: Iterable[tuple[str, str | None]], current: str) -> Content:
    """Each tab is a label and the action that a click on it takes, if it has anything to show."""

    def label(text: str, action: str | None) -> Content:
        if text == current:
            return plain(f"[{text}]", f"bold {ACCENT}")
        if action is None:
            return plain(f" {text} ", f"not bold {FAINT}")
        return plain(f" {text} ", f"not bold {MUTED}").stylize(Style.from_meta({"@click": action}))

    return Content(" ").join(label(*tab) for tab in tabs)
