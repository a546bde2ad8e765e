"""Each way to reach and sign in to an API, three times over: in an audit, as a curl line and as an exported test."""

import json
import os
import shutil
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
import trustme

from explorer.config.file import load
from explorer.core.errors import InputError
from explorer.export.suite import Suite
from explorer.records.model import Verdict
from explorer.report.curl import curl_command
from tests.support.exported import finding_for, ruff_complaints, run_exported
from tests.support.gatekeepers import CSRF_SOURCES, PASSWORD, Proxy, Sessions, csrf_routes
from tests.support.live import described, run_scenario
from tests.support.servers import Api
from tests.support.things import scenario, step

TESTS = Path("tests/regression")
LOGIN = {"type": "login", "path": "/login", "json": {"password": "${PASSWORD}"}, "token": "$.access_token"}
READ = scenario(step("a", "GET /me", actor="al"), holds=["a.status_code == 200"])


@pytest.fixture(autouse=True)
def _password(monkeypatch):
    monkeypatch.setenv("PASSWORD", PASSWORD)


@pytest.fixture
def api():
    with Sessions() as sessions:
        yield sessions


@pytest.fixture
def tls():
    """A server's context that demands a client certificate. The client's files are in the working folder."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    authority.cert_pem.write_to_path("ca.pem")
    (client := authority.issue_cert("client.test")).private_key_pem.write_to_path("client.key")
    client.cert_chain_pems[0].write_to_path("client.pem")
    return context


def configured(api, auth=None, **settings):
    return load(None, {"url": api.url, "actors": {"al": {"auth": auth}} if auth else {}, **settings})


def audited(api, config, data):
    return run_scenario(data, config, described(*api.routes))


def exported(config, data, found=None, **variables):
    Suite(TESTS, config).save(finding_for(data, **found or {}))
    results = run_exported(TESTS.resolve(), **variables)
    assert PASSWORD not in results.output + "".join(path.read_text() for path in TESTS.rglob("*.py"))
    return *results.outcomes.values(), results.output


def curled(exchange, config, **variables):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    line, environment = curl_command(exchange, config), {"PATH": os.environ["PATH"], "PASSWORD": PASSWORD} | variables
    assert PASSWORD not in line
    return subprocess.run(line, shell=True, env=environment, capture_output=True, text=True, check=True).stdout


def assert_signs_in(api, config, path="/me", secrets=(), **variables):
    steps = [step("a", f"GET {path}?q=a+b", actor="al"), step("b", f"GET {path}", actor="invalid")]
    data = scenario(*steps, holds=["a.status_code == 200", "b.status_code == 401"])
    run = audited(api, config, data)
    assert run.verdict == Verdict.HELD, run
    assert "not-a-valid-credential" in str(api.requests[-1])
    assert [s for s in (PASSWORD, "issued-token", *secrets) if s in run.model_dump_json() + str(config.actors)] == []
    outcome, output = exported(config, data, **variables)
    assert outcome == "passed", output
    assert "not-a-valid-credential" in str(api.requests[-1])
    return run.exchanges


def grant(token_url):
    return {"type": "oauth2", "token_url": token_url, "client_id": "app", "client_secret": PASSWORD, "scope": "a b"}


def test_a_key_in_the_query(api):
    api.live.add(key := "k3y/with spaces&signs")
    config = configured(api, {"type": "query", "name": "k", "value": key})
    own, wrong = assert_signs_in(api, config, secrets=["k3y"], EXPLORER_AL_VALUE=key)
    assert (own.target, wrong.target) == ("/me?q=a+b", "/me")
    assert " 200 " in curled(own, config, EXPLORER_AL_VALUE=key)
    assert " 401 " in curled(wrong, config)


def test_a_token_from_a_command(api):
    api.live.add(PASSWORD)
    command = [sys.executable, "-c", "import sys; print(sys.argv[1][9:])", f"--secret={PASSWORD}"]
    config = configured(api, {"type": "command", "command": command})
    own, _ = assert_signs_in(api, config, EXPLORER_AL_SECRET=PASSWORD)
    assert " 200 " in curled(own, config, AL_TOKEN=PASSWORD)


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
        audited(api, configured(api, {"type": "command", "command": command}), READ)


def test_a_command_that_hangs_is_ended(api):
    auth = {"type": "command", "command": [sys.executable, "-c", "import time; time.sleep(60)"], "timeout": 0.1}
    with pytest.raises(InputError, match=r"did not end within 0\.1 s"):
        audited(api, configured(api, auth), READ)


def test_a_token_url_on_another_origin_gets_the_grant_alone(api):
    with Api({"POST /token": api.grant}) as issuer:
        config = configured(api, grant(f"{issuer.url}/token"), headers={"X-Tenant": "north"})
        assert_signs_in(api, config, EXPLORER_AL_CLIENT_SECRET=PASSWORD)
    assert set(issuer.sent()) == {"POST /token"}
    assert issuer.requests[0].headers["authorization"].startswith("Basic ")
    assert not any("x-tenant" in request.headers for request in issuer.requests)


@pytest.mark.parametrize("source", CSRF_SOURCES)
def test_a_csrf_token_and_a_numeric_secret(source):
    auth = {"type": "login", "path": "/session", "json": {"pin": 90210}, "csrf": {"header": "X-Check", **source}}
    with Api(csrf_routes()) as api:
        config = configured(api, auth)
        own, _ = assert_signs_in(api, config, "/act", ["90210", "guard-signed", "session-c"], EXPLORER_AL_PIN="90210")
        assert " 200 " in curled(own, config, AL_COOKIE="sid=session-cookie", AL_CSRF="guard-signed-in")


@pytest.mark.parametrize(("value", "said"), [("to\nken", "line break"), ("tökén", "not ASCII")])
def test_a_credential_that_cannot_be_sent_is_explained(api, monkeypatch, value, said):
    monkeypatch.setenv("TOKEN", value)
    config = configured(api, {"type": "bearer", "token": "${TOKEN}"})
    with pytest.raises(InputError, match=rf"Authorization header of \[actors.al\] holds .*{said}"):
        audited(api, config, READ)
    outcome, output = exported(config, READ)
    assert outcome == "error" and said in output


def test_exported_rounds_and_undos_outlast_their_tokens(api):
    def create(request):
        answer = create_note(request)
        api.live.clear()
        return answer

    create_note, api.routes["POST /notes"] = api.routes["POST /notes"], create
    made = step("a", "POST /notes", actor="al", undo={"request": "DELETE /notes/1"})
    outcome, output = exported(configured(api, LOGIN), scenario(made, holds=["a.status_code == 201"]), {"seen": 2})
    assert outcome == "passed", output
    assert api.sent().count("POST /notes") > 1 and api.notes == set()


def test_certificates_and_a_proxy_apply_to_every_request(tls, folder):
    with Sessions(tls) as api, Api({"POST /token": api.grant}, tls) as issuer, Proxy() as proxy:
        files = {"ca_bundle": str(folder / "ca.pem"), "client_cert": "client.pem", "client_key": "client.key"}
        config = configured(api, grant(f"{issuer.url}/token"), proxy=proxy.url, **files)
        variables = {"EXPLORER_AL_CLIENT_SECRET": PASSWORD, "EXPLORER_PROXY_LOGIN": f"via:{PASSWORD}"}
        own, _ = assert_signs_in(api, config, **variables)
        assert proxy.ports[-4:] == [issuer.port] * 2 + [api.port] * 2
        assert proxy.ports[0] == issuer.port and api.port in proxy.ports[:-4]
        assert '"seen"' in curled(own, config, AL_TOKEN=min(api.live), **variables)
    assert PASSWORD not in config.model_dump_json()
    assert str(folder) not in (TESTS / "api_settings.py").read_text()
    assert ruff_complaints(TESTS) == ""


def test_a_race_waits_for_its_slowest_tunnel(tls):
    data = scenario(step("a", "GET /vault", times=3, together=True), holds=["len(a) == 3"])
    with Sessions(tls) as api, Proxy() as proxy:
        files = {"ca_bundle": "ca.pem", "client_cert": "client.pem", "client_key": "client.key"}
        config = configured(api, proxy=proxy.url.replace(PASSWORD, "${PASSWORD}"), **files)
        early = proxy.hold_next_tunnel(api)
        assert (audited(api, config, data).verdict, early) == (Verdict.HELD, [0])
        early = proxy.hold_next_tunnel(api)
        assert (exported(config, data)[0], early) == ("passed", [0])


def test_a_proxy_that_refuses_is_not_taken_for_the_api(api):
    data = scenario(step("a", "GET /vault"), holds=["a.status_code == 401"])
    with Proxy() as proxy:
        assert audited(api, configured(api, proxy=proxy.url), data).verdict == Verdict.HELD
        config = configured(api, proxy=f"127.0.0.1:{proxy.server_address[1]}")
        assert "check `proxy`" in audited(api, config, data).reason
        assert exported(config, data)[0] == "error"


def test_an_untrusted_certificate_names_the_setting(tls):
    data = scenario(step("a", "GET /vault"), holds=["a.status_code == 401"])
    with Sessions(tls) as api:
        assert "set `ca_bundle`" in audited(api, configured(api), data).reason
        outcome, output = exported(configured(api), data)
        assert outcome == "error" and "`ca_bundle`" in output
        for name, said in {"none.pem": "there is no file", "client.key": "holds no PEM certificate"}.items():
            with pytest.raises(InputError, match=f"`ca_bundle`.*{said}"):
                audited(api, configured(api, ca_bundle=name), data)


def test_a_file_outside_the_project_is_exported_as_a_variable(api, tmp_path_factory):
    Suite(TESTS, configured(api, ca_bundle=str(tmp_path_factory.mktemp("away") / "ca.pem"))).save(
        finding_for(READ | {"steps": [step("a", "GET /me")]})
    )
    assert json.dumps({"ca_bundle": "${EXPLORER_CA_BUNDLE}"})[1:-1] in (TESTS / "api_settings.py").read_text()


@pytest.mark.parametrize("value", ["{}", "Bearer {}"])
def test_a_token_in_a_header_of_the_answer(api, value):
    api.routes["POST /login"] = lambda _: (200, {}, {"X-Session": value.format(api.issue()[1]["access_token"])})
    auth = {"type": "login", "path": "/login", "json": {"password": "${PASSWORD}"}, "token_header": "X-Session"}
    config = configured(api, auth)
    own, _ = assert_signs_in(api, config)
    assert " 200 " in curled(own, config, AL_TOKEN=min(api.live))
    with pytest.raises(InputError, match="with no X-Other header"):
        audited(api, configured(api, auth | {"token_header": "X-Other"}), READ)


@pytest.mark.parametrize("client", [{}, {"client_id": "app"}])
def test_the_password_grant(api, client):
    wanted = {"grant_type": "password", "username": "al", "password": PASSWORD} | client
    api.routes["POST /token"] = lambda request: api.issue() if request.form == wanted else 400
    auth = {"type": "oauth2", "token_url": "/token", "username": "al", "password": PASSWORD} | client
    assert_signs_in(api, configured(api, auth), EXPLORER_AL_PASSWORD=PASSWORD)


def test_a_wrong_password_is_sent_once(api):
    api.routes["POST /token"] = lambda _: (400, {"error": "invalid_grant"})
    with pytest.raises(InputError, match="invalid_grant"):
        audited(api, configured(api, grant("/token") | {"username": "al", "password": "wrong-password"}), READ)
    assert api.sent("POST") == ["POST /token"]


def test_a_self_signed_host_when_insecure():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("staging.test").configure_cert(context)
    with Sessions(context) as api:
        config = configured(api, LOGIN, insecure=True)
        own, _ = assert_signs_in(api, config)
        assert '"seen"' in curled(own, config, AL_TOKEN=min(api.live))


@pytest.mark.parametrize("end", ["Max-Age=0", "Expires=Thu, 01 Jan 1970 00:00:00 GMT"])
def test_a_cookie_that_the_server_deletes_is_not_sent_again(end):
    routes = {
        "POST /login": lambda _: (200, {}, {"Set-Cookie": "sid=session-cookie"}),
        "GET /enter": lambda _: (200, {}, {"Set-Cookie": "step=first; Expires=Fri, 01 Jan 2100 00:00:00 GMT"}),
        "GET /leave": lambda request: (
            200,
            {"had": "step=" in request.headers["cookie"]},
            {"Set-Cookie": f"step=; {end}"},
        ),
    }
    steps = [
        step(name, f"GET /{path}", actor="al") for name, path in zip("abc", ["enter", "leave", "leave"], strict=True)
    ]
    data = scenario(*steps, holds=["b.json()['had']", "not c.json()['had']"])
    with Api(routes) as api:
        config = configured(api, {"type": "login", "path": "/login", "json": {"password": "${PASSWORD}"}})
        assert audited(api, config, data).verdict == Verdict.HELD
        assert exported(config, data)[0] == "passed"


def test_a_login_that_leads_back_to_itself_has_failed():
    with Api({"POST /login": lambda _: (302, {}, {"Location": "/login?error", "Set-Cookie": "sid=anonymous"})}) as api:
        config = configured(api, {"type": "login", "path": "/login", "form": {"password": "${PASSWORD}"}})
        with pytest.raises(InputError, match="leads back to the login"):
            audited(api, config, READ)


def test_a_password_inside_a_list_is_withheld(api):
    config = configured(api, LOGIN | {"json": {"factors": [{"password": PASSWORD}]}})
    assert PASSWORD not in config.model_dump_json()
