"""The usual names of paging parameters, and of the totals and links that come with a page."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from explorer.client.messages import Response
from explorer.core.json_paths import JsonPath, subscripts
from explorer.core.text import words
from explorer.spec import prose, values
from explorer.spec.model import Operation, Parameter

LONGEST_PAGE = 100
UNCAPPED_PAGE = 20  # servers cap sizes without saying so, but hardly below this
SHORTEST_DEFAULT_PAGE = 10

TOTAL = re.compile(r"x?(pagination)?total(count|items|records|results|elements|entries|objects|rows|size)?")
COUNT = re.compile(r"(item|record|result)?count")  # of the whole list in some APIs, of the page in others
PAGE_COUNT = re.compile(r"x?(pagination)?(totalpages|pagecount|pages|numpages)")
HAS_MORE = re.compile(r"has(more|next|nextpage)")
NEXT = re.compile(
    r"(x|odata)?(next(page)?(cursor|token|url|uri|link|href)?|(links?)next(href)?|(end)?cursor|continuation(token)?)"
)

SEARCHES = frozenset({"q", "query", "search", "keyword", "keywords", "term", "searchterm"})
SORTS = frozenset({"sort", "sortby", "order", "orderby", "ordering", "sortfield", "sortkey"})

_SIZE = re.compile(r"limit|(page)?size|perpage|pagelimit|max(results|items)|top|take")
_OFFSET = re.compile(r"(page)?offset|skip")
_PAGE = re.compile(r"page(number|num|no|index)?")
_CURSOR = re.compile(r"(page|next)?(cursor|token)|(page|starting)?after|continuation(token)?|marker")
_MAX_DEPTH = 3


@dataclass
class Pager:
    """The paging parameters that a list declares."""

    size: Parameter | None
    offset: Parameter | None
    page: Parameter | None
    cursor: Parameter | None
    first_page: int | None  # None until it is known whether pages count from 0 or from 1
    shortest: int
    longest: int  # a page that is shorter than this is the last

    def opening(self) -> dict[str, Any]:
        return self.sized(self.longest) | self.numbered(0)

    def sized(self, size: int | str) -> dict[str, Any]:
        return {self.size.name: size} if self.size else {}

    def numbered(self, index: int) -> dict[str, Any]:
        return {self.page.name: self.first_page + index} if self.page and self.first_page is not None else {}


@dataclass(frozen=True)
class Detail:
    """Something that a response says beside its entries, in the body at `path` or else in a header."""

    name: str
    value: Any
    path: JsonPath = ()

    def read(self, step_id: str) -> str:
        if self.path:
            return step_id + subscripts(self.path)
        header = f"{step_id}.headers[{self.name!r}]"
        return f"int({header})" if isinstance(self.value, int) else header


def spelling(name: str) -> str:
    """The same for `page_size`, `pageSize` and `page[size]`."""
    return "".join(words(name))


def pager_of(operation: Operation) -> Pager:
    def named(pattern: re.Pattern[str]) -> Parameter | None:
        found = [p for p in operation.parameters if p.location == "query" and pattern.fullmatch(spelling(p.name))]
        # `size` may be a field of the entries, so any other name goes first.
        return min((p for p in found if "enum" not in p.schema), key=lambda p: p.name == "size", default=None)

    size, offset, page, cursor = named(_SIZE), named(_OFFSET), named(_PAGE), named(_CURSOR)
    if page and "string" in page.schema.get("type", ""):
        page, cursor = None, cursor or page
    if size and size.name == "size" and not (offset or page or cursor):
        size = None
    low, high = values.bounds(prose.with_stated_limits(size.schema, size.description)) if size else (None, None)
    usual = SHORTEST_DEFAULT_PAGE if not size and (offset or page or cursor) else UNCAPPED_PAGE
    longest = min(int(high or usual), LONGEST_PAGE)
    return Pager(size, offset, page, cursor, _first_page(page) if page else None, max(int(low or 1), 1), longest)


def details(answer: Response, pattern: re.Pattern[str], kind: type) -> list[Detail]:
    """The details whose names match and whose values are of one type."""
    headers = [Detail(name, int(text) if text.isdecimal() else text) for name, text in answer.headers.items()]
    found = [*_body_details(answer.data, ()), *headers]
    return [
        detail
        for detail in found
        if type(detail.value) is kind
        if any(pattern.fullmatch(spelling(name)) for name in (detail.name, " ".join(map(str, detail.path[-3:]))))
    ]


def _body_details(body: Any, path: JsonPath) -> Iterator[Detail]:
    for key, value in body.items() if isinstance(body, dict) and len(path) < _MAX_DEPTH else ():
        yield Detail(key, value, (*path, key))
        yield from _body_details(value, (*path, key))


def _first_page(page: Parameter) -> int | None:
    if stated := re.search(r"\b(0|zero|1|one)[- ](?:based|indexed)", page.description, re.I):
        return int(stated[1].lower() in ("1", "one"))
    if page.schema.get("default") in (0, 1):
        return int(page.schema["default"])
    return 1 if page.schema.get("minimum") == 1 else None
