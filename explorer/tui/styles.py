"""The word and colour of each kind of thing. Colour never carries a meaning alone."""

from __future__ import annotations

from textual.content import Content

from explorer.core.text import one_line, printable
from explorer.records.bugs import BugState
from explorer.records.model import ItemStatus, Status, Verdict
from explorer.report.evidence import status_text

MUTED = "$foreground 72%"
FAINT = "$foreground 45%"
GOOD = "$text-success"
BAD = "$text-error"
DOUBTFUL = "$text-warning"
ACCENT = "$text-primary"
CODE = "$text-accent"
MARKED = "bold on $error 25%"

SEVERITIES = {"high": ("HIGH", f"bold {BAD}"), "medium": ("MED", DOUBTFUL), "low": ("LOW", MUTED)}
STATUSES = {
    Status.OPEN: ("?", f"bold {ACCENT}"),
    Status.CONFIRMED: ("✓", f"bold {GOOD}"),
    Status.REJECTED: ("✗", MUTED),
    Status.WITHDRAWN: ("-", MUTED),
}
MERGED = ("=", MUTED)
BUG_STATES = {
    BugState.OPEN: STATUSES[Status.OPEN],
    BugState.CONFIRMED: STATUSES[Status.CONFIRMED],
    BugState.REJECTED: STATUSES[Status.REJECTED],
    BugState.FIXED: ("fixed", GOOD),
    BugState.REGRESSED: ("again", f"bold {BAD}"),
}
ITEM_STATUSES = {
    ItemStatus.HELD: ("ok", GOOD),
    ItemStatus.VIOLATED: ("FAIL", f"bold {BAD}"),
    ItemStatus.BLOCKED: ("block", DOUBTFUL),
    ItemStatus.SKIPPED: ("skip", MUTED),
    ItemStatus.DROPPED: ("drop", FAINT),
    ItemStatus.NOT_REACHED: ("··", MUTED),
}
REMARKS: dict[str, tuple[str, str]] = {
    "agent": ("agent", f"bold {ACCENT}"),
    "turn": ("turn", MUTED),
    "info": ("info", ACCENT),
    "note": ("note", MUTED),
    "warning": ("warning", f"bold {DOUBTFUL}"),
    Verdict.HELD: ("ok", GOOD),
    Verdict.VIOLATED: ("FAIL", f"bold {BAD}"),
    Verdict.BLOCKED: ("blocked", DOUBTFUL),
    Verdict.ERROR: ("error", DOUBTFUL),
}


def plain(text: str, style: str = "") -> Content:
    """Untrusted text, which may hold several lines."""
    return Content.styled(printable(text).expandtabs(4), style)


def cell(text: str, width: int, style: str = "") -> Content:
    """Untrusted text on one line of exactly `width` columns."""
    return fitted(Content.styled(one_line(text, 400), style), width)


def fitted(content: Content, width: int) -> Content:
    return content.truncate(max(width, 1), ellipsis=True, pad=True)


def status_code(status: int | None, count: int = 1) -> Content:
    colour = BAD if status is None or status >= 500 else DOUBTFUL if status >= 400 else GOOD
    return Content.styled(status_text(status, count), colour)
