import json
from dataclasses import replace

import pytest

from explorer.core.errors import ModelError
from explorer.core.usage import Usage
from explorer.llm.conversation import Conversation, ToolResult
from tests.support.fake_messages import (
    FakeMessages,
    Message,
    calls,
    cut_off,
    fails,
    last_results,
    refuses,
    says,
    too_long,
)

pytestmark = pytest.mark.anyio
DELETE = ("check", {"method": "DELETE", "path": "/items/12"})


def answer(chat, text="held", is_error=False):
    open_calls = chat.conversation.unanswered
    chat.conversation.answer(ToolResult(call_id=call.id, text=text, is_error=is_error) for call in open_calls)


async def test_a_conversation_goes_on_after_being_stored(chat_with):
    with FakeMessages([calls(DELETE, ("check", {}), text="Trying two."), says("Done.")]) as fake:
        chat = chat_with(fake.url)
        first = await chat.turn()
        assert [(call.name, call.input) for call in first.calls] == [DELETE, ("check", {})]
        answer(chat)
        chat.conversation.say("One turn left.")
        chat.conversation = Conversation.model_validate_json(chat.conversation.model_dump_json())
        second = await chat.turn()
    assert (first.stop, second.stop, second.text) == ("tools", "done", "Done.")
    assert chat.remarks == ["Trying two.", "Done."]
    assert [block["type"] for block in first.blocks] == ["thinking", "text", "tool_use", "tool_use"]
    assert fake.requests[1]["messages"][1]["content"] == first.blocks
    assert last_results(fake.requests[1]) == ["held", "held"]


async def test_usage_joins_the_start_and_the_end_of_the_stream(chat_with):
    usage = {
        "input_tokens": 1,
        "output_tokens": 2,
        "cache_creation_input_tokens": 3,
        "cache_read_input_tokens": 4,
    }
    with FakeMessages([says("Hi", usage=usage), says("Hi", usage=usage | dict.fromkeys(list(usage)[2:]))]) as fake:
        assert (await chat_with(fake.url).turn()).usage == Usage(input=1, output=2, cache_write=3, cache_read=4)
        assert (await chat_with(fake.url).turn()).usage == Usage(input=1, output=2)


async def test_the_cache_marks_follow_the_last_two_requests(chat_with):
    with FakeMessages([calls(*[DELETE] * 15)] * 4) as fake:
        chat = chat_with(fake.url)
        for _ in range(4):
            await chat.turn()
            answer(chat)
    request = fake.requests[-1]
    marked = [index for index, m in enumerate(request["messages"]) if "cache_control" in m["content"][-1]]
    assert marked == [4, 6]
    assert "cache_control" in request["system"][-1]
    assert json.dumps(request).count("cache_control") == 3


@pytest.mark.parametrize(
    ("turn", "stop", "detail"),
    [
        (says(""), "done", ""),
        (says(" \n"), "done", ""),
        (cut_off(DELETE, DELETE, text="Deleting."), "cut_off", ""),
        (calls(DELETE, stop_reason="schema_enforcement_failed"), "invalid", ""),
        (says("I will.", stop_reason="tool_use"), "invalid", "named none"),
        (refuses("cyber", "Too risky."), "refused", "cyber: Too risky."),
        (refuses(None, None), "refused", "no reason given"),
        (calls(DELETE, stop_reason="refusal"), "refused", "no reason given"),
        (calls(DELETE, stop_reason="model_context_window_exceeded"), "context_full", ""),
        (
            calls(DELETE, stop_reason="max_tokens", usage={"input_tokens": 8000, "output_tokens": 192}),
            "context_full",
            "8192",
        ),
        (calls(DELETE, stop_reason="max_tokens", usage={"input_tokens": 8000, "output_tokens": 100}), "cut_off", ""),
        (too_long(), "context_full", "prompt is too long"),
        (fails(400, "exceed_context_size_error", "request exceeds 4096"), "context_full", "4096"),
        (fails(413, "request_too_large", "Too large"), "context_full", "413"),
    ],
)
async def test_an_unusable_reply_has_no_calls_and_leaves_no_trace(chat_with, turn, stop, detail):
    with FakeMessages([turn]) as fake:
        chat = chat_with(fake.url)
        reply = await chat.turn()
        assert (reply.stop, reply.calls, len(fake.requests)) == (stop, [], 1)
        assert detail in reply.detail
        await chat.turn()
    assert fake.requests[1]["messages"] == fake.requests[0]["messages"]


async def test_a_cut_off_raises_the_limit_up_to_a_ceiling(chat_with):
    with FakeMessages([cut_off(DELETE)] * 4) as fake:
        chat = chat_with(fake.url)
        for _ in range(4):
            await chat.turn()
    assert [request["max_tokens"] for request in fake.requests] == [16_000, 32_000, 64_000, 64_000]


async def test_a_paused_turn_is_sent_back_unchanged(chat_with):
    with FakeMessages([says("Wait.", stop_reason="pause_turn")]) as fake:
        chat = chat_with(fake.url)
        paused = await chat.turn()
        assert (paused.stop, (await chat.turn()).stop) == ("paused", "done")
    assert fake.requests[1]["messages"][-1] == {"role": "assistant", "content": paused.blocks}


@pytest.mark.parametrize("reason", ["end_turn", "stop_sequence"])
async def test_calls_in_a_finished_turn_are_neither_run_nor_left_unpaired(chat_with, reason):
    with FakeMessages([calls(DELETE, text="Bye.", stop_reason=reason)]) as fake:
        chat = chat_with(fake.url)
        reply = await chat.turn()
        chat.conversation.say("Go on.")
        await chat.turn()
    assert (reply.stop, reply.calls, fake.rejected) == ("done", [], [])


async def test_an_unknown_stop_reason_is_named(chat_with):
    with (
        FakeMessages([calls(DELETE, stop_reason="sunspots")]) as fake,
        pytest.raises(ModelError, match="sunspots"),
    ):
        await chat_with(fake.url).turn()
    assert len(fake.requests) == 1


@pytest.mark.parametrize("written", ['{"method": "DELETE", "path": "/items/1', "{'a': 1}", '{"a": 1e999}'])
async def test_malformed_input_arrives_as_written_and_can_be_answered(chat_with, written):
    with FakeMessages([calls(("check", written))]) as fake:
        chat = chat_with(fake.url)
        assert (await chat.turn()).calls[0].input == written
        answer(chat, "", is_error=True)
        assert (await chat.turn()).stop == "done"


async def test_thinking_is_a_remark_and_an_empty_text_block_is_not_replayed(chat_with):
    blocks = [{"type": "thinking", "thinking": "Hmm.", "signature": "abcd"}, {"type": "text", "text": ""}]
    with FakeMessages([Message(blocks + calls(DELETE).blocks, "tool_use")]) as fake:
        chat = chat_with(fake.url)
        assert (await chat.turn()).text == "Hmm."
        answer(chat)
        assert (await chat.turn()).stop == "done"


async def test_lone_surrogates_can_be_sent_received_and_stored(chat_with):
    with FakeMessages([calls(("check", {"\ud800": ["\udfff"]}), text="a\ud800")]) as fake:
        chat = chat_with(fake.url)
        chat.conversation.say("b\udc80")
        assert (await chat.turn()).calls[0].input == {"\\ud800": ["\\udfff"]}
        answer(chat, "c\ud83d é😀")
        await chat.turn()
    assert last_results(fake.requests[1]) == ["c\\ud83d é😀"]
    assert chat.remarks[0] == "a\\ud800"
    assert Conversation.model_validate_json(chat.conversation.model_dump_json()) == chat.conversation


async def test_pings_keep_a_slow_reply_alive(chat_with):
    with FakeMessages([replace(says("At last."), pings=15)]) as fake:
        chat = chat_with(fake.url, silence=1)
        assert (await chat.turn()).text == "At last."
    assert chat.retries == []
