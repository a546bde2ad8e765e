import asyncio
import socket

import pytest

from explorer.core.errors import InputError, ModelError
from explorer.llm.retries import Retries
from tests.support.fake_messages import (
    FakeMessages,
    Response,
    breaks,
    calls,
    fails,
    overloaded,
    says,
    streams,
)

pytestmark = pytest.mark.anyio
DELETE = calls(("check", {"method": "DELETE", "path": "/items/12"}))
KEY = "sk-test-0123456789"


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (overloaded(), "overloaded"),
        (fails(429, "rate_limit_error"), "rate limited"),
        (fails(429, headers={"retry-after": "Fri, 25 Dec 2026 10:00:00 GMT"}), "rate limited"),
        (fails(408), "server error 408"),
        (Response(502, "<h1>Bad gateway</h1>"), "server error 502"),
        (breaks("error", DELETE), "overloaded"),
        (breaks("cut", DELETE), "connection lost"),
        (breaks("stall", DELETE), "timed out"),
        (breaks("close", DELETE), "the reply ended early"),
        (streams(""), "the answer held no reply"),
        (Response(200, '{"status": "ok"}'), "the answer held no reply"),
        (streams("event: message_start\ndata: {oops\n\n"), "the reply was malformed"),
        (streams("event: message_start\ndata: []\n\n"), "the reply was malformed"),
        (
            streams('event: x\ndata: {"type": "content_block_stop", "index": 3}\n\n'),
            "the reply was malformed",
        ),
    ],
)
async def test_a_passing_fault_is_announced_and_retried(chat_with, fault, cause):
    with FakeMessages([fault, says("Back.")]) as fake:
        chat = chat_with(fake.url, silence=1 if cause == "timed out" else 60)
        reply = await chat.turn()
    assert (reply.text, reply.calls, chat.remarks) == ("Back.", [], ["Back."])
    assert chat.retries == [f"{cause}; trying again in 0 s (2 of 5)"]
    assert fake.requests[0] == fake.requests[1]


async def test_waits_double_and_retries_end(chat_with):
    with FakeMessages([overloaded()] * 9) as fake:
        chat = chat_with(fake.url, retries=Retries(first_wait=0.001))
        with pytest.raises(ModelError, match=r"5 attempts: overloaded.*Try again later"):
            await chat.turn()
    assert len(fake.requests) == 5
    assert [notice.split()[4] for notice in chat.retries] == ["0.001", "0.002", "0.004", "0.008"]


@pytest.mark.parametrize(("asked", "waited"), [("30", 30), ("3600", 60)])
async def test_a_requested_wait_is_capped_and_can_be_cancelled(chat_with, asked, waited):
    with FakeMessages([fails(429, headers={"retry-after": asked})]) as fake:
        chat, notices = chat_with(fake.url, retries=Retries()), asyncio.Queue()
        task = asyncio.create_task(chat.model.reply(chat.conversation, on_text=print, on_retry=notices.put_nowait))
        assert await notices.get() == f"rate limited; trying again in {waited} s (2 of 5)"
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
    assert len(fake.requests) == 1


async def test_a_remark_arrives_before_the_reply_ends_which_can_be_cancelled(chat_with):
    with FakeMessages([breaks("stall", calls(("check", {"a": 1}), text="Early."))]) as fake:
        chat, remarks = chat_with(fake.url), asyncio.Queue()
        task = asyncio.create_task(chat.model.reply(chat.conversation, on_text=remarks.put_nowait, on_retry=print))
        assert await remarks.get() == "Early."
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (await chat.turn()).stop == "done"


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        (fails(429, code="enforced_spend_limit_reached"), ModelError, "Raise its limit"),
        (fails(402, "billing_error"), ModelError, "add credit"),
        (fails(400, "invalid_request_error", "effort is unsupported"), ModelError, "effort is unsupported"),
        (fails(500, headers={"x-should-retry": "false", "request-id": "req_7"}), ModelError, "req_7"),
        (fails(401, "authentication_error", f"bad key {KEY}"), InputError, r"bad key \*\*\*.*Check model_key"),
        (Response(403, "x" * 290 + KEY), InputError, "refused access"),
        (fails(404, "not_found_error", "model: local"), InputError, "Check --model"),
        (Response(307, "", {"Location": "/v1/messages"}), InputError, "HTTP 307"),
        (streams('event: error\ndata: {"error": {"type": "billing_error"}}\n\n'), ModelError, "add credit"),
    ],
)
async def test_a_lasting_fault_is_explained_at_once_without_the_key(chat_with, fault, kind, words):
    with FakeMessages([fault]) as fake, pytest.raises(kind, match=words) as caught:
        await chat_with(fake.url, api_key=KEY).turn()
    assert len(fake.requests) == 1
    assert KEY[:7] not in str(caught.value)


async def test_a_server_that_was_never_there_is_not_waited_for(chat_with):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        chat = chat_with(f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(InputError, match=r"No model answers at .* Start its server"):
            await chat.turn()
    assert chat.retries == []
