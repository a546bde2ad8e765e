"""What time does to any experiment: a change may be slow to show, and a write outdates an ETag."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.apimap.api_map import ApiMap
from explorer.scenario.model import Step


def in_time(api_map: ApiMap, setup: Sequence[Step], steps: Sequence[Step]) -> list[Step]:
    """The steps with a wait before each read that follows a write, and with what a write outdated fetched again."""
    timed: list[Step] = []
    is_race = any(step.together for step in steps)  # whose requests are meant to name one version
    for step in steps:
        is_outdated = not is_race and any(not earlier.is_read for earlier in timed)
        for source in _perishables(api_map, setup, step) if is_outdated else ():
            names = {source.id: f"{source.id}_for_{step.id}"}
            timed.append(source.renamed(names).changed(wait=api_map.lag))
            step = step.renamed(names)
        previous = [*setup, *timed][-1:]
        if api_map.lag and step.is_read and previous and not previous[0].is_read:
            step = step.changed(wait=max(step.wait, api_map.lag))
        timed.append(step)
    return timed


def _perishables(api_map: ApiMap, setup: Sequence[Step], step: Step) -> list[Step]:
    if not api_map.perishable or step.is_read:
        return []
    return [source for source in setup if source.id in api_map.perishable and source.id in step.reads()]
