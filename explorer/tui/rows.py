"""One line of each list, at a given width, and each list's title."""

from __future__ import annotations

from typing import Any

from textual.content import Content

from explorer.core.text import one_line
from explorer.records.model import Finding, Item, ItemStatus, Status
from explorer.tui import styles
from explorer.tui.listings import Feed, Findings, Listing, Remark, Request
from explorer.tui.state import Pane, ViewState
from explorer.tui.styles import ACCENT, FAINT, MUTED, cell, fitted, plain

ROOM_FOR_OPERATION = 70
MAX_TARGET_COLUMNS = 60


def finding_row(findings: Findings, finding: Finding, width: int) -> Content:
    severity, colour = styles.SEVERITIES[finding.severity]
    mark = cell("●" * (finding.number in findings.marks), 2, ACCENT) if findings.marks else ""
    left = Content.assemble(
        mark, styles.STATUSES[finding.status], " ", cell(severity, 5, colour if finding.stands else MUTED)
    )
    is_chancy = finding.seen < finding.rounds
    right = Content.styled(f" {finding.seen}/{finding.rounds}" * is_chancy + f" {finding.id}", MUTED)
    if finding.status is Status.WITHDRAWN:
        right = Content.styled(" withdrawn", styles.DOUBTFUL)
    elif width >= ROOM_FOR_OPERATION and finding.operation not in finding.title:
        right = Content.assemble(" ", cell(finding.operation, width // 4, MUTED), right)
    title = cell(finding.title, width - left.cell_length - right.cell_length, "" if finding.stands else MUTED)
    return Content.assemble(left, title, right)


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
    title = f"{list(Pane).index(pane) + 1} {pane.title()}"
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
    if pane is Pane.PLAN:
        return "Waiting for the audit to start." if state.session.checklist else "None. Press a to add an item."
    return "The agent has said nothing." if state.activity.feed is Feed.AGENT else "Nothing has been sent yet."


def position(listing: Listing[Any]) -> Content:
    place = f"{listing.cursor + 1:,} of {len(listing.rows):,}" if listing.rows else ""
    narrowed = plain(f"/{one_line(listing.filter, 24)} " if listing.filter else "", f"bold {styles.DOUBTFUL}")
    return narrowed + ("following" if listing.following else place)
