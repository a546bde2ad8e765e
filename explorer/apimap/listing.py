"""How a list is paged, filtered and sorted, and the rows of ours by which that can be judged."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from explorer.core.json_paths import JsonPath, subscripts
from explorer.scenario.model import Step

if TYPE_CHECKING:
    from explorer.apimap.model import Field

Test = Literal["equals", "contains", "at least", "at most"]


@dataclass(frozen=True)
class Detail:
    """Something that a page says beside its entries, in the body at `path` or else in a header."""

    name: str
    value: Any
    path: JsonPath = ()

    def read(self, step_id: str) -> str:
        if self.path:
            return step_id + subscripts(self.path)
        header = f"{step_id}.headers[{self.name!r}]"
        return f"int({header})" if isinstance(self.value, int) else header


@dataclass
class Paging:
    size: Field | None = None
    offset: Field | None = None
    page: Field | None = None
    cursor: Field | None = None
    first_page: int = 1
    shortest: int = 1
    longest: int = 20  # a page that is shorter than this is the last
    caps: tuple[int, ...] = ()  # shorter lengths at which the server may cut a page without saying so
    is_stable: bool = True  # two reads give one order
    total: Detail | None = None
    total_is_filtered: bool = True
    page_count: Detail | None = None
    has_more: Detail | None = None
    next_link: Detail | None = None
    link_keeps_the_path: bool = False
    next_cursor: Detail | None = None
    cursor_is_key: bool = False  # the cursor is the key of the entry before the page

    @property
    def inputs(self) -> list[Field]:
        return [each for each in (self.size, self.offset, self.page, self.cursor) if each]

    def sized(self, size: int | str) -> dict[Field, Any]:
        return {self.size: size} if self.size else {}

    def numbered(self, index: int) -> dict[Field, Any]:
        return {self.page: self.first_page + index} if self.page else {}


@dataclass(eq=False)
class Row:
    """One record of ours. `values` are templates for its fields, and `entry` is how the list showed it."""

    name: str
    setup: list[Step]
    key: str  # the expression for its key, as text
    values: dict[JsonPath, Any]
    entry: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Filter:
    """`misses` are values that it is meant to know, for where none of our rows has them."""

    input: Field
    path: JsonPath  # of the field in an entry
    test: Test = "equals"
    misses: list[Any] = field(default_factory=list)
    miss_setup: list[Step] = field(default_factory=list)
    is_inclusive: bool = False
    ignores_case: bool = False
    finds_parts: bool = False
    may_widen: bool = False  # some value may add entries instead, so only the `misses` exclude any
    is_generated: bool = False  # every list declares it alike, so this one may not mean it


@dataclass(frozen=True, eq=False)
class Sort:
    inputs: dict[Field, Any]
    path: JsonPath
    kind: Literal["number", "amount", "time", "text"] | None  # None where no order can be judged
    descends: bool | None = None  # None where either direction may be meant
    because: str = ""


@dataclass
class Listing:
    actor: str
    label: str
    parents: list[Step]
    paging: Paging
    key: JsonPath = ()  # of what tells entries apart
    rows: list[Row] = field(default_factory=list)
    filled: int = 0  # the entries that `parents` bring about, where the list has no rows
    may_omit_entries: bool = False  # an empty page may have no list at all
    shows_rows: bool = False  # ours are in it, though perhaps on a later page
    owes_rows: bool = False  # nothing suggests that it holds back a new record
    lag: float = 0
    filters: list[Filter] = field(default_factory=list)
    sorts: list[Sort] = field(default_factory=list)
    by_age: Literal["newest", "oldest"] | None = None
    by_age_because: str = ""
    is_against_age: bool = False  # our rows came in the other order, which a coarse clock may explain
