"""Whole audits with no model, on APIs in several styles, each with its correct twin."""

from pathlib import Path

import pytest
import yaml

from explorer.demo.bugs import Bug
from tests.support.apis import bank, clinic, granary, grants, hangar, observatory, orchard, styled, wiki
from tests.support.apis.service import between, record, text
from tests.support.apis.styled import Racks, Style
from tests.support.commands import explorer, explorer_json, with_model
from tests.support.fake_messages import FakeMessages, calls, last_results, says
from tests.support.servers import Api

PLANTED = yaml.safe_load(Path(__file__).with_name("planted_findings.yaml").read_text())


def name_of(module):
    return module.__name__.split(".")[-1]


each_style = pytest.mark.parametrize(
    "style", [bank, clinic, granary, grants, hangar, observatory, orchard, wiki], ids=name_of
)


def audit(api, config="", *options):
    Path("explorer.toml").write_text(config)
    return explorer(api.url, "--model", "none", *options)


def title_among(expected, finding):
    """Of the places that share a cause, whichever a worker meets first gives the finding its title."""
    return next((title for title in finding["also"] if title in expected), finding["title"])


def states_on(url):
    explorer("confirm", "--all")
    return {row["state"] for row in explorer_json("recheck", "--url", url)}


@each_style
def test_a_correct_api_is_reached_whole_raises_no_alarm_and_keeps_its_data(style):
    with style.build() as api:
        before = api.snapshot()
        result = audit(api, style.CONFIG)
        assert api.snapshot() == before
    assert [finding["title"] for finding in explorer_json("findings")] == []
    assert result.exit_code == 0
    assert "fault in explorer" not in explorer("report").stdout
    assert [row for row in explorer_json("coverage")["operations"] if not row["reached"]] == []


@each_style
def test_each_bug_is_found_by_a_check_that_passes_once_it_is_fixed(style):
    with style.build(style.BUGS) as api:
        before = api.snapshot()
        audit(api, style.CONFIG)
        assert api.snapshot() == before
    expected = PLANTED.get(name_of(style), style.BUGS.values())
    raced = {operation for bug, operation in style.BUGS.items() if bug.endswith("_race")}  # these may need luck
    findings = [each for each in explorer_json("findings") if each["kind"] != "race" or each["operation"] not in raced]
    assert sorted(title_among(expected, finding) for finding in findings) == sorted(expected)
    with style.build() as fixed:
        assert states_on(fixed.url) == {"fixed"}


def test_the_demo_gives_up_its_bugs_to_probes_alone(library):
    explorer(library(*Bug), "--model", "none")
    findings = explorer_json("findings")
    assert [finding["operation"] for finding in findings if finding["kind"] == "race"] == ["POST /loans"]
    assert sorted(finding["title"].partition(" (")[0] for finding in findings if finding["kind"] != "race") == [
        "A book is deleted while a loan still refers to it",
        "A book whose `copies` is 0 can be drawn on",
        "An `isbn` that is taken is accepted",
        "Another user can act on a loan",
        "Anyone without a login can delete a book",  # although reading the deleted book crashes
        "Crash on an unknown book_id",
        "`copies` = 101, above its maximum is stored",
        "`email` set to an invalid email is stored",
        "`starts_on` after `due_on` is accepted",
        "`title` at its maximum length of 120 is refused",
    ]
    assert states_on(library()) == {"fixed"}


def test_what_cannot_be_deleted_is_announced_and_listed():
    with bank.build() as api:
        result = audit(api, bank.CONFIG, "--max-requests", 150)
    assert "may stay on the server: POST /transfers" in result.stderr
    assert "Left on the server" in result.stdout


def test_a_limit_cuts_depth_before_breadth():
    with wiki.build() as api:
        audit(api, wiki.CONFIG, "--max-requests", 120)
    coverage = explorer_json("coverage")
    assert coverage["reached"] == coverage["total"]


def test_without_writes_only_reads_are_sent_and_coverage_says_why():
    with bank.build() as api:
        audit(api, bank.CONFIG, "--writes", "none")
    assert {request.method for request in api.requests} == {"GET"}
    reasons = {row["operation"]: row["reason"] for row in explorer_json("coverage")["operations"]}
    assert reasons["POST /accounts"] == "writes are off"


def test_a_fixture_of_the_agents_opens_an_operation_to_the_probes():
    schema = {
        "required": ["spell"],
        "properties": {"spell": {"type": "string"}, "size": {"type": "integer", "maximum": 3}},
    }
    operation = {"requestBody": {"content": {"application/json": {"schema": schema}}}, "responses": {"201": {}}}
    routes = {
        "GET /openapi.json": lambda _: (200, {"openapi": "3.1.0", "paths": {"/caves": {"post": operation}}}),
        "POST /caves": lambda r: (
            (201, r.json | {"id": 1}) if "open sesame" in r.body.decode() and r.json else (400, {})
        ),
    }
    fixture = {"name": "cave", "steps": [{"request": "POST /caves", "body": {"spell": "open sesame"}}]}
    with Api(routes) as api, FakeMessages([calls(("fixture", fixture)), says("Done.")]) as fake:
        explorer(api.url, *with_model(fake))

    assert "POST /caves: it answered 400" in str(fake.requests[0]["messages"])
    assert "`size`" in str(last_results(fake.requests[1]))
    assert [(finding["origin"], finding["kind"]) for finding in explorer_json("findings")] == [("probe", "input")]


def test_the_agent_is_told_what_the_probes_did(library):
    url = library(Bug.INVALID_EMAIL)
    with FakeMessages([calls(("describe", {"operations": ["POST /members"]})), says("Done.")]) as fake:
        explorer(url, *with_model(fake), "--include", "* /members*")
    assert "member = librarian POST /members" in str(fake.requests[0]["messages"])
    news = str(fake.requests[1]["messages"][-1])
    for known in ("F-1 ", "The probes have finished", "store what it is sent"):
        assert known in news


def test_a_described_body_that_an_action_never_reads_is_no_finding():
    api = Racks(Style())
    unread = record("*", title=text(40), zone=text(5), weight=between(1, 99))
    api.add("POST /crates/{id}/seal", api.seal, unread)
    api.routes["POST /crates/{id}/seal"] = lambda request: api.serve(api.seal, None, request)
    with api:
        audit(api, styled.CONFIG, "--exclude", "PATCH /*")
    assert explorer_json("findings") == []
    assert "Operations ignore the inputs that they declare" in explorer("report").stdout
