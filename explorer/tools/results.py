"""Results in as few tokens as will do: a claim that held costs one line."""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from explorer.core.text import one_line, printable
from explorer.records import trial
from explorer.records.model import Exchange, Verdict
from explorer.scenario.expressions import names_in
from explorer.verify.examiner import Examined

LONG_BODY = 1500
SHORT_BODY = 450
FEW_STEPS = 3


def result_text(label: str, result: Examined) -> str:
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
        lines += exchange_lines([e for e in run.exchanges if e.step in on_trial], SHORT_BODY)
    return "\n".join(lines)


def exchange_lines(exchanges: Sequence[Exchange], limit: int) -> list[str]:
    """One line for each run of like responses."""
    lines = []
    shown = (exchange for exchange in exchanges if exchange.purpose != "undo")
    ordered = [e for _, same in groupby(shown, lambda e: e.step) for e in sorted(same, key=lambda e: e.status or 0)]
    for _, like in groupby(ordered, lambda exchange: (exchange.step, exchange.status, exchange.target)):
        first, *rest = like
        copies = f" (x{len(rest) + 1})" if rest else ""
        said = f"{first.actor} {first.method} {one_line(first.target)} -> {first.status}{copies}"
        lines.append(f"  {first.step}: {said} {brief_body(first.response_body, limit)}".rstrip())
    return lines


def brief_body(text: str, limit: int) -> str:
    """A body cut to size. Long lists and strings give way first, so that every key stays in view."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return one_line(text, limit)
    for items, characters in ((50, 500), (3, 120), (1, 40)):
        text = json.dumps(_pruned(data, items, characters, depth=8), ensure_ascii=False, separators=(",", ":"))
        if len(text) <= limit:
            break
    return printable(text if len(text) <= limit else f"{text[:limit]}…")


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
    refusals = (e for e in result.outcome.run.exchanges if e.purpose == "step" and (e.status or 0) >= 400)
    exchange = next(refusals, None) or trial.decisive(result.claim.scenario, result.outcome.run)
    if not exchange or not exchange.status:
        return ""
    message = _message(exchange.response_body) if exchange.status in (400, 409, 422) else ""
    return f" ({exchange.status} {message})" if message else f" ({exchange.status})"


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
