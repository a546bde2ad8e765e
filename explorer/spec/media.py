"""Choosing among the media types that a description offers."""

from collections.abc import Iterable

from explorer.scenario.encoding import JSON
from explorer.spec.parts import kind_of
from explorer.spec.schemas import Schema, properties_of

_WILDCARDS = ("*/*", "application/*", "application/*+json")
_KINDS_BY_PREFERENCE = ("json", "form", "multipart", "text")


def preferred(offered: Iterable[str]) -> str:
    """The media type that is easiest to test with, as the description spells it. Empty if there is none."""
    return min(offered, key=_rank, default="")


def concrete(media_type: str) -> str:
    """JSON, for a range that includes it."""
    return JSON if media_type in _WILDCARDS else media_type


def is_xml(media_type: str) -> bool:
    return media_type.partition(";")[0].strip().lower().endswith(("/xml", "+xml"))


def is_file(schema: Schema) -> bool:
    """Whether a field takes a file, or a list of them."""
    single = schema.get("items") or schema
    return single.get("format") == "binary" or ("contentMediaType" in single and "contentEncoding" not in single)


def has_file(schema: Schema) -> bool:
    return any(map(is_file, properties_of(schema).values()))


def _rank(media_type: str) -> tuple[int, bool, bool, bool]:
    name = concrete(media_type)
    return _KINDS_BY_PREFERENCE.index(kind_of(name)), media_type != JSON, name != JSON, is_xml(name)
