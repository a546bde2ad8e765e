import asyncio

import pytest

from explorer.core.errors import InputError
from explorer.demo.bugs import Bug
from explorer.records.model import Exchange, Finding, Turn
from explorer.session.by_hand import ByHand
from explorer.session.review import Review
from explorer.store.store import Store
from tests.support.commands import explorer, explorer_json, with_model
from tests.support.fake_messages import FakeMessages, calls, says
from tests.support.tool_calls import BOOK, book_is_readable, missing_book


@pytest.fixture
def review(library):
    library(Bug.MISSING_BOOK)
    with FakeMessages([calls(missing_book(), BOOK, book_is_readable()), says("Done.")]) as fake:
        explorer("--no-probes", *with_model(fake))
    return Review.open(Store())


def exchanges(review):
    return [event for event in review.history() if isinstance(event, Exchange)]


def test_an_edit_reaches_the_saved_test_and_an_undo_takes_it_back(review):
    [saved] = review.confirm(review.findings()[0])
    finding = review.edit(review.findings()[0], title="Unknown ids crash", severity="high")
    assert "Unknown ids crash" in saved.path.read_text()

    review.reopen(finding)
    [finding] = review.findings()
    assert [decision.status for decision in finding.decisions] == ["confirmed", "open"]
    assert (finding.severity, saved.path.exists()) == ("high", False)


def test_a_new_expectation_is_taken_only_if_it_fails_too(review):
    [finding] = review.findings()
    assert "unchanged" in asyncio.run(review.restate(finding, 0, "It is an error", "step1.is_error"))
    assert "3 of 3" in asyncio.run(review.restate(finding, 0, "It is refused", "step1.is_client_error"))
    assert review.findings()[0].scenario.expect[0].holds == "step1.is_client_error"
    with pytest.raises(InputError, match="reads `nobody`"):
        asyncio.run(review.restate(finding, 0, "", "nobody.is_error"))


def test_a_logged_request_becomes_a_finding_with_its_own_set_up(review):
    read = next(e for e in exchanges(review) if e.operation == "GET /books/{book_id}" and e.status == 200)
    by_hand = ByHand(review, read)
    assert "does just that" in asyncio.run(by_hand.file(by_hand.text, "200 or 304"))
    assert asyncio.run(by_hand.file(by_hand.text, "response['copies'] == 2")) == "Filed as F-2."

    finding = review.journal.store.finding("F-2")
    assert (finding.origin, [step.request for step in finding.scenario.setup]) == ("person", ["POST /books"])


def test_history_is_in_order(review):
    events = [event for event in review.history() if isinstance(event, Turn | Exchange)]
    kinds = [type(event) for event in events if isinstance(event, Turn) or event.purpose != "watch"]
    assert kinds[-1] is Turn
    assert kinds[kinds.index(Turn) + 1] is Exchange


def test_a_decision_in_another_process_is_heard_once(review):
    heard = []
    review.subscribe(lambda event: heard.append(event.status) if isinstance(event, Finding) else None)
    explorer("reject", "F-1", "--reason", "intended")
    review.poll()
    review.poll()
    assert heard == ["rejected"]


def test_a_session_opens_with_the_api_down_and_a_replay_says_so(folder):
    explorer("demo", "--no-probes")
    assert "F-7" in explorer("open").stdout
    assert [(row["id"], row["findings"]) for row in explorer_json("sessions")] == [("S-1", 7)]
    review = Review.open(Store())
    with pytest.raises(InputError, match="No API answers"):
        asyncio.run(review.replay(review.findings()[0]))
