"""A scenario that has not run yet, as shown to the person who is asked to allow its writes."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from textual.content import Content

from explorer.scenario.model import Scenario, Step
from explorer.tui.lines import BLANK, Line, paragraph, section
from explorer.tui.styles import CODE, DOUBTFUL, MUTED, cell, plain


def proposal_page(scenario: Scenario) -> Iterator[Line]:
    """Nothing is shortened: what is left out could be what matters."""
    yield from (paragraph(scenario.title, "bold"), BLANK)
    for step in scenario.all_steps:
        yield from _step(step)
    if scenario.expect:
        yield from section("Expected")
    for expectation in scenario.expect:
        yield Line(plain(expectation.says), Content("  "))
        yield Line(plain(expectation.holds, CODE), Content("  "))


def _step(step: Step) -> Iterator[Line]:
    manner = [f"as {', '.join(step.actors)}", *[f"{step.times} times"] * (step.times > 1), *["at once"] * step.together]
    text = plain(step.request, "" if step.is_read else "bold") + plain(f"  {step.id}, {', '.join(manner)}", MUTED)
    yield Line(text, cell("read", 7, MUTED) if step.is_read else cell("WRITE", 7, f"bold {DOUBTFUL}"))
    parts: dict[str, Any] = {"let": step.let, "each": step.each, "follow": step.follow, **step.payload}
    if step.undo:
        parts["undo"] = step.undo.model_dump(exclude_none=True)
    for name, value in parts.items():
        if value not in (None, {}):
            written = json.dumps(value, ensure_ascii=False, default=str)
            yield Line(plain(written, CODE), cell(name, 8, MUTED).pad_left(7))
