"""A logged request with the steps that led to it, since the data that it named is long gone."""

from __future__ import annotations

from explorer.records.model import TrailStep
from explorer.scenario.model import Step

RESPONSE = "response"


def steps_of(trail: list[TrailStep]) -> tuple[list[Step], list[Step]]:
    """The set-up and the steps. The last is the request itself, under the name `response`."""
    names = {RESPONSE: f"earlier_{RESPONSE}", trail[-1].step.id: RESPONSE}
    *earlier, last = [entry.step.renamed(names) for entry in trail]
    end = next((index for index, entry in enumerate(trail[:-1]) if not entry.is_setup), len(earlier))
    return earlier[:end], [*earlier[end:], last.changed(control=False)]
