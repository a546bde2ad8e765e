"""The JSON report. Its keys are spelled out here, so that a change to a stored record cannot change them."""

from __future__ import annotations

import json
from typing import Any

from explorer import __version__
from explorer.records.model import Exchange, Violation
from explorer.report.contents import Case, Judgement, Report

SHAPE_VERSION = 1

_EXCHANGE_KEYS = {
    "purpose", "step", "actor", "method", "target", "request_headers", "request_body", "status",
    "response_headers", "response_body", "fault", "traceback", "milliseconds",
}  # fmt: skip


def render_json(report: Report) -> str:
    session, spent = report.session, report.session.spent
    document: dict[str, Any] = {
        "version": SHAPE_VERSION,
        "explorer": __version__,
        "session": {
            "id": session.id,
            "api": session.api,
            "url": session.config.url,
            "mode": session.mode,
            "writes": session.config.write_mode,
            "model": session.model,
            "started": session.started.isoformat(timespec="seconds"),
            "ending": session.ending,
            "reason": session.reason,
        },
        "summary": {"standing": len(report.standing), "rejected": len(report.rejected), **report.severities},
        "findings": [_finding(case) for case in report.cases],
        "checklist": [_item(result) for result in report.results],
        "coverage": report.coverage.model_dump(),
        "notes": [{"level": notice.level, "text": notice.text} for notice in report.notices],
        "leftovers": [
            leftover.model_dump(include={"what", "actor", "undo", "reason"}) for leftover in report.leftovers
        ],
        "watched": report.watched and report.watched.model_dump(),
        "spent": {
            "turns": spent.turns,
            "requests": spent.requests,
            "seconds": round(spent.seconds, 1),
            "tokens": spent.usage.model_dump(include={"input", "output", "cache_write", "cache_read"}),
            "cost": spent.cost,
        },
    }
    if report.bugs is not None:
        document["bugs"] = [bug.summary() for bug in report.bugs]
    return json.dumps(document, indent=2) + "\n"


def _finding(case: Case) -> dict[str, Any]:
    finding = case.finding
    commands = {request.exchange.number: request.curl for request in case.requests}
    return {
        **case.summary,
        "also": finding.also,
        "violations": [_violation(violation) for violation in finding.evidence.violations],
        "exchanges": [_exchange(exchange, commands.get(exchange.number)) for exchange in finding.evidence.exchanges],
        "test": case.test,
    }


def _violation(violation: Violation) -> dict[str, Any]:
    expected = {key: getattr(violation.expectation, key) for key in ("says", "holds", "basis", "because")}
    return {**expected, "observed": violation.observed}


def _exchange(exchange: Exchange, curl: str | None) -> dict[str, Any]:
    return {**exchange.model_dump(include=_EXCHANGE_KEYS), "curl": curl}


def _item(result: Judgement) -> dict[str, Any]:
    keys = {"key", "number", "text", "headings", "reason", "findings"}
    return {**result.item.model_dump(include=keys), "status": result.outcome}
