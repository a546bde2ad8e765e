import pytest
from pydantic import ValidationError

from explorer.core.errors import ScenarioError
from explorer.scenario.fixture import Fixture, Use, expand
from explorer.scenario.model import Scenario

READ = {"id": "a", "request": "GET /a"}
FIXTURES = {
    "book": Fixture(name="book", steps=[{"id": "book", "request": "POST /books", "body": {"n": 1, "m": 2}}]),
    "loan": Fixture(name="loan", given=["book"], steps=[{"id": "loan", "request": "POST /books/${book['id']}/loans"}]),
    "loop": Fixture(name="loop", given=["loop"], steps=[READ]),
}


def expanded(*uses):
    return expand([Use.model_validate(use) for use in uses], FIXTURES)


@pytest.mark.parametrize(
    ("steps", "holds", "message"),
    [
        ([READ, READ], "a", "used twice"),
        ([READ], "b.is_success", "reads `b`"),
        ([READ], "1 == 2", "reads no step"),
        ([READ | {"id": "class"}], "a", "cannot name"),
        ([READ | {"id": "len"}], "len(len) == 1", "hides a function"),
        ([READ | {"request": "GET http://127.0.0.1/a"}], "a", "not a method and a path"),
        ([READ | {"request": "GET /${a['id']}"}], "a", "reads `a`"),
        ([READ | {"request": "${m}"}], "a", "not a method and a path"),
        ([READ | {"request": "${m} /a"}], "a", "reads `m`"),
        ([READ | {"each": "a"}], "a", "`each` of step `a` reads `a`"),
        ([READ | {"each": "[1]", "times": 2}], "a", "only one of `each` and `times`"),
        ([READ | {"follow": "a['next']"}], "a", "lists the pages so far"),
        ([READ | {"request": "POST /a", "follow": "a[-1]['next']"}], "a", "single read"),
        ([READ | {"undo": "${'DELETE'} /a"}], "a", "must name its method"),
        ([READ | {"files": {"f": {"size": 10**9}}}], "a", "number of bytes up to"),
        ([READ | {"request": "GET /${a"}], "a", "not a closed expression"),
        ([READ | {"body": {}, "text": ""}], "a", "only one of"),
        ([READ | {"request": "POST /a", "until": "a.is_success"}], "a", "single read"),
        ([READ | {"together": True}, {"id": "b", "request": "GET /${a['id']}", "together": True}], "a", "reads `a`"),
    ],
)
def test_malformed_scenarios(steps, holds, message):
    with pytest.raises(ValidationError, match=message):
        Scenario(title="Rule", steps=steps, expect=[{"says": "So", "holds": holds}])


def test_a_need_is_made_once_first_and_as_customised():
    book, loan = expanded("loan", {"use": "book", "as": "bob", "with": {"n": 5}})
    assert (book.actor, book.body, loan.id) == ("bob", {"n": 5, "m": 2}, "loan")


def test_a_second_instance_can_use_another_need():
    steps = expanded("loan", {"use": "loan", "id": "late", "using": {"book": "rare"}}, {"use": "book", "id": "rare"})
    assert [step.id for step in steps] == ["book", "loan", "rare", "late"]
    assert steps[-1].path == "/books/${rare['id']}/loans"


@pytest.mark.parametrize(("name", "message"), [("loop", "needs itself"), ("shelf", "no fixture `shelf`")])
def test_unusable_fixtures(name, message):
    with pytest.raises(ScenarioError, match=message):
        expanded(name)
