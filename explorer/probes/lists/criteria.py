"""Which query parameters are filters on a field, with a value that one row of ours meets and one that it does not."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from explorer.core.naming import is_id_name, is_id_value
from explorer.core.text import words
from explorer.probes.lists.conventions import SEARCHES, SORTS, spelling
from explorer.probes.lists.listing import Listing
from explorer.probes.lists.rows import Row
from explorer.scenario import templates
from explorer.scenario.model import Step
from explorer.spec import values
from explorer.spec.model import Parameter

_NONSENSE = "${letters(12)}"
_EVERYTHING = frozenset({"all", "any", "both", "*", ""})
_BOUNDS = {"min": 1, "minimum": 1, "gte": 1, "max": -1, "maximum": -1, "lte": -1}
_NOT_A_FILTER = re.compile(r"\b(includ\w+|also|exclud\w+|ignored|deprecated|convert\w*|translat\w+|display\w*)\b", re.I)
_NARROWS = re.compile(r"\b(filter\w*|only)\b", re.I)
_IS_BOUND = re.compile(r"\b(up to|at most|at least|max\w*|min\w*|within|near|below|above)\b", re.I)
_PRESENTATION = SORTS | {"format", "fields", "view", "expand", "version", "direction"}
_STRICT = re.compile(r"\b(exclusive|than|above|below|over|under)\b(?! or equal)", re.I)
# Things in these states are often hidden until a flag of that name adds them to the rest.
_OFTEN_HIDDEN = frozenset({"archived", "deleted", "hidden", "private", "draft", "closed", "disabled", "inactive"})


@dataclass(frozen=True)
class Criterion:
    """`hits` and `miss` are templates. Either may be lacking, where nothing is sure to be one."""

    parameter: Parameter
    hits: list[Any]
    miss: Any = None
    fails: str = ""  # true of an `entry` that the miss must not return; without it, the miss matches nothing
    setup: list[Step] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.parameter.name


async def criteria_for(listing: Listing, row: Row) -> list[Criterion]:
    pager = listing.pager
    paging = (pager.size, pager.offset, pager.page, pager.cursor)
    candidates = [p for p in listing.parameters if p not in paging and not _NOT_A_FILTER.search(p.description)]
    return [criterion for parameter in candidates if (criterion := await _criterion(listing, row, parameter))]


async def _criterion(listing: Listing, row: Row, parameter: Parameter) -> Criterion | None:
    parts = [word for word in words(parameter.name) if word != "filter"]
    if spelling(parameter.name) in _PRESENTATION and not _NARROWS.search(parameter.description):
        return None
    if name := _field_called(row, parts):
        return await _equality(listing, row, parameter, name)
    if "".join(parts) in SEARCHES:
        return _search(listing, row, parameter)
    bound = next((word for word in parts if word in _BOUNDS), None)
    name = _field_called(row, [word for word in parts if word != bound])
    if bound and name and type(row.sample[name]) in (int, float):
        return _bound(listing, row, parameter, name, _BOUNDS[bound])
    return await _reference(listing, row, parameter)


def _field_called(row: Row, parts: list[str]) -> str | None:
    scalars = (name for name, value in row.sample.items() if isinstance(value, str | int | float) and value != "")
    return next((name for name in scalars if spelling(name) == "".join(parts)), None)


async def _equality(listing: Listing, row: Row, parameter: Parameter, name: str) -> Criterion | None:
    value, hits = row.sample[name], [f"${{{row.read(name)}}}"]
    schema = parameter.schema.get("items") or parameter.schema
    written = listing.rows.inputs.get(name)
    if written and written.source:
        return await _reference(listing, row, parameter)
    if values.time_kind(name, schema) or not values.fits(templates.escape(value), schema):
        return None
    if written and values.is_fresh(written.value) and "enum" not in schema:
        return Criterion(parameter, hits, written.value)
    others = [other for other in _other_values(listing, parameter, name, value) if values.fits(other, schema)]
    return Criterion(parameter, hits, next(iter(others), None), f"entry.get({name!r}) == {row.read(name)}")


def _other_values(listing: Listing, parameter: Parameter, name: str, value: Any) -> list[Any]:
    """Values that the field could have instead. One that the API does not know might rightly be ignored."""
    written = listing.rows.inputs.get(name)
    if isinstance(value, bool):
        may_widen = _OFTEN_HIDDEN.intersection(words(name)) or value  # and false may mean "do not filter"
        return [] if may_widen and not _NARROWS.search(parameter.description) else [not value]
    offered = (parameter.schema.get("items") or parameter.schema).get("enum", ())
    if choices := listing.choices_of(name) or [choice for choice in offered if str(choice).lower() not in _EVERYTHING]:
        return [templates.escape(choice) for choice in choices if choice not in (value, None)]
    if not written or is_id_name(name) or _IS_BOUND.search(parameter.description):
        return []
    if isinstance(value, int | float):
        return [value + 1]
    return [other for other in values.options(name, written.schema) if other != value and not values.is_fresh(other)]


async def _reference(listing: Listing, row: Row, parameter: Parameter) -> Criterion | None:
    """The row's own parent is a hit, and a new parent has no children."""
    written = next((f for name, f in listing.rows.inputs.items() if spelling(name) == spelling(parameter.name)), None)
    if not (written and written.source and written.source.resource and written.name in row.sample):
        return None
    if not is_id_value(row.sample[written.name]):
        return None
    setup, miss = await listing.rows.another(written.source) or ([], None)
    return Criterion(parameter, [f"${{{row.read(written.name)}}}"], miss, setup=setup)


def _bound(listing: Listing, row: Row, parameter: Parameter, name: str, sign: int) -> Criterion | None:
    value, own = row.sample[name], row.read(name)
    if not values.fits(value + sign, parameter.schema) or value + sign <= 0:  # zero often means "no bound"
        return None
    hits = [] if _STRICT.search(parameter.description) or not value else [f"${{{own}}}"]
    step, beyond = ("+", "<=") if sign > 0 else ("-", ">=")
    fails = f"entry.get({name!r}) is not None and entry[{name!r}] {beyond} {own}"
    return Criterion(parameter, hits, f"${{{own} {step} 1}}", fails)


def _search(listing: Listing, row: Row, parameter: Parameter) -> Criterion | None:
    """The fields searched are those that the description names; if it names none, a name or a title."""
    if not values.fits(_NONSENSE, parameter.schema):
        return None
    inputs, said = listing.rows.inputs, " ".join(words(parameter.description))
    named = [name for name in row.sample if f" {' '.join(words(name))} " in f" {said} "]
    searched = named or [name for name in ("name", "title") if name in row.sample][:1]
    fresh = [name for name in searched if name in inputs and values.is_fresh(inputs[name].value) and row.sample[name]]
    hits = [row.read(name) for name in fresh if name in values.FREE_TEXT]
    if hits and re.search(r"case insensitive|ignor\w+ case", said):
        hits.append(f"{hits[0]}.upper()")
    if hits and re.search(r"\b(part of|substring)", said):
        hits.append(f"{hits[0]}[1:-1]")
    return Criterion(parameter, [f"${{{hit}}}" for hit in hits], _NONSENSE)
