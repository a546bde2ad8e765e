"""Set-up that several tests share, in a folder that people edit."""

import re
from itertools import count
from pathlib import Path

import pytest

from explorer.config.settings import Config
from explorer.export.suite import Suite
from tests.support.exported import finding_for, run_exported
from tests.support.servers import Api

TESTS = Path("tests/regression")
SHELF = {"id": "shelf", "request": "POST /shelves", "body": {"size": 1}, "undo": "DELETE /shelves/${shelf['id']}"}
BOOK = {"id": "book", "request": "POST /shelves/${shelf['id']}/books"}
LOCK = {"id": "lock", "request": "POST /shelves/${shelf['id']}/lock"}


def finding(title, *setup, **fields):
    read = {"id": "read", "request": f"GET /{title}/${{{setup[-1]['id']}['id']}}"}
    scenario = {"title": title, "setup": setup, "steps": [read], "expect": [{"says": "", "holds": "read.is_success"}]}
    return finding_for(scenario, **fields)


@pytest.fixture
def api():
    numbers = count(1)
    lines = ["POST /shelves", "POST /shelves/{id}/{part}", "GET /{test}/{id}", "DELETE /shelves/{id}"]
    with Api({line: lambda _: (200, {"id": next(numbers)}) for line in lines}) as api:
        yield api


@pytest.fixture
def suite(api):
    return Suite(TESTS, Config(url=api.url))


def shared():
    return re.findall(r"(?m)^def (\w+)", (TESTS / "conftest.py").read_text())


def passes():
    results = run_exported(TESTS.resolve())
    return set(results.outcomes.values()) == {"passed"} or pytest.fail(results.output)


def test_a_step_is_written_once_and_goes_with_the_last_test_that_needs_it(suite):
    other = finding("other", SHELF | {"body": {"size": 2}}, BOOK)
    suite.save_all([finding("one", SHELF), finding("two", SHELF, BOOK), other])
    assert shared() == ["shelf", "book", "shelf_2", "book_2"]
    assert passes()
    suite.remove(other)
    assert shared() == ["shelf", "book"]


def test_set_up_keeps_its_order_and_is_sent_anew_for_each_round(suite, api):
    suite.save(finding("one", SHELF, LOCK, BOOK, seen=9, rounds=10))
    assert passes()
    assert api.sent()[:10] == [
        *("POST /shelves", "POST /shelves/1/lock", "POST /shelves/1/books", "GET /one/3", "DELETE /shelves/1"),
        *("POST /shelves", "POST /shelves/6/lock", "POST /shelves/6/books", "GET /one/8", "DELETE /shelves/6"),
    ]


def test_an_edited_fixture_serves_later_tests_too_and_its_file_stays_as_it_is(suite, api):
    suite.save(finding("one", SHELF))
    conftest = TESTS / "conftest.py"
    conftest.write_text(edited := conftest.read_text().replace('"size": 1', '"size": 7'))
    suite.save(finding("two", SHELF, BOOK))
    assert passes()
    assert conftest.read_text() == edited
    assert [request.json for request in api.requests if request.path == "/shelves"] == [{"size": 7}] * 2


def test_a_fixture_of_the_project_is_not_hidden(suite):
    TESTS.mkdir(parents=True)
    Path("pytest.ini").touch()
    (TESTS.parent / "conftest.py").write_text("import pytest\n\n@pytest.fixture\ndef shelf():\n    return 'mine'\n")
    (TESTS / "test_own.py").write_text("def test_own(shelf):\n    assert shelf == 'mine'\n")
    suite.save(finding("one", SHELF))
    assert passes()
