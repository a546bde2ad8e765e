"""Reading a refusal, and proposing requests that might do better."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from explorer.core.naming import scalars_in
from explorer.core.text import words
from explorer.discover import prose
from explorer.discover.catalog import Field
from explorer.discover.request_draft import Choices, Key, RequestDraft
from explorer.scenario.templates import escape
from explorer.spec.schemas import types_of

_NAME = r"[`'\"]?([A-Za-z_]\w*)[`'\"]?"
_MISSING = re.compile(
    rf"{_NAME}:? (?:is |field is |parameter is )?(?:a )?(?:required|missing|mandatory)"
    rf"|(?:missing|required)(?: required)?(?: field| property| parameter| key)?:? {_NAME}",
    re.IGNORECASE,
)
_FILLER = frozenset({"field", "is", "property", "parameter", "body", "value", "a", "required", "missing", "the"})
_CHOICES = re.compile(
    r"(?:one of|allowed values(?: are)?|should be|must be either):?\s*[\[(]?\s*[`'\"]?([\w.+-]+)", re.I
)
_ECHOES = ("input", "url", "info", "documentation_url", "path", "instance", "type")


def complaint(body: str) -> str:
    """The words of an error, without the request that it may echo."""
    try:
        data = json.loads(body, object_hook=lambda o: {k: v for k, v in o.items() if k not in _ECHOES})
    except (ValueError, RecursionError):
        return body[:2000]
    fields = [
        f"{key} {value}" if key not in ("message", "msg", "detail", "loc") else value for key, value in scalars_in(data)
    ]
    return " ".join(map(str, reversed(fields)))[:2000]


def gist(status: int, body: str) -> str:
    """A refusal without what changes from request to request, for telling whether it is still the same one."""
    return f"{status} " + re.sub(r"[\w-]*\d[\w-]*", "#", complaint(body))[:300]


def blamed(sketch: RequestDraft, text: str) -> list[Field]:
    """The fields that an error names, innermost first."""
    spoken = f" {' '.join(words(text))} "
    named = [f for f in sketch.fields if f" {' '.join(words(f.name))} " in spoken]
    leaves = [f for f in named if not any(len(o.path) > len(f.path) and o.path[: len(f.path)] == f.path for o in named)]
    return sorted(leaves, key=lambda field: -len(field.name))


def targeted(sketch: RequestDraft, choices: Choices, text: str) -> Iterator[Choices]:
    """Changes to the fields that the error names."""
    for field in blamed(sketch, text)[:4]:
        key: Key = (field.place, field.path)
        if key not in sketch.sent:
            yield _with(choices, sent={(field.place, field.path[:end]): True for end in range(1, len(field.path) + 1)})
            continue
        if not field.source:
            yield from (_with(choices, hinted={key: hint}, option={key: 0}) for hint in _hints(field, text))
        if optional := _optional_holder(sketch, field):
            yield _with(choices, sent={optional: False})
        yield from _other_values(sketch, choices, key)
    known = {field.name.lower() for field in sketch.fields} | _FILLER
    for match in _MISSING.finditer(text):
        if (name := match[1] or match[2]).lower() not in known and isinstance(sketch.body, dict):
            yield _with(choices, hinted={("body", (name,)): None})


def other_people(sketch: RequestDraft, choices: Choices) -> Iterator[Choices]:
    """Someone else in each field that names an actor, who may be a member already, or not yet."""
    for key, field in sketch.sent.items():
        if field.source and field.source.person and not choices.option.get(key) and sketch.alternatives[key] > 1:
            yield _with(choices, option={key: 1})


def blind(sketch: RequestDraft, choices: Choices) -> Iterator[Choices]:
    """Changes for a refusal that names nothing."""
    optional = [key for key, field in sketch.sent.items() if not field.required]
    unsent = [(f.place, f.path) for f in sketch.fields if len(f.path) == 1 and (f.place, f.path) not in sketch.sent]
    if optional:
        yield _with(choices, sent=dict.fromkeys(optional, False))
    if any(place == "body" for place, _ in unsent):
        yield Choices(choices.sent, choices.option, choices.hinted, everything=True, branch=choices.branch)
    yield from (_with(choices, sent={key: True}) for key in unsent[:3] if key[0] != "header")
    for key in list(sketch.sent)[:4]:
        yield from list(_other_values(sketch, choices, key))[:1]
    yield Choices(choices.sent, choices.option, choices.hinted, branch=choices.branch + 1)


def _other_values(sketch: RequestDraft, choices: Choices, key: Key) -> Iterator[Choices]:
    for option in range(choices.option.get(key, 0) + 1, sketch.alternatives.get(key, 0)):
        yield _with(choices, option={key: option})


def _optional_holder(sketch: RequestDraft, field: Field) -> Key | None:
    keys = ((field.place, field.path[:end]) for end in range(len(field.path), 0, -1))
    return next((key for key in keys if key in sketch.sent and not sketch.sent[key].required), None)


def _hints(field: Field, text: str) -> Iterator[object]:
    low, high = prose.stated_range(text)
    types = types_of(field.schema)
    if not types and re.search("integer|number", text, re.IGNORECASE):
        yield 1 if low is None else low
    if not types and re.search("boolean|true", text, re.IGNORECASE):
        yield True
    if types & {"integer", "number"}:
        yield from (bound for bound in (low, high) if bound is not None)
    elif (length := low or high) and "char" in text and 0 < length <= 500:
        yield f"${{letters({int(length)})}}"
    elif choice := _CHOICES.search(text):
        yield escape(choice[1])


def _with(choices: Choices, **changes: dict[Key, object]) -> Choices:
    revised = choices.copy()
    for name, entries in changes.items():
        getattr(revised, name).update(entries)
    return revised
