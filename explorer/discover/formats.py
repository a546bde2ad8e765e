"""Values for a refused input, from what the refusal shows and from what existing records hold."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from explorer.apimap.answers import is_moment
from explorer.discover.inputs import Input
from explorer.discover.refusals import Refusal
from explorer.scenario import templates
from explorer.spec import values
from explorer.spec.schemas import types_of

MAX_HINTS = 5
MAX_LENGTH = 500

_PATTERN = re.compile(r"\^\S+\$")
_DATE_LAYOUT = re.compile(r"(?i)\b(?:yyyy|dd|mm)([-./])(?:mm|dd)\1(?:dd|yyyy)(?:([T ])hh:mm(:ss)?)?")
_AFTER_COLON = re.compile(r"[:\[(]\s*([\w.+-]+)\s*[,|\])]|:\s*([\w.+-]+)\.?$")
_NUMBER = re.compile(r"(?<![\w.-])-?\d+(?:\.\d+)?(?![\w-])")


def hinted_values(wanted: Input, refusal: Refusal, current: Any, names: set[str]) -> list[Any]:
    """`current` is what was sent. `names` are the request's fields, which a refusal quotes too."""
    about = [text for text in refusal.texts if wanted.name in text] or refusal.texts
    text = " ".join(about)
    types = types_of(wanted.schema) - {"null"}
    ideas: list[Any] = []
    if not types or types & {"integer", "number"}:
        ideas += _numbers(text)
    if not types or "string" in types:
        ideas += _texts(text, names | {str(current)}, refusal)
        ideas[:0] = values.in_formats_named(text.replace(wanted.name, ""))
    if not types:
        ideas += [1, True, ["${unique()}"], {}]
    fitting = [idea for idea in ideas if idea != current and values.fits(idea, wanted.schema)]
    return _distinct(fitting)[:MAX_HINTS]


def copied_values(wanted: Input, samples: list[Any]) -> list[Any]:
    """The shape of what existing records hold. A value is sent as it is only where several records share it."""
    ideas: list[Any] = []
    for sample in samples:
        if is_moment(sample) and isinstance(sample, str):
            ideas.append("${today(1)}" + sample[10:])
        elif samples.count(sample) > 1 or not isinstance(sample, str) or "<" in sample:
            ideas.append(templates.escape(sample))
        else:
            ideas += values.lookalikes(sample)
    fitting = [idea for idea in ideas if not wanted.is_plainly_a_key and values.fits(idea, wanted.schema)]
    return _distinct(fitting)[:MAX_HINTS]


def _numbers(text: str) -> Iterator[float]:
    stated = [float(number) if "." in number else int(number) for number in _NUMBER.findall(text)[:2]]
    yield from stated
    yield from (number + 1 for number in stated[:1])  # the bound itself may be excluded


def _texts(text: str, known: set[str], refusal: Refusal) -> Iterator[str]:
    for pattern in _PATTERN.findall(text):
        yield from values.options("key", {"type": "string", "pattern": pattern})[:1]
    if layout := _DATE_LAYOUT.search(text):
        yield _date_in(layout)
    listed = [first or last for first, last in _AFTER_COLON.findall(text)]
    for shown in [*values.samples_in(text), *listed]:
        if shown not in known and not any(fresh in shown for fresh in refusal.fresh):
            yield from values.lookalikes(shown) if values.looks_like_a_key(shown) else [templates.escape(shown)]
    for length in _numbers(text):
        if isinstance(length, int) and 0 < length <= MAX_LENGTH:
            yield from (f"${{letters({length})}}", f"${{digits({length})}}")


def _date_in(layout: re.Match[str]) -> str:
    parts = {"yyyy": "[:4]", "mm": "[5:7]", "dd": "[8:]"}
    order = layout[0][:10].lower().split(layout[1])
    day = layout[1].join(f"${{today(1){parts.get(part, '')}}}" for part in order)
    return f"{day}{layout[2]}10:00{':00' if layout[3] else ''}" if layout[2] else day


def _distinct(ideas: list[Any]) -> list[Any]:
    return list({repr(idea): idea for idea in ideas}.values())  # as True == 1
