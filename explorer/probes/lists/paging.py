"""Pages keep to their size and add up to the list, and what they say about the list is true.

Causes name no operation: one piece of code usually pages every list of an API.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from explorer.client.messages import Response
from explorer.probes.lists.conventions import COUNT, HAS_MORE, NEXT, PAGE_COUNT, TOTAL, Detail, details, spelling
from explorer.probes.lists.listing import Listing
from explorer.probes.prober import expect
from explorer.scenario.model import Step

_INEXACT = re.compile(r"estimat|approximat|(this|current|the) page|returned|deprecated", re.I)


async def check(listing: Listing) -> Detail | None:
    """Returns the total, if the list gives one that can be trusted."""
    pager = listing.pager
    for label in ("second", "third") if pager.size and not listing.hides_own else ():
        if row := await listing.rows.add(label):
            listing.own.append(row)
    size = max(pager.shortest, 1 if len(listing.own) == 2 else 2)
    if pager.page and pager.first_page is None:
        pager.first_page = await _first_page(listing, size)
    first = listing.request("page_1", pager.sized(size))
    answer, again = await listing.look(first, first.changed(id="again"))
    if not answer or not listing.entries_in(answer) or (pager.size and not await _keeps_size(listing, first, size)):
        return None
    if listing.keys_in(answer) == listing.keys_in(again):
        await _turn_page(listing, first, answer, size)
    else:
        listing.prober.note(f"{listing.operation.key} has no stable order, so its pages were not compared.")
    for flag in details(answer, HAS_MORE, bool)[:1] if pager.size else ():
        await _knows_of_more(listing, first, flag)
    total = _total_in(listing, answer)
    if not total or not await _counts(listing, first, total):
        return None
    for pages in details(answer, PAGE_COUNT, int)[:1] if pager.size else ():
        await _counts_pages(listing, total, pages)
    return total


async def _first_page(listing: Listing, size: int) -> int:
    """An API that counts from 1 refuses page 0, or takes it for page 1 or for no paging at all."""
    pager = listing.pager
    assert pager.page
    zero, one = await listing.look(
        *(listing.request(f"page_{number}", pager.sized(size) | {pager.page.name: number}) for number in (0, 1))
    )
    keys = listing.keys_in(zero)
    return int(not keys or keys[:1] == listing.keys_in(one)[:1])


async def _keeps_size(listing: Listing, first: Step, size: int) -> bool:
    assert listing.pager.size
    name = listing.pager.size.name
    short = expect(f"The page has at most {size}", f"len({listing.entries(first.id)}) <= {size}", "spec")
    scenario = listing.scenario(f"return no more than `{name}` asks for", [first], [short], listing.own)
    return await listing.holds(scenario, f"returns more entries than `{name}` asks for", f"exceeds {name}")


async def _turn_page(listing: Listing, first: Step, answer: Response, size: int) -> None:
    if 2 * size > listing.pager.longest:
        return
    ways = list(_second_pages(listing, answer, size))
    for means, second in ways:
        if not await _adds_up(listing, first, second, size, means):
            return
    blanks = [detail for detail in details(answer, NEXT, type(None)) if "next" in detail.read("").lower()]
    if blanks and not ways and len(listing.own) > size:
        name, pointer = blanks[0].name, blanks[0].read(first.id)
        leads_on = expect("A page that others follow points to the next", f"{pointer} is not None", "consistency")
        scenario = listing.scenario(f"lead to the next page in `{name}`", [first], [leads_on], listing.own)
        await listing.holds(scenario, f"gives no `{name}` although more entries follow", "no next page")


def _second_pages(listing: Listing, first: Response, size: int) -> Iterator[tuple[str, Step]]:
    """Each way that the list offers to the second page."""
    pager, sized = listing.pager, listing.pager.sized(size)
    if pager.offset and pager.size:
        step = listing.request("page_2", sized | {pager.offset.name: size})
        unnumbered = {name: value for name, value in step.query.items() if name not in pager.numbered(0)}
        yield f"`{pager.offset.name}`", step.changed(query=unnumbered)
    if pager.page:
        yield f"`{pager.page.name}`", listing.request("page_2", sized | pager.numbered(1))
    if len(listing.own) <= size:
        return  # with other data, there may be no next page to point at
    pointers = [detail for detail in details(first, NEXT, str) if detail.value]
    links = [f"{detail.read('page_1')}.split('?', 1)[1]" for detail in pointers if "?" in detail.value]
    if 'rel="next"' in first.headers.get("link", ""):
        link = """[link for link in page_1.headers['link'].split('<') if 'rel="next"' in link][0]"""
        links.append(f"{link}.split('>')[0].split('?', 1)[1]")
    if links:
        step = listing.request("page_2")
        yield "its next link", step.changed(request=f"{step.request}?${{{links[0]}}}", query={})
    elif pager.cursor and not pager.page:
        tokens = sorted((detail.read("page_1") for detail in pointers), key=lambda read: "next" not in read.lower())
        if spelling(pager.cursor.name) == "startingafter":
            tokens.append(f"{listing.keys('page_1')}[-1]")
        for token in tokens[:1]:
            yield f"`{pager.cursor.name}`", listing.request("page_2", sized | {pager.cursor.name: f"${{{token}}}"})


async def _adds_up(listing: Listing, first: Step, second: Step, size: int, means: str) -> bool:
    one, two, steps = listing.keys(first.id), listing.keys(second.id), [first, second]
    expected = [expect("No entry is on both pages", f"set({one}) & set({two}) == set()", "consistency")]
    if listing.pager.size:
        steps.insert(0, listing.request("both", listing.pager.sized(2 * size)))
        # A next link need not keep the size, so the second page may be longer.
        same = f"sorted(({one} + {two})[:{2 * size}]) == sorted({listing.keys('both')})"
        expected.append(expect(f"Two pages of {size} hold what one page of {2 * size} does", same, "consistency"))
    scenario = listing.scenario(f"show each entry once when paged by {means}", steps, expected, listing.own)
    return await listing.holds(scenario, f"repeats or skips entries when paged by {means}", f"pages by {means}")


async def _knows_of_more(listing: Listing, first: Step, flag: Detail) -> None:
    longer = f"len({listing.entries('listing')}) > len({listing.entries(first.id)})"
    ends = f"not {flag.read('listing')} or {listing.is_full('listing')}"
    expected = [
        expect("A page that others follow says so", f"{flag.read(first.id)} or not {longer}", "consistency"),
        expect("The last page says that none follows", ends, "consistency"),
    ]
    steps = [first, listing.request("listing")]
    scenario = listing.scenario(f"say in `{flag.name}` whether more follows", steps, expected, listing.own)
    await listing.holds(scenario, f"is wrong in `{flag.name}` about whether more follows", f"wrong {flag.name}")


def _total_in(listing: Listing, answer: Response) -> Detail | None:
    """A `count` is a total only if it is seen to exceed the page. A bare `total` may be a sum of money."""
    shown = len(listing.entries_in(answer))
    totals = details(answer, TOTAL, int) + [count for count in details(answer, COUNT, int) if count.value > shown]
    response = listing.operation.response_for(answer.status_code)
    declared = {name.lower() for name in response.headers} if response else set()
    is_paged = bool(listing.pager.size or listing.pager.page or listing.pager.offset)
    for total in sorted(totals, key=lambda detail: detail.name == "total"):
        said = listing.schema_at(total.path).get("description", "") if total.path else ""
        is_meant = bool(total.path) or total.name in declared or "count" in total.name or total.value > shown
        if is_meant and not _INEXACT.search(said) and (is_paged or total.name != "total"):
            return total
    return None


async def _counts(listing: Listing, first: Step, total: Detail) -> bool:
    stated, shown = total.read("listing"), f"len({listing.entries('listing')})"
    counted = f"{stated} >= {shown} if {listing.is_full('listing')} else {stated} == {shown}"
    steps, expected = [listing.request("listing")], [expect("The total counts every entry", counted, "consistency")]
    if listing.pager.size:
        steps.append(first)
        same = f"{total.read(first.id)} == {stated}"
        expected.append(expect("The total is the same whatever the size of the page", same, "consistency"))
    scenario = listing.scenario(f"count the whole list in `{total.name}`", steps, expected, listing.own)
    return await listing.holds(scenario, f"gives a `{total.name}` that is not the number of entries", "wrong total")


async def _counts_pages(listing: Listing, total: Detail, pages: Detail) -> None:
    """Once with a last page that is partly filled, and once with pages that are all full."""
    pager, count = listing.pager, total.read("listing")
    sizes = f"range({pager.shortest}, {pager.longest + 1})"
    steps, expected = [listing.request("listing")], []
    for name, remainder in (("uneven", "> 0"), ("even", "== 0")):
        size = f"{name}_size"
        choice = f"min([size for size in {sizes} if {count} % size {remainder}] or [{pager.shortest}])"
        steps.append(listing.request(name, pager.sized(f"${{{size}}}")).changed(let={size: f"${{{choice}}}"}))
        right = f"{pages.read(name)} == ({count} + {size} - 1) // {size} or {count} == 0"
        expected.append(expect(f"There are just enough pages for an {name} split", right, "consistency"))
    scenario = listing.scenario(f"count every page in `{pages.name}`", steps, expected, listing.own)
    fault = f"gives a `{pages.name}` that does not fit its `{total.name}` and the page size"
    await listing.holds(scenario, fault, "wrong page count")
