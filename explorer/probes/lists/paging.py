"""Pages keep to their size and add up to the list, and what they say about the list is true.

Causes name no operation: one piece of code usually pages every list of an API.
"""

from __future__ import annotations

from collections.abc import Iterator

from explorer.apimap.listing import Detail
from explorer.apimap.steps import MISSING, Changes
from explorer.probes.experiment import SPEC, Checks, Experiment, Rule, Skip
from explorer.probes.lists.pages import Pages
from explorer.scenario.model import Step

BY_LINK = "its next link"


def checks(pages: Pages) -> Checks:
    listing, paging = pages.listing, pages.listing.paging
    size = max(paging.shortest, 1 if len(listing.rows) == 2 else 2)
    first, sized = pages.request("page_1", paging.sized(size)), []
    if paging.size:
        name = paging.size.name
        fault = f"A page holds more than `{name}` asks for"
        holds = f"len({pages.entries('page_1')}) <= {size}"
        rule = Rule(f"The page has at most {size}", holds, fault, f"list exceeds {name}", SPEC)
        sized.append(pages.experiment(f"return no more than `{name}` asks for", [first], [rule]))
    yield from sized
    if not paging.is_stable:
        yield Skip("show each entry once when paged", "the list has no stable order")
    elif 2 * size <= paging.longest:
        for means, second in second_pages(pages, size):
            yield _adds_up(pages, first, second, size, means, sized)
    yield from _leads_on(pages, first, size, sized)
    if paging.total:
        yield (counted := _counts(pages, first, paging.total, sized))
        if paging.page_count and paging.size:
            yield _counts_pages(pages, paging.total, paging.page_count, counted)


def second_pages(pages: Pages, size: int, inputs: Changes | None = None) -> Iterator[tuple[str, Step]]:
    """Each way that the list offers from `page_1` to the second page."""
    paging = pages.listing.paging
    asked = {**paging.sized(size), **(inputs or {})}
    if paging.offset and paging.size:
        unnumbered = {paging.page: MISSING} if paging.page else {}
        yield f"`{paging.offset.name}`", pages.request("page_2", {**asked, **unnumbered, paging.offset: size})
    if paging.page:
        yield f"`{paging.page.name}`", pages.request("page_2", asked | paging.numbered(1))
    if len(pages.listing.rows) + pages.listing.filled <= size:
        return  # with other data, there may be no next page to point at
    if paging.next_link and paging.next_link.value and pages.recipe.step.is_read:
        step = pages.request("page_2")
        yield BY_LINK, step.changed(request=f"{step.request}?${{{_query_of(paging.next_link)}}}", query={})
    elif paging.cursor and not paging.page:
        pointer = paging.next_cursor.read("page_1") if paging.next_cursor and paging.next_cursor.value else None
        if token := pointer or (f"{pages.keys('page_1')}[-1]" if paging.cursor_is_key else None):
            yield f"`{paging.cursor.name}`", pages.request("page_2", asked | {paging.cursor: f"${{{token}}}"})


def _query_of(link: Detail) -> str:
    if link.path or link.name != "link":
        return f"{link.read('page_1')}.split('?', 1)[1]"
    following = """[link for link in page_1.headers['link'].split('<') if 'rel="next"' in link][0]"""
    return f"{following}.split('>')[0].split('?', 1)[1]"


def _adds_up(pages: Pages, first: Step, second: Step, size: int, means: str, after: list[Experiment]) -> Experiment:
    paging = pages.listing.paging
    one = pages.keys("page_1")
    two = pages.keys("page_2")
    both = pages.request("both", paging.sized(2 * size))
    quiet = pages.is_quiet("both", "again")
    fault = f"Paging by {means} repeats or skips entries"
    cause = f"list pages by {means}"
    holds = {"No entry is on both pages": f"set({two}) & set({one}) == set()"}
    if paging.size:  # a next link need not keep the size, so the second page may be longer
        same = f"sorted(({one} + {two})[:{2 * size}]) == sorted({pages.keys('both')})"
        holds[f"Two pages of {size} hold what one page of {2 * size} does"] = same
    rules = [
        Rule(says, f"{each} or not ({quiet.holds})", fault, cause, only_if=[quiet]) for says, each in holds.items()
    ]
    # Only the link's query is sent, so a link to somewhere else cannot be blamed for a refusal.
    if means == BY_LINK and paging.link_keeps_the_path:
        second = second.changed(control=False)
        leads_on = Rule("It can be followed", "page_2.is_success", "The next link is refused", "list link refused")
        rules.insert(0, leads_on)
    steps = [both, first, second, both.changed(id="again")]
    return pages.experiment(f"show each entry once when paged by {means}", steps, rules, after=after)


def _leads_on(pages: Pages, first: Step, size: int, after: list[Experiment]) -> Iterator[Experiment]:
    paging = pages.listing.paging
    pointer = paging.next_link or paging.next_cursor
    is_longer = paging.size and pages.listing.shows_rows and len(pages.listing.rows) > size
    if (
        pointer
        and is_longer
        and not pointer.value
        and not (paging.page or paging.offset)
        and "next" in pointer.read("").lower()
    ):
        fault = f"No `{pointer.name}` is given although more entries follow"
        holds = f"{pointer.read('page_1')} is not None"
        rule = Rule("A page that others follow points to the next", holds, fault, "list no next page")
        yield pages.experiment(f"lead to the next page in `{pointer.name}`", [first], [rule], after=after)


def knows_of_more(pages: Pages, after: list[Experiment]) -> Iterator[Experiment]:
    paging = pages.listing.paging
    first = pages.request("page_1", paging.sized(max(paging.shortest, 2)))
    if (flag := paging.has_more) and paging.size:
        fault = f"`{flag.name}` is wrong about whether more follows"
        cause = f"list wrong {flag.name}"
        exact = pages.request("exact", paging.sized(f"${{max({paging.shortest}, len({pages.entries('listing')}))}}"))
        quiet = pages.is_quiet("listing", "again")
        is_cut = f"len({pages.entries('listing')}) > len({pages.entries('page_1')})"
        holds = {
            "A page that others follow says so": f"{flag.read('page_1')} or not {is_cut}",
            "The last page says that none follows": f"not {flag.read('listing')} or {pages.is_full('listing')}",
            "So does a last page that is full": f"not {flag.read('exact')} or {pages.is_full('listing')}",
        }
        rules = [
            Rule(says, f"{each} or not ({quiet.holds})", fault, cause, only_if=[quiet]) for says, each in holds.items()
        ]
        steps = [pages.request("listing"), first, exact, pages.request("again")]
        yield pages.experiment(f"say in `{flag.name}` whether more follows", steps, rules, after=after)


def _counts(pages: Pages, first: Step, total: Detail, after: list[Experiment]) -> Experiment:
    stated = total.read("listing")
    shown = f"len({pages.entries('listing')})"
    fault = f"`{total.name}` is not the number of entries"
    cause = "list wrong total"
    counted = f"{stated} >= {shown} if {pages.is_full('listing')} else {stated} == {shown}"
    steps = [pages.request("listing")]
    rules = [Rule("The total counts every entry", counted, fault, cause)]
    if pages.listing.paging.size:
        quiet = pages.is_quiet("listing", "again")
        steps += [first, pages.request("again")]
        same = f"{total.read('page_1')} == {stated} or not ({quiet.holds})"
        rules.append(Rule("The total is the same whatever the size of the page", same, fault, cause, only_if=[quiet]))
    return pages.experiment(f"count the whole list in `{total.name}`", steps, rules, after=after)


def _counts_pages(pages: Pages, total: Detail, page_count: Detail, counted: Experiment) -> Experiment:
    """Once with a last page that is partly filled, and once with pages that are all full."""
    paging = pages.listing.paging
    steps = [pages.request("listing")]
    rules = []
    fault = f"`{page_count.name}` does not fit `{total.name}` and the page size"
    for name, remainder in (("uneven", "> 0"), ("even", "== 0")):
        size, count = f"{name}_size", total.read(name)
        allowed = f"range({paging.shortest}, {paging.longest + 1})"
        sizes = f"[size for size in {allowed} if {total.read('listing')} % size {remainder}]"
        choice = f"${{min({sizes} or [{paging.shortest}])}}"
        steps.append(pages.request(name, paging.sized(f"${{{size}}}")).changed(let={size: choice}))
        holds = f"{page_count.read(name)} == ({count} + {size} - 1) // {size} or {count} == 0"
        rules.append(Rule(f"There are just enough pages for an {name} split", holds, fault, "list wrong page count"))
    return pages.experiment(f"count every page in `{page_count.name}`", steps, rules, after=[counted])
