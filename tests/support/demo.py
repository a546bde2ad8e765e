"""The scenario that catches each bug of the demo API."""

from functools import cache
from pathlib import Path

from explorer.demo.bugs import Bug
from explorer.demo.kit import SCENARIOS_FILE, read_scenarios

MORE_SCENARIOS_FILE = Path(__file__).parents[1] / "demo" / "more_scenarios.yaml"

ITEM_FOR = {
    Bug.MISSING_BOOK: "Reading a book that does not exist answers 404",
    Bug.OPEN_DELETE: "Only the librarian can delete a book",
    Bug.INVALID_EMAIL: "A member cannot be registered with an invalid e-mail address",
    Bug.ZERO_COPIES: "A book with zero copies cannot be borrowed",
    Bug.COPIES_LIMIT: "A new book can have at most 100 copies",
    Bug.TITLE_LIMIT: "A book can be renamed to a title of up to 120 characters",
    Bug.LAST_COPY_RACE: "Simultaneous loans cannot share the last copy",
    Bug.DUPLICATE_ISBN: "No two books have the same ISBN",
    Bug.FOREIGN_RETURN: "A member cannot return another member's loan",
    Bug.ORPHANED_LOANS: "A book with open loans cannot be deleted",
    Bug.DUE_BEFORE_START: "A loan cannot be due before it starts",
    Bug.LATE_FEE: "The late fee is 25 cents for each day after the due date",
}


@cache
def _scenarios():
    return read_scenarios(SCENARIOS_FILE, MORE_SCENARIOS_FILE)


def scenario_for(bug):
    """A scenario that is violated exactly when `bug` is on."""
    (scenario,) = _scenarios()[ITEM_FOR[bug]]
    return scenario
