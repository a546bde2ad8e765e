import json
import subprocess
import sys

import pytest

from explorer.core.errors import InputError
from explorer.llm.model import Model
from tests.support.fake_messages import FakeMessages, fails

pytestmark = pytest.mark.anyio
CUSTOM_HEADERS = "X-Gateway: ambient\nauthorization: Bearer ambient\nx-api-key:ambient"


@pytest.mark.parametrize("key", [None, "", "given"])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ANTHROPIC_API_KEY", "ambient"),
        ("ANTHROPIC_AUTH_TOKEN", "ambient"),
        ("ANTHROPIC_CUSTOM_HEADERS", CUSTOM_HEADERS),
        ("ANTHROPIC_PROFILE", "ambient"),  # there is no such profile, so reading it would fail
    ],
)
async def test_another_server_gets_no_ambient_credential(chat_with, monkeypatch, name, value, key):
    monkeypatch.setenv(name, value)
    with FakeMessages() as fake:
        await chat_with(fake.url, api_key=key).turn()
    [headers] = fake.headers
    assert "ambient" not in json.dumps([headers, fake.requests])
    sent = (headers.get("authorization"), headers.get("x-api-key"))
    assert sent == (("Bearer given", "given") if key else (None, None))


@pytest.mark.parametrize("suffix", ["", "/", "/v1", "/v1/messages"])
async def test_another_server_gets_the_portable_request(chat_with, suffix):
    with FakeMessages() as fake:
        await chat_with(fake.url + suffix, "claude-sonnet-5-6").turn()
    assert set(fake.requests[0]) == {"model", "max_tokens", "stream", "system", "tools", "messages"}


async def test_a_loopback_server_is_not_sought_through_a_proxy(chat_with, monkeypatch):
    with FakeMessages() as fake, FakeMessages() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert (await chat_with(fake.url).turn()).stop == "done"


@pytest.mark.parametrize(("name", "thinks"), [("claude-sonnet-5-6", True), ("claude-haiku-4-5", False)])
async def test_the_service_gets_the_ambient_key(chat_with, monkeypatch, name, thinks):
    with FakeMessages() as fake:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "ambient\n")
        await chat_with(None, name, effort="low").turn()
    assert fake.headers[0]["authorization"] == "Bearer ambient"
    assert fake.requests[0]["output_config"] == {"effort": "low"}
    assert ("thinking" in fake.requests[0]) == thinks


@pytest.mark.parametrize(
    ("key", "words"),
    [
        ("", "needs a key"),
        ("hush-1", "Check ANTHROPIC_API_KEY"),
        ("hush\n1", "Copy it"),
        ("hush…", "Copy it"),
    ],
)
async def test_a_missing_or_bad_key_is_explained_but_not_shown(chat_with, monkeypatch, key, words):
    with FakeMessages([fails(401, "authentication_error", f"invalid: {key}")]) as fake:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", key)
        with pytest.raises(InputError, match=words) as caught:
            await chat_with(None).turn()
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:11434",
        "http://",
        "http://[",
        "http://a.test:99999",
        "http://me:hush@a.test",
        "http://a.test?key=hush",
    ],
)
def test_a_bad_url_is_refused_before_any_call(url):
    with pytest.raises(InputError, match="model URL") as caught:
        Model("local", url)
    assert "hush" not in str(caught.value)


async def test_an_unreadable_profile_is_explained(chat_with, monkeypatch):
    with FakeMessages() as fake:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
        monkeypatch.setenv("ANTHROPIC_PROFILE", "missing")
        with pytest.raises(InputError, match=r"profile.*Set ANTHROPIC_API_KEY"):
            await chat_with(None).turn()


def test_a_bad_effort_lists_the_good_ones():
    with pytest.raises(InputError, match="low, medium"):
        Model("local", effort="huge")


def test_the_sdk_is_not_imported_before_the_first_call():
    code = "import sys, explorer.llm.model as m; m.Model('x'); print('anthropic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
