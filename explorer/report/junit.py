"""The JUnit XML report: one test for the audit's ending, and one for each finding and checklist item."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC
from typing import Literal
from xml.etree import ElementTree

from explorer.core.text import one_line, printable
from explorer.records.bugs import Bug, BugState
from explorer.records.model import Ending, ItemStatus
from explorer.report.contents import Case, Judgement, Report
from explorer.report.evidence import evidence_text

_Outcome = Literal["passed", "failure", "error", "skipped"]

_TOTALS: dict[str, _Outcome] = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_ENDINGS: dict[Ending, _Outcome] = {
    Ending.COMPLETE: "passed",
    Ending.STOPPED: "skipped",
    Ending.FAULT: "error",
    Ending.UNFINISHED: "error",
}
_NOT_XML = re.compile("[\ufffe\uffff]")  # printable() spells out the other characters that XML forbids


@dataclass(frozen=True)
class _Test:
    name: str
    outcome: _Outcome
    message: str = ""
    detail: str = ""


def render_junit(report: Report) -> str:
    session = report.session
    suites = {
        "audit": [_Test("The audit ran to its end", _ENDINGS[session.ending], report.shortfall)],
        "findings": [*map(_finding_test, report.cases), *map(_bug_test, _without_a_case(report))],
        "checklist": [_item_test(result) for result in report.results],
    }
    everything = [test for tests in suites.values() for test in tests]
    root = ElementTree.Element("testsuites", _totals(everything), name="explorer", time=f"{session.spent.seconds:.3f}")
    started = f"{session.started.astimezone(UTC):%Y-%m-%dT%H:%M:%S}"
    for name, tests in suites.items():
        if tests:
            suite = ElementTree.SubElement(root, "testsuite", _totals(tests), name=name, timestamp=started)
            suite.extend([_element(test, f"explorer.{name}") for test in tests])
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _finding_test(case: Case) -> _Test:
    finding = case.finding
    name = _test_name(finding.title, finding.operation)
    if not finding.stands:
        return _Test(name, "skipped", f"{finding.id} was rejected: {case.reason}")
    observed = "; ".join(finding.evidence.violations[0].observed)
    detail = "\n\n".join([evidence_text(finding), *(request.curl for request in case.requests)])
    return _Test(name, "failure", f"{finding.id} ({finding.severity}): {observed}", detail)


def _without_a_case(report: Report) -> list[Bug]:
    shown = [case.bug for case in report.cases]
    return [bug for bug in report.bugs or () if bug not in shown]


def _bug_test(bug: Bug) -> _Test:
    outcome: _Outcome = "failure" if bug.stands else "passed" if bug.state is BugState.FIXED else "skipped"
    return _Test(_test_name(bug.title, bug.operation), outcome, f"{bug.name} is {bug.state}")


def _test_name(title: str, operation: str) -> str:
    """It has no id, so that CI can follow the test across runs."""
    return f"{one_line(title, 300)} [{operation}]"


def _item_test(result: Judgement) -> _Test:
    item = result.item
    name = f"{item.number}. {one_line(item.text, 300)}"
    if result.outcome == ItemStatus.HELD:
        return _Test(name, "passed")
    message = ": ".join(filter(None, [result.outcome, ", ".join(item.findings) or item.reason]))
    return _Test(name, "failure" if result.outcome == ItemStatus.VIOLATED else "skipped", message)


def _totals(tests: list[_Test]) -> dict[str, str]:
    counts = {name: sum(test.outcome == outcome for test in tests) for name, outcome in _TOTALS.items()}
    return {name: str(count) for name, count in {"tests": len(tests), **counts}.items()}


def _element(test: _Test, classname: str) -> ElementTree.Element:
    element = ElementTree.Element("testcase", classname=classname, name=_legal(test.name))
    if test.outcome != "passed":
        result = ElementTree.SubElement(element, test.outcome, message=_legal(one_line(test.message, 600)))
        result.text = _legal(test.detail)
    return element


def _legal(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))
