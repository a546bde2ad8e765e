import json
import socket
import subprocess
import sys

import pytest

from explorer.core.errors import InputError, ModelError
from tests.support.fake_chat import DEEPSEEK, DIALECTS, GPT_4O, OLLAMA, VLLM, FakeChat, chunk, fails, sends
from tests.support.fake_messages import Response, breaks, calls, cut_off, says, streams

pytestmark = pytest.mark.anyio
DELETE = ("check", {"method": "DELETE", "path": "/items/12"})
KEY = "sk-test-0123456789"
AMBIENT = {
    "OPENAI_API_KEY": "ambient",
    "OPENAI_ADMIN_KEY": "ambient",
    "OPENAI_ORG_ID": "ambient",
    "OPENAI_PROJECT_ID": "ambient",
    "OPENAI_WEBHOOK_SECRET": "ambient",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway: ambient\nauthorization: Bearer ambient\napi-key:ambient",
    "ANTHROPIC_API_KEY": "ambient",
}


def limits(fake):
    return [{name: value for name, value in request.items() if name.startswith("max_")} for request in fake.requests]


@pytest.mark.parametrize("key", [None, "", "given"])
async def test_another_server_gets_nothing_ambient(chat_with, monkeypatch, key):
    with FakeChat(OLLAMA) as fake, FakeChat(OLLAMA) as other:
        for name, value in (AMBIENT | {"OPENAI_BASE_URL": other.url, "http_proxy": other.url, "no_proxy": ""}).items():
            monkeypatch.setenv(name, value)
        await chat_with(fake.url, api="chat", api_key=key).turn()
    [headers] = fake.headers
    assert "ambient" not in json.dumps([headers, fake.requests])
    assert headers.get("authorization") == ("Bearer given" if key else None)


async def test_the_service_gets_the_ambient_key_and_the_current_name_of_the_limit(chat_with, monkeypatch):
    with FakeChat(GPT_4O) as fake:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{fake.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "ambient\n")
        await chat_with(None, "gpt-4o", api="chat").turn()
    assert fake.headers[0]["authorization"] == "Bearer ambient"
    assert limits(fake) == [{"max_completion_tokens": 16_000}]


@pytest.mark.parametrize(("key", "words"), [("", "needs a key"), ("hush-1", "Check OPENAI_API_KEY"), ("hush…", "Copy")])
async def test_a_missing_or_bad_key_is_explained_but_not_shown(chat_with, monkeypatch, key, words):
    with FakeChat(GPT_4O, [fails(401, f"Incorrect API key provided: {key}")]) as fake:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{fake.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", key)
        with pytest.raises(InputError, match=words) as caught:
            await chat_with(None, api="chat").turn()
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    ("suffix", "path"), [("/", "/v1"), ("/v1", "/v1"), ("/v1/chat/completions", "/v1"), ("/gateway/", "/gateway")]
)
async def test_the_url_may_be_given_in_any_usual_form(chat_with, suffix, path):
    with FakeChat(DEEPSEEK, path=path) as fake:
        await chat_with(fake.url + suffix, api="chat", effort="low").turn()
    assert fake.requests[0]["reasoning_effort"] == "low"


@pytest.mark.parametrize("dialect", DIALECTS, ids=lambda dialect: dialect.name)
async def test_a_raised_limit_that_is_refused_is_left_to_the_server(chat_with, dialect):
    with FakeChat(dialect, [cut_off(DELETE)]) as fake:
        chat = chat_with(fake.url, api="chat")
        assert [(await chat.turn()).stop for _ in range(2)] == ["cut_off", "done"]
        chat.conversation.say("Go on.")
        await chat.turn()
    later = [{}, {}] if dialect.most_output else [{"max_tokens": 32_000}]
    assert limits(fake) == [{"max_tokens": 16_000}, {"max_tokens": 32_000}, *later]


async def test_the_limit_takes_the_name_that_the_server_asks_for(chat_with):
    refusal = fails(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    with FakeChat(GPT_4O, [refusal]) as fake:
        chat = chat_with(fake.url, api="chat")
        await chat.turn()
    assert (limits(fake), chat.retries) == ([{"max_tokens": 16_000}, {"max_completion_tokens": 16_000}], [])


async def test_a_prompt_that_overflows_without_any_limit_is_a_full_context(chat_with):
    with FakeChat(VLLM, [fails(400, VLLM.too_much_output)] * 9) as fake:
        assert (await chat_with(fake.url, api="chat").turn()).stop == "context_full"
    assert limits(fake) == [{"max_tokens": 16_000}, {}]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (fails(429, headers={"retry-after": "0"}), "rate limited"),
        (Response(502, "<h1>Bad gateway</h1>"), "server error 502"),
        (breaks("error", calls(DELETE)), "server error 503"),
        (sends({"error": "out of memory"}), "server error 500"),
        (breaks("cut", calls(DELETE)), "connection lost"),
        (breaks("stall", calls(DELETE)), "timed out"),
        (breaks("close", calls(DELETE)), "the reply ended early"),
        (calls(DELETE, stop_reason="insufficient_system_resource"), "the server broke off its reply"),
        (calls(DELETE, stop_reason="abort"), "the server broke off its reply"),
        (Response(200, '{"status": "ok"}'), "the answer held no reply"),
        (streams("data: {oops\n\n"), "the reply was malformed"),
        (sends([]), "the reply was malformed"),
        (sends(chunk("stop", content=7)), "the reply was malformed"),
        (sends(chunk("tool_calls", tool_calls=[{"id": [7], "function": {"name": "a"}}])), "the reply was malformed"),
    ],
)
async def test_a_passing_fault_is_announced_and_retried(chat_with, fault, cause):
    with FakeChat(GPT_4O, [fault, says("Back.")]) as fake:
        chat = chat_with(fake.url, api="chat", silence=1 if cause == "timed out" else 60)
        reply = await chat.turn()
    assert (reply.text, reply.calls) == ("Back.", [])
    assert chat.retries == [f"{cause}; trying again in 0 s (2 of 5)"]
    assert fake.requests[0] == fake.requests[1]


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        (fails(429, code="insufficient_quota"), ModelError, "add credit"),
        (fails(402, "Insufficient Balance"), ModelError, "add credit"),
        (fails(400, "local does not support tools"), ModelError, "does not support tools"),
        (fails(500, headers={"x-should-retry": "false", "x-request-id": "req_7"}), ModelError, "req_7"),
        (fails(401, f"bad key {KEY}"), InputError, r"bad key \*\*\*.*`key` under \[models\]"),
        (Response(404, '{"error": "model not found"}'), InputError, "model not found"),
        (Response(307, "", {"Location": "/v1/chat/completions"}), InputError, "HTTP 307"),
    ],
)
async def test_a_lasting_fault_is_explained_at_once_without_the_key(chat_with, fault, kind, words):
    with FakeChat(GPT_4O, [fault]) as fake, pytest.raises(kind, match=words) as caught:
        await chat_with(fake.url, api="chat", api_key=KEY).turn()
    assert len(fake.requests) == 1
    assert KEY[:7] not in str(caught.value)


async def test_a_server_that_was_never_there_is_not_waited_for(chat_with):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        chat = chat_with(f"http://127.0.0.1:{deaf.getsockname()[1]}", api="chat")
        with pytest.raises(InputError, match="No model answers"):
            await chat.turn()
    assert chat.retries == []


async def test_a_missing_extra_says_what_to_install(chat_with, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    for module in ("explorer.llm.openai_chat", "explorer.llm.openai_client"):
        monkeypatch.delitem(sys.modules, module, raising=False)
    with FakeChat(GPT_4O) as fake, pytest.raises(InputError, match=r"pip install '\.\[openai\]'"):
        await chat_with(fake.url, api="chat").turn()


def test_the_sdk_is_not_imported_before_the_first_call():
    code = "import sys, explorer.llm.model as m; m.Model('x', api='chat'); print('openai' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
