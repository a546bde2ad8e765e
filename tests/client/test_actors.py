import asyncio
import base64

import pytest

from explorer.client.budget import Budget
from explorer.client.client import Client
from explorer.client.context import Context
from explorer.config.settings import Config
from explorer.core.errors import InputError
from explorer.records.model import Session
from explorer.runner.runner import Runner
from explorer.scenario.model import Scenario
from explorer.store.journal import Journal
from explorer.store.store import Store
from tests.support.things import Things, scenario, step

PASSWORD, TOKEN, COOKIE = "hunter2hunter2", "tok3n", "c00kie-value-"
BASIC = base64.b64encode(f"al:{PASSWORD}".encode()).decode()
DETAILS = {"username": "al", "password": "${PASSWORD}"}
AUTHS = [
    ({"type": "bearer", "token": "${PASSWORD}"}, "authorization", f"Bearer {PASSWORD}"),
    ({"type": "basic", **DETAILS}, "authorization", f"Basic {BASIC}"),
    ({"type": "header", "name": "X-Who", "value": "${PASSWORD}"}, "x-who", PASSWORD),
    ({"type": "login", "path": "/in", "json": DETAILS, "token": "$.data[0]"}, "authorization", f"Bearer {TOKEN}"),
    ({"type": "login", "path": "/in", "form": DETAILS}, "cookie", f"sid={COOKIE}al"),
]


def log_in(request):
    if request.json:
        return 200, {"data": [TOKEN]}
    return 200, {}, {"Set-Cookie": f"sid={COOKIE}{request.form['username']}; Path=/"}


@pytest.fixture
def api(monkeypatch):
    monkeypatch.setenv("PASSWORD", PASSWORD)
    with Things() as api:
        api.routes |= {"POST /in": log_in, "GET /echo": lambda request: (200, list(request.headers.values()))}
        yield api


def stored_bytes(api, auth, data, folder):
    async def run():
        config = Config(url=api.url, actors={"al": {"auth": auth}})
        journal = Journal(store, store.add_session(Session(api="Test", config=config)))
        client = Client(Context(config, api.description, journal, Budget(config)))
        journal.put((await Runner(client).run(Scenario.model_validate(data))).run)
        await client.aclose()

    store = Store(folder / "explorer.db")
    asyncio.run(run())
    written = b"".join(path.read_bytes() for path in folder.iterdir())
    store.close()
    return written


@pytest.mark.parametrize(("auth", "header", "value"), AUTHS)
def test_each_credential_is_sent_by_its_actor_alone(api, auth, header, value):
    api.run(step("a", "GET /echo", times=3, actor=["al", "anonymous", "invalid"]), actors={"al": {"auth": auth}})
    own, anonymous, invalid = (request.headers.get(header) for request in api.requests[-3:])
    assert (own, anonymous) == (value, None)
    assert invalid not in (None, value)


@pytest.mark.parametrize("auth", [auth for auth, _, _ in AUTHS])
def test_no_credential_reaches_the_database_or_an_observed_value(api, auth, tmp_path):
    written = stored_bytes(api, auth, scenario(step("a", "GET /echo", actor="al"), holds=["a == []"]), tmp_path)
    assert b"a.json() is [" in written
    assert [secret for secret in (PASSWORD, TOKEN, COOKIE, BASIC) if secret.encode() in written] == []


def test_an_undo_sends_its_secrets_and_stores_none(api, tmp_path):
    api.routes |= {"POST /keys": lambda _: (201, {"id": 5, "token": COOKIE}), "POST /revoke": lambda _: 204}
    body = {"password": "${actor.al.password}", "token": "${a['token']}"}
    made = step("a", "POST /keys", undo={"request": "POST /revoke", "body": body})
    written = stored_bytes(api, AUTHS[1][0], scenario(made), tmp_path)
    assert api.requests[-1].json == {"password": PASSWORD, "token": COOKIE}
    assert PASSWORD.encode() not in written and COOKIE.encode() not in written


def test_cookies_are_kept_apart(api):
    actors = {name: {"auth": {"type": "login", "path": "/in", "form": {"username": name}}} for name in ("al", "bo")}
    api.run(step("a", "GET /echo", times=3, actor=["al", "bo"]), actors=actors)
    assert [request.headers["cookie"][-2:] for request in api.requests[-3:]] == ["al", "bo", "al"]
    assert api.sent("POST") == ["POST /in"] * 2


def test_a_failed_login_names_the_actor_and_not_the_password(api):
    api.routes["POST /in"] = lambda request: (401, request.json)
    with pytest.raises(InputError, match=r"al could not sign in.*401.*\[secret\]"):
        api.run(step("a", "GET /echo", actor="al"), actors={"al": {"auth": AUTHS[3][0]}})
