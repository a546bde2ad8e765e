import json

import pytest

from explorer.core.errors import InputError, ModelError
from explorer.core.usage import Usage
from explorer.llm.conversation import ToolResult
from tests.support.fake_chat import fails
from tests.support.fake_messages import Response, breaks, calls, cut_off, refuses, says
from tests.support.fake_responses import FakeResponses, emits, fails_midway

pytestmark = pytest.mark.anyio
DELETE = ("check", {"method": "DELETE", "path": "/items/12"})


async def test_calls_and_reasoning_travel_in_a_conversation_that_is_not_stored(chat_with, monkeypatch):
    usage = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 20}
    with FakeResponses([calls(DELETE, ("check", '{"half'), text="Trying.", usage=usage), says("Done.")]) as fake:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{fake.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "ambient")
        chat = chat_with(None, "gpt-6.2-sol", api="responses", effort="high")
        first = await chat.turn()
        chat.conversation.answer(ToolResult(call_id=call.id, text="No.", is_error=True) for call in first.calls)
        assert (await chat.turn()).stop == "done"

    assert [call.input for call in first.calls] == [DELETE[1], '{"half']
    assert first.usage == Usage(input=100, cache_read=900, output=20)
    assert (chat.remarks, fake.rejected) == (["Trying.", "Done."], [])
    request = fake.requests[1]
    assert (request["store"], request["reasoning"], request["instructions"]) == (False, {"effort": "high"}, "Rules.")
    assert request["input"][-1]["output"] == "Error: No."
    assert fake.headers[0]["authorization"] == "Bearer ambient"


@pytest.mark.parametrize(
    ("turn", "stop"),
    [
        (says(""), "done"),
        (cut_off(DELETE), "cut_off"),
        (refuses(), "refused"),
        (calls(DELETE, stop_reason="content_filter"), "refused"),
        (fails_midway("invalid_prompt"), "refused"),
        (fails(400, code="cyber_policy"), "refused"),
        (fails_midway("context_length_exceeded"), "context_full"),
    ],
)
async def test_a_reply_that_cannot_be_used_runs_nothing_and_leaves_the_history_sound(chat_with, turn, stop):
    with FakeResponses([turn]) as fake:
        chat = chat_with(fake.url, api="responses")
        reply = await chat.turn()
        chat.conversation.say("Go on.")
        await chat.turn()
    assert (reply.stop, reply.calls, fake.rejected) == (stop, [], [])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (breaks("close", calls(DELETE)), "the reply ended early"),
        (fails_midway("server_error"), "server error 500"),
        (emits({"type": "error", "code": "rate_limit_exceeded", "message": "Slow down."}), "rate limited"),
        (emits({"type": "response.completed"}), "the reply was malformed"),
    ],
)
async def test_a_passing_fault_is_retried(chat_with, fault, cause):
    with FakeResponses([fault, says("Back.")]) as fake:
        chat = chat_with(f"{fake.url}/v1/responses", api="responses")
        assert (await chat.turn()).text == "Back."
    assert chat.retries == [f"{cause}; trying again in 0 s (2 of 5)"]


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        (fails(401, "bad key hush-1"), InputError, r"bad key \*\*\*"),
        (fails_midway("insufficient_quota"), ModelError, "add credit"),
    ],
)
async def test_a_lasting_fault_is_explained(chat_with, fault, kind, words):
    with FakeResponses([fault]) as fake, pytest.raises(kind, match=words):
        await chat_with(fake.url, api="responses", api_key="hush-1").turn()


async def test_a_model_that_does_not_reason_is_not_asked_for_its_reasoning(chat_with):
    refusal = {"error": {"message": "Encrypted content is not supported with this model.", "param": "include"}}
    with FakeResponses([Response(400, json.dumps(refusal))]) as fake:
        await chat_with(fake.url, api="responses").turn()
    assert ["include" in request for request in fake.requests] == [True, False]
