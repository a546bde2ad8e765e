"""Both protocols against a real llama.cpp server, when EXPLORER_TEST_LLAMA_URL names one.

Any small model will do, so these check shape and termination, never what the model says.
"""

import os

import pytest

from explorer.demo.kit import CONFIG_FILE
from explorer.llm.conversation import ToolResult
from explorer.records.model import Turn
from explorer.session.review import Review
from explorer.store.store import Store
from tests.support.commands import explorer

URL = os.environ.get("EXPLORER_TEST_LLAMA_URL")  # read now, because each test starts without EXPLORER_*

pytestmark = [
    pytest.mark.skipif(not URL, reason="EXPLORER_TEST_LLAMA_URL is not set"),
    pytest.mark.parametrize("api", ["messages", "chat"]),
]


@pytest.mark.anyio
async def test_a_conversation_goes_on_from_the_cache(chat_with, api):
    chat = chat_with(URL, api=api)
    chat.conversation.say('Call the tool: <tool_call>\n{"name": "check", "arguments": {"path": "/a"}}\n</tool_call>')
    first = await chat.turn()
    if first.calls:
        chat.conversation.answer(ToolResult(call_id=call.id, text="held") for call in first.calls)
    chat.conversation.say("Say goodbye.")
    second = await chat.turn()

    assert {first.stop, second.stop} <= {"tools", "done", "cut_off"}
    assert first.usage.output > 0
    assert second.usage.prompt > max(first.usage.prompt, second.usage.cache_read)
    assert second.usage.cache_read > 0


@pytest.mark.anyio
async def test_a_prompt_beyond_the_window_is_a_full_context(chat_with, api):
    chat = chat_with(URL, api=api)
    chat.conversation.say("word " * 150_000)
    assert ((await chat.turn()).stop, chat.retries) == ("context_full", [])


def test_a_short_audit_ends_in_order(folder, api):
    models = f'[models]\nexecution = {{ name = "local", url = "{URL}", api = "{api}" }}'
    (folder / "explorer.toml").write_text(f"{CONFIG_FILE.read_text()}\n{models}")
    result = explorer("demo", "--headless", "--no-probes", "--turns", 2, "--config", "explorer.toml")

    assert result.exit_code in (0, 1), result.output
    turns = Review.open(Store()).journal.entries(Turn)
    assert 1 <= len(turns) <= 2
    assert any(turn.usage.output for turn in turns)
