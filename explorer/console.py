"""The front end for scripts and CI: progress on stderr, results on stdout."""

from __future__ import annotations

import asyncio
import json
import os
import sys
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from explorer.core.errors import InputError
from explorer.core.text import counted, one_line, printable
from explorer.core.yaml_text import as_yaml
from explorer.records.bugs import BugState
from explorer.records.events import LEFT_OUT, Event, Notice, Phase
from explorer.records.leftovers import heaps
from explorer.records.model import Ending, Finding, Item, Leftover, Spent, Status, Turn
from explorer.report.blockers import Blocker, blockers
from explorer.report.bugs import history_text, tally_text
from explorer.report.evidence import spent_text
from explorer.scenario.model import Scenario, Step
from explorer.session.signals import on_ending_signals

if TYPE_CHECKING:
    from explorer.apimap.document import MapDocument
    from explorer.report.coverage import Coverage
    from explorer.session.audit import Audit
    from explorer.session.review import Review

PROGRESS_SECONDS = 5
MAX_LEFTOVER_LINES = 8
MAX_BLOCKERS = 3


def run_headless(audit: Audit) -> None:
    """The first signal stops the audit and cleans up; a second leaves at once."""

    async def run() -> None:
        task = asyncio.create_task(audit.run())

        def interrupt(_: object) -> None:
            if audit.budget.stopped.is_set():
                task.cancel()
            else:
                _tell("Stopping and cleaning up. Interrupt again to leave at once.")
                audit.stop()

        on_ending_signals(interrupt)
        with suppress(asyncio.CancelledError):
            await task

    audit.approve = ask_approval
    audit.review.subscribe(_Progress(audit.review))
    asyncio.run(run())


class _Progress:
    def __init__(self, review: Review) -> None:
        self._config = review.session.config
        self._phase = Phase("")
        self._found: set[str] = set()
        self._last_line = time.monotonic()

    def __call__(self, event: Event) -> None:
        match event:
            case Phase():
                if event.name not in (self._phase.name, "done"):
                    _tell(f"{event.name.capitalize()}...")
                self._phase = event
            case Notice(level="info" | "warning"):
                _tell(f"{'Warning: ' * (event.level == 'warning')}{event.text}")
            case Turn():
                _tell(f"  turn {event.number}: {one_line(event.text) or counted(len(event.calls), 'call')}")
            case Finding() if event.status is Status.WITHDRAWN or event.id not in self._found:
                self._found.add(event.id)
                verb = "withdrew" if event.status is Status.WITHDRAWN else "found"
                _tell(f"  {verb} {event.id}: {one_line(event.title)}")
            case Spent() if time.monotonic() - self._last_line > PROGRESS_SECONDS and self._phase.total:
                self._last_line = time.monotonic()
                _tell(f"  {self._phase.done} of {self._phase.total}; {spent_text(event, self._config)}")


def _tell(text: str) -> None:
    _write(text, err=True)


def _write(text: str, *, err: bool) -> None:
    """A reader that has gone, as `| head` does, must change neither the audit nor its exit code."""
    try:
        click.echo(printable(text), err=err)
    except OSError as error:
        if not (err or isinstance(error, BrokenPipeError)):
            raise InputError(f"Cannot print the results: {error.strerror}. `explorer findings` lists them.") from None
        os.dup2(os.open(os.devnull, os.O_WRONLY), (sys.stderr if err else sys.stdout).fileno())


def print_summary(review: Review, before_tests: str = "") -> None:
    session, findings = review.session, review.findings()
    notes = sum(notice.level == "note" for notice in review.notices())
    facts = [
        counted(sum(finding.stands for finding in findings), "finding"),
        *([counted(notes, "note")] if notes else []),
        str(review.reach()),
        spent_text(session.spent, session.config),
    ]
    closing = [
        f"{session.id}: {'; '.join(facts)}.",
        _ending(review),
        _reach_caveat(review),
        _all_bugs(review),
        review.advice(),
        _next(review, before_tests),
    ]
    sections = [
        "\n".join(map(_item_line, review.items())),
        findings_text(review),
        "\n".join(notice.text for notice in review.notices() if notice.text.startswith(LEFT_OUT)),
        blockers_text(blockers(review.gaps()), MAX_BLOCKERS),
        leftovers_text(review.leftovers()),
        _watched_text(review),
        "\n".join(filter(None, closing)),
    ]
    _write("\n" + "\n\n".join(filter(None, sections)), err=False)


def findings_text(review: Review) -> str:
    return "\n".join(_finding_line(review, finding) for finding in review.findings())


def _finding_line(review: Review, finding: Finding) -> str:
    bug, original = review.bugs.of(finding), review.likely_original(finding)
    notes = [f"[{finding.operation}]"] if finding.operation not in finding.title else []
    if finding.same_as:
        notes.append(f"(as {finding.same_as})")
    elif original:
        notes.append(f"(like {original.finding.id if original.finding else original.name})")
    for note, applies in {
        "doubtful": finding.doubt,
        "rare": finding.is_rare,
        f"in {bug.name}": finding.merged_into,
    }.items():
        if applies:
            notes.append(f"({note})")
    if finding.also:
        notes.append(f"(+{counted(len(finding.also), 'place')})")
    status = "known" if finding.known and finding.stands else "merged" if finding.merged_into else finding.status
    if finding.status is Status.OPEN and bug.state is BugState.REGRESSED:
        status = bug.state
    return "  ".join([f"{finding.id:6}{finding.severity:8}{status:11}{one_line(finding.title)}", *notes])


def bugs_text(review: Review) -> str:
    lines = []
    for bug in review.bugs.all:
        original = review.likely_original(bug.finding) if bug.finding else None
        where = "" if bug.operation in bug.title else f"  [{bug.operation}]"
        like = f"  (like {original.name})" if original else ""
        severity = bug.finding.severity if bug.finding else ""
        lines += [f"{bug.name:10}{severity:8}{bug.state:11}{one_line(bug.title)}{where}{like}"]
        lines += [f"{'':29}{one_line(history_text(bug), 400)}"]
    return "\n".join([*lines, f"{tally_text(review.bugs.all)}."])


def session_line(row: dict[str, Any]) -> str:
    started = datetime.fromisoformat(row["started"]).astimezone()
    findings = f"{counted(row['findings'], 'finding')} ({row['open']} open)"
    how = f"{row['mode']}, {row['model'] or 'no model'}"
    return f"{row['id']:6}{started:%Y-%m-%d %H:%M}  {row['ending']:12}{findings:24}{how}  {row['url']}"


async def ask_approval(scenario: Scenario) -> bool:
    _tell("\n".join([f"The model wants to run: {scenario.title}", *map(_step_line, scenario.all_steps)]))
    try:
        return await asyncio.to_thread(click.confirm, "Allow it?", err=True)
    except click.Abort:
        return False


def _step_line(step: Step) -> str:
    sent = {name: part for name, part in step.payload.items() if part}
    copies = f" x{step.times}" if step.times > 1 else ""
    if step.each:
        copies = f" for each of {step.each}"
    return f"  {', '.join(step.actors)}: {step.request} {json.dumps(sent) if sent else ''}{copies}"


def _item_line(item: Item) -> str:
    detail = ", ".join(item.findings) or one_line(item.reason, 400)
    return f"{item.status:12}{item.number:3}. {one_line(item.text, 100)}{f' ({detail})' if detail else ''}"


def blockers_text(found: list[Blocker], limit: int | None = None) -> str:
    if not found:
        return ""
    count = sum(len(blocker.operations) for blocker in found)
    lines = [f"Not reached ({count:,}):", *(f"  {line}" for blocker in found[:limit] for line in blocker.lines())]
    if limit and len(found) > limit:
        lines.append(f"  `explorer coverage` gives {counted(len(found) - limit, 'more cause')}.")
    return "\n".join(lines)


def map_text(review: Review, document: MapDocument) -> str:
    """YAML throughout, so that any part can be pasted into explorer-map.yaml."""
    facts = as_yaml(document.model_copy(update={"questions": []}).as_data())
    questions = blockers_text(blockers(document.questions)).replace("Not reached", "Open questions", 1)
    heading = f"# The map of {one_line(review.session.api)}: {review.reach()}."
    return "\n".join([heading, facts, *(f"# {line}" for line in questions.splitlines())]).rstrip()


def map_summary(review: Review) -> str:
    session = review.session
    closing = f"{review.reach()}; {spent_text(session.spent, session.config)}."
    ending = f"Ended early: {session.reason}" if session.reason else ""
    return "\n".join(filter(None, [leftovers_text(review.leftovers()), _watched_text(review), closing, ending]))


def _watched_text(review: Review) -> str:
    watched = review.watched()
    return "\n  ".join(watched.lines()[:MAX_LEFTOVER_LINES]) if watched else ""


def _all_bugs(review: Review) -> str:
    """Only where this session's findings are not the whole story."""
    bugs, number = review.bugs.all, review.session.number
    if all(bug.findings and bug.findings[0].session == number for bug in bugs):
        return ""
    return f"Over all audits, {tally_text(bugs).lower()}. `explorer findings --all` lists them."


def _reach_caveat(review: Review) -> str:
    session, reach = review.session, review.reach()
    if reach.percent < (session.config.min_reached or 0):
        return f"Only {reach.percent:.0f}% was reached, and --min-reached asks for {session.config.min_reached:g}%."
    if reach.falls_short(session):
        return f"Only {reach.percent:.0f}% was reached, so this audit says little about the rest."
    return ""


def leftovers_text(leftovers: list[Leftover], *, in_full: bool = False) -> str:
    if not leftovers:
        return ""
    lines, groups = [f"Left on the server ({len(leftovers):,}):"], heaps(leftovers)
    for heap in groups if in_full else groups[:MAX_LEFTOVER_LINES]:
        lines += [f"  {heap.summary}", *(f"    {leftover.what}" for leftover in heap.things[1:] if in_full)]
    if len(lines) <= len(leftovers):
        lines.append("  `explorer cleanup --list` tries again, and names every one.")
    return "\n".join(lines)


def _ending(review: Review) -> str:
    session = review.session
    if session.ending is Ending.FAULT:
        return f"Cut short: {session.reason}"
    if session.ending is Ending.UNFINISHED:
        return "Left before the end. `explorer resume` carries on, and `explorer cleanup` removes what it created."
    untested = Counter(str(item.status) for item in review.items() if item.is_owed)
    ended = f"Ended because {session.reason}. " if session.reason else ""
    ended += "`explorer resume` carries on. " * (session.ending is Ending.STOPPED)
    return ended + (
        f"Items untested: {', '.join(f'{n} {status}' for status, n in untested.items())}." if untested else ""
    )


def _next(review: Review, before_tests: str) -> str:
    findings = review.findings()
    if first := next((finding for finding in findings if finding.status is Status.OPEN), None):
        return f"Next: `explorer open` to review, or `explorer show {first.id}` and `explorer confirm {first.id}`."
    if any(finding.status is Status.CONFIRMED for finding in findings):
        if review.session.config.server.start:  # which pytest would not start
            return "Next: `explorer recheck`, after a fix."
        return f"Next: {f'`{before_tests}`, then ' if before_tests else ''}`pytest {review.tests}`."
    for earlier in review.all():
        if waiting := sum(finding.status is Status.OPEN for finding in earlier.findings()):
            return f"Next: `explorer open {earlier.session.id}` has {counted(waiting, 'finding')} to review."
    return "Next: `explorer coverage` shows what was tested."


def coverage_text(coverage: Coverage) -> str:
    width = max((len(row.operation) for row in coverage.operations), default=0)
    lines = []
    for row in coverage.operations:
        checks = ", ".join(f"{count} {kind}" for kind, count in sorted(row.checks.items())) or "no checks"
        checks += f" ({len(row.not_judged)} not judged)" if row.not_judged else ""
        detail = checks if row.reached else f"not reached: {one_line(row.reason)}"
        lines.append(f"{row.operation:{width}}  {detail}  {' '.join(row.findings)}".rstrip())
    totals = {
        "Operations reached": f"{coverage.reached} of {coverage.total}",
        "Documented statuses seen": coverage.documented_statuses_seen,
        "Fields varied": coverage.fields_varied,
        "Scenarios run": f"{coverage.unit_scenarios:,} unit, {coverage.system_scenarios:,} system",
        "Model's valid at first try": coverage.valid_at_first_try,
        "Bugs per operation": coverage.bugs_per_operation,
        "Findings that you kept": coverage.findings_kept,
        "Plan items that you kept": coverage.plan_items_kept,
    }
    figures = [f"{name:28}{value}" for name, value in totals.items()]
    return "\n\n".join(filter(None, ["\n".join(lines), blockers_text(coverage.blockers), "\n".join(figures)]))
