"""Every key, in one table, from which the bindings, the key line, the help and the palette are all made."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from textual.binding import Binding
from textual.content import Content
from textual.keys import format_key
from textual.style import Style

from explorer.records.model import Finding, Item
from explorer.tui import styles
from explorer.tui.lines import BLANK, Line, paragraph
from explorer.tui.listings import Request
from explorer.tui.state import Pane, ViewState
from explorer.tui.styles import ACCENT, cell, plain
from explorer.tui.widgets import MOVING


@dataclass(frozen=True)
class Key:
    """`action` is the screen's. A key with a `label` is offered on the key line, and `help` reads "Name: detail"."""

    keys: str
    action: str
    label: str
    help: str
    applies: Callable[[ViewState], bool] = lambda _state: True

    @property
    def shown(self) -> str:
        return _shown(self.keys.partition(",")[0])

    @property
    def binding(self) -> Binding:
        return Binding(self.keys, self.action, show=False)


def _do(doer: str, verb: str) -> str:
    return f"do('{doer}', '{verb}')"


def _on(*kinds: type) -> Callable[[ViewState], bool]:
    return lambda state: isinstance(state.selection, kinds)


def _in(pane: Pane) -> Callable[[ViewState], bool]:
    return lambda state: state.pane is pane


def _is_on_a_gap(state: ViewState) -> bool:
    return state.gap is not None


def _is_in_a_fold(state: ViewState) -> bool:
    findings, row = state.findings, state.selection
    return isinstance(row, Finding) and bool(findings.fold_of(row) or findings.is_follower(row))


def _can_go_back(state: ViewState) -> bool:
    return state.reading or state.zoomed or state.filtering or bool(state.listing.filter or state.findings.marks)


GROUPS = {
    "Findings": [
        Key("c", _do("decide", "confirm"), "confirm", "Confirm: save the test and go to the next", _on(Finding)),
        Key("x", _do("decide", "reject"), "reject", "Reject: with a one-key reason", _on(Finding)),
        Key("u", _do("decide", "undo"), "undo", "Undo: the decision just made, or this finding's", _on(Finding)),
        Key("e", _do("decide", "edit"), "edit", "Edit: the title, the severity or an expectation", _on(Finding)),
        Key("r", _do("decide", "replay"), "replay", "Replay: run it again on fresh data", _on(Finding)),
        Key("d", _do("decide", "merge"), "merge", "Merge a duplicate: into the bug that it is like", _on(Finding)),
        Key("f", _do("decide", "fold"), "fold", "Fold or unfold: the findings of one cause", _is_in_a_fold),
        Key("B", _do("decide", "turn_scope"), "all bugs", "All bugs: of every audit, or this one's again"),
        Key("m", _do("decide", "mark"), "", "Mark: c, x and u then act on all that are marked", _on(Finding)),
        Key("M", _do("decide", "mark_all"), "", "Mark all: those that the filter shows", _on(Finding)),
        Key("E", _do("decide", "export"), "", "Export: write the tests of all confirmed findings"),
        Key("R", _do("decide", "report"), "", "Report: write what the list shows to a file"),
    ],
    "Plan": [
        Key("a", _do("steer", "add_item"), "add", "Add an item: something for the agent to test"),
        Key("e", _do("steer", "edit_item"), "edit", "Edit the item: it is then tested again", _on(Item)),
        Key("x", _do("steer", "drop_item"), "drop", "Drop the item: it no longer counts", _on(Item)),
    ],
    "Activity": [
        Key("b", _do("send", "claim"), "bug", "This is a bug: say what should have happened", _on(Request)),
        Key("s", _do("send", "edit"), "send", "Edit and send again: then keep or file it", _on(Request, Finding)),
        Key("y", _do("send", "copy"), "curl", "Copy as curl: this request, or a finding's", _on(Request, Finding)),
        Key("v", "turn_feed", "view", "Next view: All, Requests or Agent", lambda s: not s.gap),
        Key("f", "follow", "follow", "Follow: stay on the newest line, or stop", _in(Pane.ACTIVITY)),
    ],
    "Map": [
        Key("v", _do("unblock", "give_value"), "value", "Give a value: for an input of this operation", _is_on_a_gap),
        Key("e", _do("unblock", "mend"), "mend", "Mend the request: and keep it in explorer-map.yaml", _is_on_a_gap),
        Key("A", _do("unblock", "allow"), "allow", "Allow a write: one that was not sent"),
    ],
    "The audit": [
        Key("p", _do("steer", "pause"), "pause", "Pause: hold every request", lambda s: s.running and not s.paused),
        Key(
            "p",
            _do("steer", "resume"),
            "resume",
            "Resume: carry on with the audit",
            lambda s: s.paused or s.can_continue,
        ),
        Key("i", _do("steer", "instruct"), "instruct", "Instruct: tell the agent what to do next"),
        Key("plus", _do("steer", "add_turns"), "", "Add turns: let the agent go on for longer"),
        Key("4", "coverage", "coverage", "Coverage: operations by kind of check, and the gaps"),
        Key("o", "overview", "", "Overview: settings, notices and leftovers"),
    ],
    "Looking": [
        Key("1", "pane('findings')", "", "Findings"),
        Key("2", "pane('plan')", "", "Plan"),
        Key("3", "pane('activity')", "", "Activity"),
        Key("5", "pane('map')", "", "Map"),
        Key("tab", "turn_pane(1)", "", "Next list"),
        Key("shift+tab", "turn_pane(-1)", "", "Previous list"),
        Key("slash", "filter", "filter", "Filter: show the rows that hold every word"),
        Key("enter", "open", "", "Open: go into the detail pane", lambda s: not s.reading),
        Key("escape", "back", "back", "Back: to the list, then clear the marks and the filter", _can_go_back),
        Key("right_square_bracket", "turn_tab(1)", "", "Next detail tab", lambda s: len(s.tabs) > 1),
        Key("left_square_bracket", "turn_tab(-1)", "", "Previous detail tab", lambda s: len(s.tabs) > 1),
        Key("z", "zoom", "", "Zoom: give the pane the whole screen, or give it back"),
        Key("t", "app.turn_theme", "", "Light or dark"),
        Key("ctrl+p", "app.command_palette", "", "Palette: find any command by name"),
        Key("question_mark", "help", "help", "Help: every key"),
        Key("q,ctrl+c", "app.quit", "quit", "Quit: a running audit asks first, then cleans up"),
    ],
}
KEYS = [key for group in GROUPS.values() for key in group]

# These work anywhere, but are offered only where they are of most use.
_OFFERED: dict[str, Callable[[ViewState], bool]] = {
    "add": _in(Pane.PLAN),
    "allow": lambda state: bool(state.gap and state.gap.needs_consent),
    "all bugs": _in(Pane.FINDINGS),
    "view": _in(Pane.ACTIVITY),
    "curl": _in(Pane.ACTIVITY),
    "instruct": lambda state: bool(state.session.model) and not state.session.hosted,
}
# On a narrow key line these go after all the others, from the end of the list.
_KEPT_LONGEST = ["quit", "help", "confirm", "reject", "resume", "pause", "back", "all bugs"]


def key_line(state: ViewState, width: int) -> Content:
    """The keys that apply now, as many as fit."""
    if state.filtering:
        return plain("enter keeps the filter   esc clears it", styles.MUTED)
    offered = [key for key in KEYS if key.label and key.applies(state) and _OFFERED.get(key.label, bool)(state)]
    while sum(len(key.shown) + len(key.label) + 3 for key in offered) - 2 > width and len(offered) > 1:
        spare = [key for key in offered if key.label not in _KEPT_LONGEST]
        offered.remove(spare[-1] if spare else max(offered, key=lambda key: _KEPT_LONGEST.index(key.label)))
    return Content("  ").join(map(_offer, offered))


def _offer(key: Key) -> Content:
    action = key.action if key.action.startswith("app.") else f"screen.{key.action}"
    return plain(key.shown, f"bold {styles.CODE}") + plain(f" {key.label}").stylize(Style.from_meta({"@click": action}))


def help_page() -> Iterator[Line]:
    for title, keys in GROUPS.items():
        yield paragraph(title, "bold")
        yield from (_explained(key.shown, key.help) for key in keys)
        yield BLANK
    yield paragraph("Moving", "bold")
    for binding in MOVING:
        yield _explained(" ".join(map(_shown, binding.key.split(","))), binding.description)
    marks = (plain(symbol, colour) + f" {status}" for status, (symbol, colour) in styles.STATUSES.items())
    yield from (BLANK, paragraph("Signs", "bold"))
    yield Line(Content("   ").join([*marks, plain("● marked")]), Content("  "))
    yield Line(plain("= merged   ≈F-3 like that one   +2 folded under it   again: it has regressed"), Content("  "))
    yield Line(
        plain("▶", styles.BAD) + " the deciding step or value   7/10 if not every replay showed it", Content("  ")
    )


def _explained(keys: str, text: str) -> Line:
    name, colon, detail = text.partition(":")
    return Line(plain(name) + plain(colon + detail, styles.MUTED), cell(keys, 14, ACCENT).pad_left(2))


def _shown(key: str) -> str:
    return key if key == "enter" else format_key(key)
