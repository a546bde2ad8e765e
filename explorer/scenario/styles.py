"""The ways to write a list or an object, other than the default of its place.

Exported tests carry a copy of this file.
"""

from dataclasses import dataclass
from typing import Any

from explorer.scenario.encoding import NESTED, Entries, exploded, flattened, listed, text_of

DELIMITERS = {"comma": ",", "space": " ", "tab": "\t", "pipe": "|"}
STYLES = ("explode", "brackets", "pairs", *DELIMITERS)


@dataclass(frozen=True)
class Styled:
    value: Any
    style: str

    @property
    def media_type(self) -> str | None:
        return None if self.style in STYLES else self.style

    def entries(self, name: str) -> Entries:
        value, style = self.value, self.style
        if not isinstance(value, NESTED) or is_json(style):
            return [(name, text_of(value))]
        if style == "brackets":
            return _bracketed(name, value)
        if style == "pairs" and isinstance(value, dict):
            return [(name, ",".join(f"{field}={text_of(inner)}" for field, inner in value.items()))]
        if style in DELIMITERS:
            return [(name, DELIMITERS[style].join(text for _, text in flattened(name, value)))]
        return exploded(name, value) if style == "explode" else listed(name, value)


def styled(value: Any, style: str) -> Styled:
    """A value that is to be written in one of `STYLES`, or as a media type."""
    return Styled(value, style)


def is_json(media_type: str) -> bool:
    return media_type.partition(";")[0].strip().lower().endswith(("/json", "+json"))


def _bracketed(name: str, value: Any) -> Entries:
    entries: Entries = []
    if isinstance(value, dict):
        for field, inner in value.items():
            entries += _bracketed(f"{name}[{field}]", inner)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            # Only an index can say which fields belong to one item.
            entries += _bracketed(f"{name}[{index if isinstance(item, NESTED) else ''}]", item)
    else:
        entries.append((name, text_of(value)))
    return entries
