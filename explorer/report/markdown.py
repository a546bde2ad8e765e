"""The Markdown report. Each finding's section stands alone, so that it can be pasted into a bug tracker.

There are no tables, since renderers disagree on a `|` inside code in a cell.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from explorer.core.text import counted
from explorer.records.bugs import Bug
from explorer.report.bugs import history_text, label_of
from explorer.report.contents import Case, Judgement, Report
from explorer.report.coverage import Coverage, OperationCoverage
from explorer.report.evidence import Exhibit, Fact, StepLine, spent_text
from explorer.report.quoting import code, fenced, prose

MAX_LISTED = 30


def render_markdown(report: Report) -> str:
    coverage = report.coverage
    gaps = [_gap_line(row, coverage) for row in coverage.operations if not row.reached]
    leftovers = [
        f"{code(leftover.what)}: {prose(reason)}"
        for reason, group in report.leftovers_by_reason.items()
        for leftover in group
    ]
    blocks = [
        *_summary(report),
        *(block for case in report.standing for block in _finding(case)),
        _section("Rejected findings", [f"{_title(case)} (rejected: {prose(case.reason)})" for case in report.rejected]),
        _section("Checklist", [_item(result) for result in report.results]),
        _section("Operations not reached", _first(gaps)),
        _section("The description disagrees", _first([prose(text) for text in report.disagreements])),
        _section("Warnings", _first([prose(text) for text in report.warnings])),
        _section("Left on the server", _first(leftovers)),
        _section("Existing data", _first(list(map(prose, report.watched.lines() if report.watched else [])))),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _summary(report: Report) -> Iterator[str]:
    session, coverage = report.session, report.coverage
    severities = ", ".join(f"{count} {severity}" for severity, count in report.severities.items() if count)
    if report.bugs is not None:
        yield f"# Bugs of {prose(session.api)}"
        yield f"**{report.headline}**."
        yield _bullets(map(_bug_line, report.bugs))
    else:
        yield f"# Audit of {prose(session.api)}"
        yield f"**{report.headline}**{f' ({severities})' if severities else ''}. {prose(report.shortfall)}".rstrip()
        yield _bullets(f"**{case.finding.severity}** {_title(case)}" for case in report.standing)
    if not session.number:  # a clean clone has only the decisions file
        return
    yield (
        f"Session {session.id} at {code(session.config.url)}, started {report.started}. "
        f"It reached {coverage.reached} of {counted(coverage.total, 'operation')}, "
        f"and took {spent_text(session.spent, session.config)}."
    )


def _bug_line(bug: Bug) -> str:
    return f"**{bug.state}** {prose(label_of(bug))}: {prose(bug.title)}\n  - {prose(history_text(bug))}"


def _finding(case: Case) -> Iterator[str]:
    finding = case.finding
    yield f"## {_title(case)}"
    yield f"Operation {code(finding.operation)}, {finding.severity} severity, {finding.status}."
    yield "\n".join([*map(_fact, case.facts), *(f"- **Same cause:** {prose(title)}" for title in finding.also)])
    yield "### Steps"
    yield "\n".join(f"{number}. {_step(step)}" for number, step in enumerate(case.steps, 1))
    for exhibit in case.exhibits:
        yield from _exhibit(exhibit)
    yield "### Repeat with curl"
    yield case.advice
    for request in case.requests:
        yield f"Step {code(request.exchange.step)}. {prose(request.caveat)}".rstrip()
        yield fenced(request.curl, "sh")
    yield "### Regression test"
    yield fenced(case.test, "python")


def _title(case: Case) -> str:
    return f"{case.finding.id}: {prose(case.finding.title)}"


def _fact(fact: Fact) -> str:
    text = code(fact.text) if fact.is_code else prose(fact.text)
    return f"- **{fact.label}:** {text}" if fact.label else f"  - {code(fact.text)}"


def _step(step: StepLine) -> str:
    name = f"{step.purpose.capitalize()} {code(step.step)}".rstrip()
    outcome = f"**{step.outcome} (deciding)**" if step.deciding else step.outcome
    return f"{name} as {prose(step.actor)}: {code(f'{step.method} {step.target}')} → {outcome}"


def _exhibit(exhibit: Exhibit) -> Iterator[str]:
    if any(line.marked for line in exhibit.lines):
        yield f"{prose(exhibit.caption)} (`!` marks the deciding values)"
        yield fenced("\n".join(f"{'!' if line.marked else ' '} {line.text}" for line in exhibit.lines), "diff")
    else:
        yield prose(exhibit.caption)
        yield fenced("\n".join(line.text for line in exhibit.lines), "json" if exhibit.lines[0].is_json else "text")


def _item(result: Judgement) -> str:
    item = result.item
    detail = ", ".join(item.findings) or prose(item.reason)
    return f"**{result.outcome}** {item.number}. {prose(item.text)}{f' ({detail})' if detail else ''}"


def _section(heading: str, lines: list[str]) -> str:
    return f"## {heading}\n\n{_bullets(lines)}" if lines else ""


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _first(lines: list[str]) -> list[str]:
    if len(lines) <= MAX_LISTED:
        return lines
    return [*lines[:MAX_LISTED], f"and {len(lines) - MAX_LISTED:,} more, which the HTML and JSON reports list"]


def _gap_line(row: OperationCoverage, coverage: Coverage) -> str:
    root = next((b.operations[0] for b in coverage.blockers if b.blocks(row.operation)), None)
    return f"{code(row.operation)}: {f'blocked by {code(root)}' if root else prose(row.reason)}"
