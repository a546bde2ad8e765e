"""The audit as a whole: what it was asked to do, and how that went."""

from __future__ import annotations

from collections.abc import Iterator

from explorer.core.text import counted, one_line
from explorer.records.leftovers import heaps
from explorer.records.model import Status
from explorer.report.blockers import blockers, unknown_writes
from explorer.report.evidence import spent_text
from explorer.session.review import Review
from explorer.tui import styles
from explorer.tui.coverage import blocker_lines
from explorer.tui.lines import BLANK, LABEL_COLUMNS, Line, labelled, paragraph, section
from explorer.tui.state import Stage, ViewState

MAX_LISTED = 50

_WRITES = {
    "none": "none: only reads are sent",
    "own": "own: it changes only what it created",
    "any": "any: it may change or delete existing data",
}
NEEDS_MODEL = "Set ANTHROPIC_API_KEY or pass --model-url to use one."


def outcome(state: ViewState) -> str:
    """How an audit that is over ended, and what is left for the person to do."""
    if state.obstacle:
        return state.obstacle
    reason = state.session.reason.rstrip(".")
    ending = {
        Stage.SPENT: f"Finished: {reason}.",
        Stage.STOPPED: "Stopped early.",
        Stage.UNFINISHED: "Interrupted, or still running elsewhere.",
        Stage.FAULT: f"Cut short: {reason}.",
    }.get(state.stage, "Finished.")
    untested = sum(not item.tested for item in state.plan.wanted)
    gap = f" {counted(untested, 'checklist item')} not tested." if untested else ""
    reach = f" {state.reach}." if state.reach and state.reach.total else ""
    return f"{ending}{reach} {_review_progress(state)}{gap}"


def next_step(state: ViewState) -> str:
    if state.can_continue:
        return "  Press p to try again." if state.obstacle else "  Press p to carry on."
    out_of_turns = state.session.model and state.spent.turns >= state.session.config.turns
    if state.stage is Stage.SHALLOW and not state.advice:
        return "  Press o to see what blocks the rest."
    return "  Press + to add turns." if out_of_turns else state.advice and f"  {state.advice}"


def caveat(state: ViewState) -> str:
    """Points to what the overview explains, which has long since scrolled out of the activity."""
    warnings = sum(notice.level == "warning" for notice in state.notices)
    caveats = [counted(warnings, "warning")] * bool(warnings) + ["no model"] * (not state.session.model)
    return f"  {', '.join(caveats).capitalize()}: press o for details." if caveats else ""


def _review_progress(state: ViewState) -> str:
    waiting, confirmed, rejected = map(state.findings.count, (Status.OPEN, Status.CONFIRMED, Status.REJECTED))
    if waiting:
        return f"{counted(waiting, 'finding')} to review."
    if confirmed or rejected:
        return f"All reviewed: {confirmed} confirmed, {rejected} rejected."
    return "No findings." if state.checked else "Nothing was checked."


def overview(state: ViewState, review: Review) -> Iterator[Line]:
    session, config = state.session, state.session.config
    yield paragraph(session.api, "bold")
    if state.running:
        yield paragraph("A finding is shown once it has been reproduced on fresh data.", styles.MUTED)
    else:
        yield paragraph(outcome(state), styles.BAD if state.stage is Stage.FAULT else "")
    yield BLANK
    yield labelled("Target", config.url)
    yield labelled("Writes", _WRITES[config.write_mode])
    yield labelled("Actors", ", ".join([*config.actors, "anonymous"]))
    yield labelled("Model", session.model or f"none, so only probes and kept scenarios run. {NEEDS_MODEL}")
    if session.checklist:
        yield labelled("Checklist", session.checklist)
    yield labelled("Checked", counted(state.checked, "claim"))
    yield labelled("Spent", spent_text(state.spent, config))
    if watched := review.watched():
        yield labelled("Existing", " ".join(watched.lines()[:MAX_LISTED]))
    if not state.running and (found := blockers(review.gaps())):
        yield from section("Not reached")
        yield from blocker_lines(found)
        if unknown_writes(review.gaps()):
            yield paragraph("Press A to allow one of these writes for this session.", styles.MUTED)
        yield paragraph("Press 5 to give a value or mend a request.", styles.MUTED)
    if elsewhere := [bug for bug in review.bugs.all if not bug.findings]:
        yield from section("Bugs that no audit in this folder has met")
        yield from (labelled(bug.name, f"{bug.state}: {one_line(bug.title)}") for bug in elsewhere)
    if state.notices:
        yield from section("Notices")
    for notice in state.notices:
        level = styles.cell(notice.level, LABEL_COLUMNS, styles.REMARKS[notice.level][1])
        yield Line(styles.plain(notice.text), level)
    if not state.running and (leftovers := review.leftovers()):
        yield from section(f"Left in the API: {counted(len(leftovers), 'object')}")
        yield from (paragraph(heap.summary) for heap in heaps(leftovers)[:MAX_LISTED])
