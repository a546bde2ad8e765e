import json

import pytest

from explorer.config.settings import Config
from explorer.core.usage import Usage
from explorer.records.model import Exchange, Finding, Run, Spent, Verdict, Violation
from explorer.report.bodies import body_lines, places_read
from explorer.report.evidence import evidence_text, spent_text
from explorer.scenario.expressions import Kind
from explorer.scenario.model import Scenario

KINDS = {"r": Kind.RESPONSE, "copies": Kind.RESPONSES}


def test_a_finding_reads_as_plain_text():
    scenario = Scenario(
        title="Loans cannot exceed the copies",
        steps=[
            {"id": "loans", "request": "POST /loans", "times": 3},
            {"id": "after", "request": "GET /books/7"},
        ],
        expect=[{"says": "None is left", "holds": "after['left'] == 0", "basis": "spec", "because": "never negative"}],
    )
    loan = {"actor": "alice", "method": "POST", "target": "/loans", "step": "loans", "request_body": '{"book":7}'}
    after = {"actor": "bob", "method": "GET", "target": "/books/7", "step": "after"}
    exchanges = [
        *(Exchange(number=n, status=status, **loan) for n, status in enumerate([201, 409, 201])),
        Exchange(number=3, status=200, response_body='{"id":7,"left":-1}', **after),
        Exchange(number=4, actor="alice", method="DELETE", target="/loans/1", purpose="undo"),
    ]
    violation = Violation(expectation=scenario.expect[0], observed=["after.json()['left'] is -1"])
    finding = Finding(
        number=7,
        title="Oversold \x1b[2J",
        operation="POST /loans",
        severity="high",
        kind="race",
        origin="agent",
        fingerprint="f",
        scenario=scenario,
        evidence=Run(verdict=Verdict.VIOLATED, violations=[violation], exchanges=exchanges),
        seen=7,
        rounds=10,
        shrunk_from=5,
    )
    assert evidence_text(finding).splitlines() == [
        "F-7  Oversold \\x1b[2J",
        "POST /loans  (high, open, origin: agent)",
        "",
        "Rule      Loans cannot exceed the copies",
        "Expected  None is left",
        "          after['left'] == 0",
        "Observed  after.json()['left'] is -1",
        "Basis     spec: never negative",
        "Replayed  seen in 7 of 10 replays with fresh data; shrunk from 5 steps to 2",
        "",
        "step  loans  alice  POST    /loans    201 x2, 409",
        "step  after  bob    GET     /books/7  200          <- deciding",
        "undo         alice  DELETE  /loans/1  no answer",
        "",
        "Sent with POST /loans (loans)",
        "  {",
        '    "book": 7',
        "  }",
        "",
        "Answer to POST /loans (loans): 201",
        "  (no body)",
        "",
        "Answer to GET /books/7 (after): 200",
        "  {",
        '    "id": 7,',
        '>   "left": -1',
        "  }",
    ]


@pytest.mark.parametrize(
    ("source", "places"),
    [
        ("r.status_code == 200 and r.headers['etag']", {}),
        ("r['a'][0]['b'] == r.json().get('c')", {"r": {("a", 0, "b"), ("c",)}}),
        ("all([b['id'] > 0 for b in r['items']])", {"r": {("items", None, "id")}}),
        ("len(set([c['id'] for c in copies])) == 1", {"copies": {("id",)}}),
    ],
)
def test_the_places_that_an_expression_reads(source, places):
    assert places_read(source, KINDS) == places


def test_a_long_body_keeps_its_marked_value():
    lines = body_lines(json.dumps({"filler": list(range(500)), "total": 3}), {("total",)})
    assert len(lines) < 65
    assert [line.text for line in lines if line.marked] == ['  "total": 3']
    assert any("more lines" in line.text for line in lines)


def test_numbers_are_shown_as_the_api_wrote_them():
    assert [line.text for line in body_lines("[1.10,1e999]")] == ["[", "  1.10,", "  1e999", "]"]


@pytest.mark.parametrize(
    ("model", "turns", "cost", "text"),
    [
        ("none", 0, 0, "1,200 requests, no model"),
        ("m", 3, 0.125001, "3 of 45 turns, 1,200 requests, 84,000 tokens, $0.13"),
        ("m", 3, None, "3 of 45 turns, 1,200 requests, 84,000 tokens, cost unknown"),
    ],
)
def test_spending_in_words(model, turns, cost, text):
    spent = Spent(turns=turns, requests=1200, usage=Usage(input=84_000), cost=cost)
    assert spent_text(spent, Config(model=model)) == text
