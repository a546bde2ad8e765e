"""Results in as few tokens as will do: a claim that held costs one line."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby
from typing import Any

from explorer.core.text import one_line, printable
from explorer.records import trial
from explorer.records.model import Exchange, Finding, Verdict
from explorer.scenario.expressions import names_in
from explorer.spec.model import Description
from explorer.verify.examiner import Examined

LONG_BODY = 1500
SHORT_BODY = 450
FEW_STEPS = 3


def result_text(label: str, result: Examined, description: Description) -> str:
    check, run, scenario = result.check, result.outcome.run, result.claim.scenario
    if check.verdict is Verdict.HELD:
        return f"{label} held{_gist(result)}: {one_line(check.title, 60)}"
    if result.finding and not result.is_new:
        return f"{label} violated, already filed as {result.finding.id}: {check.title}"
    if finding := result.finding:
        lines = [f"{label} VIOLATED, filed as {finding.id} (replayed {finding.seen}/{finding.rounds}): {check.title}"]
    else:
        lines = [f"{label} {check.verdict}: {check.title}", f"  {check.reason}"]
    for violation in run.violations:
        observed = ", ".join(one_line(line, 240) for line in violation.observed)
        lines.append(f"  false: {one_line(violation.expectation.says, 80)}; {observed}")
    if run.violations and len(scenario.expect) > len(run.violations):
        held = len(result.outcome.judged) - len(run.violations)
        lines.append(
            f"  other expectations: {held} held, {len(scenario.expect) - len(result.outcome.judged)} not judged"
        )
    if check.verdict is not Verdict.BLOCKED or run.violations:
        on_trial = {step.id for step in scenario.steps if not step.control}
        if len(on_trial) > FEW_STEPS and run.violations:
            on_trial &= {name for violation in run.violations for name in names_in(violation.expectation.holds)}
        focus = focus_of([violation.expectation.holds for violation in run.violations], result.claim.fields)
        lines += exchange_lines([e for e in run.exchanges if e.step in on_trial], SHORT_BODY, focus, description)
    return "\n".join(lines)


def finding_lines(finding: Finding) -> list[str]:
    """For a finding that the model may not have written, and whose request it therefore does not know."""
    tried = [exchange for exchange in finding.evidence.exchanges if exchange.purpose == "step"]
    lines = [finding.id, *exchange_lines(tried, LONG_BODY)]
    decisive = trial.decisive(finding.scenario, finding.evidence)
    if decisive and decisive.request_body:
        lines.append(f"  {decisive.step} sent: {brief_body(decisive.request_body, LONG_BODY)}")
    return lines


def focus_of(expressions: Iterable[str], fields: Iterable[str] = ()) -> set[str]:
    """The names of the fields under test."""
    return {*fields, *(name for source in expressions for name in re.findall(r"""['"]([\w.-]+)['"]""", source))}


def exchange_lines(
    exchanges: Sequence[Exchange], limit: int, focus: Collection[str] = (), description: Description | None = None
) -> list[str]:
    """One line for each run of like responses. With a `description`, with the headers that it names."""
    lines = []
    shown = (exchange for exchange in exchanges if exchange.purpose != "undo")
    ordered = [e for _, same in groupby(shown, lambda e: e.step) for e in sorted(same, key=lambda e: e.status or 0)]
    for _, like in groupby(ordered, lambda exchange: (exchange.step, exchange.status, exchange.target)):
        first, *rest = like
        copies = f" (x{len(rest) + 1})" if rest else ""
        said = f"{first.actor} {first.method} {one_line(first.target)} -> {first.status}{copies}"
        said += _documented_headers(first, description) if description else ""
        lines.append(f"  {first.step}: {said} {brief_body(first.response_body, limit, focus)}".rstrip())
    return lines


def _documented_headers(exchange: Exchange, description: Description) -> str:
    operation = description.get(exchange.operation or "")
    documented = operation.response_for(exchange.status) if operation and exchange.status else None
    names = [header.name for header in documented.headers.values()] if documented else []
    shown = [f"{name}: {one_line(exchange.response_headers.get(name.lower(), 'missing'), 120)}" for name in names]
    return f" [{', '.join(shown)}]" if shown else ""


def brief_body(text: str, limit: int, focus: Collection[str] = ()) -> str:
    """A body cut to size. Long lists and strings give way first, and the fields in `focus` last."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return one_line(text, limit)
    data = _focused(data, focus, depth=8) if len(text) > limit else data
    for items, characters in ((50, 500), (3, 120), (1, 40)):
        text = json.dumps(_pruned(data, items, characters, depth=8), ensure_ascii=False, separators=(",", ":"))
        if len(text) <= limit:
            break
    return printable(text if len(text) <= limit else f"{text[:limit]}…")


def _focused(value: Any, focus: Collection[str], depth: int) -> Any:
    """With those fields first in each object."""
    if isinstance(value, list) and depth:
        return [_focused(item, focus, depth - 1) for item in value]
    if isinstance(value, dict) and depth:
        return {key: _focused(value[key], focus, depth - 1) for key in sorted(value, key=lambda key: key not in focus)}
    return value


def _pruned(value: Any, items: int, characters: int, depth: int) -> Any:
    if isinstance(value, list | dict) and not depth:
        return "…"
    if isinstance(value, dict):
        return {key: _pruned(item, items, characters, depth - 1) for key, item in value.items()}
    if isinstance(value, list):
        rest = [f"…{len(value) - items} more"] if len(value) > items else []
        return [_pruned(item, items, characters, depth - 1) for item in value[:items]] + rest
    return one_line(value, characters) if isinstance(value, str) and len(value) > characters else value


def _gist(result: Examined) -> str:
    """The status, and the start of a refusal, so that one given for the wrong reason can be noticed."""
    if result.check.reason:
        return f" ({result.check.reason})"
    refusals = (e for e in result.outcome.run.exchanges if e.purpose == "step" and is_refusal(e))
    exchange = next(refusals, None) or trial.decisive(result.claim.scenario, result.outcome.run)
    if not exchange or not exchange.status:
        return ""
    if exchange.refused:
        return f" (refused: {one_line(exchange.response_body, 90)})"
    message = _message(exchange.response_body) if exchange.status in (400, 409, 422) else ""
    return f" ({exchange.status} {message})" if message else f" ({exchange.status})"


def is_refusal(exchange: Exchange) -> bool:
    return exchange.refused or (exchange.status or 0) >= 400


def _message(body: str) -> str:
    try:
        pending = [json.loads(body)]
    except (ValueError, RecursionError):
        return one_line(body, 70)
    sentences = []
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list):
            pending += item.values() if isinstance(item, dict) else item
        elif isinstance(item, str) and " " in item:
            sentences.append(item)
    return one_line(max(sentences, key=len, default=""), 70)
