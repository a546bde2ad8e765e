"""What single providers and models demand beyond their protocol."""

import json

import pytest

from explorer.core.errors import InputError
from explorer.llm.conversation import Conversation, ToolResult, ToolSpec
from explorer.tools.toolbox import tool_specs
from tests.support.fake_chat import GEMINI, GPT_4O, OPENROUTER, FakeChat, chunk, fails, sends
from tests.support.fake_messages import FakeMessages, Message, calls, says
from tests.support.fake_messages import fails as messages_fails

pytestmark = pytest.mark.anyio
CHECK = ("check", {"path": "/items/12"})
THINKING = {"type": "thinking", "thinking": "Hmm.", "signature": "abcd"}


async def turns(chat, count):
    for _ in range(count):
        reply = await chat.turn()
        if reply.calls:
            chat.conversation.answer(ToolResult(call_id=call.id, text="held") for call in reply.calls)
        else:
            chat.conversation.say("Go on.")


@pytest.mark.parametrize("variable", ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"])
async def test_the_workspace_goes_to_anthropic_alone(chat_with, monkeypatch, variable):
    with FakeMessages() as fake:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
        monkeypatch.setenv(variable, "ambient")
        monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")
        await chat_with(None).turn()
        await chat_with(fake.url).turn()
    assert [headers.get("anthropic-workspace-id") for headers in fake.headers] == ["wrkspc_1", None]
    assert fake.headers[0]["authorization"] == "Bearer ambient"


async def test_a_key_that_needs_a_workspace_names_the_variable(chat_with, monkeypatch):
    with FakeMessages([messages_fails(400, message="anthropic-workspace-id is required")]) as fake:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
        with pytest.raises(InputError, match="ANTHROPIC_WORKSPACE_ID"):
            await chat_with(None, api_key="given").turn()


@pytest.mark.parametrize(
    "turn",
    [
        Message([THINKING], "end_turn"),
        Message([*says("Well.").blocks, THINKING], "end_turn"),
        Message([THINKING, *says("\n\n").blocks], "end_turn"),
        calls(CHECK, text=" \n"),
    ],
)
async def test_what_the_api_sends_but_will_not_take_back_is_not_replayed(chat_with, turn):
    with FakeMessages([turn]) as fake:
        await turns(chat_with(fake.url), 3)
    assert (len(fake.requests), fake.rejected) == (3, [])


async def test_a_container_sent_as_a_string_is_decoded_but_a_body_is_not(chat_with):
    case = {"type": "object", "properties": {"set": {"type": "object"}, "body": {}}}
    schema = {"type": "object", "properties": {"cases": {"type": "array", "items": case}}}
    written = {"cases": json.dumps([{"set": '{"a": 1}', "body": "[1]"}, {"set": "{oops"}])}
    with FakeMessages([calls(("vary", written))]) as fake:
        chat = chat_with(fake.url)
        chat.conversation = Conversation(system="", tools=[ToolSpec(name="vary", description="", input_schema=schema)])
        chat.conversation.say("Audit.")
        [call] = (await chat.turn()).calls
    assert call.input == {"cases": [{"set": {"a": 1}, "body": "[1]"}, {"set": "{oops"}]}


async def test_gemini_takes_the_agents_tools_and_gets_its_signatures_back(chat_with):
    with FakeChat(GEMINI, [calls(CHECK, CHECK)]) as fake:
        chat = chat_with(fake.url, "gemini-3-pro", api="chat")
        chat.conversation = Conversation(system="Rules.", tools=tool_specs())
        chat.conversation.say("Audit.")
        await turns(chat, 2)
    assert (len(fake.requests), fake.rejected) == (2, [])


async def test_claude_on_openrouter_gets_cache_marks_and_its_reasoning_back_whole(chat_with):
    pieces = [{"text": "Let me "}, {"text": "think."}, {"text": "", "signature": "abcd"}]
    thinking = [chunk(reasoning_details=[{"type": "reasoning.text", "index": 0} | piece]) for piece in pieces]
    with FakeChat(OPENROUTER, [sends(*thinking, chunk("stop", content="Well.")), calls(CHECK)]) as fake:
        await turns(chat_with(fake.url, "anthropic/claude-sonnet-5.6", api="chat"), 3)
    messages = fake.requests[2]["messages"]
    whole = {"type": "reasoning.text", "index": 0, "text": "Let me think.", "signature": "abcd"}
    assert messages[2]["reasoning_details"] == [whole]
    assert [index for index, message in enumerate(messages) if "cache_control" in str(message)] == [0, 3, 5]


async def test_azure_gets_its_version_and_its_key_header(chat_with):
    path = "/openai/deployments/mine"
    with FakeChat(GPT_4O, [sends(chunk("refusal"))], path=path) as fake:
        url = f"{fake.url}{path}/chat/completions?api-version=2026-06-01"
        reply = await chat_with(url, api="chat", api_key="given").turn()
    assert (reply.stop, fake.queries, fake.headers[0]["api-key"]) == (
        "refused",
        [{"api-version": "2026-06-01"}],
        "given",
    )


async def test_a_gpt_that_refuses_chat_tools_points_to_the_responses_api(chat_with):
    refusal = fails(400, "Function tools with reasoning_effort are not supported. Please use /v1/responses instead.")
    with FakeChat(GPT_4O, [refusal]) as fake, pytest.raises(InputError, match='api = "responses"'):
        await chat_with(fake.url, api="chat").turn()
