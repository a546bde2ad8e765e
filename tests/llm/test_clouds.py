import json
import sys

import pytest

from explorer.core.errors import InputError
from explorer.llm.conversation import ToolResult
from explorer.llm.preflight import preflight
from tests.support.fake_clouds import FakeBedrock, FakeVertex
from tests.support.fake_messages import Response, breaks, calls, says

pytestmark = pytest.mark.anyio
CHECK = ("check", {"path": "/items/12"})
BEDROCK = {"name": "global.anthropic.claude-sonnet-5-6", "api": "bedrock", "region": "eu-west-1"}
VERTEX = {"name": "claude-sonnet-5-6", "api": "vertex", "project": "shop", "api_key": "hush-token"}


@pytest.fixture(autouse=True)
def dummy_credentials(monkeypatch, tmp_path):
    """Each library is told where its credentials are, so that none goes looking on the network or at home."""
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "DUMMYID")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hush-secret")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))


def error(status, message):
    return Response(status, json.dumps({"message": message}))


@pytest.mark.parametrize(("cloud", "settings"), [(FakeBedrock, BEDROCK), (FakeVertex, VERTEX)])
async def test_a_cloud_is_tried_and_then_holds_a_conversation(chat_with, monkeypatch, cloud, settings):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "ambient")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Gateway: ambient")
    with cloud([says("OK"), calls(CHECK), says("Done.")]) as fake:
        chat = chat_with(fake.url, **settings)
        assert (await preflight(chat.model)).outcome == "ok"
        [call] = (await chat.turn()).calls
        chat.conversation.answer([ToolResult(call_id=call.id, text="held")])
        last = await chat.turn()
    assert (call.input, last.text, last.usage.total, fake.rejected) == (CHECK[1], "Done.", 120, [])
    assert fake.sent[-1].params["model"] == settings["name"]
    assert fake.sent[-1].json["thinking"]["type"] == "adaptive"
    assert "ambient" not in json.dumps([request.headers for request in fake.sent])


@pytest.mark.parametrize(
    ("key", "authorization"),
    [(None, r"AWS4-HMAC-SHA256 Credential=DUMMYID/"), ("given", "Bearer given")],
)
async def test_bedrock_gets_a_signature_or_its_api_key(chat_with, key, authorization):
    with FakeBedrock() as fake:
        await chat_with(fake.url, api_key=key, **BEDROCK).turn()
    sent = fake.sent[0].headers["authorization"]
    assert sent.startswith(authorization)
    assert key or "/eu-west-1/bedrock/" in sent


async def test_vertex_gets_its_token_project_and_region(chat_with):
    with FakeVertex() as fake:
        await chat_with(fake.url, **VERTEX).turn()
    assert fake.sent[0].headers["authorization"] == "Bearer hush-token"
    assert fake.sent[0].path.startswith("/projects/shop/locations/global/")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(breaks("error"), "rate limited"), (Response(200, "Not a stream of frames."), "the reply was malformed")],
)
async def test_a_fault_in_bedrocks_stream_is_retried(chat_with, fault, cause):
    with FakeBedrock([fault, says("Back.")]) as fake:
        chat = chat_with(fake.url, **BEDROCK)
        assert (await chat.turn()).text == "Back."
    assert chat.retries == [f"{cause}; trying again in 0 s (2 of 5)"]


async def test_bedrocks_overflow_is_a_full_context(chat_with):
    with FakeBedrock([error(400, "Input is too long for requested model.")]) as fake:
        assert (await chat_with(fake.url, **BEDROCK).turn()).stop == "context_full"


@pytest.mark.parametrize(
    ("cloud", "settings", "turn", "words"),
    [
        (FakeBedrock, BEDROCK, error(403, "Bad signature of x-amz-security-token:hush"), "Check your AWS credentials"),
        (FakeBedrock, BEDROCK, error(400, "The provided model identifier is invalid."), "400, The provided model"),
        (FakeBedrock, BEDROCK | {"region": None}, says("OK"), "needs a region"),
        (FakeVertex, VERTEX, error(401, "Expired: hush-token"), "shop has this model enabled in global"),
        (FakeVertex, VERTEX | {"project": None}, says("OK"), "needs a project"),
        (FakeVertex, VERTEX | {"api_key": None}, says("OK"), "No usable credentials.*gcloud auth"),
    ],
)
async def test_a_faulty_set_up_is_named_without_its_secret(chat_with, cloud, settings, turn, words):
    with cloud([turn]) as fake, pytest.raises(InputError, match=words) as caught:
        await preflight(chat_with(fake.url, **settings).model)
    assert "hush" not in str(caught.value)


async def test_half_of_the_aws_credentials_is_explained(chat_with, monkeypatch):
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with FakeBedrock() as fake, pytest.raises(InputError, match=r"PartialCredentialsError.*your AWS credentials"):
        await chat_with(fake.url, **BEDROCK | {"region": "us-east-2"}).turn()  # the SDK keeps a session by region


@pytest.mark.parametrize(("module", "settings"), [("boto3", BEDROCK), ("google.auth.exceptions", VERTEX)])
async def test_a_missing_extra_says_what_to_install(chat_with, monkeypatch, module, settings):
    monkeypatch.setitem(sys.modules, module, None)
    with FakeVertex() as fake, pytest.raises(InputError, match=rf"pip install '\.\[{settings['api']}\]'"):
        await chat_with(fake.url, **settings).turn()
