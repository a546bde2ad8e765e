import asyncio

import pytest

from explorer.core.errors import ModelError
from explorer.core.usage import Usage
from explorer.demo.bugs import Bug
from explorer.demo.kit import CONFIG_FILE
from explorer.llm.conversation import Conversation, ToolResult
from explorer.records.model import Turn
from explorer.session.review import Review
from explorer.store.store import Store
from tests.support.commands import explorer, explorer_json
from tests.support.fake_chat import DEEPSEEK, DIALECTS, GPT_4O, THOUGHT, VLLM, FakeChat, chunk, fails, sends
from tests.support.fake_messages import breaks, calls, cut_off, says
from tests.support.tool_calls import missing_book

pytestmark = pytest.mark.anyio
each_dialect = pytest.mark.parametrize("dialect", DIALECTS, ids=lambda dialect: dialect.name)
DELETE = ("check", {"method": "DELETE", "path": "/items/12"})


def answer(chat, text="held", is_error=False):
    open_calls = chat.conversation.unanswered
    chat.conversation.answer(ToolResult(call_id=call.id, text=text, is_error=is_error) for call in open_calls)


def piece(index, name=None, arguments="", **fields):
    return chunk(tool_calls=[{"index": index, "function": {"name": name, "arguments": arguments}} | fields])


@each_dialect
async def test_a_conversation_goes_on_after_being_stored(chat_with, dialect):
    with FakeChat(dialect, [calls(DELETE, ("check", {}), text="Trying two."), says("Done.")]) as fake:
        chat = chat_with(fake.url, api="chat")
        first = await chat.turn()
        answer(chat)
        chat.conversation.say("One turn left.")
        chat.conversation.say("Hurry.")
        chat.conversation = Conversation.model_validate_json(chat.conversation.model_dump_json())
        second = await chat.turn()
    assert [(call.name, call.input) for call in first.calls] == [DELETE, ("check", {})]
    assert (first.stop, second.stop, fake.rejected) == ("tools", "done", [])
    thought = [THOUGHT] if dialect.reasoning else []
    assert chat.remarks == [*thought, "Trying two.", *thought, "Done."]
    messages = fake.requests[1]["messages"]
    assert [message["role"] for message in messages] == ["system", "user", "assistant", "tool", "tool", "user"]
    assert messages[2].get(dialect.reasoning) == (THOUGHT if thought else None)
    assert messages[-1]["content"] == "One turn left.\n\nHurry."


async def test_the_fake_refuses_a_history_without_its_reasoning(chat_with):
    with FakeChat(DEEPSEEK, [calls(DELETE)]) as fake:
        chat = chat_with(fake.url, api="chat")
        await chat.turn()
        del chat.conversation.turns[-1].blocks[0]["reasoning_content"]
        answer(chat)
        with pytest.raises(ModelError, match="must be passed back"):
            await chat.turn()


@each_dialect
async def test_cached_tokens_are_counted_apart(chat_with, dialect):
    usage = {"input_tokens": 1, "output_tokens": 2, "cache_read_input_tokens": 4}
    with FakeChat(dialect, [says("Hi", usage=usage)]) as fake:
        assert (await chat_with(fake.url, api="chat").turn()).usage == Usage(input=1, output=2, cache_read=4)


async def test_cache_writes_are_counted_apart(chat_with):
    usage = {"prompt_tokens": 9, "prompt_tokens_details": {"cached_tokens": None, "cache_write_tokens": 7}}
    with FakeChat(GPT_4O, [sends(chunk("stop", content="Hi"), {"choices": None, "usage": usage})]) as fake:
        assert (await chat_with(fake.url, api="chat").turn()).usage == Usage(input=2, cache_write=7)


@each_dialect
@pytest.mark.parametrize("written", ['{"method": "DELETE", "path": "/items/1', '{"a": 1e999}'])
async def test_malformed_arguments_arrive_as_written_and_can_be_answered(chat_with, dialect, written):
    with FakeChat(dialect, [calls(("check", written))]) as fake:
        chat = chat_with(fake.url, api="chat")
        assert (await chat.turn()).calls[0].input == written
        answer(chat, "Not JSON.", is_error=True)
        assert (await chat.turn()).stop == "done"
    assert fake.requests[1]["messages"][-1]["content"] == "Error: Not JSON."


@pytest.mark.parametrize(
    "pieces",
    [
        [piece(0, "check", '{"a"', id="x"), piece(1, "check", id="y"), piece(0, None, ": 1}")],
        [piece(0, "check", '{"a"', id="x"), piece(0, "check", ": 1}", id="x"), piece(1, "check", id="x")],
        [piece(0, "check", {"a": 1}), piece(1, "check", {})],
        [piece(None, "check", '{"a": 1}', id="x"), piece(None, "check", "{}", id="y")],
    ],
    ids=["interleaved", "repeated id and name", "objects without ids", "no index"],
)
async def test_calls_are_told_apart_however_they_are_streamed(chat_with, pieces):
    with FakeChat(GPT_4O, [sends(*pieces, chunk("tool_calls"))]) as fake:
        chat = chat_with(fake.url, api="chat")
        assert [(call.name, call.input) for call in (await chat.turn()).calls] == [("check", {"a": 1}), ("check", {})]
        answer(chat)
        assert (await chat.turn()).stop == "done"


@pytest.mark.parametrize(
    ("turn", "stop", "detail"),
    [
        (says(""), "done", ""),
        (cut_off(DELETE, DELETE, text="Deleting."), "cut_off", ""),
        (calls(DELETE, stop_reason="length"), "cut_off", ""),
        (calls(DELETE, ("check", ""), usage={"input_tokens": 9, "output_tokens": 16_000}), "cut_off", ""),
        (says("I will.", stop_reason="tool_calls"), "invalid", "named none"),
        (says("I will.", stop_reason="function_call"), "invalid", "named none"),
        (calls(("", {})), "invalid", "named none"),
        (calls(DELETE, stop_reason="content_filter"), "refused", "content filter"),
        (sends(chunk(refusal="I can"), chunk("stop", refusal="not.")), "refused", "I cannot."),
        (fails(400, "Too long", code="context_length_exceeded"), "context_full", "Too long"),
        (fails(400, "This model's maximum context length is 8192 tokens."), "context_full", "8192"),
        (fails(400, "The prompt is longer than the maximum model length of 8192."), "context_full", "8192"),
        (sends({"error": {"code": 500, "message": "Context size has been exceeded."}}), "context_full", "exceeded"),
        (says("So", stop_reason="length", usage={"input_tokens": 8000, "output_tokens": 192}), "context_full", "8192"),
        (says("So", stop_reason="length", usage={"input_tokens": 35_200, "output_tokens": 16_000}), "cut_off", ""),
        (fails(413), "context_full", "413"),
    ],
)
async def test_an_unusable_reply_has_no_calls_and_leaves_no_trace(chat_with, turn, stop, detail):
    with FakeChat(GPT_4O, [turn]) as fake:
        chat = chat_with(fake.url, api="chat")
        reply = await chat.turn()
        assert (reply.stop, reply.calls, len(fake.requests)) == (stop, [], 1)
        assert detail in reply.detail
        await chat.turn()
    assert fake.requests[-1]["messages"] == fake.requests[0]["messages"]


async def test_an_unknown_finish_reason_is_named(chat_with):
    with FakeChat(GPT_4O, [calls(DELETE, stop_reason="sunspots")]) as fake, pytest.raises(ModelError, match="sunspots"):
        await chat_with(fake.url, api="chat").turn()


async def test_remarks_arrive_before_the_reply_ends_which_can_be_cancelled(chat_with):
    with FakeChat(VLLM, [breaks("stall", calls(DELETE, text="Early."))]) as fake:
        chat, remarks = chat_with(fake.url, api="chat"), asyncio.Queue()
        task = asyncio.create_task(chat.model.reply(chat.conversation, on_text=remarks.put_nowait, on_retry=print))
        assert [await remarks.get(), await remarks.get()] == [THOUGHT, "Early."]
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (await chat.turn()).stop == "done"


async def test_lone_surrogates_can_be_received_and_sent_back(chat_with):
    with FakeChat(GPT_4O, [calls(("check", {"a": "\udfff"}), text="a\ud800")]) as fake:
        chat = chat_with(fake.url, api="chat")
        assert (await chat.turn()).calls[0].input == {"a": "\\udfff"}
        answer(chat)
        assert (await chat.turn()).stop == "done"
    assert chat.remarks[0] == "a\\ud800"


@each_dialect
def test_a_whole_audit_files_a_finding(library, folder, dialect):
    library(Bug.MISSING_BOOK)
    with FakeChat(dialect, [calls(missing_book(), text="Trying an unknown id."), says("Done.")]) as fake:
        models = f'[models]\nexecution = {{ name = "{dialect.name}", url = "{fake.url}", api = "chat" }}'
        (folder / "explorer.toml").write_text(f"{CONFIG_FILE.read_text()}\n{models}")
        result = explorer("--no-probes")

    assert (result.exit_code, fake.rejected) == (1, []), result.output
    assert [finding["operation"] for finding in explorer_json("findings")] == ["GET /books/{book_id}"]
    turns = Review.open(Store()).journal.entries(Turn)
    assert [(turn.model, turn.stop) for turn in turns[:2]] == [(dialect.name, "tools"), (dialect.name, "done")]
