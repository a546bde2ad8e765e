import socket
from contextlib import closing

import pytest
from textual.events import Key

from explorer.demo import kit
from explorer.records.model import Status
from explorer.session.review import Review
from explorer.store.store import Store
from tests.tui.person import saved_tests

pytestmark = pytest.mark.anyio


def statuses(store):
    return [store.finding(name).status for name in ("F-1", "F-2")]


async def test_undo_takes_back_the_decision_just_made_and_export_writes_tests_again(finished, using, store):
    async with using(finished) as person:
        await person.press("c", "u")
        assert (statuses(store), saved_tests()) == ([Status.OPEN] * 2, [])
        await person.press("E")
        assert "Nothing is confirmed" in person.screen
        await person.press("c")
        assert statuses(store) == [Status.CONFIRMED, Status.OPEN]
        saved_tests()[0].unlink()
        await person.press("E")
        assert len(saved_tests()) == 1


async def test_keys_that_arrive_together_act_in_order(finished, using, store):
    async with using(finished) as person:
        for key in "jc":
            person.app.post_message(Key(key, key))
        await person.sees("✓ F-2 Saved")
        await person.press("u")
        assert statuses(store) == [Status.OPEN] * 2


async def test_a_group_is_decided_at_once_but_never_beyond_the_filter(finished, using, store):
    async with using(finished) as person:
        await person.press("m", "m", "c")
        assert (statuses(store), len(saved_tests())) == ([Status.CONFIRMED] * 2, 2)
        await person.press("u", "slash", *"F-2 x")
        assert "Nothing matches" in person.screen
        await person.press("backspace", "enter", "M", "x", "i")
        assert statuses(store) == [Status.OPEN, Status.REJECTED]
        await person.press("escape")
        assert "2 of 2" in person.screen


async def test_editing_the_title_the_severity_and_the_expectation(finished, using, store):
    async with using(finished, (80, 24)) as person:
        await person.press("e", "t")
        await person.enters("Books crash")
        await person.press("e", "l")
        assert (store.finding("F-1").title, store.finding("F-1").severity) == ("Books crash", "low")

        await person.press("e", "1")
        await person.enters("It does not crash")
        await person.enters("nobody.status_code < 500")
        await person.sees("`nobody`")
        assert "It does not crash" in person.screen
        await person.enters("missing.status_code < 500")
        await person.sees("F-1 has the new expectation")
        assert store.finding("F-1").scenario.expect[0].holds == "missing.status_code < 500"


async def test_replaying_and_copying_and_an_api_that_is_down(finished, using):
    async with using(finished) as person:
        await person.press("r")
        await person.sees("The bug showed in 3 of 3 replays.")
        await person.press("y")
        assert person.app.clipboard.startswith("curl ")
        assert "/books/" in person.app.clipboard
        assert not any(token in person.app.clipboard for token in kit.TOKENS.values())
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            finished.review.session.config.url = f"http://127.0.0.1:{unused.getsockname()[1]}"
            await person.press("r")
            await person.sees("No API answers")


async def test_a_logged_request_becomes_a_finding(finished, using, store):
    async with using(finished) as person:
        await person.press("3", "v", "slash")
        await person.enters("GET /books 200 step")
        await person.press("b")
        await person.enters("418")
        await person.sees("Filed as F-3.")
        assert store.finding("F-3").origin == "person"


async def test_a_decision_made_elsewhere_appears(finished, using):
    async with using(finished) as person:
        with closing(Store()) as other:
            Review.open(other).reject(other.finding("F-2"), "intended")
        await person.sees("1 to review")
