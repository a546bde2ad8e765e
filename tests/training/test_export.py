import json
from contextlib import closing

import pytest

from explorer.config.settings import Config
from explorer.records.model import Correction, Decision, Status
from explorer.session.review import Review
from explorer.store.store import Store
from tests.support.commands import explorer
from tests.support.reviewed import RESOURCES, audit_of, decide, file_finding, review_two_apis


@pytest.fixture
def store(folder):
    with closing(Store()) as store:
        yield store


def export(folder, pattern="*"):
    """What was printed, and each example's context and answer."""
    result = explorer("learn", "export", "out")
    assert result.exit_code == 0, result.output
    lines = [line for path in sorted(folder.glob(f"out/{pattern}.jsonl")) for line in path.read_text().splitlines()]
    chats = [json.loads(line)["messages"] for line in lines]
    assert all([message["role"] for message in chat] == ["system", "user", "assistant"] for chat in chats)
    return result.stdout, [(chat[1]["content"], chat[2]["content"]) for chat in chats]


def test_a_verdict_keeps_shapes_keys_and_statuses_but_no_values(folder, store):
    journal = audit_of(store)
    body = {"to": "Quay Street", "weight": 31, "tags": ["red", "big"], "note": None}
    decide(journal, file_finding(journal, "Quay Street is refused", body=body), "intended: Quay Street exists")

    [(context, answer)] = export(folder, "verdicts.train")[1]

    assert context.splitlines() == [
        "Request: PUT /parcels/{id}",
        "Response: 200 {to: <text>, weight: <number>, tags: [<text>], note: null}",
        "Rule: <value> is refused",
        "Expected: put.status_code == 422",
        "Basis: assumption",
        "Observed: put.status_code is 200",
    ]
    assert answer == "reject: intended: <value> exists"


def test_a_secret_typed_into_a_reason_is_masked(folder, store, monkeypatch):
    monkeypatch.setenv("DEPOT_KEY", "opensesame")
    journal = audit_of(store, config=Config(headers={"X-Token": "${UNSET_TOKEN}", "X-API-Key": "${DEPOT_KEY}"}))
    decide(journal, file_finding(journal, "It needs a login"), "works with opensesame")

    assert export(folder)[1][0][1] == "reject: works with [secret]"


def test_the_latest_decision_on_a_finding_counts_across_sessions(folder, store):
    for reason in ("", "intended"):
        journal = audit_of(store)
        decide(journal, file_finding(journal, "It needs a login"), reason)

    printed, examples = export(folder)

    assert [answer for _, answer in examples] == ["reject: intended"]
    assert "Dropped 1: replaced by a later decision" in printed


def test_what_teaches_nothing_is_dropped_and_counted(folder, store):
    journal = audit_of(store)
    for index, (rule, reason) in enumerate([("Same", ""), ("Same", ""), ("Torn", ""), ("Torn", "intended")]):
        decide(journal, file_finding(journal, rule, fingerprint=str(index)), reason)
    decide(journal, file_finding(journal, "Twin"), "duplicate")
    decide(journal, reopened := file_finding(journal, "Reopened"))
    journal.decide(reopened, Decision(status=Status.OPEN))
    journal.decide(file_finding(journal, "Withdrawn"), Decision(status=Status.WITHDRAWN))
    decide(journal, file_finding(journal, "Known", known=True))
    file_finding(journal, "Unreviewed")

    printed, [(context, _)] = export(folder)

    assert "Rule: Same" in context
    for dropped in ("1: duplicate", "2: contradictory", "1: reopened", "1: known", "1: rejected as a duplicate"):
        assert f"Dropped {dropped}" in printed


def test_rejecting_a_known_finding_is_a_new_decision(folder, store):
    journal = audit_of(store)
    decide(journal, finding := file_finding(journal, "Known", known=True))
    decide(journal, finding, "won't fix")

    assert export(folder)[1][0][1] == "reject: won't fix"


def test_plan_decisions_become_intents(folder, store):
    journal = audit_of(store)
    for action, before, after in [
        ("keep", "GET /rooms: lists", "GET /rooms: lists"),
        ("drop", "GET /rooms: is quick", ""),
        ("edit", "POST /rooms: works", "POST /rooms: names are unique"),
        ("add", "", "POST /rooms: needs a login"),
        ("add", "", "POST /rooms: needs a name"),
    ]:
        journal.put(Correction(subject="item", action=action, key="k", before=before, after=after, context="Rooms"))

    assert set(export(folder, "intents.*")[1]) == {
        ("Section: Rooms\nItem: GET /rooms: lists", "keep"),
        ("Section: Rooms\nItem: GET /rooms: is quick", "drop"),
        ("Section: Rooms\nItem: POST /rooms: works", "edit: POST /rooms: names are unique"),
        ("Section: Rooms\nOperation: POST /rooms", "POST /rooms: needs a login"),
        ("Section: Rooms\nOperation: POST /rooms", "POST /rooms: needs a name"),
    }


def test_edits_go_from_the_first_draft_to_the_last(folder, store):
    journal = audit_of(store)
    finding, review = file_finding(journal, "Rule"), Review(journal)
    review.edit(finding, title="Second", severity="low")
    review.edit(finding, title="Third", severity="medium")
    journal.put(Correction(subject="expectation", key=finding.id, before="put.is_error", after="put['a'] == 'Kay'"))

    drafts = {(context.splitlines()[-1], answer) for context, answer in export(folder)[1]}

    assert drafts == {("Draft: Broken: Rule", "Third"), ("Draft: put.is_error", "put['a'] == '<text>'")}


def test_several_apis_are_split_by_api_the_same_way_each_time(folder, store):
    review_two_apis(store)

    printed, held_out = export(folder, "*.heldout")

    assert "Held out by API: Clinic." in printed
    assert len(held_out) == 20
    assert export(folder, "*.heldout") == (printed, held_out)


@pytest.mark.parametrize("prefix", ["", "api/v2/", "tenants/{tenant}/"])
def test_one_api_is_split_by_resource(folder, store, prefix):
    journal = audit_of(store)
    for resource in RESOURCES:
        for path in (resource, f"{resource}/7/notes"):
            decide(journal, file_finding(journal, "Rule", prefix + path))

    train, held_out = (
        {name for name in RESOURCES for context, _ in export(folder, part)[1] if name in context}
        for part in ("*.train", "*.heldout")
    )

    assert len(held_out) == 2
    assert train == set(RESOURCES) - held_out


def test_without_decisions_nothing_is_written(folder, store):
    audit_of(store)

    result = explorer("learn", "export", "out")

    assert result.exit_code == 2
    assert "no decision to learn from" in result.stderr
    assert not (folder / "out").exists()
