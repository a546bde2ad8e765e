"""Each kind of actor, in a subprocess, against a server that echoes credentials back."""

import base64

import pytest

from explorer.config.settings import Config
from explorer.export.suite import Suite
from tests.support.exported import finding_for, ruff_complaints, run_exported, under_our_ruff_settings
from tests.support.servers import Api

PASSWORD = "pw-" + "q7Zk" * 12
ISSUED = "issued-5f2c9a71d3"
BASIC = base64.b64encode(f"alice:{PASSWORD}".encode()).decode()
WRONG_BASIC = base64.b64encode(b"no-such-user:not-a-valid-credential").decode()
LOGIN = {"type": "login", "path": "/login"}
CREDENTIALS = {"username": "alice", "password": "${PASSWORD}"}

# How the actor signs in, the header that carries it, and that header from the actor and from `invalid`.
KINDS = {
    "bearer": ({"type": "bearer", "token": "${PASSWORD}"}, "authorization", f"Bearer {PASSWORD}", "Bearer not-a"),
    "basic": ({"type": "basic", **CREDENTIALS}, "authorization", f"Basic {BASIC}", f"Basic {WRONG_BASIC}"),
    "header": ({"type": "header", "name": "X-Key", "value": "Key ${PASSWORD}"}, "x-key", f"Key {PASSWORD}", "Key not"),
    "token": (LOGIN | {"json": CREDENTIALS, "token": "$.data[0].t"}, "authorization", f"Bearer {ISSUED}", "Bearer not"),
    "cookie": (LOGIN | {"form": CREDENTIALS}, "cookie", f"sid={ISSUED}", "sid=not-a"),
}


def log_in(request):
    if (request.json or request.form) != {"username": "alice", "password": PASSWORD}:
        return 401
    return 200, {"data": [{"t": ISSUED}]}, {"Set-Cookie": f"sid={ISSUED}; Secure"}


def echo(request):
    return 200, request.headers, {"Set-Cookie": "theme=dark"}


@pytest.fixture(scope="module")
def api():
    with Api({"POST /v1/login": log_in, "GET /v1/{kind}/{actor}": echo}) as api:
        yield api


@pytest.fixture(scope="module")
def suites(api, tmp_path_factory):
    suites = under_our_ruff_settings(tmp_path_factory.mktemp("exported"))
    for kind, (auth, header, *_) in KINDS.items():
        config = Config(url="http://127.0.0.1:1", headers={"X-Tenant": "north"}, actors={"alice": {"auth": auth}})
        actors = {"own": "alice", "again": "alice", "nobody": "anonymous", "still": "anonymous", "wrong": "invalid"}
        steps = [{"id": name, "as": actor, "request": f"GET /{kind}/{name}"} for name, actor in actors.items()]
        secret = {"bearer": "token", "header": "value"}.get(kind, "password")
        holds = f"[own.text, own['{header}'], wrong.text] == ['x', actor.alice.{secret}]"
        scenario = {"title": kind, "steps": steps, "expect": [{"says": "It shows its values", "holds": holds}]}
        Suite(suites / kind, config).save(finding_for(scenario))
    return suites


@pytest.fixture(scope="module")
def results(api, suites):
    return run_exported(suites, "--showlocals", EXPLORER_BASE_URL=f"{api.url}/v1/", PASSWORD=PASSWORD)


@pytest.mark.parametrize("kind", KINDS)
def test_each_actor_sends_its_own_credential_and_no_other(api, results, kind):
    _, header, right, wrong = KINDS[kind]
    sent = {r.params["actor"]: r.headers for r in api.requests if r.params.get("kind") == kind}
    assert results.outcomes[f"test_{kind}"] == "failed", results.output
    assert sent["own"][header] == right
    assert sent["wrong"][header].startswith(wrong)
    assert sent["again"].get("cookie") == (f"{right}; theme=dark" if kind == "cookie" else None)
    assert not {header, "cookie"} & sent["still"].keys()
    assert {headers["x-tenant"] for headers in sent.values()} == {"north"}


def test_no_secret_is_in_the_files_or_the_failure_reports(suites, results):
    text = results.output + "".join(path.read_text() for path in suites.rglob("*.py"))
    assert "[secret]" in results.output
    assert not [part for part in ("q7Zk", ISSUED, BASIC[-12:]) if part in text]


def test_the_files_are_clean(suites):
    assert ruff_complaints(suites) == ""


def test_with_no_secret_set_the_tests_skip_for_one_reason(suites):
    results = run_exported(suites, "--strict-markers", PASSWORD="")
    assert set(results.outcomes.values()) == {"skipped"}
    assert set(results.messages.values()) == {"The API tests need PASSWORD."}


def test_in_ci_a_missing_variable_is_an_error_that_names_it(suites):
    results = run_exported(suites, PASSWORD="", CI="true")
    assert set(results.outcomes.values()) == {"error"}
    assert all("environment variable PASSWORD is not set" in message for message in results.messages.values())


def test_a_folder_holds_only_the_way_of_signing_in_that_it_needs(suites):
    ways = {kind: [path.stem for path in (suites / kind).glob("api_[clo]*.py")] for kind in KINDS}
    assert ways == {"bearer": [], "basic": [], "header": [], "token": ["api_login"], "cookie": ["api_login"]}
