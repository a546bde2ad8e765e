import asyncio
import shutil
from contextlib import closing

import pytest

from explorer.config import file as config_file
from explorer.demo.bugs import Bug
from explorer.records.model import Session
from explorer.session.audit import Audit, Task
from explorer.session.hosted import HostedAudit
from explorer.store.store import Store
from tests.support.commands import explorer, explorer_json
from tests.support.tool_calls import BOOK, NEW_BOOK, missing_book


def hosted_session(model, *calls, **changes):
    """Stores a session whose findings come from these tool calls, with `changes` to its record."""

    async def run(store):
        audit = HostedAudit(lambda task: Audit(config_file.load(None, {"model": "none"}), task, store), Task(), 60)
        audit.guest = model
        for call in [("start", {}), *calls]:
            assert not (await audit.call(*call)).is_error
        await audit.close()

    with closing(Store()) as store:
        asyncio.run(run(store))
        store.save_session(Session.model_validate(dict(store.session()) | changes))
    shutil.rmtree("explorer-checks", ignore_errors=True)  # or the next session would find the same by them


def refused_member(title, email):
    step = {"as": "librarian", "request": "POST /members", "body": {"name": "Ann", "email": email}, "status": "4xx"}
    return "check", {"title": title, "steps": [step]}


def refused_book(title, **changes):
    step = {"as": "librarian", "request": "POST /books", "body": NEW_BOOK | changes, "status": "4xx"}
    return "check", {"title": title, "steps": [step]}


OPEN_DELETE = (
    "check",
    {
        "title": "A member must not delete a book, " + "whatever its state " * 9,
        "given": ["book"],
        "steps": [{"as": "alice", "request": "DELETE /books/${book['id']}", "status": 403}],
    },
)


@pytest.fixture(autouse=True)
def api(library):
    return library(Bug.MISSING_BOOK, Bug.INVALID_EMAIL, Bug.OPEN_DELETE, Bug.COPIES_LIMIT)


def test_repeats_are_grouped_and_rejections_count_apart():
    hosted_session("mcp:a", missing_book(), BOOK, OPEN_DELETE)
    hosted_session("mcp:a", missing_book(title="Unknown books must be reported as such"))
    hosted_session("mcp:b", missing_book(), refused_book("A book must have at most 100 copies", copies=101))
    explorer("reject", "F-5", "--reason", "intended")

    compared = explorer_json("compare", "S-1", "2", "S-3", "S-1")

    figures = ("sessions", "distinct", "unique", "findings", "rejected", "turns", "tokens", "cost")
    assert [[group[name] for name in figures] for group in compared["groups"]] == [
        [["S-1", "S-2"], 2, 1, 1.5, 0, None, None, None],
        [["S-3"], 1, 0, 1, 1, None, None, None],
    ]
    assert [(bug["findings"], bug["found"], bug["rejected"], bug["exact"]) for bug in compared["bugs"]] == [
        (["F-1", "F-3", "F-4"], [2, 1], [0, 0], True),
        (["F-2"], [1, 0], [0, 0], True),
        (["F-5"], [0, 0], [0, 1], True),
    ]
    assert compared["warnings"] == []
    lines = explorer("compare", 1, 2, 3).stdout.splitlines()
    assert max(map(len, lines)) == 100
    assert lines[1].split() == ["A", "explore", "mcp:a", "2", "2", "1", "1.5", "0.0", *["unknown"] * 3]
    only = next(index for index, line in enumerate(lines) if line.startswith("Found only by A (1)"))
    assert lines[only + 1].split()[-2:] == ["1/2", "-"]


def test_one_bug_in_other_words_and_data_is_matched_and_marked():
    hosted_session("mcp:a", refused_member("An invalid e-mail address must be refused", "${unique()}"))
    name, check = refused_member("The email must hold an @", "x ${letters(9)}")
    control = {
        "as": "librarian",
        "request": "POST /members",
        "body": {"name": "Bo", "email": "${unique()}@example.com"},
    }
    hosted_session("mcp:b", (name, check | {"setup": [control]}))
    assert [(bug["found"], bug["exact"]) for bug in explorer_json("compare", 1, 2)["bugs"]] == [([1, 1], False)]
    assert "\n~ F-1" in explorer("compare", 1, 2).stdout


@pytest.mark.parametrize(
    "other",
    [
        [refused_book("The author must have a surname", author="Cher")],
        [refused_book("Nonsense must be refused", copies=101, author="Bo")],
        [refused_book("Copies must be few", copies=101, author="Bo"), refused_book("Copies must be even", copies=7)],
    ],
    ids=["another field", "no field named", "two candidates"],
)
def test_doubtful_likeness_is_no_match(other):
    hosted_session("mcp:a", refused_book("A book must have at most 100 copies", copies=101))
    hosted_session("mcp:b", *other)
    bugs = explorer_json("compare", 1, 2)["bugs"]
    assert sorted(bug["found"] for bug in bugs) == [*[[0, 1]] * len(other), [1, 0]]


def test_a_repeat_is_not_matched_with_a_bad_value_of_the_same_field(library):
    library(Bug.DUPLICATE_ISBN)
    name, check = refused_book("An ISBN must be unique", isbn="${book['isbn']}")
    hosted_session("mcp:a", BOOK, (name, check | {"given": ["book"]}))
    hosted_session("mcp:b", refused_book("An ISBN must have a right check digit"))
    assert sorted(bug["found"] for bug in explorer_json("compare", 1, 2)["bugs"]) == [[0, 1], [1, 0]]


def test_spending_is_a_mean_and_unknown_if_any_run_is():
    hosted_session("m", hosted=False, spent={"turns": 2, "usage": {"input": 900, "output": 100}, "cost": 0.5})
    hosted_session("m", hosted=False, spent={"turns": 5, "usage": {"cache_read": 2000}, "cost": 1.5})
    hosted_session("m", hosted=False, spent={"turns": 2, "cost": None})
    assert explorer("compare", 1, 2).stdout.splitlines()[1].split()[-3:] == ["3.5", "1,500", "$1.00"]
    assert explorer("compare", 1, 2, 3).stdout.splitlines()[1].split()[-3:] == ["3.0", "1,000", "unknown"]


def test_unlike_sessions_are_warned_of_and_bad_names_refused():
    hosted_session("m")
    hosted_session("m", api="Another API", ending="stopped", probes=True)
    warnings = explorer("compare", 1, 2).stderr
    assert all(words in warnings for words in ("different APIs", "Another API (S-2)", "Cut short", "probes ran"))
    assert "two or more" in explorer("compare", 1, "S-1").stderr
    assert "no session S-9" in explorer("compare", 1, "S-9").stderr
