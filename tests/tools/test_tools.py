import asyncio
import json

import httpx
import pytest

from explorer.config.file import load
from explorer.demo.bugs import Bug
from explorer.demo.kit import variables
from explorer.demo.server import serving
from explorer.tools.agenda import Agenda
from explorer.tools.results import brief_body
from explorer.tools.toolbox import Toolbox
from explorer.verify.examiner import Examiner
from tests.support.live import description_of, open_runner
from tests.support.tool_calls import BOOK, NEW_BOOK, book_is_readable, missing_book

BORROW = {"request": "POST /loans", "body": {"book_id": "${book['id']}"}}


@pytest.fixture(scope="module")
def shared_url():
    with serving([]) as url:
        yield url


@pytest.fixture
def sound(shared_url, monkeypatch):
    """The URL of a library without bugs. Tests share it, since each makes its own data."""
    for name, value in variables(shared_url).items():
        monkeypatch.setenv(name, value)
    return shared_url


def use(url, *calls):
    """The output of the last call, and the findings."""

    async def run():
        async with open_runner(load(None), description_of(httpx.get(f"{url}/openapi.json").json())) as runner:
            toolbox = Toolbox(Examiner(runner), Agenda(runner.context.journal))
            outputs = [await toolbox.call(*call) for call in calls]
            return outputs[-1], toolbox.journal.findings()

    return asyncio.run(run())


def test_a_held_claim_costs_one_line_and_its_responses_can_be_shown(sound):
    assert use(sound, BOOK, book_is_readable())[0].text == "C1 held (200): A book must be readable"
    assert '"author":"Anonymous"' in use(sound, BOOK, book_is_readable(), ("send", {"show": "C1"}))[0].text


def test_the_responses_behind_a_finding_can_be_shown(library):
    step = {"as": "librarian", "request": "POST /books", "body": NEW_BOOK | {"copies": 101}, "status": "4xx"}
    check = ("check", {"title": "101 copies must be refused", "steps": [step]})
    output, _ = use(library(Bug.COPIES_LIMIT), check, ("send", {"show": "F-1"}))
    answered, sent = output.text.splitlines()[1:]
    assert "POST /books -> 201" in answered
    assert '"copies":101' in sent


def test_the_last_step_stands_for_a_fixture_whatever_its_id(sound):
    stocked = {"id": "first", "as": "librarian", "request": "POST /books", "body": NEW_BOOK}
    given = [{"use": "stock", "with": {"copies": 7}}, {"use": "stock", "id": "second", "with": {"copies": 8}}]
    check = {"title": "Copies must be kept", "given": given, "steps": [{"request": "GET /books/${first['id']}"}]}
    check["expect"] = ["(first['copies'], second['copies']) == (7, 8)"]
    output, _ = use(sound, ("fixture", {"name": "stock", "steps": [stocked]}), ("check", check))
    assert output.text == "C1 held (200): Copies must be kept"


def test_each_variation_is_its_own_claim_with_a_control(library):
    cases = [
        {"title": "101 copies must be refused", "set": {"copies": 101}},
        {"title": "A title must be required", "unset": "title", "status": 422},
        {"title": "Members must not add books", "as": "alice", "status": [401, 403]},
        {"title": "Malformed", "unset": ["colour"]},
        {"title": "Zero copies must be stored", "set": {"copies": 0}, "holds": "r['copies'] == 0"},
    ]
    vary = {"as": "librarian", "step": {"request": "POST /books", "body": NEW_BOOK}, "cases": cases}
    output, [finding] = use(library(Bug.COPIES_LIMIT), ("vary", vary))

    verdicts = [line.split()[1].rstrip(",:") for line in output.text.splitlines() if not line.startswith(" ")]
    assert verdicts == ["VIOLATED", "held", "held", "run", "held"]
    assert [(step.id, step.control) for step in finding.scenario.steps] == [("r", False), ("control", True)]


def test_a_stray_key_costs_only_its_case(library):
    cases = [{"title": "Stray", "sett": {}}, {"title": "101 copies must be refused", "set": {"copies": 101}}]
    vary = {"as": "librarian", "step": {"request": "POST /books", "body": NEW_BOOK}, "cases": cases}
    output, [finding] = use(library(Bug.COPIES_LIMIT), ("vary", vary))

    assert output.text.startswith("1 case not run, counting from 0: `cases.0.sett` is not a known key.")
    assert finding.title.startswith("101 copies")


def test_a_refused_variation_is_read_back(sound):
    path = "/books/${book['id']}"
    vary = {
        "as": "librarian",
        "given": ["book"],
        "step": {"request": f"PATCH {path}", "body": {"title": "New"}},
        "unchanged": f"GET {path}",
        "cases": [{"title": "Refused", "set": {"title": 5}}, {"title": "Accepted", "set": {"title": "Other"}}],
    }
    _, [finding] = use(sound, BOOK, ("vary", vary))
    assert finding.scenario.title == "Accepted"
    assert finding.evidence.violations[1].expectation.says == "The refused request changes nothing"


def test_cases_run_a_check_once_each_and_can_change_a_fixture(library):
    check = {
        "title": "Copies",
        "given": [{"use": "book", "with": {"copies": "${copies}"}}],
        "steps": [BORROW | {"id": "loan"}],
        "expect": ["loan.status_code == wanted"],
        "cases": [{"title": f"{n} copies", "let": {"copies": n, "wanted": code}} for n, code in ((1, 201), (0, 409))],
    }
    _, findings = use(library(Bug.ZERO_COPIES), BOOK, ("check", check))
    assert [finding.title for finding in findings] == ["Copies: 0 copies (got 201)"]


def test_cases_can_choose_the_actor(sound):
    step = {"id": "me", "as": "${who}", "request": "GET /me", "status": 401}
    cases = [{"title": f"{who} must be refused", "let": {"who": who}} for who in ("invalid", "bob")]
    _, findings = use(sound, ("check", {"title": "Access", "steps": [step], "cases": cases}))
    assert [finding.title for finding in findings] == ["bob must be refused (got 200)"]


def test_like_responses_are_collapsed_and_a_repeat_is_not_filed_again(library):
    race = {
        "title": "One copy must go to one member",
        "given": "book",
        "steps": [BORROW | {"id": "loans", "times": 4, "together": True}],
        "expect": "sum(r.is_success for r in loans) == 1",
    }
    url = library(Bug.LAST_COPY_RACE)
    assert "-> 201 (x" in use(url, BOOK, ("check", race))[0].text
    output, findings = use(url, BOOK, ("check", race), ("check", race | {"title": "Reworded"}))
    assert "already filed as F-1" in output.text
    assert len(findings) == 1


def test_describe_says_what_is_covered(sound):
    output, _ = use(sound, missing_book(), ("describe", {"operations": ["GET /books/{book_id}"]}))
    assert "Checks run on GET /books/{book_id}: 1 rule" in output.text
    assert "/loans" not in output.text


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (("chek", {}), "Did you mean `check`?"),
        (("check", '{"title": '), "one JSON object"),
        (("check", {"title": "x"}), "`steps` is missing"),
        (("check", {"title": "x", "steps": [{"request": "GET /books"}]}), "needs `expect`"),
        (("check", {"title": "x", "steps": [{"request": "books", "status": 200}]}), "like `GET /books`"),
        (("check", {"title": "x", "steps": [{"request": "GET /books", "querry": {}}]}), "Did you mean `query`?"),
        (("check", {"title": "x", "steps": [{"request": "GET /books", "status": "fine"}]}), "`status` is a code"),
        (missing_book(expect=["nobody.is_success"]), "reads `nobody`"),
        (missing_book(expect=["open('x')"]), "no function open()"),
        (missing_book(given=["shelf"]), "no fixture `shelf`"),
        (("fixture", {"name": "book", "steps": [{"request": "POST /books", "body": {}}]}), "answered 403"),
        (("vary", {"step": {"request": "GET /nowhere"}, "cases": [{"title": "x"}]}), "must work first"),
        (("withdraw", {"findings": ["F-9"], "reason": "x"}), "no finding F-9"),
        (("skip", {"item": 3, "reason": "x"}), "no checklist item 3"),
    ],
)
def test_a_malformed_call_comes_back_as_an_error_that_can_be_fixed(sound, call, advice):
    output, findings = use(sound, call)
    assert output.is_error
    assert advice in output.text
    assert findings == []


def test_a_long_body_keeps_its_keys():
    body = '{"items": [' + ",".join(['{"name": "a long enough name"}'] * 200) + '], "total": 200}'
    assert brief_body(body, 200).endswith('"…197 more"],"total":200}')


def test_a_claim_that_is_sent_again_takes_the_place_of_its_finding(library):
    narrower = ("resend", {"claim": "C1", "changes": {"title": "An unknown id must give 404", "severity": "low"}})
    output, findings = use(library(Bug.MISSING_BOOK), missing_book(), narrower)
    assert output.text.startswith("C2 VIOLATED, filed as F-2")
    assert [(each.title, each.severity) for each in findings if each.stands] == [
        ("An unknown id must give 404 (got 500)", "low")
    ]


def test_a_finding_can_be_retitled_moved_and_blamed_on_the_description(library):
    change = {"title": "Crash", "operation": "GET /books", "doubt": "It says 404.", "blames_description": True}
    _, [finding] = use(library(Bug.MISSING_BOOK), missing_book(), ("amend", {"finding": "F-1", **change}))
    assert (finding.title, finding.operation) == ("Crash", "GET /books")
    assert finding.doubt == "The description may be at fault, not the API. It says 404."


def test_a_claim_names_the_operation_at_fault(library):
    url = library(Bug.MISSING_BOOK)
    assert use(url, missing_book(operation="GET /books"))[1][0].operation == "GET /books"
    assert "no operation `GET /bookz`" in use(url, missing_book(operation="GET /bookz"))[0].text


def test_the_fields_under_test_are_shown_before_the_rest_of_a_body():
    body = json.dumps({f"field_{number}": number for number in range(200)})
    assert brief_body(body, 60, {"field_150"}).startswith('{"field_150":150,')
