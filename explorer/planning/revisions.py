"""What a person did to a plan that explorer wrote, found by comparing the file with it."""

from __future__ import annotations

import difflib

from explorer.core.records import Correction, Item

MIN_LIKENESS = 0.6


def revisions(written: list[Item], now: list[Item], *, count_kept: bool) -> list[Correction]:
    """Nothing, if the two have too little in common to be one plan."""
    before, after = ({item.text: item for item in items if not item.probed_operation} for items in (written, now))
    added = [text for text in after if text not in before]
    found = []
    for text, item in before.items():
        if text in after:
            found.append(Correction.of("keep", item, before=text))
        elif close := difflib.get_close_matches(text, added, n=1, cutoff=MIN_LIKENESS):
            added.remove(close[0])
            found.append(Correction.of("edit", after[close[0]], before=text))
        else:
            found.append(Correction.of("drop", item, before=text))
    if all(correction.action == "drop" for correction in found):
        return []
    found += [Correction.of("add", after[text], before="") for text in added]
    return [correction for correction in found if count_kept or correction.action != "keep"]
