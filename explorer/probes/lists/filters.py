"""Filters, alone and in pairs, return what matches and nothing else. One row of ours is asked for in many ways."""

from __future__ import annotations

import re
from itertools import combinations, islice
from typing import Any

from explorer.probes.lists.conventions import HAS_MORE, Detail, details, spelling
from explorer.probes.lists.criteria import Criterion, criteria_for
from explorer.probes.lists.listing import Listing, after_pause
from explorer.probes.lists.rows import Row
from explorer.probes.prober import expect
from explorer.scenario.model import Expectation

MAX_PAIRS = 10

_UNFILTERED = re.compile(r"unfiltered|(before|without|regardless of|ignoring) (any |the )?filter", re.I)


async def check(listing: Listing, total: Detail | None) -> None:
    if not listing.own:
        return
    row, working = listing.own[0], []
    for criterion in await criteria_for(listing, row):
        finds = await _finds_alone(listing, row, criterion)
        if criterion.miss is not None and await _narrows(listing, row, criterion) and finds:
            working.append(criterion)
    if total and not _may_ignore_filters(listing, total):
        for criterion in working:
            await _counts_matches(listing, row, criterion, total)
    await _ends_on_a_full_page(listing, row, {criterion.name: criterion.hits[0] for criterion in working})
    for criterion in (criterion for criterion in working if criterion.fails):
        await _narrows_later_pages(listing, row, criterion)
    # Pairs are made only of filters that work alone, so that one fault is not reported twice.
    for one, other in islice(combinations(working, 2), MAX_PAIRS):
        both = {one.name: one.hits[0], other.name: other.hits[0]}
        if await _narrows(listing, row, one, other) and await _narrows(listing, row, other, one):
            await _finds(listing, row, both, "pair")


async def _finds_alone(listing: Listing, row: Row, criterion: Criterion) -> bool:
    found = [await _finds(listing, row, {criterion.name: hit}, criterion.name) for hit in criterion.hits]
    return bool(found) and all(found)


async def _finds(listing: Listing, row: Row, query: dict[str, Any], cause: str) -> bool:
    if not listing.shows_own:
        return True  # a row that the list may hide anyway is no evidence against a filter
    names = " and ".join(f"`{name}`" for name in query)
    shown = expect(f"The matching {listing.label} is listed", listing.shows("filtered", row), "spec")
    scenario = listing.scenario(f"list what matches {names}", [listing.request("filtered", query)], [shown], [row])
    fault = f"leaves out the {listing.label} that matches {names}"
    return await listing.holds(scenario, fault, f"{listing.operation.key} filter {cause}", after_pause(scenario))


async def _narrows(listing: Listing, row: Row, criterion: Criterion, beside: Criterion | None = None) -> bool:
    query = ({beside.name: beside.hits[0]} if beside else {}) | {criterion.name: criterion.miss}
    when = f" when `{beside.name}` is given too" if beside else ""
    step, expected = listing.request("filtered", query), _only_matches(listing, row, criterion)
    scenario = listing.scenario(f"filter by `{criterion.name}`{when}", [step], expected, [row], criterion.setup)
    cause = f"{listing.operation.key} filter {'pair' if beside else criterion.name}"
    return await listing.holds(scenario, f"lists entries that do not match `{criterion.name}`{when}", cause)


def _only_matches(listing: Listing, row: Row, criterion: Criterion) -> list[Expectation]:
    """In a long list our row may be on a later page, so the other entries are judged too."""
    absent = f"{listing.key_of(row)} not in {listing.keys('filtered')}"
    because = criterion.parameter.description
    expected = [expect(f"The {listing.label} that does not match is left out", absent, "spec", because)]
    if not criterion.fails:
        few = f"len({listing.entries('filtered')}) < {listing.pager.longest}"
        expected.append(expect("A value that nothing has does not fill a page", few, "spec"))
    else:
        strays = f"[entry[{listing.key!r}] for entry in {listing.entries('filtered')} if {criterion.fails}] == []"
        expected.append(expect("So is every other like it", strays, "spec"))
    return expected


async def _narrows_later_pages(listing: Listing, row: Row, criterion: Criterion) -> None:
    """Not by an opaque cursor, which may rightly carry the filters of the page that gave it."""
    pager, later = listing.pager, listing.own[-1]
    if pager.cursor and spelling(pager.cursor.name) == "startingafter":
        name, onward = pager.cursor.name, f"${{{listing.key_of(later)}}}"
    elif pager.offset:
        name, onward = pager.offset.name, "1"
    else:
        return
    step = listing.request("filtered", {criterion.name: criterion.miss, name: onward})
    when = f"`{criterion.name}` when `{name}` is given too"
    scenario = listing.scenario(f"filter by {when}", [step], _only_matches(listing, row, criterion), listing.own)
    await listing.holds(scenario, f"lists entries that do not match {when}", f"{listing.operation.key} filter paged")


async def _ends_on_a_full_page(listing: Listing, row: Row, query: dict[str, Any]) -> None:
    """The filters make even a long list short enough to be asked for exactly."""
    whole, pager = listing.request("listing", query), listing.pager
    (answer,) = await listing.look(whole) if pager.size else (None,)
    if not answer or not pager.shortest <= len(listing.entries_in(answer)) < pager.longest:
        return
    for flag in details(answer, HAS_MORE, bool)[:1]:
        exact = listing.request("exact", query | pager.sized(f"${{len({listing.entries('listing')})}}"))
        holds = f"not {flag.read('exact')} or {listing.is_full('listing')}"
        ends = expect("A last page that is full says that none follows", holds, "consistency")
        scenario = listing.scenario(f"say in `{flag.name}` that a full page is the last", [whole, exact], [ends], [row])
        await listing.holds(scenario, f"says `{flag.name}` on a last page that is full", f"wrong {flag.name}")


def _may_ignore_filters(listing: Listing, total: Detail) -> bool:
    """Some lists give the number of all entries beside the number of matches."""
    body = listing.recipe.answer.data
    has_second_count = isinstance(body, dict) and any(re.search("filtered|match", key, re.I) for key in body)
    return has_second_count or bool(_UNFILTERED.search(listing.schema_at(total.path).get("description", "")))


async def _counts_matches(listing: Listing, row: Row, criterion: Criterion, total: Detail) -> None:
    agrees = f"{total.read('filtered')} == len({listing.entries('filtered')}) or {listing.is_full('filtered')}"
    scenario = listing.scenario(
        f"count only what matches `{criterion.name}` in `{total.name}`",
        [listing.request("filtered", {criterion.name: criterion.miss})],
        [expect("The total counts the matches", agrees, "consistency")],
        [row],
        criterion.setup,
    )
    fault = f"gives a `{total.name}` that disagrees with the `{criterion.name}` filter"
    await listing.holds(scenario, fault, f"{listing.operation.key} filtered total")
