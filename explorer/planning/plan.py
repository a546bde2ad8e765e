"""A test plan, and its form as a Markdown checklist."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, field

from explorer.core.text import printable
from explorer.records.model import SEVERITY_ORDER
from explorer.scenario.model import Severity

WHOLE_API = "Whole API"


@dataclass(frozen=True)
class Intent:
    """One rule to check. The first of its `operations` is the one under test; `quote` stands in the docs' `source`."""

    text: str
    operations: tuple[str, ...]
    risk: Severity
    quote: str = ""
    source: str = ""

    @property
    def subject(self) -> str:
        return self.operations[0] if self.operations else WHOLE_API

    @property
    def is_unit(self) -> bool:
        return len(self.operations) == 1

    # Both begin with words of ours, so that nothing a model wrote can pass for Markdown or for a probe item.
    @property
    def line(self) -> str:
        return _inert(f"{self.subject}: {self.text}")

    @property
    def notes(self) -> list[str]:
        return [_inert(f'From {self.source}: "{self.quote}"')] if self.quote else []


@dataclass(frozen=True)
class Plan:
    """`probes` names the passes for each operation. `shortfalls` say what the model did not plan, and why."""

    title: str
    intents: list[Intent]
    probes: dict[str, list[str]]
    shortfalls: list[str] = field(default_factory=list)

    def markdown(self) -> str:
        blocks = [_inert(f"# Test plan for {self.title or 'the API'}")]
        blocks += [_inert(f"Note: {shortfall}") for shortfall in self.shortfalls]
        for risk in SEVERITY_ORDER:
            if intents := [intent for intent in self.intents if intent.risk == risk]:
                blocks.append(f"## {risk.capitalize()} risk")
                blocks += _section("### System scenarios", [intent for intent in intents if not intent.is_unit])
                blocks += _section("### Unit scenarios", [intent for intent in intents if intent.is_unit])
        if self.probes:
            lines = (_inert(f"- [probe] {key}: {', '.join(passes)}") for key, passes in self.probes.items())
            blocks += ["## Covered by the probes", "\n".join(lines)]
        return "\n\n".join(blocks) + "\n"


def _section(heading: str, intents: list[Intent]) -> list[str]:
    entries = ["\n  - ".join([f"- {intent.line}", *intent.notes]) for intent in intents]
    return [heading, "\n".join(entries)] if entries else []


def _inert(text: str) -> str:
    """One line that a checklist's reader leaves as it is."""
    line = printable(" ".join(text.replace("\u200b", "").split()))
    return unicodedata.normalize("NFC", line).replace("<!--", "<! --")
