"""Trying the model at the start, going on after a refusal, and changing the model."""

from pathlib import Path

import pytest

from explorer.demo.bugs import Bug
from tests.support import fake_chat
from tests.support.commands import explorer, explorer_json, with_model
from tests.support.fake_chat import OLLAMA, FakeChat
from tests.support.fake_messages import FakeMessages, Response, calls, fails, overloaded, refuses, says
from tests.support.fake_responses import FakeResponses
from tests.support.servers import Api
from tests.support.tool_calls import missing_book

LISTED = Response(200, '{"data": []}')
BAD_KEY = fails(401, "authentication_error", "invalid key hush-1")
DESCRIPTION = {"openapi": "3.1.0", "paths": {"/me": {"get": {"responses": {"200": {"description": "ok"}}}}}}


@pytest.fixture
def api():
    with Api({"GET /openapi.json": lambda _: (200, DESCRIPTION), "GET /me": lambda _: (200, {})}) as api:
        yield api


def configure(api, *lines):
    Path("explorer.toml").write_text("\n".join([f'url = "{api.url}"', *lines]))


@pytest.mark.parametrize(
    ("listing", "turn", "words"),
    [
        (BAD_KEY, BAD_KEY, "Check ANTHROPIC_API_KEY"),
        (LISTED, fails(404, "not_found_error"), "does not serve a model claude-sonnet-5-6"),
        (LISTED, fails(400, message="Your credit balance is too low"), "add credit"),
        (LISTED, fails(400, message="This model needs data retention"), "needs data retention"),
    ],
)
def test_a_model_that_cannot_work_ends_the_audit_before_any_probe(api, monkeypatch, listing, turn, words):
    with FakeMessages([turn], listing=listing) as fake:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "hush-1")
        result = explorer(api.url)
    assert result.exit_code == 2
    assert "no audit in this folder" in explorer("sessions").stderr
    assert words in result.stderr
    assert "hush" not in result.output
    assert "GET /me" not in api.sent()


def test_a_model_server_that_is_not_running_is_found_at_once(api, closed_url):
    result = explorer(api.url, "--model-url", closed_url)
    assert (result.exit_code, "No model answers" in result.stderr, "GET /me" in api.sent()) == (2, True, False)


@pytest.mark.parametrize(
    ("listing", "turn"),
    [(LISTED, says("OK")), (BAD_KEY, says("OK")), (LISTED, overloaded()), (LISTED, fails(400, message="max_tokens"))],
)
def test_the_trial_takes_no_turn_and_stops_nothing_that_might_work(api, listing, turn):
    with FakeMessages([turn], listing=listing) as fake:
        assert explorer(api.url, "--no-probes", "--turns", 1, *with_model(fake)).exit_code == 0
    trial, _ = fake.requests
    assert (trial["max_tokens"], "tools" in trial, "system" in trial) == (16, False, False)
    assert explorer_json("sessions")[0]["turns"] == 1


@pytest.mark.parametrize("listing", [Response(501, ""), Response(404, ""), Response(400, ""), Response(200, "<html>")])
def test_a_server_with_only_the_messages_route_gets_no_trial(api, listing):
    with FakeMessages(listing=listing) as fake:
        assert explorer(api.url, "--no-probes", "--turns", 1, *with_model(fake)).exit_code == 0
    assert ["tools" in request for request in fake.requests] == [True]


def test_init_tries_the_model_of_each_role(api):
    no_tools = fake_chat.fails(400, "small does not support tools")
    with FakeResponses() as good, FakeChat(OLLAMA, [no_tools], lists_models=True) as bad:
        execution = f'models.execution = {{ name = "big", api = "responses", url = "{good.url}" }}'
        configure(api, execution, f'models.judgment = {{ name = "small", api = "chat", url = "{bad.url}" }}')
        result = explorer("init")
        configure(api, execution)
        assert explorer("init").exit_code == 0
    assert result.exit_code == 2
    assert "big    ok" in result.stdout
    assert "small  failed" in result.stdout
    assert (len(good.requests), good.rejected, "tools" in bad.requests[0]) == (2, [], True)


def test_init_names_the_variable_that_a_models_key_needs(api):
    configure(api, f'model_url = "{api.url}"', 'model_key = "${GATEWAY_KEY}"')
    result = explorer("init")
    assert (result.exit_code, "export GATEWAY_KEY=..." in result.stdout) == (0, True)


def test_a_refusal_spares_the_critic_and_another_model_can_take_over(library):
    library(Bug.MISSING_BOOK)
    with FakeMessages([calls(missing_book()), refuses()]) as fake:
        refused = explorer("--no-probes", *with_model(fake))
        assert fake.requests[2]["tools"][0]["name"] == "review"
        explorer("resume", "--model", "claude-opus-5-6")
    assert "`explorer resume --model ID`" in refused.stdout
    assert fake.requests[3]["model"] == "claude-opus-5-6"
    assert [(row["model"], row["ending"]) for row in explorer_json("sessions")] == [("claude-opus-5-6", "complete")]


def test_a_new_model_url_does_not_get_the_key_of_the_old_one(api, monkeypatch):
    monkeypatch.setenv("OLD_KEY", "hush-1")
    configure(api, 'model_key = "${OLD_KEY}"')
    with FakeMessages([refuses()]) as old, FakeMessages() as new:
        assert explorer("--no-probes", *with_model(old)).exit_code == 3
        configure(api)
        assert explorer("resume", "--model-url", new.url).exit_code == 0
    assert (old.headers[0]["x-api-key"], "hush" in str(new.headers)) == ("hush-1", False)
    assert new.requests[0]["model"] == "claude-sonnet-5-6"


def test_a_model_can_take_up_an_audit_that_had_none(api):
    explorer(api.url, "--model", "none")
    with FakeMessages() as fake:
        assert explorer("resume", "--model-url", fake.url).exit_code == 0
    assert explorer_json("sessions")[0]["turns"] == len(fake.requests) > 0
