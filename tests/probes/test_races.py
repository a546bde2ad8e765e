import time

import pytest

from explorer.probes import passes
from explorer.records.model import Verdict
from tests.support.apis import clinic, wiki
from tests.support.apis.service import INTEGER, STRING, Operation, Service, record, require, text
from tests.support.probing import findings_on, verdict_on

FUND = record("*", id=INTEGER, balance=INTEGER, backers=INTEGER, views=INTEGER, version=INTEGER)
MADE = record("*", id=INTEGER)
BUGS = ["overdraw", "no_funds_check", "retry", "no_retry_memory", "backing", "numbering", "crash"]


class Funds(Service):
    """Each fund starts with a balance of 500."""

    def __init__(self, *bugs):
        super().__init__(BUGS, bugs)
        self.funds, self.retries, self.notes, self.busy = {}, {}, [], set()
        self.tables = {}

    def authenticate(self, request):
        return "anyone"

    def error(self, status, message, name):
        return {"error": message}

    def describe(self):
        paths = {}
        for operation in (handler.operation for handler in self.handlers):
            method, path = operation.key.split()
            response = {"description": "", "content": {"application/json": {"schema": operation.returns}}}
            parameters = [{"name": name, "in": "header", "schema": STRING} for name in operation.headers]
            parameters += [{"name": "id", "in": "path", "required": True, "schema": INTEGER}] * ("{id}" in path)
            entry = {"parameters": parameters, "responses": {str(operation.status): response}}
            if operation.body:
                entry["requestBody"] = {"content": {"application/json": {"schema": operation.body}}}
            paths.setdefault(path, {})[method.lower()] = entry
        return {"openapi": "3.1.0", "info": {"title": "Funds", "version": "1"}, "paths": paths}

    def fund(self, request):
        return require(self.funds.get(request.params["id"]), 404, "no such fund")

    def overlap(self):
        self.lock.release()
        time.sleep(0.005)
        self.lock.acquire()

    def write_exclusively(self, fund):
        require(fund["id"] not in self.busy, 500, "the database is locked")
        self.busy.add(fund["id"])
        self.race_window("crash")
        self.busy.remove(fund["id"])

    @Operation("POST /funds", "", 201, FUND)
    def open(self, request):
        fund = {"id": next(self.numbers), "balance": 500, "backers": 0, "views": 0, "version": 0}
        return self.funds.setdefault(str(fund["id"]), fund)

    @Operation("GET /funds/{id}", "", 200, FUND)
    def read(self, request):  # trap: a counter that reads move
        self.fund(request)["views"] += 1
        return self.fund(request)

    @Operation("POST /funds/{id}/grants", "", 201, MADE, record("*", amount=INTEGER | {"minimum": 1}))
    def grant(self, request):
        fund = self.fund(request)
        require(fund["balance"] >= request.data["amount"] or "no_funds_check" in self.bugs, 409, "too little is left")
        self.race_window("overdraw")
        fund["balance"] -= request.data["amount"]
        return {"id": next(self.numbers)}

    @Operation(
        "POST /pledges", "Create a pledge", 201, MADE, record("*", amount=INTEGER), headers={"Idempotency-Key": STRING}
    )
    def pledge(self, request):
        key = request.args.get("Idempotency-Key")
        if key and key in self.retries and "no_retry_memory" not in self.bugs:
            return self.retries[key]
        self.race_window("retry")
        self.retries[key] = {"id": next(self.numbers)}
        return self.retries[key]

    @Operation("POST /funds/{id}/back", "", 200, FUND)
    def back(self, request):  # trap: a repeat succeeds and changes nothing
        fund = self.fund(request)
        if not fund["backers"]:
            self.race_window("backing")
            fund["backers"] += 1
        return fund

    @Operation("POST /funds/{id}/notes", "", 201, MADE, record("*", title=text(40)))
    def note(self, request):
        self.fund(request)
        require(request.data["title"] not in self.notes, 409, "the title is taken")
        self.notes.append(request.data["title"])
        self.race_window("numbering")
        return {"id": len(self.notes)}

    @Operation("POST /funds/{id}/refresh", "", 200, FUND)
    def refresh(self, request):  # trap: the last write wins, and its version with it
        self.write_exclusively(fund := self.fund(request))
        version = fund["version"]
        self.overlap()
        fund["version"] = version + 1
        return fund

    @Operation("POST /funds/{id}/audit", "", 200, FUND)
    def audit(self, request):
        self.write_exclusively(fund := self.fund(request))
        return fund


def races_in(api, config_text=""):
    return findings_on(api, config_text, passes.RACES)


@pytest.mark.parametrize(
    ("sample", "bug", "fault"),
    [
        (wiki, "duplicate_space_race", "Several simultaneous identical requests"),
        (wiki, "lost_applause_race", "lose updates to the page's `applause`"),
        (clinic, "overbooking_race", "requests for the last of the slot's `seats`"),
    ],
)
def test_a_race_is_found_in_apis_of_each_style(sample, bug, fault):
    [finding] = races_in(sample.build([bug]), sample.CONFIG)

    assert finding.operation == sample.BUGS[bug]
    assert fault in finding.title
    assert verdict_on(sample.build(), finding, sample.CONFIG) is Verdict.HELD


@pytest.mark.parametrize(
    ("bug", "title"),
    [
        ("overdraw", "Several simultaneous requests for all of the fund's `balance`"),
        ("retry", "Simultaneous requests with one Idempotency-Key make duplicates"),
        ("backing", "Simultaneous identical requests change the fund's `backers` more than once"),
        ("numbering", "Simultaneous requests get the same key"),
    ],
)
def test_each_rule_finds_its_race_and_holds_once_that_is_fixed(bug, title):
    [finding] = races_in(Funds(bug).as_api())

    assert finding.title.startswith(title)
    assert verdict_on(Funds().as_api(), finding) is Verdict.HELD
    assert verdict_on(Funds("no_funds_check").as_api(), finding) is Verdict.HELD  # a missing check is no race


def test_crashes_with_one_symptom_share_a_finding():
    [finding] = races_in(Funds("crash").as_api())

    assert "Crash on simultaneous identical requests" in finding.title
    assert len(finding.also) == 1


@pytest.mark.parametrize("bugs", [(), ("no_funds_check", "overdraw", "no_retry_memory")])
def test_traps_and_missing_checks_are_no_races(bugs):
    assert races_in(Funds(*bugs).as_api()) == []
