"""A list and a page that draw only the lines on screen, and so cost the same however much they hold."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar, Generic

from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.visual import Visual

from explorer.tui import styles
from explorer.tui.lines import Line
from explorer.tui.listings import Listing, Row

MOVING = [
    Binding("j,down", "step(1)", "Down", show=False),
    Binding("k,up", "step(-1)", "Up", show=False),
    Binding("pagedown,space", "page(1)", "A page down", show=False),
    Binding("pageup", "page(-1)", "A page up", show=False),
    Binding("g,home", "leap(-1)", "To the top", show=False),
    Binding("G,end", "leap(1)", "To the end; activity is followed from there", show=False),
]


class LineView(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [*MOVING]

    @property
    def columns(self) -> int:
        return self.scrollable_content_region.width

    def action_step(self, lines: int) -> None:
        self._show_from(self.scroll_offset.y + lines)

    def action_page(self, direction: int) -> None:
        self.action_step(direction * max(1, self.size.height - 1))

    def action_leap(self, direction: int) -> None:
        self.action_step(direction * self.virtual_size.height)

    def _show_from(self, line: int) -> None:
        self.scroll_to(y=line, animate=False, immediate=True, force=True)

    def _strip(self, content: Content) -> Strip:
        line = styles.fitted(content, self.columns)
        return Visual.to_strips(self, line, self.columns, 1, self.visual_style)[0]


class RowList(LineView, Generic[Row]):
    """Shows a listing, which owns the rows and the cursor.

    `moved` is called when the person moves the cursor. A message would arrive after the keys that follow.
    """

    def __init__(
        self, listing: Listing[Row], draw: Callable[[Row, int], Content], moved: Callable[[], None], *, id: str
    ) -> None:
        super().__init__(id=id)
        self.listing = listing
        self.placeholder = ""
        self._draw = draw
        self._moved = moved
        self._removed_above = 0
        self._moves = 0

    def sync(self) -> None:
        """Catch up with the listing, leaving the rows on view where they are unless the cursor was moved."""
        listing = self.listing
        top = self.scroll_offset.y - (listing.removed_above - self._removed_above)
        self._removed_above = listing.removed_above
        self.virtual_size = Size(0, len(listing.rows))
        self._show_from(len(listing.rows) if listing.following else top)
        if self._moves != listing.moves:
            self._moves = listing.moves
            self._reveal_cursor()
        self.refresh()

    def _reveal_cursor(self) -> None:
        self.scroll_to_region(Region(0, self.listing.cursor, 1, 1), animate=False, immediate=True, force=True)

    def action_step(self, lines: int) -> None:
        self._move_to(self.listing.cursor + lines)

    def action_leap(self, direction: int) -> None:
        self._move_to(direction * len(self.listing.rows))

    def on_resize(self) -> None:
        self.sync()
        self._reveal_cursor()

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self._move_to(self.scroll_offset.y + offset.y - (self.listing.removed_above - self._removed_above))

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        if self.listing.following and new_value < min(old_value, self.max_scroll_y):  # the wheel or the scroll bar
            self.listing.following = False
            self.call_later(self._moved)

    def render_line(self, y: int) -> Strip:
        rows, index = self.listing.rows, self.scroll_offset.y + y
        if index >= len(rows):
            return self._strip(Content.styled(f" {self.placeholder}" if index == 0 else "", styles.MUTED))
        row = styles.fitted(self._draw(rows[index], self.columns - 1), self.columns - 1)
        if index != self.listing.cursor or not self.has_class("-current"):
            return self._strip(row.pad_left(1))
        shade = "on $primary 30%" if self.has_focus else "on $primary 12%"
        return self._strip((Content.styled("▌", styles.ACCENT) + row).stylize_before(shade))

    def _move_to(self, index: int) -> None:
        self.listing.move_to(index)
        self._moved()


class Page(LineView):
    """Shows lines that are written for its size."""

    def __init__(self, write: Callable[[Size], Sequence[Line]], *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.lines: list[Content] = []
        self._write = write

    def rewrite(self, *, from_top: bool = False) -> None:
        if self.columns > 0:
            written = self._write(Size(self.columns, self.size.height))
            self.lines = [part for line in written for part in line.wrapped(self.columns)]
        self.virtual_size = Size(0, len(self.lines))
        self._show_from(0 if from_top else self.scroll_offset.y)
        self.refresh()

    def on_resize(self) -> None:
        self.rewrite()

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y
        return self._strip(self.lines[index] if index < len(self.lines) else Content())
