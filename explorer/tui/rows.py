"""One line of each list, at a given width, and each list's title."""

from __future__ import annotations

from typing import Any

from textual.content import Content

from explorer.core.text import one_line
from explorer.records.bugs import BugState
from explorer.records.model import Finding, Item, ItemStatus, Status
from explorer.records.titles import meaning_of
from explorer.session.review import Review
from explorer.tui import styles
from explorer.tui.findings_listing import Findings
from explorer.tui.listings import Feed, Listing, Remark, Request
from explorer.tui.state import Pane, ViewState
from explorer.tui.styles import ACCENT, FAINT, MUTED, cell, fitted, plain

ROOM_FOR_OPERATION = 14
PANE_KEYS = {Pane.FINDINGS: 1, Pane.PLAN: 2, Pane.ACTIVITY: 3, Pane.MAP: 5}
MAX_TARGET_COLUMNS = 60


def finding_row(findings: Findings, review: Review, finding: Finding, width: int) -> Content:
    """It leads with what is wrong. The operation follows as far as there is room."""
    severity, colour = styles.SEVERITIES[finding.severity]
    bug = review.bugs.of(finding)
    stands = bug.stands if findings.bugs else finding.stands
    mark = cell("●" * (finding.number in findings.marks), 2, ACCENT) if findings.marks else ""
    sign = styles.MERGED if finding.merged_into else styles.STATUSES[finding.status]
    if findings.bugs or (bug.state is BugState.REGRESSED and finding.status is Status.OPEN):
        sign = styles.BUG_STATES[bug.state]
    left = Content.assemble(
        mark, sign, " ", cell(severity, 5, colour if stands else MUTED), _fold_sign(findings, finding)
    )
    right = _notes(findings, review, finding)
    room = width - left.cell_length - right.cell_length
    meaning = plain(one_line(meaning_of(finding.title, finding.operation), 400), "" if stands else MUTED)
    if room - meaning.cell_length >= ROOM_FOR_OPERATION and finding.operation not in meaning.plain:
        meaning += plain(f"  {one_line(finding.operation)}", FAINT)
    return Content.assemble(left, fitted(meaning, room), right)


def _fold_sign(findings: Findings, finding: Finding) -> Content:
    if hidden := findings.hidden_under(finding):
        return plain(f"+{len(hidden)} ", f"bold {ACCENT}")
    return plain("└ " if findings.is_follower(finding) else "", FAINT)


def _notes(findings: Findings, review: Review, finding: Finding) -> Content:
    if finding.status is Status.WITHDRAWN:
        return plain(" withdrawn", styles.DOUBTFUL)
    notes = Content()
    if original := review.likely_original(finding):
        notes += plain(f" ≈{original.finding.id if original.finding else original.name}", styles.DOUBTFUL)
    if finding.seen < finding.rounds:
        notes += plain(f" {finding.seen}/{finding.rounds}", MUTED)
    return notes + plain(f" {review.bugs.of(finding).name if findings.bugs else finding.id}", MUTED)


def item_row(item: Item, width: int) -> Content:
    word, colour = styles.ITEM_STATUSES[item.status]
    tone = f"strike {FAINT}" if item.status is ItemStatus.DROPPED else "" if item.tested else MUTED
    return cell(word, 6, colour) + plain(one_line(item.text, 400), tone)


def activity_row(row: Request | Remark, width: int) -> Content:
    if isinstance(row, Remark):
        word, colour = styles.REMARKS[row.kind]
        finding = Content.styled(f"F-{row.finding} " if row.finding else "", "bold")
        text = cell(row.text, width - 8 - finding.cell_length, MUTED if row.kind in ("turn", "note") else "")
        return Content.assemble(cell(word, 8, colour), finding, text)
    left = Content.assemble(
        cell(f"#{row.number}", 8, FAINT), cell(row.actor, 10, MUTED), " ", cell(row.method, 7, styles.CODE)
    )
    purpose = "" if row.purpose == "step" else row.purpose
    right = Content.assemble(
        " ",
        styles.status_code(row.status),
        (f"{row.milliseconds:>5} ms  ", MUTED),
        fitted(Content.styled(purpose, FAINT), 11 if width >= 100 else 5),
    )
    room = min(MAX_TARGET_COLUMNS, width - left.cell_length - right.cell_length)
    return Content.assemble(left, cell(row.target, room), right)


def pane_title(state: ViewState, pane: Pane) -> str:
    title = f"{PANE_KEYS[pane]} {pane.title()}"
    if pane is Pane.FINDINGS and state.findings.bugs:
        bugs = state.findings.bugs().all
        return f"{PANE_KEYS[pane]} All bugs: {sum(bug.stands for bug in bugs)} of {len(bugs)} stand"
    if pane is Pane.MAP and (branches := {row.branch for row in state.map.all}):
        return f"{title}: {sum(each.reached for each in branches)}/{sum(len(each.operations) for each in branches)}"
    if pane is Pane.FINDINGS and state.findings.by_number:
        waiting = state.findings.count(Status.OPEN)
        return f"{title}: {waiting} to review" if waiting else f"{title}: all reviewed"
    if pane is Pane.PLAN and (items := state.plan.wanted):
        return f"{title}: {sum(item.tested for item in items)} of {len(items)} tested"
    return title


def placeholder(state: ViewState, pane: Pane) -> str:
    """What a list says while it is empty."""
    if state.listing_of(pane).filter:
        return "Nothing matches. Press esc to clear the filter."
    if pane is Pane.FINDINGS:
        return "None yet. They appear here once reproduced." if state.running else "No findings."
    if pane is Pane.MAP:
        return "It is drawn from the API's description."
    if pane is Pane.PLAN:
        return "Waiting for the audit to start." if state.session.checklist else "None. Press a to add an item."
    return "The agent has said nothing." if state.activity.feed is Feed.AGENT else "Nothing has been sent yet."


def position(listing: Listing[Any]) -> Content:
    place = f"{listing.cursor + 1:,} of {len(listing.rows):,}" if listing.rows else ""
    narrowed = plain(f"/{one_line(listing.filter, 24)} " if listing.filter else "", f"bold {styles.DOUBTFUL}")
    return narrowed + ("following" if listing.following else place)
