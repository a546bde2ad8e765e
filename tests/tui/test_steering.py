import asyncio
import json
import socket

import pytest

from explorer.records.model import Ending, Exchange, ItemStatus
from explorer.session.audit import Audit, Task
from tests.support.apis.styled import CONFIG, Racks, Style
from tests.support.fake_messages import breaks, calls, says
from tests.support.probing import config_for

pytestmark = pytest.mark.anyio

LOOK = calls(("send", {"request": "GET /books"}))


def write(name):
    steps = [{"id": "made", "request": "POST /books", "body": {"title": name}}]
    expect = [{"says": "It does not crash", "holds": "made.status_code < 500"}]
    return "check", {"title": f"Writing {name}", "steps": steps, "expect": expect}


async def test_pausing_holds_the_requests_until_it_is_resumed(audit_of, using, store):
    audit = audit_of(rate=50, workers=1)  # At full speed, the audit can end before the first key arrives.

    def answered():
        """Clean-up and the watch go on during a pause."""
        return sum(each.purpose in ("setup", "step") for each in audit.review.history() if isinstance(each, Exchange))

    async with using(audit) as person:
        await person.until(answered)
        await person.press("p")
        assert "PAUSED" in person.screen
        with_the_one_in_flight = answered() + 1
        await asyncio.sleep(0.3)
        assert answered() <= with_the_one_in_flight
        await person.press("p")
        await person.sees("Finished. 2 findings to review.")
    assert store.session().ending is Ending.COMPLETE


async def test_turns_and_an_instruction_start_a_spent_audit_again(audit_of, using, store):
    audit = audit_of(script=[LOOK, says("Done.")], turns=1)
    async with using(audit, (80, 24)) as person:
        await person.sees("BUDGET SPENT")
        await person.until(lambda: "Press + to add turns" in " ".join(person.screen.split()))
        await person.press("i")
        await person.enters("Try the loans")
        await person.sees("The budget is spent")
        await person.press("plus")
        await person.enters("many")
        await person.sees("Give a number of turns")
        await person.enters("5")
        await person.sees("Finished.")
    assert store.session().config.turns == 6
    assert "Try the loans" in json.dumps(audit.fake.requests[1])


async def test_the_plan_can_be_changed_without_a_model_but_no_agent_instructed(finished, using):
    async with using(finished) as person:
        await person.press("i")
        assert "ANTHROPIC_API_KEY" in person.screen
        await person.press("2", "x", "a")
        await person.enters("Fines add up")
        await person.press("e")
        await person.enters("Fines never shrink")
        first, *_, added, edited = finished.review.items()
        assert first.status is added.status is ItemStatus.DROPPED
        assert (edited.text, edited.status) == ("Fines never shrink", ItemStatus.NOT_REACHED)
        assert "Testing it takes a model" in person.screen


async def test_carrying_on_with_the_api_down_says_so_and_can_be_tried_again(audit_of, using):
    audit = audit_of(script=[breaks("stall"), says("Done.")])
    config = audit.review.session.config
    async with using(audit) as person:
        await person.until(lambda: audit.fake.requests)
        await person.press("q", "s")
        await person.sees("Press p to carry on.")
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            url, config.url = config.url, f"http://127.0.0.1:{unused.getsockname()[1]}"
            await person.press("p")
            await person.sees("CANNOT RUN")
            assert "No API answers" in person.screen
        config.url = url
        await person.press("p")
        await person.sees("Finished.")


@pytest.mark.parametrize(("answers", "written"), [("nya", ["two", "three", "four"]), ("s", [])])
async def test_only_the_writes_that_were_allowed_are_sent(audit_of, using, answers, written):
    names = ["one", "two", "three", "four"]
    audit = audit_of(script=[calls(write(name)) for name in names], approve_writes=True)
    async with using(audit, (80, 24)) as person:
        for name, answer in zip(names, answers, strict=False):
            await person.answers(f'{{"title": "{name}"}}', answer)
        await person.until(lambda: not person.app.state.running)
    sent = [event for event in audit.review.history() if isinstance(event, Exchange) and event.method == "POST"]
    assert [json.loads(audit.review.exchange(e.number).request_body)["title"] for e in sent] == written


async def test_one_key_allows_a_write_that_was_not_sent(store, using):
    with Racks(Style(has_bulk_action=True)) as api:
        config = config_for(api.url, f'model = "none"\ninclude = ["POST /crates/tidy", "GET /zones"]\n{CONFIG}')
        async with using(Audit(config, Task(), store)) as person:
            await person.sees("1 of 2 operations reached")
            assert api.sent("POST") == []
            await person.press("A", "1")
            await person.until(lambda: api.sent("POST") and not person.app.state.running)
    assert store.session().config.allow == ["POST /crates/tidy"]


@pytest.mark.parametrize(("key", "allowed"), [("y", ["POST /books"]), ("n", [])])
async def test_the_agent_can_ask_for_a_write_to_be_allowed(audit_of, using, key, allowed):
    audit = audit_of(script=[calls(("ask", {"operation": "POST /books", "why": "To stock [/up]"}))])
    async with using(audit) as person:
        await person.answers("The agent says: To stock [/up]", key)
        await person.until(lambda: not person.app.state.running)
    assert audit.review.session.config.allow == allowed
