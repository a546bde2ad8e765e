"""What the detail pane shows for the selection, on each of its tabs."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from textual.content import Content
from textual.geometry import Size
from textual.highlight import highlight

from explorer.core.errors import ExplorerError
from explorer.core.failures import without_libraries
from explorer.core.text import counted, one_line, printable
from explorer.records.bugs import BugState
from explorer.records.model import Exchange, Finding, Item, Status
from explorer.report import evidence
from explorer.report.bodies import BodyPath, body_lines
from explorer.report.bugs import day_of, happening_text, history_text, label_of
from explorer.session.review import Review
from explorer.tui import styles
from explorer.tui.lines import BLANK, Line, body, labelled, paragraph, section
from explorer.tui.listings import Remark, Request
from explorer.tui.map_listing import MapRow
from explorer.tui.map_pages import map_page
from explorer.tui.overview import overview
from explorer.tui.state import Tab, ViewState
from explorer.tui.styles import BAD, CODE, MUTED, cell, plain

MAX_BODY_LINES = 2000
ROOM_FOR_HEADING = 16

_FINDERS = {
    "probe": "a probe",
    "agent": "the agent",
    "critic": "the critic",
    "checklist": "the checklist",
    "person": "you",
}


def detail_page(state: ViewState, review: Review, room: Size) -> list[Line]:
    try:
        return list(_page(state, review, room))
    except ExplorerError as fault:
        return [paragraph(str(fault), BAD)]


def _page(state: ViewState, review: Review, room: Size) -> Iterator[Line]:
    selection, finding = state.selection, state.finding
    if isinstance(selection, Item) and state.tab is Tab.EVIDENCE:
        yield from _item(selection, state)
    elif isinstance(selection, MapRow):
        yield from map_page(selection)
    elif finding:
        yield from _finding(finding, state, review, room)
    elif isinstance(selection, Request):
        yield from _exchange(review.exchange(selection.number))
    elif isinstance(selection, Remark):
        yield from (
            paragraph(selection.kind.capitalize(), styles.REMARKS[selection.kind][1]),
            paragraph(selection.text),
        )
    else:
        yield from overview(state, review)


def _finding(finding: Finding, state: ViewState, review: Review, room: Size) -> Iterator[Line]:
    match state.tab:
        case Tab.EVIDENCE:
            yield from _evidence(finding, state, review, room)
        case Tab.EXCHANGE:
            for exchange in evidence.deciding_exchanges(finding):
                yield from (*_exchange(exchange, evidence.deciding_places(finding, exchange)), BLANK)
        case Tab.TEST:
            yield from _test(review.test_source(finding))
        case Tab.HISTORY:
            yield from _history(finding, state, review)


def _heading(finding: Finding) -> list[Line]:
    symbol, colour = styles.STATUSES[finding.status]
    status = "to review" if finding.status is Status.OPEN else finding.status
    parts = [
        plain(one_line(finding.operation), CODE),
        Content.styled(finding.id, MUTED),
        Content.styled(*styles.SEVERITIES[finding.severity]),
        Content.styled(f"{symbol} {status}", colour),
    ]
    return [paragraph(one_line(finding.title, 400), "bold"), Line(Content("  ").join(parts)), BLANK]


def _evidence(finding: Finding, state: ViewState, review: Review, room: Size) -> Iterator[Line]:
    yield from (
        _heading(finding)
        if room.height >= ROOM_FOR_HEADING
        else [labelled(finding.id, one_line(finding.title), "bold")]
    )
    if original := review.likely_original(finding):
        like = f"{label_of(original)}, {original.state}: {one_line(original.title, 400)}. Press d to merge them."
        yield labelled("Like", like, styles.DOUBTFUL)
    bug = review.bugs.of(finding)
    if state.findings.bugs or bug.state is BugState.REGRESSED or finding.merged_into:
        yield labelled("Bug", f"{bug.name}, {bug.state}: {one_line(history_text(bug), 600)}")
    for index, other in enumerate(state.findings.hidden_under(finding)):
        yield labelled("" if index else "Folded", f"{other.id} {one_line(other.title)}", MUTED)
    label = ""
    for fact in evidence.facts(finding):
        label = fact.label or label
        if label != "Rule" or fact.text.rstrip(".") not in finding.title:
            yield labelled(fact.label, fact.text, f"bold {BAD}" if label == "Observed" else CODE * fact.is_code)
    if finding.also:
        yield labelled("Also", f"{counted(len(finding.also), 'other sighting')} of this cause, listed below", MUTED)
    yield BLANK
    steps = evidence.step_lines(finding)
    yield from _steps([step for step in steps if step.purpose != "undo"], room.width)
    for exhibit in evidence.exhibits(finding):
        yield from (*section(exhibit.caption), *body(exhibit.lines))
    if finding.also:
        yield from section("Other sightings")
        yield from (Line(plain(one_line(title, 400)), Content("- ")) for title in finding.also)
    if undone := [step for step in steps if step.purpose == "undo"]:
        yield from (*section("Clean-up"), *_steps(undone, room.width))


def _steps(steps: list[evidence.StepLine], width: int) -> Iterator[Line]:
    names = min(16, max((len(step.step) for step in steps), default=0))
    actors = min(12, max((len(step.actor) for step in steps), default=0))
    outcomes = max((len(step.outcome) for step in steps), default=0)
    requests = max((len(step.method) + 1 + len(step.target) for step in steps), default=0)
    room = max(12, min(requests, width - names - actors - outcomes - 14))
    for step in steps:
        tone = MUTED if step.purpose != "step" else ""
        text = Content("  ").join(
            [
                cell(step.purpose, 5, MUTED) + " " + cell(step.step, names, tone),
                cell(step.actor, actors, tone),
                cell(f"{step.method} {step.target}", room, tone),
                Content(", ").join(styles.status_code(*pair) for pair in step.statuses.items()),
            ]
        )
        yield Line(text.stylize(styles.MARKED), plain("▶ ", BAD)) if step.deciding else Line(text, Content("  "))


def _exchange(exchange: Exchange, marks: Collection[BodyPath] = ()) -> Iterator[Line]:
    yield Line(plain(f"{exchange.method} ", f"bold {CODE}") + plain(one_line(exchange.target, 2000), "bold"))
    yield paragraph(f"#{exchange.number}  as {exchange.actor}  {exchange.purpose} {exchange.step}", MUTED)
    yield from _message(exchange.request_headers, exchange.request_body)
    yield BLANK
    yield from answer_lines(exchange, marks)


def answer_lines(exchange: Exchange, marks: Collection[BodyPath] = (), *, with_headers: bool = True) -> Iterator[Line]:
    status = styles.status_code(exchange.status).stylize("bold")
    yield Line(Content.assemble(("Response ", "bold"), status, (f"  {exchange.milliseconds:.0f} ms", MUTED)))
    if exchange.fault:
        yield paragraph(exchange.fault, BAD)
    yield from _message(exchange.response_headers if with_headers else {}, exchange.response_body, marks)
    if exchange.traceback:
        yield from (*section("In the server's log"), paragraph(without_libraries(exchange.traceback)))


def _message(headers: Mapping[str, str], text: str, marks: Collection[BodyPath] = ()) -> Iterator[Line]:
    for name, value in headers.items():
        yield Line(plain(f"{one_line(name)}: ", MUTED) + plain(one_line(value, 2000)), Content("  "))
    if text:
        yield from (BLANK, *body(body_lines(text, marks, MAX_BODY_LINES)))


def _test(source: str) -> Iterator[Line]:
    for line in highlight(printable(source), language="python").split(allow_blank=True):
        indent = len(line.plain) - len(line.plain.lstrip(" "))
        yield Line(line[indent:], Content(" " * indent))


def _history(finding: Finding, state: ViewState, review: Review) -> Iterator[Line]:
    yield from _heading(finding)
    yield labelled("Found", f"by {_FINDERS[finding.origin]}, in S-{finding.session} ({finding.kind} check)")
    yield from (labelled("Item", item.text) for item in state.plan.by_key.values() if item.key == finding.item)
    yield labelled("Replayed", evidence.replay_text(finding))
    yield from section("Decisions")
    for decision in finding.decisions:
        text = f"{decision.status}: {decision.reason}" if decision.reason else decision.status
        yield labelled(f"{decision.at.astimezone():%H:%M:%S}", text, styles.STATUSES[decision.status][1])
    if not finding.decisions:
        yield paragraph("None yet.", MUTED)
    if path := state.saved.get(finding.number):
        yield labelled("Test", str(path))
    bug = review.bugs.of(finding)
    yield from section(f"{bug.name} is {bug.state}")
    yield from (Line(plain(happening_text(each)), cell(day_of(each), 12, MUTED)) for each in bug.history)


def _item(item: Item, state: ViewState) -> Iterator[Line]:
    yield paragraph(item.text, "bold")
    if item.headings:
        yield paragraph(" / ".join(item.headings), MUTED)
    yield from (Line(plain(note), Content("- ")) for note in item.notes)
    yield BLANK
    status = f"{item.status}: {item.reason}" if item.reason else item.status
    yield labelled("Status", status, styles.ITEM_STATUSES[item.status][1])
    yield from (labelled(finding.id, finding.title) for finding in state.findings_of(item))
    if checks := state.checks.get(item.key):
        yield from section("Checks")
        for check in checks:
            word, colour = styles.REMARKS[check.verdict]
            reason = plain(f": {check.reason}" if check.reason else "", MUTED)
            yield Line(plain(check.title) + reason, cell(word, 10, colour))
