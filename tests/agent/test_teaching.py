"""The model adds to the map, the probes test that, and later audits need no model for it."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest
import yaml

from explorer.config.file import load
from explorer.session.audit import Audit, Task
from explorer.session.review import Review
from explorer.store.store import Store
from tests.support.apis.service import INTEGER, Operation, Service, array, between, config_of, record, require, text
from tests.support.apis.styled import CONFIG, Racks, Style
from tests.support.commands import explorer, explorer_json, with_model
from tests.support.fake_messages import FakeMessages, calls, fails, last_results, says
from tests.support.probing import config_for

MAP, CHECKS = Path("explorer-map.yaml"), Path("explorer-checks")
ORDERED = record("title kilos", title=text(40), kilos=between(1, 9))
SACK = record("id title kilos fee", id=INTEGER, title=text(40), kilos=INTEGER, fee=INTEGER)
STAMPED = record("id", id=INTEGER, title=text(40))
FEE = {
    "kind": "invariants",
    "resource": "sack",
    "says": "the fee is 3 a kilo",
    "holds": "it['fee'] == 3 * it['kilos']",
    "because": "A kilo costs three coins",
}
RESERVED = {"kind": "access", "operation": "POST /sacks/{id}/weigh", "who": "admin", "because": "It seems wise."}
STAMP = {"as": "ida", "body": {"title": "open sesame ${unique()}"}}
NEW_SACK = {"id": "sack", "request": "POST /sacks", "body": {"title": "${unique()}", "kilos": 2}}
FEE_CHECK = ("check", {"title": "Two kilos must cost 6", "steps": [NEW_SACK], "expect": ["sack['fee'] == 6"]})


class Mill(Service):
    def __init__(self, rate=3):
        super().__init__((), ())
        self.rate, self.sacks, self.tables = rate, {}, {}

    def authenticate(self, request):
        return request.headers.get("authorization") in ("Bearer ida-test-key", "Bearer root-test-key")

    def error(self, status, message, name):
        return {"message": message}

    def describe(self):
        schemes = {"securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}}
        document = {"openapi": "3.0.3", "info": {"title": "Mill", "version": "1"}, "security": [{"key": []}]}
        return document | {"components": schemes, "paths": self.paths(record())}

    @Operation("POST /sacks", "Order a sack. A kilo costs three coins.", 201, SACK, ORDERED)
    def add_sack(self, request):
        number = next(self.numbers)
        sack = {"id": number, "fee": self.rate * request.data["kilos"]} | request.data
        return self.sacks.setdefault(str(number), sack)

    @Operation("GET /sacks/{id}", "One sack", returns=SACK)
    def read_sack(self, request):
        return require(self.sacks.get(request.params["id"]), 404, "no such sack")

    @Operation("POST /sacks/{id}/weigh", "Weigh a sack", 200, SACK)
    def weigh_sack(self, request):
        return self.read_sack(request)

    @Operation("DELETE /sacks/{id}", "Remove a sack", 204)
    def remove_sack(self, request):
        del self.sacks[str(self.read_sack(request)["id"])]

    @Operation("POST /stamps", "Add a stamp", 201, STAMPED, record("title", title=text(40)))
    def add_stamp(self, request):
        require(request.data["title"].startswith("open sesame"), 400, "no")
        return {"id": next(self.numbers)} | request.data

    @Operation("GET /stamps", "Stamps", returns=array(STAMPED))
    def list_stamps(self, request):
        return []


def audit(mill, turns=None):
    """With no turns, with no model."""
    Path("explorer.toml").write_text(f'critic = false\n{config_of(["ida", "root"])}role = "admin"\n')
    with mill.as_api() as api, FakeMessages(turns or ()) as fake:
        result = explorer(api.url, *(with_model(fake) if turns else ("--model", "none")))
    assert fake.rejected == []
    assert "fault in explorer" not in result.output
    return result, fake


def teach(*promises, **recipes):
    return "teach", {"promises": list(promises), "recipes": recipes}


def titles():
    return [finding["title"] for finding in explorer_json("findings")]


def heard(fake, turn):
    return json.dumps(last_results(fake.requests[turn]))


def test_a_promise_becomes_checks_and_the_model_hears_what_they_found():
    _, fake = audit(Mill(rate=4), [calls(teach(FEE))])

    [finding] = explorer_json("findings")
    assert finding["title"].startswith("A sack breaks the rule that the fee is 3 a kilo")
    assert (finding["origin"], finding["basis"]) == ("probe", "spec")
    assert "What has been judged" not in json.dumps(fake.requests[0]["messages"]), "it began before the probes"
    assert "F-1* A sack breaks" in heard(fake, 1)
    assert "What has been judged" in heard(fake, 1)


def test_a_later_promise_costs_only_its_own_checks():
    mill, made = Mill(rate=4), []

    def noting(turn):
        return lambda _: made.append(next(mill.numbers)) or turn

    audit(mill, [noting(calls(("describe", {}))), noting(calls(teach(FEE))), noting(says("Done."))])
    assert [title.startswith("A sack breaks") for title in titles()] == [True]
    assert made[2] - made[1] < (made[1] - made[0]) / 2


def test_what_a_promise_reserves_is_an_administrators_to_set_up():
    audit(Mill(), [calls(teach(RESERVED))])

    [finding] = explorer_json("findings")
    assert finding["title"] == "An ordinary user can act on a sack (POST /sacks/{id}/weigh)"
    assert finding["basis"] == "assumption", "its reason is no quotation"
    assert Review.open(Store()).stored_map().operations["POST /sacks/{id}/weigh"].actor == "root"


def test_a_wrong_edit_is_named_and_costs_only_itself():
    wrong = [FEE | {"resource": "sacks"}, RESERVED | {"input": "colour"}, {"kind": "wishes"}]
    unsafe = {"POST /stamps": {"does": "read"}}
    _, fake = audit(Mill(), [calls(teach(*wrong, FEE, **unsafe)), calls(teach(**{"POST /stamps": {"as": "ida"}}))])

    for said in ("took 1 promise", "no resource `sacks`", "no input `colour`", "`kind` must be", "has no `does`"):
        assert said in heard(fake, 1)
    assert "Not kept: POST /stamps" in heard(fake, 2)
    assert "operations" not in yaml.safe_load(MAP.read_text())


def test_what_was_taught_and_claimed_finds_the_bug_later_with_no_model_and_no_store():
    result, _ = audit(Mill(), [calls(teach(FEE, **{"POST /stamps": STAMP}), FEE_CHECK)])
    assert result.exit_code == 0
    shutil.rmtree("sessions")

    result, _ = audit(Mill(rate=4))
    assert sorted(title[:14] for title in titles()) == ["A sack breaks ", "Two kilos must"]
    assert "6 of 6 operations reached" in result.stdout
    assert [path.name for path in CHECKS.iterdir()] == ["sack.yaml"]


def test_what_is_withdrawn_or_rejected_is_not_kept():
    doubtful = ("check", FEE_CHECK[1] | {"title": "Two kilos must cost 7", "expect": ["sack['fee'] == 7"]})
    withdrawal = ("withdraw", {"findings": ["F-1", "F-3"], "reason": "I misread it."})
    audit(Mill(rate=4), [calls(teach(FEE), FEE_CHECK, doubtful), calls(withdrawal)])

    assert titles() == ["Two kilos must cost 6"]
    assert yaml.safe_load(MAP.read_text())["promises"] == {}
    assert [check["title"] for check in yaml.safe_load((CHECKS / "sack.yaml").read_text())["checks"]] == titles()
    explorer("reject", "F-2", "--reason", "intended")
    assert list(CHECKS.iterdir()) == []


def test_an_edited_file_is_obeyed_and_never_overwritten():
    audit(Mill(), [calls(teach(FEE), FEE_CHECK)])
    for path in (MAP, CHECKS / "sack.yaml"):
        path.write_text(path.read_text().replace("== 6", "== 5") + "# ours\n")
    edited = MAP.read_text(), (CHECKS / "sack.yaml").read_text()

    another = ("check", FEE_CHECK[1] | {"title": "A sack must have a fee", "expect": ["sack['fee'] > 0"]})
    result, fake = audit(Mill(), [calls(teach(FEE | {"holds": "it['fee'] > 0"}), another)])
    assert (MAP.read_text(), (CHECKS / "sack.yaml").read_text()) == edited
    assert titles() == ["Two kilos must cost 6"]
    assert "A sack must have a fee" in (CHECKS / "sack-2.yaml").read_text()
    assert "explorer-map.taught.yaml" in result.output
    for known in ("Two kilos must cost 6", "Earlier audits taught these, so leave them out: A kilo costs"):
        assert known in json.dumps(fake.requests[0]["messages"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("version: 1\nchecks: [{title: x}]", "steps"),
        ("version: 2", "newer explorer"),
        ("<<<<<<<\na: [", "conflict"),
    ],
)
def test_a_damaged_file_of_checks_is_named_before_anything_is_sent(content, cause):
    CHECKS.mkdir()
    (CHECKS / "sack.yaml").write_text(content)
    with Mill().as_api() as api:
        result = explorer(api.url, "--model", "none")
        assert (result.exit_code, api.requests) == (2, [])
    assert "sack.yaml" in result.stderr
    assert cause in result.stderr


def test_the_probes_finish_although_the_model_fails():
    audit(Mill(), [fails(400, "invalid_request_error")])
    assert "probes" in Review.open(Store()).session.finished


def test_a_fixture_that_the_model_redefines_stays_as_it_was_for_the_probes():
    stamp = {"id": "sack", "request": "GET /stamps"}
    audit(Mill(rate=4), [calls(("fixture", {"name": "sack", "steps": [stamp]})), calls(teach(FEE, RESERVED))])
    assert sorted(title[:15] for title in titles()) == ["A sack breaks t", "An ordinary use"]


def test_a_recipe_is_not_sent_if_the_person_declines_its_writes():
    Path("explorer.toml").write_text(config_of(["ida"]))
    with Mill().as_api() as api, FakeMessages([calls(teach(**{"POST /stamps": STAMP}))]) as fake:
        audit = Audit(load(None, {"url": api.url, "model_url": fake.url}), Task(approve_writes=True), Store())
        audit.approve = lambda _: asyncio.sleep(0, result=False)
        asyncio.run(audit.run())
    assert "declined" in heard(fake, 1)
    assert not any(b"open sesame" in request.body for request in api.requests)


def test_a_write_that_the_person_allows_midway_is_taken_up_by_the_probes():
    script = [calls(("ask", {"operation": "POST /crates/tidy", "why": "To test it"}))]
    with Racks(Style(has_bulk_action=True)) as api, FakeMessages(script) as fake:
        settings = f'model_url = "{fake.url}"\ninclude = ["POST /crates/tidy", "GET /crates*"]\n{CONFIG}'
        audit = Audit(config_for(api.url, settings), Task(), Store())
        audit.permit = lambda *_: asyncio.sleep(0, result=True)
        asyncio.run(audit.run())
    assert "POST /crates/tidy" in audit.review.reach().reached
    assert [note.text for note in audit.review.notices() if "fault in explorer" in note.text] == []
    assert audit.review.findings() == []
