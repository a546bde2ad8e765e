"""A list is in the order that was asked for, or that its description promises."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from explorer.core.text import words
from explorer.probes.lists.conventions import SORTS, spelling
from explorer.probes.lists.listing import LAG, Listing
from explorer.probes.lists.rows import Row
from explorer.probes.prober import expect
from explorer.scenario import templates
from explorer.spec import prose, values

MAX_FIELDS = 4

_DESCENDS = {"asc": False, "ascending": False, "desc": True, "descending": True}
# Neither the order of making, nor that of the digits as text, is the right one in either direction.
_NUMBERS = ((90, 100, 8), (9000, 10000, 800), (2, 3, 1))
_TEXTS = tuple(f"${{unique({letter!r})}}" for letter in "mzb")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_BY_AGE = re.compile(r"\b(newest|oldest|most recently created)(?: \w+)? first\b", re.I)
_BY_FIELD = re.compile(r"\b(?:sorted|ordered) by `?(\w+)`?,? ?\(?(asc|desc)?(?:ending)?\)?(?:[.;,]|$)", re.I)


@dataclass(frozen=True)
class Order:
    field: str
    descends: bool | None  # None where either direction may be meant
    query: dict[str, Any]
    because: str = ""


async def check(listing: Listing) -> None:
    orders = sorted([*_offered(listing), *_promised(listing)], key=lambda order: order.field)
    by_field = [(name, list(group)) for name, group in groupby(orders, key=lambda order: order.field)]
    by_field.sort(key=lambda pair: pair[0] not in listing.rows.inputs)
    for name, group in by_field[:MAX_FIELDS]:
        if sequence := _sequence(listing, name):
            rows = await _spread(listing, name) or listing.own
            for order in group:
                if await _is_sorted(listing, order, sequence, rows) and listing.pager.size:
                    await _sorts_before_paging(listing, order, rows)
    await _is_by_age(listing)


def _offered(listing: Listing) -> Iterator[Order]:
    choices = {
        p.name: [c for c in (p.schema.get("items") or p.schema).get("enum", ()) if c] for p in listing.parameters
    }
    direction = next((n for n, c in choices.items() if c and all(str(d).lower() in _DESCENDS for d in c)), None)
    for parameter in listing.parameters:
        if spelling(parameter.name) not in SORTS or parameter.name == direction:
            continue
        offered = [str(c) for c in choices[parameter.name]] or re.findall(r"`(-?\w+)`", parameter.description)
        for choice in offered:
            parts, query = words(choice), {parameter.name: templates.escape(choice)}
            if not (name := _field_called(listing, [word for word in parts if word not in _DESCENDS])):
                continue
            stated = [_DESCENDS[word] for word in parts if word in _DESCENDS]
            if stated or choice.startswith("-") or f"-{choice}" in offered:
                yield Order(name, stated[0] if stated else choice.startswith("-"), query, parameter.description)
            elif direction:
                yield from (Order(name, _DESCENDS[d.lower()], query | {direction: d}) for d in choices[direction])
            else:
                yield Order(name, None, query, parameter.description)


def _promised(listing: Listing) -> Iterator[Order]:
    stated = _BY_FIELD.search(prose.text_of(listing.operation))
    is_optional = any(spelling(parameter.name) in SORTS for parameter in listing.parameters)
    if stated and not is_optional and (name := _field_called(listing, words(stated[1]))):
        yield Order(name, _DESCENDS[stated[2].lower()] if stated[2] else None, {}, stated[0])


def _field_called(listing: Listing, parts: list[str]) -> str | None:
    """The field of that name, or the only one that adds a word to it, as `created_at` does to `created`."""
    exact = [name for name in listing.entry if words(name) == parts]
    longer = [name for name in listing.entry if parts and words(name)[:-1] == parts and words(name)[-1] != "id"]
    return exact[0] if exact else longer[0] if len(longer) == 1 else None


def _sequence(listing: Listing, name: str, step_id: str = "listing") -> str | None:
    """The expression for what must be in order. Nulls may go anywhere, and choices may have ranks of their own."""
    value, field = listing.entry[name], f"entry[{name!r}]"
    present = f"for entry in {listing.entries(step_id)} if entry.get({name!r}) is not None"
    written = listing.rows.inputs.get(name)
    if listing.choices_of(name) and isinstance(value, str):
        return None
    if type(value) in (int, float):
        return f"[{field} {present}]"
    if isinstance(value, str) and re.fullmatch(r"-?\d+\.\d+", value):
        return f"[float({field}) {present}]"
    if isinstance(value, str) and _MOMENT.fullmatch(value):
        return f"[timestamp({field}) {present}]"
    if isinstance(value, str) and written and values.is_fresh(written.value):
        # Collations differ over case, accents, digits and punctuation, but agree on lower-case initials.
        return f"[{field}[0] {present} and 'a' <= {field}[:1] <= 'z']"
    return None


async def _spread(listing: Listing, name: str) -> list[Row]:
    """Rows that differ in a field, if it can be chosen."""
    written = listing.rows.inputs.get(name)
    if not written or written.source or listing.hides_own:
        return []
    kind = values.time_kind(name, written.schema)
    ideas: tuple[tuple[Any, ...], ...] = _NUMBERS if isinstance(written.value, int | float) else (_TEXTS,)
    if kind:
        ideas = (tuple(values.moment(kind, days) for days in (2, 3, 1)),)
    chosen = next((idea for idea in ideas if all(values.fits(value, written.schema) for value in idea)), ())
    rows = []
    for rank, value in zip(("middle", "high", "low"), chosen, strict=False):
        if not (row := await listing.rows.add("_".join([rank, *words(name)]), {name: value})):
            return []
        rows.append(row)
    return rows


async def _is_sorted(listing: Listing, order: Order, sequence: str, rows: list[Row]) -> bool:
    rising, falling = f"sorted({sequence})", f"sorted({sequence}, reverse=True)"
    manner, wanted = {
        False: (" in ascending order", f"== {rising}"),
        True: (" in descending order", f"== {falling}"),
        None: ("", f"in ({rising}, {falling})"),
    }[order.descends]
    asked = "&".join(f"{name}={value}" for name, value in order.query.items())
    what = f"by `{order.field}`{manner}" + (f" for `{asked}`" if asked else "")
    expected = [
        expect(f"The entries are sorted by `{order.field}`{manner}", f"{sequence} {wanted}", "spec", order.because)
    ]
    scenario = listing.scenario(f"sort {what}", [listing.request("listing", order.query)], expected, rows)
    return await listing.holds(scenario, f"does not sort {what}", f"{listing.operation.key} order")


async def _sorts_before_paging(listing: Listing, order: Order, rows: list[Row]) -> None:
    """Each page can be in order by itself, and still be the wrong page."""
    head, whole = (_sequence(listing, order.field, step_id) for step_id in ("head", "listing"))
    short = order.query | listing.pager.sized(max(2, listing.pager.shortest))
    same = expect("A short page is the start of a long one", f"{head} == {whole}[:len({head})]", "consistency")
    steps = [listing.request("head", short), listing.request("listing", order.query)]
    scenario = listing.scenario(f"sort the whole list by `{order.field}`, not each page", steps, [same], rows)
    await listing.holds(scenario, f"sorts by `{order.field}` only within each page", f"{listing.operation.key} order")


async def _is_by_age(listing: Listing) -> None:
    """Things that are given a date of their own may be ordered by that instead, so they are left out."""
    stated = _BY_AGE.search(prose.text_of(listing.operation))
    is_dated = any(
        values.time_kind(name, f.schema) and listing.entry.get(name) for name, f in listing.rows.inputs.items()
    )
    is_optional = any(spelling(parameter.name) in SORTS for parameter in listing.parameters)
    if not stated or is_dated or is_optional or not listing.shows_own:
        return
    older = listing.own[0]
    if not (newer := listing.own[1] if listing.own[1:] else await listing.rows.add("newer")):
        return
    ahead, behind = map(listing.key_of, (older, newer) if stated[1].lower() == "oldest" else (newer, older))
    ours = f"[key for key in {listing.keys('listing')} if key in ({ahead}, {behind})]"
    promise = stated[0].lower()
    expected = [expect(f"The order is {promise}", f"{ours} != [{behind}, {ahead}]", "spec", stated[0])]
    scenario = listing.scenario(f"list {promise}", [listing.request("listing")], expected, [older, newer])
    apart = [step.changed(wait=LAG) if step.id == newer.name else step for step in scenario.setup]
    cause = f"{listing.operation.key} order"
    await listing.holds(scenario, f"does not list {promise}, as described", cause, scenario.changed(setup=apart))
