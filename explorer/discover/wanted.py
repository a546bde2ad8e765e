"""What kind of record an input's name suggests that it refers to."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from explorer.core.json_paths import JsonPath, names_in
from explorer.core.naming import ID_WORDS, KEY_ENDINGS, noun
from explorer.core.text import words

EXACT, NARROWER, WIDER = 3, 2, 1

_ENDINGS = ID_WORDS | KEY_ENDINGS | {"uri", "url", "href", "or"}


@dataclass(frozen=True)
class Wanted:
    """`nouns` are likeliest first. `ending` says by which of its values: `id` in `shelf_id`."""

    nouns: tuple[str, ...]
    ending: str = ""
    is_bare: bool = False  # the name is the ending alone

    @property
    def is_id(self) -> bool:
        return self.ending in ID_WORDS


@lru_cache(maxsize=16_384)
def wanted_by(path: JsonPath, siblings: tuple[str, ...] = ()) -> Wanted:
    """`siblings` are the constants beside the input, as `type` is beside `id` in a typed reference."""
    name, *holders = names_in(path) or [""]
    if len(holders) > 1:  # the outermost is an envelope, wherever it comes again
        holders = [holder for holder in holders if holder != holders[-1]]
    parts = words(name)
    ending = parts[-1] if parts and parts[-1] in _ENDINGS else ""
    while parts and parts[-1] in _ENDINGS:
        parts.pop()
    own = [noun("_".join(parts))] if parts else []
    around = [*siblings, *holders] if not own else list(siblings) if ending in ID_WORDS else []
    return Wanted((*own, *map(noun, around)), ending, is_bare=not own)


def affinity(wanted: str, kinds: Iterable[str]) -> int:
    """`parent_folder` is narrower than `folder`, and `label` is wider than `shelf_label`."""
    best = 0
    for kind in kinds if wanted else ():
        if kind == wanted:
            return EXACT
        if wanted.endswith(f"_{kind}"):
            best = NARROWER
        elif kind.endswith(f"_{wanted}"):
            best = max(best, WIDER)
    return best
