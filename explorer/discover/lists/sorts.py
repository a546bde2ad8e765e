"""The orders that a list offers, or that its description promises."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, Literal

from explorer.apimap.listing import Listing, Sort
from explorer.apimap.model import Field, Recipe
from explorer.core.json_paths import JsonPath, last_name
from explorer.core.text import words
from explorer.discover.lists.paging import list_inputs, spelling
from explorer.discover.promises.sentences import names, sentences_of
from explorer.scenario import templates
from explorer.spec import prose, values
from explorer.spec.schemas import Schema, types_of

SORTS = frozenset({"sort", "sortby", "order", "orderby", "ordering", "sortfield", "sortkey"})
_DESCENDS = {"asc": False, "ascending": False, "desc": True, "descending": True}
_BY_AGE = re.compile(r"\b(newest|oldest|most recently created)(?: \w+)? first\b", re.I)
_BY_FIELD = re.compile(r"\b(?:sorted|ordered) by `?(\w+)`?,? ?\(?(asc|desc)?(?:ending)?\)?(?:[.;,]|$)", re.I)

Fields = dict[JsonPath, Schema]  # of an entry
Written = dict[JsonPath, Field]  # the input of the creation that each field of an entry shows


def sorts_of(lister: Recipe, fields: Fields, written: Written, about: str) -> Iterator[Sort]:
    inputs = [field for field in list_inputs(lister) if 0 not in field.path]
    choices = {field: [str(c) for c in _single(field).get("enum", ()) if c] for field in inputs}
    direction = next((f for f, c in choices.items() if c and all(each.lower() in _DESCENDS for each in c)), None)
    sorters = [field for field in inputs if spelling(field.name) in SORTS and field is not direction]
    for sorter in sorters:
        said = sorter.schema.get("description", "")
        offered = choices[sorter] or re.findall(r"`(-?\w+)`", said) or _named_in_prose(lister, fields, said + about)
        offered = offered or [last_name(path) for path in fields if len(path) == 1 and names(said, last_name(path))]
        for choice in offered:
            if path := _field_called(fields, [word for word in words(choice) if word not in _DESCENDS]):
                for asked, descends in _directions(choice, offered, direction, choices):
                    kind = _kind(path, fields[path], written.get(path))
                    yield Sort({sorter: templates.escape(choice), **asked}, path, kind, descends, said)
    stated = _BY_FIELD.search(prose.text_of(lister.operation))
    if stated and not sorters and (path := _field_called(fields, words(stated[1]))):
        descends = _DESCENDS[stated[2].lower()] if stated[2] else None
        yield Sort({}, path, _kind(path, fields[path], written.get(path)), descends, stated[0])


def note_order_by_age(listing: Listing, lister: Recipe, written: Written) -> None:
    """Records that are given a date of their own may be ordered by that instead."""
    stated = _BY_AGE.search(prose.text_of(lister.operation))
    is_dated = any(values.time_kind(field.name, field.schema) and field.required for field in written.values())
    if stated and not is_dated and not any(spelling(field.name) in SORTS for field in lister.fields):
        listing.by_age = "oldest" if stated[1].lower() == "oldest" else "newest"
        listing.by_age_because = stated[0]


def _directions(
    choice: str, offered: list[str], direction: Field | None, choices: dict[Field, list[str]]
) -> list[tuple[dict[Field, Any], bool | None]]:
    stated = [_DESCENDS[word] for word in words(choice) if word in _DESCENDS]
    if stated or choice.startswith("-") or f"-{choice}" in offered:
        return [({}, stated[0] if stated else choice.startswith("-"))]
    if direction:
        return [({direction: each}, _DESCENDS[each.lower()]) for each in choices[direction]]
    return [({}, None)]


def _named_in_prose(lister: Recipe, fields: Fields, conventions: str) -> list[str]:
    clauses = [text for text in sentences_of(lister.operation) if re.search(r"\b(order|sort)\w* by\b", text, re.I)]
    clauses = [re.split(r"\b(?:order|sort)\w* by\b", text, flags=re.I)[-1] for text in clauses]
    named = [last_name(path) for path in fields if any(names(text, last_name(path)) for text in clauses)]
    takes_minus = re.search(r"`-`|\bminus\b", conventions)
    return [*named, *(f"-{name}" for name in named if takes_minus)]


def _field_called(fields: Fields, parts: list[str]) -> JsonPath | None:
    """The field of that name, or the only one that adds a word to it, as `created_at` does to `created`."""
    spelt = {path: words(last_name(path)) for path in fields if len(path) <= 2}
    exact = [path for path, each in spelt.items() if each == parts]
    longer = [path for path, each in spelt.items() if parts and each[:-1] == parts and each[-1] != "id"]
    return min(exact, key=len) if exact else longer[0] if len(longer) == 1 else None


def _kind(path: JsonPath, schema: Schema, written: Field | None) -> Literal["number", "amount", "time", "text"] | None:
    """Choices may have ranks of their own, and only our own text is sure to be collated plainly."""
    if "enum" in schema and "string" in types_of(schema):
        return None
    if types_of(schema) & {"integer", "number"}:
        return "number"
    scale = values.scale_of(last_name(path), schema)
    if scale in ("number", "date", "date-time"):
        return "amount" if scale == "number" else "time"
    return "text" if written and values.is_fresh(written.value) else None


def _single(field: Field) -> Schema:
    return field.schema.get("items") or field.schema
