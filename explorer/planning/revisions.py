"""What a person did to a plan that explorer wrote, found by comparing the file with it."""

from __future__ import annotations

import itertools

from explorer.core.likeness import likeness
from explorer.records.model import Correction, Item

MIN_LIKENESS = 0.5


def revisions(written: list[Item], now: list[Item], *, count_kept: bool) -> list[Correction]:
    """Nothing, if the two have too little in common to be one plan."""
    before, after = ({item.text: item for item in items if not item.probed_operation} for items in (written, now))
    gone, added = [text for text in before if text not in after], [text for text in after if text not in before]
    reworded: dict[str, str] = {}
    for old, new in sorted(itertools.product(gone, added), key=lambda pair: -likeness(*pair)):  # the closest first
        if old not in reworded and new in added and likeness(old, new) >= MIN_LIKENESS:
            reworded[old] = new
            added.remove(new)
    found = [
        Correction.of("edit", after[reworded[text]], before=text)
        if text in reworded
        else Correction.of("keep" if text in after else "drop", item, before=text)
        for text, item in before.items()
    ]
    if all(correction.action == "drop" for correction in found):
        return []
    found += [Correction.of("add", after[text], before="") for text in added]
    return [correction for correction in found if count_kept or correction.action != "keep"]
