"""A list's paging: by the usual names, and else by what setting each whole number to 1 does."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from explorer.apimap.answers import is_link
from explorer.apimap.listing import Detail, Paging
from explorer.apimap.model import Field, Recipe, Sample
from explorer.core.json_paths import JsonPath, value_at
from explorer.core.text import words
from explorer.spec import values
from explorer.spec.schemas import schema_at, types_of

LONGEST_PAGE = 100
UNCAPPED_PAGE = 20  # servers cap sizes without saying so, but hardly below this
USUAL_CAPS = (20, 25, 30, 50)
SHORTEST_DEFAULT_PAGE = 10
MAX_TRIED = 5
MAX_READINGS = 3
MAX_DEPTH = 3

_SIZE = re.compile(r"limit|(page)?size|perpage|pagelimit|max(results|items)|top|take")
_OFFSET = re.compile(r"(page)?offset|skip")
_PAGE = re.compile(r"page(number|num|no|index)?")
_CURSOR = re.compile(r"(page|next)?(cursor|token)|(page|starting)?after|continuation(token)?|marker")
_TOTAL = re.compile(r"x?(pagination)?total(count|items|records|results|elements|entries|objects|rows|size)?")
_PAGE_COUNT = re.compile(r"x?(pagination)?(totalpages|pagecount|pages|numpages)")
_HAS_MORE = re.compile(r"has(more|next|nextpage)")
_NEXT = re.compile(
    r"(x|odata)?(next(page)?(cursor|token|url|uri|link|href)?|(links?)next(href)?|(end)?cursor|continuation(token)?)"
)
_INEXACT = re.compile(r"estimat|approximat|(this|current|the) page|returned|deprecated", re.I)
_UNFILTERED = re.compile(r"unfiltered|(before|without|regardless of|ignoring) (any |the )?filter", re.I)

Look = Callable[[dict[Field, Any]], Awaitable[Sample | None]]
Entries = Callable[[Sample | None], list[Any]]


def spelling(name: str) -> str:
    """The same for `page_size`, `pageSize` and `page[size]`."""
    return "".join(words(name))


def list_inputs(lister: Recipe) -> list[Field]:
    return [f for f in lister.fields if f.place in ("query", "body") and "object" not in types_of(f.schema)]


def named_paging(lister: Recipe) -> Paging:
    def named(pattern: re.Pattern[str]) -> Field | None:
        spelt = {field: (spelling(field.name), spelling(field.label)) for field in list_inputs(lister)}
        found = [f for f, names in spelt.items() if any(map(pattern.fullmatch, names)) and "enum" not in f.schema]
        # `size` may be a field of the entries, so any other name goes first.
        return min(found, key=lambda field: field.name == "size", default=None)

    paging = Paging(named(_SIZE), named(_OFFSET), named(_PAGE), named(_CURSOR))
    if paging.page and "string" in types_of(paging.page.schema):
        paging.page, paging.cursor = None, paging.cursor or paging.page
    if paging.size and paging.size.name == "size" and len(paging.inputs) == 1:
        paging.size = None
    paging.cursor_is_key = bool(paging.cursor and spelling(paging.cursor.name) == "startingafter")
    _set_lengths(paging)
    return paging


async def try_paging(lister: Recipe, paging: Paging, look: Look, whole: Sample) -> None:
    """`whole` is the first page at its longest."""

    def entries(answer: Sample | None) -> list[Any]:
        return (value_at(answer.data, lister.entries_path) if answer else None) or []

    every = entries(whole)
    if len(every) > 2:
        await _try_numbers(lister, paging, look, entries)
    if paging.page:
        paging.first_page = await _first_page(paging, look, entries)
    short = await look(paging.sized(max(paging.shortest, min(2, len(every) - 1))) | paging.numbered(0))
    paging.is_stable = bool(short) and entries(short) == every[: len(entries(short))]
    if not paging.is_stable:  # a sort that is applied after paging is the probes' business
        again = await look(paging.sized(paging.longest) | paging.numbered(0))
        paging.is_stable = [e for e in entries(again) if e in every] == [e for e in every if e in entries(again)]
    _note_details(lister, paging, short or whole, len(entries(short or whole)), len(every))


async def _try_numbers(lister: Recipe, paging: Paging, look: Look, entries: Entries) -> None:
    async def undisturbed(*asked: dict[Field, Any]) -> tuple[list[Any], list[list[Any]]]:
        """The whole list and the pages asked for. An entry that comes or goes between them would shift a page."""
        for _ in range(MAX_READINGS):
            before = entries(await look(paging.sized(paging.longest)))
            pages = [entries(await look(each)) for each in asked]
            if before == entries(await look(paging.sized(paging.longest))) and len(before) > 2:
                return before, pages
        return [], []

    numbers = [f for f in list_inputs(lister) if "integer" in types_of(f.schema) and "enum" not in f.schema]
    unnamed = [f for f in numbers if f not in paging.inputs and not f.source][:MAX_TRIED]
    for field in unnamed if not paging.size else ():
        listed, pages = await undisturbed({field: 1}, {field: 2})
        if pages in ([listed[:1], listed[:2]], [listed[:2], listed[:3]]):  # one too many is for the probes to find
            paging.size = field
            _set_lengths(paging)
            break
    for field in [f for f in unnamed if f is not paging.size] if len(paging.inputs) == 1 and paging.size else ():
        listed, pages = await undisturbed(*({**paging.sized(2), field: number} for number in (1, 2)))
        if pages[:1] == [listed[1:3]]:
            paging.offset = field
        elif pages[:1] == [listed[2:4]] or pages == [listed[:2], listed[2:4]]:
            paging.page = field


def _set_lengths(paging: Paging) -> None:
    low, high = values.bounds(paging.size.schema) if paging.size else (None, None)
    usual = SHORTEST_DEFAULT_PAGE if paging.inputs and not paging.size else UNCAPPED_PAGE
    paging.shortest, paging.longest = max(int(low or 1), 1), min(int(high or usual), LONGEST_PAGE)
    paging.caps = tuple(cap for cap in USUAL_CAPS if cap < paging.longest)


async def _first_page(paging: Paging, look: Look, entries: Entries) -> int:
    """An API that counts from 1 refuses page 0, or takes it for page 1 or for no paging at all."""
    assert paging.page
    schema = paging.page.schema
    if stated := re.search(r"\b(0|zero|1|one)[- ](?:based|indexed)", schema.get("description", ""), re.I):
        return int(stated[1].lower() in ("1", "one"))
    if schema.get("default") in (0, 1) or schema.get("minimum") == 1:
        return int(schema.get("default") != 0)
    zero, one = [entries(await look({**paging.sized(paging.shortest), paging.page: number})) for number in (0, 1)]
    return int(not zero or zero[:1] == one[:1])


def _note_details(lister: Recipe, paging: Paging, page: Sample, shown: int, known: int) -> None:
    headers = [Detail(name, int(text) if text.isdecimal() else text) for name, text in page.headers.items()]
    details = [*_body_details(page.data, ()), *headers]
    numbers = [detail for detail in details if type(detail.value) is int]
    paging.total = _total(lister, paging, numbers, shown, known)
    paging.page_count = next((d for d in numbers if _is_called(d, _PAGE_COUNT)), None)
    paging.has_more = next((d for d in details if isinstance(d.value, bool) and _is_called(d, _HAS_MORE)), None)
    pointers = [d for d in details if isinstance(d.value, str | None) and _is_called(d, _NEXT)]
    pointers.sort(key=lambda detail: (not detail.value, "next" not in detail.read("").lower()))
    links = [d for d in pointers if is_link(d.value) or "?" in (d.value or "") or not paging.cursor]
    links += [d for d in headers if d.name == "link" and 'rel="next"' in d.value]
    paging.next_link = max(links, key=lambda detail: bool(detail.value), default=None)
    last_segment = lister.operation.path.rstrip("/").rpartition("/")[2]
    link = str(paging.next_link.value) if paging.next_link else ""
    paging.link_keeps_the_path = bool(re.search(rf"{re.escape(last_segment)}/?\?", link))
    paging.next_cursor = next((d for d in pointers if d not in links), None)
    if paging.total:
        said = schema_at(lister.operation.success_schema or {}, paging.total.path).get("description", "")
        has_second_count = any(re.search("filtered|match", detail.name, re.I) for detail in numbers)
        paging.total_is_filtered = not (has_second_count or _UNFILTERED.search(said))


def _total(lister: Recipe, paging: Paging, numbers: list[Detail], shown: int, known: int) -> Detail | None:
    """Under any name, a number is the total if it is seen to count what the page leaves out."""
    named = [detail for detail in numbers if _is_called(detail, _TOTAL) and (paging.inputs or detail.name != "total")]
    in_body = [detail for detail in numbers if detail.path]
    seen = [detail for detail in in_body if 1 < shown < known < paging.longest and detail.value == known]
    is_paged_alone = bool(paging.page and not paging.size)
    seen += [detail for detail in in_body if detail.name == "count" and (detail.value > shown or is_paged_alone)]
    response = lister.operation.response_for(lister.answer.status_code)
    declared = {name.lower() for name in response.headers} if response else set()
    for total in [*sorted(named, key=lambda detail: detail.name == "total"), *seen]:
        said = schema_at(lister.operation.success_schema or {}, total.path).get("description", "") if total.path else ""
        is_meant = bool(total.path) or total.name in declared or "count" in total.name or total.value > shown
        if is_meant and not _INEXACT.search(said):
            return total
    return None


def _is_called(detail: Detail, pattern: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(spelling(name)) for name in (detail.name, " ".join(map(str, detail.path[-3:]))))


def _body_details(body: Any, path: JsonPath) -> Iterator[Detail]:
    for key, value in body.items() if isinstance(body, dict) and len(path) < MAX_DEPTH else ():
        yield Detail(key, value, (*path, key))
        yield from _body_details(value, (*path, key))
