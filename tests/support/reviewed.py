"""A store of model-labelled, synthetic decisions in the current folder."""

import json

from explorer.config.settings import Config
from explorer.records.model import Decision, Exchange, Finding, Run, Session, Status, Verdict, Violation
from explorer.scenario.model import Expectation, Scenario, Step
from explorer.store.journal import Journal

RESOURCES = ["invoices", "parcels", "tickets", "rooms", "sensors", "coupons"]

# Two wordings of a rule, the status expected and the one seen, and why it is rejected, if it is.
CASES = [
    (("A null name is refused", "Sending no value is an input error"), 422, 500, ""),
    (("Another user cannot change it", "Only the owner may write"), 403, 200, ""),
    (("It needs a login", "Anonymous callers are turned away"), 401, 200, ""),
    (("A negative amount is refused", "Quantities below zero are invalid"), 422, 200, ""),
    (("A deleted one is gone", "Nothing can be changed after removal"), 404, 200, ""),
    (("An unknown field is refused", "Extra keys are an input error"), 422, 200, "intended"),
    (("Bad input answers 400", "Validation uses the usual status"), 400, 422, "bad test"),
    (("Trailing spaces are refused", "Padded text is invalid"), 422, 200, "intended"),
    (("Another user is forbidden", "Strangers are told that access is denied"), 403, 404, "intended"),
    (("An update has no content", "A change returns an empty body"), 204, 200, "won't fix"),
]


def audit_of(store, api="Depot", config=None):
    return Journal(store, store.add_session(Session(api=api, config=config or Config())))


def file_finding(journal, rule, resource="parcels", expected=422, status=200, body=None, fingerprint=None, known=False):
    operation = f"PUT /{resource}/{{id}}"
    expectation = Expectation(says=rule, holds=f"put.status_code == {expected}")
    exchange = Exchange(
        actor="alice",
        method="PUT",
        target=f"/{resource}/7",
        operation=operation,
        step="put",
        status=status,
        response_body=json.dumps(body) if body else "",
    )
    violation = Violation(expectation=expectation, observed=[f"put.status_code is {status}"])
    finding = Finding(
        title=f"Broken: {rule}",
        operation=operation,
        severity="medium",
        kind="rule",
        origin="agent",
        fingerprint=fingerprint or f"{operation} {rule}",
        scenario=Scenario(title=rule, steps=[Step(id="put", request=f"PUT /{resource}/7")], expect=[expectation]),
        evidence=Run(verdict=Verdict.VIOLATED, violations=[violation], exchanges=[exchange]),
        seen=3,
        rounds=3,
        known=known,
    )
    journal.file(finding)
    return finding


def decide(journal, finding, rejected_as=""):
    journal.decide(finding, Decision(status=Status.REJECTED if rejected_as else Status.CONFIRMED, reason=rejected_as))


def review_two_apis(store):
    """40 decisions to train on, and 20 that are held out: on another API, and in other words."""
    for api, resources, wording in (("Depot", RESOURCES[:4], 0), ("Clinic", RESOURCES[4:], 1)):
        journal = audit_of(store, api)
        for resource in resources:
            for rules, expected, status, rejected_as in CASES:
                decide(journal, file_finding(journal, rules[wording], resource, expected, status), rejected_as)
