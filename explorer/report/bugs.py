"""A bug of the list as a person reads it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from explorer.core.text import counted, one_line
from explorer.records.bugs import Bug, BugState, Happening
from explorer.records.model import Finding
from explorer.report.evidence import MAX_FACT, Fact
from explorer.session.review import Review


def bug_facts(review: Review, finding: Finding) -> list[Fact]:
    """Which bug it is, and which other it may be."""
    bug, facts = review.bugs.of(finding), []
    if original := review.likely_original(finding):
        facts.append(Fact("Like", one_line(f"{label_of(original)}, {original.state}: {original.title}", MAX_FACT)))
    merged = "merged into " if finding.merged_into else ""
    return [*facts, Fact("Bug", one_line(f"{merged}{bug.name}, {bug.state}: {history_text(bug)}", MAX_FACT))]


def label_of(bug: Bug) -> str:
    return f"{bug.name} ({bug.finding.id})" if bug.finding else bug.name


def happening_text(happening: Happening) -> str:
    return f"{happening.what} ({happening.detail})" if happening.detail else happening.what


def day_of(happening: Happening) -> str:
    return f"{happening.at.astimezone():%Y-%m-%d}" if happening.at else "earlier"


def history_text(bug: Bug) -> str:
    """On one line. Of the audits in a row that found it, only the first and the last are named."""
    parts, day, history = [], "", bug.history
    for index, happening in enumerate(history):
        if [each.what for each in history[max(index - 1, 0) : index + 2]] == ["found"] * 3:
            continue
        parts.append(f"{day_of(happening)} {happening_text(happening)}".removeprefix(f"{day} "))
        day = day_of(happening)
    return ", ".join(parts)


def tally_text(bugs: Sequence[Bug]) -> str:
    states = Counter(bug.state for bug in bugs)
    parts = ", ".join(f"{states[state]} {state}" for state in BugState if states[state])
    return f"{counted(len(bugs), 'bug')}: {parts}" if bugs else "No bugs"
