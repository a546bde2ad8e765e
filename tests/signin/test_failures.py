"""A sign-in that fails is one error, which names the cause."""

import sys

import pytest

from explorer.config.file import load
from explorer.core.errors import InputError
from tests.support.gatekeepers import PASSWORD
from tests.support.live import described, run_scenario
from tests.support.servers import Api
from tests.support.things import scenario, step


@pytest.fixture
def api():
    with Api({"GET /me": lambda _: 200}) as api:
        yield api


def sign_in(api, auth):
    config = load(None, {"url": api.url, "actors": {"al": {"auth": auth}}})
    run_scenario(scenario(step("a", "GET /me", actor="al")), config, described(*api.routes))


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["./no-such-program"], "cannot be run"),
        ([sys.executable, "-c", "exit('locked')"], "exited with 1 locked"),
        ([sys.executable, "-c", ""], "printed nothing"),
        ([sys.executable, "-c", "print('a\\nb')"], "printed more than a token"),
        ("get-token al", "no shell is used"),
    ],
)
def test_a_command_that_gives_no_token_is_explained(api, command, said):
    with pytest.raises(InputError, match=said):
        sign_in(api, {"type": "command", "command": command})


def test_a_command_that_hangs_is_ended(api):
    command = [sys.executable, "-c", "import time; time.sleep(60)"]
    with pytest.raises(InputError, match=r"did not end within 0\.1 s"):
        sign_in(api, {"type": "command", "command": command, "timeout": 0.1})


def test_a_wrong_password_is_sent_once(api):
    api.routes["POST /token"] = lambda _: (400, {"error": "invalid_grant"})
    client = {"client_id": "app", "client_secret": PASSWORD, "scope": "a b"}
    with pytest.raises(InputError, match="invalid_grant"):
        sign_in(api, {"type": "oauth2", "token_url": "/token", "username": "al", "password": "wrong-password"} | client)
    assert api.sent("POST") == ["POST /token"]


def test_a_login_that_leads_back_to_itself_has_failed(api):
    api.routes["POST /login"] = lambda _: (302, {}, {"Location": "/login?error", "Set-Cookie": "sid=anonymous"})
    with pytest.raises(InputError, match="leads back to the login"):
        sign_in(api, {"type": "login", "path": "/login", "form": {"password": PASSWORD}})
