"""The line above the panes, and the one below them."""

from __future__ import annotations

from textual.content import Content

from explorer.core.text import counted, one_line
from explorer.report.evidence import cost_text
from explorer.tui import styles
from explorer.tui.overview import caveat, next_step, outcome
from explorer.tui.state import Pane, Stage, ViewState
from explorer.tui.styles import ACCENT, FAINT, MUTED, cell, plain

BAR_COLUMNS = 8
MIN_TARGET_COLUMNS = 9

_WRITES = {"none": ("READ ONLY", "success"), "own": ("WRITES OWN", "warning"), "any": ("WRITES ANY", "error")}
_STAGES = {Stage.RUNNING: "primary", Stage.FINISHED: "success", Stage.FAULT: "error", Stage.OBSTRUCTED: "error"}
_GAP = Content("  ")


def headline(state: ViewState, width: int) -> Content:
    """The target and write mode, how far the audit is, and what it has spent: in full if that fits."""
    config = state.session.config
    writes = _chip(*_WRITES[config.write_mode])
    name = Content.styled("explorer  ", f"bold {ACCENT}")
    for terse, prefix, target in ((False, name, config.url), (True, Content(), config.url.partition("://")[2])):
        left, right = _GAP.join([writes, *_progress(state, terse)]), _GAP.join(_spending(state, terse))
        room = width - prefix.cell_length - left.cell_length - right.cell_length - 4
        if room >= len(target):
            break
    left = _GAP.join([prefix + cell(target, min(len(target), max(room, MIN_TARGET_COLUMNS)), "bold"), left])
    return left + right.pad_left(max(1, width - left.cell_length - right.cell_length))


def status_line(state: ViewState, width: int) -> Content:
    if state.pane is Pane.FINDINGS and (marked := state.findings.marked):
        return plain(f"{len(marked)} marked: c, x and u act on all of them. Press esc to unmark.", ACCENT)
    if not state.running:
        colour = styles.BAD if state.stage in (Stage.FAULT, Stage.OBSTRUCTED) else ""
        return plain(one_line(outcome(state), 400), colour) + plain(next_step(state) or caveat(state), MUTED)
    if state.paused:
        return plain("Paused: the audit tests nothing until you press p.", styles.DOUBTFUL)
    if state.stopping:
        return plain("Stopping, and removing what the audit created. Press q to leave at once.", styles.DOUBTFUL)
    if not state.latest:
        return plain(f"{state.phase.name.capitalize()}…", MUTED)
    word, colour = styles.REMARKS[state.latest.kind]
    lead = plain(f"{counted(state.checked, 'check')}  " if state.checked else "") + plain(f"{word} ", colour)
    return lead + cell(state.latest.text, width - lead.cell_length, MUTED)


def _chip(text: str, colour: str) -> Content:
    return Content.styled(f" {text} ", f"bold $text-{colour} on ${colour}-muted")


def _progress(state: ViewState, terse: bool) -> list[Content]:
    stage = _chip(state.stage.value, _STAGES.get(state.stage, "warning"))
    if state.stage is not Stage.RUNNING:
        return [stage]
    phase = state.phase
    name = f"{phase.name} {phase.done}/{phase.total}" if phase.total else phase.name
    if terse:
        return [plain(name, f"bold {ACCENT}")]
    if not state.progress:
        return [stage, plain(name)]
    done, total = state.progress
    full = min(BAR_COLUMNS, BAR_COLUMNS * done // total)
    return [stage, Content.assemble(plain(f"{name} "), ("━" * full, ACCENT), ("─" * (BAR_COLUMNS - full), FAINT))]


def _spending(state: ViewState, terse: bool) -> list[Content]:
    spent = state.spent
    requests = f"{_rounded(spent.requests)} req" if terse else counted(spent.requests, "request")
    if not state.session.model:
        return [Content(requests), Content.styled("no model", MUTED)]
    turns = f"turn {spent.turns}/{state.session.config.turns}"
    tokens = f"{_rounded(spent.usage.total)} {'tok' if terse else 'tokens'}"
    cost = "$?" if terse and spent.cost is None else cost_text(spent.cost)
    return [Content(text) for text in (turns, requests, tokens, cost)]


def _rounded(count: int) -> str:
    if count < 1000:
        return str(count)
    return f"{count / 1000:.0f}k" if count < 999_500 else f"{count / 1e6:.1f}M"
