"""A list is in the order that was asked for, or that its description promises."""

from __future__ import annotations

from dataclasses import replace

from explorer.apimap.listing import Sort
from explorer.core.json_paths import last_name, subscripts
from explorer.probes.experiment import CLOCK_TICK, Checks, Experiment, Grounds, Rule
from explorer.probes.lists.pages import Pages

MAX_SORTS = 10
_MANNERS = {False: " in ascending order", True: " in descending order", None: ""}


def checks(pages: Pages) -> Checks:
    paging = pages.listing.paging
    for sort in pages.listing.sorts[:MAX_SORTS]:
        yield (whole := _is_sorted(pages, sort))
        if sort.kind and paging.size:
            yield _sorts_before_paging(pages, sort, whole)
    yield from _by_age(pages)


def _sequence(pages: Pages, sort: Sort, step_id: str) -> str:
    """The expression for what must be in order. Nulls may go anywhere."""
    value = f"entry{subscripts(sort.path)}"
    present = (
        f"for entry in {pages.entries(step_id)} if entry{subscripts(sort.path[:-1])}.get({sort.path[-1]!r}) is not None"
    )
    if sort.kind == "text":
        # Collations differ over case, accents, digits and punctuation, but agree on lower-case initials.
        return f"[{value}[0] {present} and 'a' <= {value}[:1] <= 'z']"
    measured = {"amount": f"float({value})", "time": f"timestamp({value})"}.get(sort.kind or "", value)
    return f"[{measured} {present}]"


def _is_sorted(pages: Pages, sort: Sort) -> Experiment:
    sequence = _sequence(pages, sort, "listing")
    name = last_name(sort.path)
    manner = _MANNERS[sort.descends]
    rising = f"sorted({sequence})"
    falling = f"sorted({sequence}, reverse=True)"
    wanted = {False: f"== {rising}", True: f"== {falling}", None: f"in ({rising}, {falling})"}[sort.descends]
    asked = "&".join(f"{field.name}={value}" for field, value in sort.inputs.items())
    what = f"by `{name}`{manner}" + (f" for `{asked}`" if asked else "")
    says = f"The entries are sorted by `{name}`{manner}"
    fault = f"The list is not sorted {what}"
    rule = Rule(says, f"{sequence} {wanted}", fault, pages.cause("order"), Grounds("spec", sort.because))
    return pages.experiment(f"sort {what}", [pages.request("listing", sort.inputs)], [rule] if sort.kind else [])


def _sorts_before_paging(pages: Pages, sort: Sort, whole: Experiment) -> Experiment:
    """Each page can be in order by itself, and still be the wrong page."""
    paging = pages.listing.paging
    name = last_name(sort.path)
    quiet = pages.is_quiet("listing", "again")
    head = _sequence(pages, sort, "head")
    long = _sequence(pages, sort, "listing")
    holds = f"{head} == {long}[:len({head})] or not ({quiet.holds})"
    fault = f"Sorting by `{name}` applies only within each page"
    rule = Rule("A short page is the start of a long one", holds, fault, pages.cause("order"), only_if=[quiet])
    short = pages.request("head", sort.inputs | paging.sized(max(2, paging.shortest)))
    steps = [pages.request("listing", sort.inputs), short, pages.request("again", sort.inputs)]
    return pages.experiment(f"sort the whole list by `{name}`, not each page", steps, [rule], after=[whole])


def _by_age(pages: Pages) -> Checks:
    listing = pages.listing
    if not (listing.by_age and listing.shows_rows and len(listing.rows) > 1):
        return
    older, newer = listing.rows[:2]
    ahead, behind = (older, newer) if listing.by_age == "oldest" else (newer, older)
    ours = f"[key for key in {pages.keys('listing')} if key in ({ahead.key}, {behind.key})]"
    promise = f"{listing.by_age} first"
    grounds = Grounds("spec", listing.by_age_because)
    fault = f"The list is not {promise}, as described"
    holds = f"{ours} != [{behind.key}, {ahead.key}]"
    rule = Rule(f"The order is {promise}", holds, fault, pages.cause("order"), grounds)
    experiment = pages.experiment(f"list {promise}", [pages.request("listing")], [rule], [older, newer])
    apart = [step.changed(wait=CLOCK_TICK) if step.id == newer.name else step for step in experiment.setup]
    yield replace(experiment, setup=apart) if listing.is_against_age else experiment
