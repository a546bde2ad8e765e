"""Filters, alone, in pairs and on later pages, return what matches and nothing else."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations, islice
from typing import Any

from explorer.apimap.listing import Filter, Row
from explorer.apimap.model import Field
from explorer.apimap.steps import Changes, days_ahead
from explorer.core.json_paths import subscripts, value_at
from explorer.core.naming import number_in
from explorer.probes.experiment import NEVER, Checks, Experiment, Grounds, Peers, Rule, Skip
from explorer.probes.lists.pages import Pages
from explorer.probes.lists.paging import BY_LINK, second_pages
from explorer.scenario import templates
from explorer.scenario.functions import quote

MAX_PAIRS = 8
MAX_VALUES = 4


@dataclass(frozen=True)
class Question:
    """One value for a filter, with the rows of ours that it must and must not return."""

    filter: Filter
    value: Any
    hits: list[Row] = field(default_factory=list)
    misses: list[Row] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.filter.input.name

    @property
    def inputs(self) -> Changes:
        return {self.filter.input: [self.value] if "items" in self.filter.input.schema else self.value}


def checks(pages: Pages, paged: list[Experiment]) -> Checks:
    """What combines a filter with paging is judged only if the `paged` experiments held."""
    working: dict[Filter, list[tuple[Question, Experiment]]] = {}
    for each in pages.listing.filters:
        if not (questions := list(_questions(pages, each))):
            yield Skip(f"filter by `{each.input.name}`", "no row of ours has a known value for it")
        for question in questions:
            experiment = _asking(pages, question)
            working.setdefault(each, []).append((question, experiment))
            yield experiment
    for asked in working.values():
        alone = [*paged, *(experiment for _, experiment in asked)]
        yield from _with_paging(pages, [question for question, _ in asked], alone)
    for one, other in islice(combinations(working.values(), 2), MAX_PAIRS):
        alone = [experiment for _, experiment in (*one, *other)]
        for tried, beside in ((one, other), (other, one)):
            yield from islice(_in_pairs(pages, [q for q, _ in tried], [q for q, _ in beside], alone), 1)


def _with_paging(pages: Pages, questions: list[Question], alone: list[Experiment]) -> Checks:
    narrowing = sorted((each for each in questions if each.misses), key=lambda each: len(each.hits))
    matching = [each for each in narrowing if each.hits]
    for question in narrowing[:1]:
        yield from _counted(pages, question, alone)
        yield from _on_later_pages(pages, question, alone)
    for question in matching[:1]:
        if question is not narrowing[0]:  # an empty page may have no list to count
            yield from _counted(pages, question, alone)
        yield from _before_paging(pages, question, alone)
    for question in [each for each in questions if len(each.hits) > 1][:1]:
        yield from _kept_by_the_next_link(pages, question, alone)


def _questions(pages: Pages, each: Filter) -> Iterator[Question]:
    rows = pages.listing.rows
    known = [row for row in rows if each.path in row.values]
    if each.test == "equals":
        yield from islice(_equalities(each, known), MAX_VALUES)
    elif each.test == "contains":
        for row in known[:1]:
            text = row.values[each.path][2:-1]
            forms = [
                text,
                *([f"{text}.upper()"] if each.ignores_case else []),
                *([f"{text}[1:-1]"] if each.finds_parts else []),
            ]
            yield from (Question(each, f"${{{form}}}", [row]) for form in forms)
        yield from (Question(each, miss, [], rows) for miss in each.misses if rows)
    elif len(ranked := _ranked(each, known)) > 1:
        (*below, middle), above = ranked[:2], ranked[2:]
        hits, misses = (above, below) if each.test == "at least" else (below, above)
        yield Question(each, middle.values[each.path], [*hits, *([middle] if each.is_inclusive else [])], misses)


def _equalities(each: Filter, rows: list[Row]) -> Iterator[Question]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        # Two templates may give one value, as when each row reads a catalogue for itself.
        shown = value_at(row.entry, each.path)
        alike = next((other for other in rows if shown is not None and value_at(other.entry, each.path) == shown), row)
        groups.setdefault(json.dumps(alike.values[each.path]), []).append(row)
    for spelt, same in list(groups.items())[:2]:
        others = [row for row in rows if row not in same]
        may_exclude = not each.may_widen or json.loads(spelt) in each.misses
        yield Question(each, json.loads(spelt), same, others if may_exclude else [])
    for miss in each.misses if rows else ():
        if json.dumps(miss) not in groups:
            yield Question(each, miss, [], rows)


def _ranked(each: Filter, rows: list[Row]) -> list[Row]:
    """Rows with different values, lowest first. Dates are ranked by how many days away they are."""

    def level(row: Row) -> Any:
        shown = value_at(row.entry, each.path)
        number = number_in(shown if shown is not None else row.values[each.path])
        return number if number is not None else days_ahead(str(row.values[each.path]))

    by_level = {level(row): row for row in rows if level(row) is not None}
    return [by_level[key] for key in sorted(by_level)]


def _asking(
    pages: Pages, question: Question, beside: Question | None = None, after: list[Experiment] | None = None
) -> Experiment:
    name, label, each = question.name, pages.listing.label, question.filter
    when = f" when `{beside.name}` is given too" if beside else ""
    cause = pages.cause(f"filter {'pair' if beside else name}")
    rules = list(_left_out(pages, question, f"`{name}`{when}", cause, "filtered"))
    for row in question.hits if pages.listing.shows_rows and not beside else ():
        fault = f"A {label} that matches `{name}` is left out"
        holds = pages.shows("filtered", row)
        rules.append(Rule(f"The matching {label} is listed", holds, fault, cause, _grounds(each), peers=_peers(each)))
    step = pages.request("filtered", {**(beside.inputs if beside else {}), **question.inputs})
    setup = [*each.miss_setup, *(beside.filter.miss_setup if beside else [])]
    is_needed = bool(
        templates.names_read([question.value, beside.value if beside else None])
        & {s.id for s in setup if s.id.startswith("other_")}
    )
    return pages.experiment(
        f"filter by `{name}`{when}", [step], rules, setup=setup if is_needed else (), after=after or ()
    )


def _left_out(pages: Pages, question: Question, by: str, cause: str, step_id: str) -> Iterator[Rule]:
    """In a long list our rows may be on a later page, so entries with their values are looked for too."""
    each, label = question.filter, pages.listing.label
    fault, absent = f"Entries that do not match {by} are listed", []
    for row in question.misses:
        absent.append(f"{row.key} not in {pages.keys(step_id)}")
        value = row.values.get(each.path)
        is_constant = value is not None and not any(templates.sources_in(value))
        if each.test == "equals" and is_constant and each.path[-1] != 0:
            field_of = f"entry{subscripts(each.path[:-1])}.get({each.path[-1]!r})"
            # First, as the first broken rule is the one that is replayed, and the list may have grown by then.
            absent.insert(0, f"{value!r} not in [{field_of} for entry in {pages.entries(step_id)}]")
    if question.misses and not question.hits and any(templates.sources_in(question.value)):
        absent.append(f"not {pages.is_full(step_id)}")
    for holds in dict.fromkeys(absent):
        yield Rule(
            f"A {label} that does not match is left out", holds, fault, cause, _grounds(each), peers=_peers(each)
        )


def _in_pairs(pages: Pages, narrowing: list[Question], others: list[Question], alone: list[Experiment]) -> Checks:
    """One filter lets a row through, so only the other can keep it out."""
    for question in narrowing:
        for beside in others:
            if rows := [row for row in question.misses if row in beside.hits]:
                yield _asking(pages, Question(question.filter, question.value, question.hits, rows), beside, alone)


def _counted(pages: Pages, question: Question, alone: list[Experiment]) -> Checks:
    paging = pages.listing.paging
    if not ((total := paging.total) and paging.total_is_filtered):
        return
    holds = f"{total.read('filtered')} == len({pages.entries('filtered')}) or {pages.is_full('filtered')}"
    fault = f"`{total.name}` ignores the `{question.name}` filter"
    rule = Rule(
        "The total counts the matches", holds, fault, pages.cause("filtered total"), related=["list filtered total"]
    )
    must = f"count only what matches `{question.name}` in `{total.name}`"
    step = pages.request("filtered", question.inputs)
    yield pages.experiment(must, [step], [rule], setup=question.filter.miss_setup, after=alone)


def _on_later_pages(pages: Pages, question: Question, alone: list[Experiment]) -> Checks:
    """Not by an opaque cursor, which may rightly carry the filters of the page that gave it."""
    paging = pages.listing.paging
    onward: dict[Field, Any] = {paging.offset: 1} if paging.offset else {}
    if paging.cursor and paging.cursor_is_key:
        onward = {paging.cursor: f"${{{pages.listing.rows[-1].key}}}"}
    for each in onward:
        by = f"`{question.name}` when `{each.name}` is given too"
        rules = list(_left_out(pages, question, by, pages.cause("filter paged"), "filtered"))
        step = pages.request("filtered", {**question.inputs, **onward})
        yield pages.experiment(f"filter by {by}", [step], rules, setup=question.filter.miss_setup, after=alone)


def _before_paging(pages: Pages, question: Question, alone: list[Experiment]) -> Checks:
    paging = pages.listing.paging
    if paging.size and pages.listing.shows_rows:
        short = pages.request("filtered", {**paging.sized(paging.shortest), **question.inputs})
        fault = f"`{question.name}` is applied after the page is cut"
        holds = f"len({pages.entries('filtered')}) > 0"
        rule = Rule("The shortest page holds a match", holds, fault, pages.cause("filter paged"))
        yield pages.experiment(f"filter by `{question.name}` before it pages", [short], [rule], after=alone)


def _kept_by_the_next_link(pages: Pages, question: Question, alone: list[Experiment]) -> Checks:
    """The link of a filtered page leads where the same request for the second page does."""
    paging = pages.listing.paging
    ways = dict(second_pages(pages, 1, question.inputs)) if paging.size and paging.shortest == 1 else {}
    if not (followed := ways.get(BY_LINK)):
        return
    must = f"keep `{question.name}` in its next link"
    fault = f"The next link loses the `{question.name}` filter"
    related = ["list pages by its next link"]
    if paging.next_link and not paging.cursor:  # with no cursor to carry it, the link has to name it
        first = pages.request("page_1", {**paging.sized(1), **question.inputs})
        link = paging.next_link.read("page_1")
        holds = " or ".join(f"{name!r} in {link}" for name in dict.fromkeys([question.name, quote(question.name)]))
        rule = Rule("The next link names the filter", holds, fault, "list link loses filter", related=related)
        yield pages.experiment(must, [first], [rule], after=alone)
        return
    if not question.misses:
        return
    both = pages.request("both", {**paging.sized(2), **question.inputs})
    first = pages.request("page_1", {**paging.sized(1), **question.inputs})
    quiet = pages.is_quiet("both", "again")
    same = f"{pages.keys('page_2')}[:1] == {pages.keys('both')}[1:]"
    if paging.total and paging.total_is_filtered:
        same += f" and {paging.total.read('page_2')} == {paging.total.read('both')}"
    rule = Rule(
        "The next page is filtered alike",
        f"({same}) or not ({quiet.holds})",
        fault,
        "list link loses filter",
        related=related,
        only_if=[quiet],
    )
    steps = [both, first, followed, both.changed(id="again")]
    yield pages.experiment(must, steps, [rule], after=alone)


def _grounds(each: Filter) -> Grounds:
    return Grounds("spec", each.input.schema.get("description", ""))


def _peers(each: Filter) -> Peers | None:
    if each.is_generated:
        return Peers("generated filters", "Parameters that every list declares do nothing on some", needed=NEVER)
    return None
