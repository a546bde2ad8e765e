import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from explorer.demo.bugs import Bug
from explorer.demo.kit import TOKENS
from explorer.records.model import Turn
from explorer.session.review import Review
from explorer.store.store import Store
from tests.support.apis import styled
from tests.support.apis.styled import Racks, Style
from tests.support.commands import explorer, explorer_json, with_model
from tests.support.fake_messages import FakeMessages, calls, cut_off, fails, last_results, refuses, says, too_long
from tests.support.tool_calls import BOOK, book_is_readable, missing_book


def explore(turns, *options):
    with FakeMessages(turns) as fake:
        result = explorer("--no-probes", *with_model(fake), *options)
    assert fake.rejected == []
    return result, fake


def test_a_violation_becomes_a_finding_and_every_turn_is_stored(library):
    library(Bug.MISSING_BOOK)
    result, _ = explore([calls(missing_book(), text="Trying an unknown id."), says("Done.")])

    assert result.exit_code == 1
    [finding] = explorer_json("findings")
    assert (finding["title"], finding["operation"]) == (
        "A missing book must give 404 (got 500)",
        "GET /books/{book_id}",
    )
    review = Review.open(Store())
    turns = review.journal.entries(Turn)
    assert [(turn.role, turn.stop) for turn in turns] == [("agent", "tools"), ("agent", "done"), ("critic", "done")]
    assert review.session.spent.cost == sum(turn.cost for turn in turns) > 0


FINISH = ("finish", {})


def test_finishing_with_the_last_claims_saves_the_closing_turn(library):
    library()
    _, fake = explore([calls(missing_book(), FINISH), says("Never asked for.")])
    assert len(fake.requests) == 1


@pytest.mark.parametrize(
    "first",
    [[], [missing_book()], [BOOK, book_is_readable(), missing_book(given=["shelf"])]],
    ids=["nothing tested", "a violation", "a malformed claim"],
)
def test_a_model_cannot_finish_past_what_it_has_yet_to_see(library, first):
    library(Bug.MISSING_BOOK)
    explore([calls(*first, FINISH), calls(BOOK, book_is_readable(), FINISH), says("Done.")])
    assert [turn.role for turn in Review.open(Store()).journal.entries(Turn)].count("agent") == 2


def test_calls_that_need_a_failed_fixture_run_once_it_is_mended(library):
    library()
    broken = ("fixture", BOOK[1] | {"as": "alice"})
    seen = ("fixture", {"name": "seen", "given": ["book"], "steps": [{"request": "GET /books/${book['id']}"}]})
    claims = [book_is_readable(), book_is_readable(given=["seen"], title="A book must be readable twice")]
    _, fake = explore([calls(broken, seen, *claims), calls(BOOK), says("Done.")])

    assert json.dumps(last_results(fake.requests[1])).count("Waiting") == 3
    mended = json.dumps(last_results(fake.requests[2]))
    assert all(words in mended for words in ("`seen` works", "C1 held", "C2 held"))


def test_a_model_cannot_report_a_bug_in_words(library):
    library()
    result, _ = explore([calls(missing_book()), says("I found a serious bug: missing books give 500.")])
    assert (result.exit_code, explorer_json("findings")) == (0, [])


def test_a_spent_turn_budget_is_complete_and_the_model_was_told(library):
    library()
    result, fake = explore([calls(missing_book())] * 5, "--turns", 2)

    assert (result.exit_code, len(fake.requests)) == (0, 2)
    assert "You have 2 turns" in json.dumps(fake.requests[0]["messages"])
    assert "last turn" in json.dumps(last_results(fake.requests[1]))
    assert "the limit of 2 turns was reached" in result.stdout


def test_a_spent_request_budget_keeps_findings_and_still_cleans_up(library):
    library(Bug.MISSING_BOOK)
    result, _ = explore([calls(missing_book(), BOOK, *[book_is_readable()] * 9)], "--max-requests", 11)

    assert result.exit_code == 1
    assert "the limit of 11 requests was reached" in result.stdout
    assert Review.open(Store()).leftovers() == []


def test_the_cost_limit_ends_the_audit(library):
    library()
    result, fake = explore([calls(missing_book())] * 5, "--max-cost", 0.000001)
    assert len(fake.requests) == 1
    assert "the cost limit" in result.stdout


def test_an_unlisted_model_has_an_unknown_cost_and_takes_no_cost_limit(library):
    library()
    assert "cost unknown" in explore([says("Done.")], "--model", "mystery")[0].stdout
    refused, _ = explore([], "--model", "mystery", "--max-cost", 1)
    assert refused.exit_code == 2
    assert '[prices."mystery"]' in refused.stderr


def test_the_time_limit_cancels_a_wait_between_retries(library):
    library()
    explore([says("Done.")])  # loads the SDK, which could use up the time by itself
    result, fake = explore([fails(429, "rate_limit_error", headers={"retry-after": "50"})], "--max-time", 3)
    assert fake.requests
    assert "the time limit of 3 s was reached" in result.stdout
    assert Review.open(Store()).session.spent.seconds < 50


def test_an_interrupt_cancels_a_visible_retry(library):
    library()
    with FakeMessages([fails(429, "rate_limit_error", headers={"retry-after": "50"})]) as fake:
        command = [sys.executable, "-m", "explorer", "--no-probes", *with_model(fake)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as audit:
            assert any("trying again" in line for line in audit.stderr)
            audit.send_signal(signal.SIGINT)
            assert "it was stopped" in audit.communicate(timeout=30)[0]
    assert (audit.returncode, len(fake.requests)) == (3, 1)


def test_a_cut_off_call_is_never_run(library):
    library(Bug.MISSING_BOOK)
    result, fake = explore([cut_off(missing_book()), says("Done.")])
    assert result.exit_code == 0
    assert fake.requests[1]["messages"] == fake.requests[0]["messages"]


@pytest.mark.parametrize(
    ("turns", "code", "message"),
    [
        ([cut_off(missing_book())] * 3, 3, "cut off 3 times in a row"),
        ([refuses()], 3, "not tested: the model refused"),
        ([too_long()] * 4, 3, "cannot hold even a short briefing"),
        ([fails(401, "authentication_error")], 2, "key"),
    ],
)
def test_a_model_that_cannot_work_is_never_a_clean_audit(library, turns, code, message):
    library()
    result, _ = explore(turns)
    assert result.exit_code == code
    assert message in result.stdout


def test_a_full_context_starts_afresh_with_what_is_known(library):
    library(Bug.MISSING_BOOK)
    _, fake = explore([calls(BOOK, missing_book(), book_is_readable()), too_long(), says("Done.")])

    [opening] = fake.requests[2]["messages"]
    for known in ("F-1 GET /books/{book_id}", "book = librarian POST /books", "A book must be readable"):
        assert known in json.dumps(opening)


def test_no_secret_reaches_the_model_or_the_disk(library, folder):
    library(Bug.MISSING_BOOK)
    echo = {"request": "GET /books", "query": {"limit": "${actor.alice.token}"}}
    _, fake = explore([calls(("send", {"steps": [echo]}), missing_book()), says("Done.")])
    explorer("confirm", "--all")

    assert "limit=[secret]" in json.dumps(last_results(fake.requests[1]))
    written = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    for token in TOKENS.values():
        assert token not in json.dumps(fake.requests)
        assert token.encode() not in written


def test_a_refusal_sent_with_200_is_shown_in_its_own_words():
    refusal = {"title": "A rack must have a title", "steps": [{"request": "POST /racks", "body": {}, "status": "4xx"}]}
    Path("explorer.toml").write_text(styled.CONFIG)
    with Racks(Style("always 200")) as api, FakeMessages([calls(("check", refusal)), says("Done.")]) as fake:
        explorer(api.url, *with_model(fake), "--include", "* /racks*")
    assert 'C1 held (refused: {"code": 400, "problem": "bad title"})' in str(last_results(fake.requests[1]))
