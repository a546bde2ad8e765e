import pytest

from explorer.llm.conversation import Conversation, ToolSpec
from explorer.llm.model import Model
from explorer.llm.retries import Retries


class Chat:
    """A model, a conversation with it, and what it reported along the way."""

    def __init__(self, url, name="local", **options):
        self.model = Model(name, url, **{"retries": Retries(first_wait=0, longest_wait=0.01)} | options)
        tool = ToolSpec(name="check", description="Checks.", input_schema={"type": "object"})
        self.conversation = Conversation(system="Rules.", tools=[tool])
        self.conversation.say("Audit.")
        self.remarks, self.retries = [], []

    async def turn(self):
        reply = await self.model.reply(self.conversation, on_text=self.remarks.append, on_retry=self.retries.append)
        self.conversation.accept(reply)
        return reply


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def no_stored_profiles(monkeypatch, tmp_path):
    for name in ("HOME", "XDG_CONFIG_HOME", "APPDATA"):
        monkeypatch.setenv(name, str(tmp_path))


@pytest.fixture
async def chat_with():
    chats = []

    def start(*arguments, **options):
        chats.append(Chat(*arguments, **options))
        return chats[-1]

    yield start
    for chat in chats:
        await chat.model.aclose()
