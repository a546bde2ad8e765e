"""The bugs that can be planted in the demo API. Each shows by itself, whichever others are on."""

from __future__ import annotations

from enum import StrEnum
from typing import Self

from explorer.core.errors import InputError
from explorer.core.text import one_line, suggestion


class Bug(StrEnum):
    description: str

    def __new__(cls, name: str, description: str) -> Self:
        bug = str.__new__(cls, name)
        bug._value_ = name
        bug.description = description
        return bug

    MISSING_BOOK = "missing-book", "Reading a missing book answers 500 instead of 404"
    OPEN_DELETE = "open-delete", "Anyone can delete a book, without a token"
    INVALID_EMAIL = "invalid-email", "A member can be registered with an invalid e-mail address"
    ZERO_COPIES = "zero-copies", "A book stocked with zero copies can be borrowed"
    COPIES_LIMIT = "copies-limit", "A new book may have one copy more than the maximum"
    TITLE_LIMIT = "title-limit", "A book cannot be renamed to a title of the maximum length"
    LAST_COPY_RACE = "last-copy-race", "Simultaneous loans can all take the last copy"
    DUPLICATE_ISBN = "duplicate-isbn", "Two books can have one ISBN"
    FOREIGN_RETURN = "foreign-return", "A member can return another member's loan"
    ORPHANED_LOANS = "orphaned-loans", "A book on loan can be deleted, which orphans its loans"
    DUE_BEFORE_START = "due-before-start", "A loan can be due before it starts"
    LATE_FEE = "late-fee", "The late fee counts from the start of the loan instead of its due date"


CORE = tuple(Bug)[:7]  # those that the demo's checklist catches


def parse_bugs(text: str) -> frozenset[Bug]:
    """The bugs that `text` names: `all`, `none`, or names with commas between them."""
    choices = {"all": set(Bug), "none": set()} | {bug.value: {bug} for bug in Bug}
    usage = f"Give all, none, or some of these with commas between them: {', '.join(Bug)}."
    names = text.lower().replace("_", "-").replace(",", " ").split()
    if not names:
        raise InputError(f"No demo bug is named. {usage}")
    for name in names:
        if name not in choices:
            raise InputError(f"There is no demo bug `{one_line(name)}`.{suggestion(name, choices)} {usage}")
    return frozenset(bug for name in names for bug in choices[name])
