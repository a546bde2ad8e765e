import socket
from pathlib import Path
from typing import get_args

import pytest

from explorer.demo import kit
from explorer.records.model import Ending, Exchange, Origin, Status
from explorer.report.coverage import measure
from explorer.tui.keys import KEYS
from explorer.tui.widgets import MOVING
from tests.support.fake_messages import breaks, calls, fails, says
from tests.tui.person import saved_tests

pytestmark = pytest.mark.anyio

SIZES = pytest.mark.parametrize("size", [(120, 36), (80, 24)], ids=["wide", "narrow"])
AWKWARD = "[/] [bold]x[/red] [@click=app.quit]$y \x1b[2J\x1b]0;t\x07 \u202e 日本語 🙂"


def claim(title="Reading the books must fail", **step):
    steps = [{"id": "r", "request": "GET /books"} | step]
    return "check", {"title": title, "steps": steps, "expect": [{"says": title, "holds": "r.status_code == 418"}]}


@SIZES
async def test_confirming_saves_the_test_and_moves_on_and_rejecting_stores_the_reason(finished, using, store, size):
    async with using(finished, size) as person:
        await person.sees("Finished. 2 findings to review.")
        assert "missing.status_code is 500" in person.screen
        assert "no model" in person.screen

        await person.press("c")
        (path,) = saved_tests()
        assert store.finding("F-1").status is Status.CONFIRMED
        assert "assert missing.status_code == 404" in path.read_text()
        assert str(path) in "".join(line.strip() for line in person.screen.splitlines())

        await person.press("x", "escape")
        assert store.finding("F-2").status is Status.OPEN
        await person.press("x", "b")
        assert [(d.status, d.reason) for d in store.finding("F-2").decisions] == [(Status.REJECTED, "bad test")]

        await person.press("g")
        await person.sees("All reviewed: 1 confirmed, 1 rejected.")
        await person.press("x", "down", "down", "enter")
        assert store.finding("F-1").decisions[-1].reason == "duplicate"
        assert not saved_tests()


@SIZES
async def test_every_tab_and_list_shows_its_selection(finished, using, store, size):
    async with using(finished, size) as person:
        await person.sees("FINISHED")
        await person.press("right_square_bracket")
        assert "Response 500" in person.screen
        assert "authorization: " in person.screen
        assert not any(token in person.screen for token in kit.TOKENS.values())
        await person.press("right_square_bracket", "enter", "G")
        assert "assert missing.status_code == 404" in person.screen
        await person.press("escape", "right_square_bracket")
        assert "by the checklist" in person.screen

        await person.press("right_square_bracket", "2", "j", "c")
        assert "Status    held" in person.screen
        assert store.finding("F-1").status is Status.OPEN

        await person.press("tab", "g")
        assert "[Exchange]" in person.screen
        assert "#1  as anonymous" in person.screen


async def test_other_sightings_of_a_cause_are_shown(finished, using, store):
    finished.review.journal.file(store.finding("F-1").model_copy(update={"also": ["A negative id crashes too"]}))
    async with using(finished) as person:
        assert "1 other sighting" in person.screen
        await person.press("enter", "G")
        assert "A negative id crashes too" in person.screen


async def test_a_test_that_cannot_be_saved_says_why_and_can_be_tried_again(finished, using):
    Path("tests").write_text("a file in the way")
    async with using(finished) as person:
        await person.sees("FINISHED")
        await person.press("c")
        assert "No test was saved for F-1. Cannot write tests to" in person.screen
        Path("tests").unlink()
        await person.press("c")
        assert len(saved_tests()) == 1


async def test_awkward_text_stays_text_on_every_page(audit_of, using):
    script = [calls(claim(AWKWARD, query={"q": AWKWARD}), text=AWKWARD), says(AWKWARD * 500)]
    audit = audit_of(script=script)
    bodies = [f'{{"[/]": "\\u001b[2J\\ud800", "n": [{"1," * 9000}1]}}', AWKWARD * 2000, "[" * 5000]
    async with using(audit) as person:
        await person.sees("Finished.")
        for body in bodies:
            exchange = Exchange(actor="[/]", method="GET", target=AWKWARD, response_body=body, fault=AWKWARD)
            exchange.response_headers = {AWKWARD: AWKWARD}
            audit.review.journal.record_exchange(exchange)
        audit.review.journal.notice("warning", AWKWARD)
        for key in [
            *["right_square_bracket"] * 4,
            "x",
            "escape",
            "e",
            "1",
            "escape",
            "y",
            "c",
            "o",
            "G",
            "escape",
            "3",
            *"kkkkk",
        ]:
            await person.press(key)
            assert not set(person.screen) & set("\x1b\x07\u202e\ud800")
            assert "[/]" in person.screen or key in ("o", "G", "1")
        assert len(saved_tests()) == 1


async def test_activity_follows_until_it_is_scrolled_and_holds_still_under_a_flood(audit_of, using):
    audit = audit_of(script=[])

    def flood(first, count):
        exchange = Exchange(actor="alice", method="GET", target="/flood", status=200)
        for exchange.number in range(first, first + count):
            audit.review.journal.announce(exchange)

    async with using(audit) as person:
        await person.sees("Finished.")
        flood(1000, 100_000)
        await person.sees("#100999")
        assert "following" in person.screen

        person.app.screen.query_one("#activity").scroll_to(y=40_000, animate=False)
        await person.until(lambda: "following" not in person.screen)
        held = [line for line in person.screen.splitlines() if "/flood" in line]
        flood(101_000, 500)
        await person.sees("49,500 of 50,000")
        assert [line[:100] for line in person.screen.splitlines() if "/flood" in line] == [h[:100] for h in held]


async def test_following_can_be_left_and_taken_up_by_key(finished, using):
    async with using(finished) as person:
        await person.sees("FINISHED")
        for key, follows in [("3", True), ("k", False), ("G", True), ("f", False), ("f", True), ("enter", False)]:
            await person.press(key)
            assert ("following" in person.screen) == follows


@pytest.mark.parametrize(
    ("script", "flags", "chip", "line"),
    [
        ([calls(claim())], {"turns": 1}, "BUDGET SPENT", "the limit of 1 turn was reached."),
        ([fails(401, "authentication_error")], {}, "CUT SHORT", "Cut short: "),
        ([], {}, "LOW REACH", "1 of 16 operations reached. Nothing was checked."),
    ],
)
async def test_each_ending_is_explained(audit_of, using, script, flags, chip, line):
    async with using(audit_of(script=script, **flags), (80, 24)) as person:
        await person.sees(chip)
        assert line in person.screen


@pytest.mark.parametrize("answer", ["q", "s"])
async def test_quitting_asks_while_the_audit_runs_and_waits_for_its_end(audit_of, using, store, answer):
    async with using(audit_of(script=[breaks("stall")])) as person:
        await person.sees("turn 1/45")
        await person.press("q", "escape")
        assert "RUNNING" in person.screen
        await person.press("q", answer)
        if answer == "s":
            await person.sees("Stopped early.")
            await person.press("q")
        await person.until(lambda: person.app.return_code == 0)
    assert store.session().ending is Ending.STOPPED


async def test_quitting_again_does_not_wait_for_an_api_that_hangs(audit_of, using):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        async with using(audit_of(url=f"http://127.0.0.1:{silent.getsockname()[1]}")) as person:
            await person.sees("Connecting")
            await person.press("q", "q")
            assert "STOPPING" in person.screen
            await person.press("q")
            assert person.app.return_code == 0


async def test_resizing_and_zooming_keep_the_selection(finished, using):
    async with using(finished) as person:
        await person.sees("FINISHED")
        await person.press("j")
        for size in [(80, 24), (20, 5), (200, 60)]:
            await person.pilot.resize_terminal(*size)
        await person.sees("F-2")
        await person.press("z", "enter")
        assert "F-2" in person.screen
        assert "Findings" not in person.screen
        await person.press("escape")
        assert "3 Activity" in person.screen


async def test_no_two_keys_apply_at_once_and_help_names_them_all(finished, using):
    async with using(finished, (120, 85)) as person:
        for pane in "1235":
            await person.press(pane)
            lists = [key.keys for key in KEYS if key.applies(person.app.state)] + [binding.key for binding in MOVING]
            keys = ",".join(lists).split(",")
            assert len(keys) == len(set(keys))
        await person.press("question_mark")
        assert [key.keys for key in KEYS if key.help not in person.screen] == []


async def test_the_palette_and_the_mouse_do_what_the_keys_do(finished, using, store):
    async with using(finished) as person:
        await person.commands("confirm")
        await person.until(saved_tests)
        await person.clicks(store.finding("F-1").title[:20])
        await person.clicks("History")
        assert "confirmed" in person.screen
        await person.clicks("u undo")
        assert store.finding("F-1").status is Status.OPEN
        await person.clicks("Agent")
        assert "[Agent]" in person.screen


async def test_the_theme_follows_a_light_terminal_and_can_be_changed(finished, using, monkeypatch):
    monkeypatch.setenv("COLORFGBG", "0;15")
    async with using(finished) as person:
        assert not person.app.current_theme.dark
        await person.press("t")
        assert person.app.current_theme.dark


async def test_coverage_shows_each_operation_and_why_one_was_missed(finished, using):
    coverage = measure(finished.review)
    assert coverage.reached < coverage.total
    async with using(finished, (80, 60)) as person:
        await person.press("4")
        assert f"{coverage.reached} of {coverage.total} operations reached" in person.screen
        assert [row for row in coverage.operations if row.operation not in person.screen] == []
        assert [row for row in coverage.operations if row.reason not in person.screen] == []


async def test_the_history_names_whoever_found_it(finished, using):
    async with using(finished) as person:
        await person.press("left_square_bracket")
        for number, origin in enumerate(get_args(Origin)):
            finding = finished.review.findings()[0]
            finished.review.journal.file(finding.model_copy(update={"origin": origin, "kind": f"kind{number}"}))
            await person.sees(f"(kind{number} check)")
