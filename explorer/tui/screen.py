"""The panes, and moving about in them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, ClassVar

from textual import actions
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container, Horizontal
from textual.content import Content
from textual.screen import Screen
from textual.style import Style
from textual.widgets import Input, Static

from explorer.records.model import Item
from explorer.report.coverage import measure
from explorer.session.review import Review
from explorer.tui import rows
from explorer.tui.coverage import coverage_page
from explorer.tui.dialogs import Sheet
from explorer.tui.headline import headline, status_line
from explorer.tui.keys import KEYS, help_page, key_line
from explorer.tui.listings import Feed
from explorer.tui.map_listing import MapRow
from explorer.tui.map_pages import map_row
from explorer.tui.overview import overview
from explorer.tui.pages import detail_page
from explorer.tui.state import Pane, Tab, ViewState
from explorer.tui.styles import ACCENT, FAINT, MUTED, plain
from explorer.tui.widgets import Page, RowList

REDRAW_SECONDS = 0.1
WIDE_COLUMNS = 100


class AuditScreen(Screen[None], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [key.binding for key in KEYS]
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE_COLUMNS, "-wide")]
    AUTO_FOCUS = "#findings"

    def __init__(self, state: ViewState, review: Review, doers: Mapping[str, object]) -> None:
        """`doers` answer the keys: the action `do(name, verb)` calls the method `verb` of `doers[name]`."""
        super().__init__()
        self._state = state
        self._review = review
        self._doers = doers
        self._conditions = {actions.parse(key.action)[1:]: key.applies for key in KEYS}
        finding_row = partial(rows.finding_row, state.findings, review)
        self._lists: dict[Pane, RowList[Any]] = {
            Pane.FINDINGS: RowList(state.findings, finding_row, self._moved, id=Pane.FINDINGS),
            Pane.PLAN: RowList(state.plan, rows.item_row, self._moved, id=Pane.PLAN),
            Pane.ACTIVITY: RowList(state.activity, rows.activity_row, self._moved, id=Pane.ACTIVITY),
            Pane.MAP: RowList(state.map, map_row, self._moved, id=Pane.MAP),
        }
        self._detail = Page(lambda room: detail_page(state, review, room), id="detail")
        self._headline = Static(id="headline")
        self._status = Static(id="status")
        self._filter = Input(compact=True, select_on_focus=False)
        self._keys = Static(id="keys")
        self._drawn_version = -1
        self._drawn_beside: object = None
        self._drawn_detail: tuple[object, Tab | None] = (None, None)

    def compose(self) -> ComposeResult:
        findings, plan, activity, api_map = self._lists.values()
        yield self._headline
        yield Container(findings, self._detail, plan, api_map, activity, id="panes")
        yield self._status
        yield Horizontal(Static(plain("/", f"bold {ACCENT}")), self._filter, id="filter")
        yield self._keys

    def on_mount(self) -> None:
        self.set_interval(REDRAW_SECONDS, self._catch_up)

    def on_screen_resume(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    def on_descendant_focus(self) -> None:
        state = self._state
        state.filtering = self.focused is self._filter
        state.reading = self.focused is self._detail
        if isinstance(self.focused, RowList):
            state.pane = Pane(str(self.focused.id))
        self.redraw()

    def _moved(self) -> None:
        self._state.message, self._state.just_decided = None, []
        self.redraw()

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._state.filtering:
            self._state.listing.set_filter(event.value)
            self.redraw()

    def on_input_submitted(self) -> None:
        self.action_pane(self._state.pane)

    def _catch_up(self) -> None:
        if self._drawn_version != self._state.version:
            self.redraw()

    def redraw(self) -> None:
        state, width = self._state, self.size.width - 2
        self._drawn_version = state.version
        has_plan = state.pane is Pane.PLAN or bool(state.session.checklist or state.plan.by_key)
        away = Pane.PLAN if state.pane is Pane.MAP or not has_plan else Pane.MAP  # the two share a place
        self.set_class(away is Pane.PLAN, "-no-plan")
        self.set_class(state.pane is Pane.MAP, "-on-map")
        self.set_class(state.reading, "-reading")
        self.set_class(state.zoomed, "-zoomed")
        self.set_class(state.filtering, "-filtering")
        self._headline.update(headline(state, width), layout=False)
        self._keys.update(key_line(state, width), layout=False)
        status = state.message or status_line(state, width)
        self._status.update(status, layout=status.cell_length > width or self._status.size.height != 1)
        for pane, view in self._lists.items():
            view.set_class(pane is state.pane, "-current")
            view.set_class(pane is away, "-away")
            view.placeholder = rows.placeholder(state, pane)
            view.border_title = self._list_title(pane)
            view.border_subtitle = self._list_subtitle(pane)
            view.sync()
        self._redraw_detail()

    def _redraw_detail(self) -> None:
        state = self._state
        subject, tab = self._drawn_detail
        self._drawn_detail = state.selection, state.tab
        beside, self._drawn_beside = self._drawn_beside, self._beside_finding()
        if not _is_same(subject, state.selection) or tab is not state.tab:
            self._detail.rewrite(from_top=True)
        elif isinstance(state.selection, Item | MapRow | None) or beside != self._drawn_beside:  # these change
            self._detail.rewrite()
        tabs = [(tab, f"screen.tab('{tab}')" if tab in state.tabs else None) for tab in Tab]
        self._detail.border_title = _tab_bar(tabs, state.tab) if state.selection else plain("Overview")

    def _beside_finding(self) -> object:
        """What a finding's page says of other findings."""
        findings, finding = self._state.findings, self._state.finding
        if not finding:
            return None
        original = self._review.likely_original(finding)
        hidden = [each.number for each in findings.hidden_under(finding)]
        return hidden, original and original.name, self._review.bugs.of(finding).state

    def _list_title(self, pane: Pane) -> Content:
        title = rows.pane_title(self._state, pane)
        beside = list(Pane)
        if self.size.width >= WIDE_COLUMNS:
            beside = [Pane.PLAN, Pane.MAP] if pane in (Pane.PLAN, Pane.MAP) else []
        tabs = [(rows.pane_title(self._state, each), f"screen.pane('{each}')") for each in beside]
        return _tab_bar(tabs, title) if tabs else plain(title)

    def _list_subtitle(self, pane: Pane) -> Content:
        position = rows.position(self._lists[pane].listing)
        if pane is not Pane.ACTIVITY:
            return position
        feeds = _tab_bar([(feed, f"screen.feed('{feed}')") for feed in Feed], self._state.activity.feed)
        return feeds + position.pad_left(2)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        applies = self._conditions.get((action, parameters))
        return applies(self._state) if applies else True

    def action_do(self, doer: str, verb: str) -> None:
        with self._state.showing_faults():
            getattr(self._doers[doer], verb)()
        self.redraw()

    def action_pane(self, name: str) -> None:
        state = self._state
        state.pane, state.reading, state.filtering, state.message = Pane(name), False, False, None
        self.redraw()
        self.set_focus(self._lists[state.pane])

    def action_turn_pane(self, step: int) -> None:
        panes = list(Pane)
        self.action_pane(panes[(panes.index(self._state.pane) + step) % len(panes)])

    def action_open(self) -> None:
        if self._state.pane is Pane.ACTIVITY:
            self._state.activity.following = False  # or the page would change while it is being read
        self.set_focus(self._detail)

    def action_back(self) -> None:
        state = self._state
        if (state.reading or state.zoomed) and not state.filtering:
            state.zoomed = False
        elif state.findings.marks and not state.filtering:
            state.findings.marks.clear()
        else:
            state.listing.set_filter("")
        self.action_pane(state.pane)

    def action_filter(self) -> None:
        self._filter.value = self._state.listing.filter
        self._filter.cursor_position = len(self._filter.value)
        self._state.filtering = True
        self.redraw()
        self.set_focus(self._filter)

    def action_tab(self, name: str) -> None:
        self._state.tab = Tab(name)
        self.redraw()

    def action_turn_tab(self, step: int) -> None:
        self._state.turn_tab(step)
        self.redraw()

    def action_feed(self, name: str) -> None:
        self._state.activity.set_feed(Feed(name))
        self.redraw()

    def action_turn_feed(self) -> None:
        feeds = list(Feed)
        self.action_feed(feeds[(feeds.index(self._state.activity.feed) + 1) % len(feeds)])

    def action_follow(self) -> None:
        activity = self._state.activity
        if activity.following:
            activity.following = False
        else:
            activity.move_to(len(activity.rows))
        self.redraw()

    def action_zoom(self) -> None:
        self._state.zoomed = not self._state.zoomed
        self.redraw()

    def action_coverage(self) -> None:
        self.app.push_screen(Sheet("Coverage", partial(coverage_page, measure(self._review)), wide=True))

    def action_overview(self) -> None:
        self.app.push_screen(Sheet("Overview", lambda _width: overview(self._state, self._review)))

    def action_help(self) -> None:
        self.app.push_screen(Sheet("Keys", lambda _width: help_page()))


def _is_same(drawn: object, selected: object) -> bool:
    """Items and rows of the map are replaced as they change."""
    if isinstance(drawn, Item) and isinstance(selected, Item):
        return drawn.key == selected.key
    if isinstance(drawn, MapRow) and isinstance(selected, MapRow):
        return drawn.name == selected.name
    return drawn is selected


def _tab_bar(tabs: Iterable[tuple[str, str | None]], current: str) -> Content:
    """Each tab is a label and the action that a click on it takes, if it has anything to show."""

    def label(text: str, action: str | None) -> Content:
        if text == current:
            return plain(f"[{text}]", f"bold {ACCENT}")
        if action is None:
            return plain(f" {text} ", f"not bold {FAINT}")
        return plain(f" {text} ", f"not bold {MUTED}").stylize(Style.from_meta({"@click": action}))

    return Content(" ").join(label(*tab) for tab in tabs)
