import json
import shutil
from pathlib import Path

from explorer.demo.bugs import Bug
from explorer.session.review import Review
from explorer.store.store import Store
from tests.support.commands import explorer, explorer_json, with_model
from tests.support.fake_messages import FakeMessages, calls, refuses, says
from tests.support.tool_calls import BOOK, book_is_readable, missing_book

TWO_ITEMS = "## Books\n- Unknown books give 404\n  - even large ids\n- Books can be read\n"
BOTH_TESTED = calls(BOOK, missing_book(item=1), book_is_readable(item=2))


def follow(checklist, turns):
    Path("plan.md").write_text(checklist)
    with FakeMessages(turns) as fake:
        result = explorer("--checklist", "plan.md", *with_model(fake))
    assert fake.rejected == []
    return result, fake


def statuses():
    return [str(item.status) for item in Review.open(Store()).items()]


def test_each_status_comes_from_runs(library):
    library(Bug.MISSING_BOOK)
    failing_setup = book_is_readable(item=3, setup=[{"request": "GET /nowhere"}])
    skips = [("skip", {"item": number, "reason": "No mail server"}) for number in (1, 4)]
    first = calls(BOOK, missing_book(item=1), book_is_readable(item=2), failing_setup, *skips)
    result, fake = follow(TWO_ITEMS + "- Blocked\n- Skipped\n- Forgotten\n", [first, *[says("All items hold.")] * 5])

    assert statuses() == ["violated", "held", "blocked", "skipped", "not reached"]
    assert "No mail server" in result.stdout
    assert len(fake.requests) == 5, "a turn of work, two nudges and their last answer, then the critic"
    assert "Books\\n1. Unknown books give 404\\n   - even large ids" in json.dumps(fake.requests[0]["messages"])


def test_an_unchanged_item_runs_again_without_a_model_even_on_a_new_port(library):
    library()
    assert follow(TWO_ITEMS, [BOTH_TESTED])[0].exit_code == 0

    library(Bug.MISSING_BOOK)
    result, fake = follow(TWO_ITEMS.replace("- ", "* "), [])
    assert (result.exit_code, fake.requests, statuses()) == (1, [], ["violated", "held"])


def test_only_a_changed_item_goes_to_the_model(library):
    library()
    follow(TWO_ITEMS, [BOTH_TESTED])
    changed = TWO_ITEMS.replace("even large ids", "even negative ids")
    _, fake = follow(changed, [])

    briefing = json.dumps(fake.requests[0]["messages"])
    assert "1. Unknown books" in briefing
    assert "2. Books can be read" not in briefing
    assert explorer("--checklist", "plan.md", "--model", "none").exit_code == 3


def test_a_withdrawn_finding_neither_counts_nor_is_kept(library):
    library(Bug.MISSING_BOOK)
    withdrawal = calls(("withdraw", {"findings": "F-1", "reason": "My mistake"}))
    result, _ = follow("- Unknown books give 404", [calls(missing_book(item=1)), withdrawal])
    assert (result.exit_code, explorer_json("findings"), statuses()) == (3, [], ["not reached"])

    explorer("--checklist", "plan.md", "--model", "none")
    assert statuses() == ["not reached"]


def test_withdrawing_a_duplicate_leaves_its_item_violated(library):
    library(Bug.MISSING_BOOK)
    again = missing_book(item=2, steps=[{"request": "GET /books/887654321", "status": 404}])
    withdrawal = calls(("withdraw", {"findings": "F-2", "reason": "One cause", "same_as": "F-1"}))
    follow(TWO_ITEMS, [calls(missing_book(item=1), again), withdrawal])
    assert [(item.status, item.findings) for item in Review.open(Store()).items()] == [("violated", ["F-1"])] * 2


def test_a_refusal_leaves_items_not_tested(library):
    library()
    result, _ = follow(TWO_ITEMS, [refuses()])
    assert (result.exit_code, statuses()) == (3, ["blocked", "blocked"])
    assert "not tested: the model refused" in result.stdout


def test_an_item_with_an_untested_part_does_not_count_as_held(library):
    library()
    blocked = book_is_readable(item=1, setup=[{"request": "GET /nowhere"}])
    part = ("skip", {"item": 2, "part": "Also on loan", "reason": "No loan can be made"})
    first = calls(BOOK, missing_book(item=1), blocked, book_is_readable(item=2), part)
    result, _ = follow(TWO_ITEMS, [first])
    assert (result.exit_code, statuses()) == (3, ["blocked", "skipped"])
    assert "only 1 of 2 parts tested. Not tested: Also on loan (No loan can be made)" in result.stdout


def test_a_blocked_part_that_is_sent_again_settles_its_item(library):
    library()
    blocked = book_is_readable(item=1, title="Mended later", setup=[{"request": "GET /nowhere"}])
    mended = ("resend", {"claim": "C2", "changes": {"setup": [], "title": "Mended"}})
    follow("- Books", [calls(BOOK, missing_book(item=1), blocked), calls(mended)])
    assert statuses() == ["held"]


def test_a_clean_clone_runs_a_checklist_from_its_kept_files(library):
    library()
    follow(TWO_ITEMS, [BOTH_TESTED])
    shutil.rmtree("sessions")

    library(Bug.MISSING_BOOK)
    assert explorer("--checklist", "plan.md", "--model", "none").exit_code == 1
    assert statuses() == ["violated", "held"]
    assert [path.name for path in Path("explorer-checks").iterdir()] == ["books.yaml"]
