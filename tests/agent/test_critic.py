from pathlib import Path

from explorer.demo.bugs import Bug
from tests.support.commands import explorer, explorer_json, with_model
from tests.support.fake_messages import FakeMessages, calls, last_results, says
from tests.support.tool_calls import BOOK, missing_book

PATH = "/books/${book['id']}"
REFUSED_PATCH = (
    "check",
    {
        "title": "A member must not rename a book",
        "given": ["book"],
        "steps": [{"id": "patch", "request": f"PATCH {PATH}", "body": {"title": "New"}, "status": 403}],
    },
)


def explore(*turns, options=()):
    with FakeMessages(turns) as fake:
        explorer("--no-probes", *with_model(fake), *options)
    assert fake.rejected == []
    return fake


def strengthening(holds):
    after = {"id": "after", "request": f"GET {PATH}"}
    return calls(("review", {"strengthen": [{"claim": "W1", "after": [after], "expect": [holds]}]}))


def test_it_groups_and_doubts_but_cannot_reject(library):
    library(Bug.MISSING_BOOK)
    claims = [missing_book(steps=[{"request": f"GET /books/{n}87654321", "status": 404}]) for n in (7, 8, 9)]
    review = {"same_cause": [["F-3", "F-2"]], "doubts": [{"finding": "F-1", "reason": "Unclear"}], "withdraw": ["F-1"]}
    explore(calls(*claims), says("Done."), calls(("review", review)))

    rows = [(row["id"], row["status"], row["same_as"], row["doubt"]) for row in explorer_json("findings")]
    assert rows == [("F-3", "open", None, ""), ("F-2", "open", "F-3", ""), ("F-1", "open", None, "Unclear")]
    assert "Unclear" in explorer("show", "F-1").stdout


def test_a_stronger_claim_that_holds_is_exported_with_the_passing_suite(library):
    library()
    fake = explore(calls(BOOK, REFUSED_PATCH), says("Done."), strengthening("after['title'] == book['title']"))
    assert len(fake.requests) == 3
    explorer("export", "--passing")
    assert any("after.json()" in path.read_text() for path in Path("tests/regression").glob("test_*.py"))


def test_it_sees_a_stronger_claim_that_fails_and_may_take_that_back(library):
    library()
    turns = [calls(BOOK, REFUSED_PATCH), says("Done."), strengthening("after['title'] == 'New'")]
    fake = explore(*turns, calls(("review", {"withdraw": ["F-1"]})))
    assert "filed as F-1" in str(last_results(fake.requests[3]))
    assert explorer_json("findings") == []


def test_it_has_its_turn_within_the_budget_and_its_own_model(library):
    library(Bug.MISSING_BOOK)
    with FakeMessages([says("Nothing to add.")]) as judge:
        Path("explorer.toml").write_text(
            f'url = "${{EXPLORER_BASE_URL}}"\n[models]\njudgment = {{ name = "wise", url = "{judge.url}" }}'
        )
        fake = explore(*[calls(missing_book())] * 9, options=("--turns", 5))
    assert (len(fake.requests), [request["model"] for request in judge.requests]) == (4, ["wise"])


def test_it_sees_what_was_sent_and_what_was_read_back(library):
    library()
    rename = {"id": "patch", "as": "librarian", "request": f"PATCH {PATH}", "body": {"title": "Renamed"}}
    steps = [rename, {"id": "after", "request": f"GET {PATH}"}]
    wrong = {"title": "A title must stay", "given": ["book"], "steps": steps, "expect": ["after['title'] == 'Old'"]}
    case = str(explore(calls(BOOK, ("check", wrong)), says("Done.")).requests[2]["messages"])
    assert 'patch sent {"title":"Renamed"}' in case
    assert "after: alice GET /books/" in case
