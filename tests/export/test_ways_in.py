"""Each way to reach and sign in to an API, three times over: in an audit, as a curl line and as an exported test."""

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


def run_saved(**variables):
    results = run_exported(TESTS.resolve(), **variables)
    assert PASSWORD not in results.output + "".join(path.read_text() for path in TESTS.rglob("*.py"))
    return list(results.outcomes.values()), results.output


def exported(config, data, found=None, **variables):
    Suite(TESTS, config).save(finding_for(data, **found or {}))
    [outcome], output = run_saved(**variables)
    return outcome, output


def curled(exchange, config, **variables):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    line, environment = curl_command(exchange, config), {"PATH": os.environ["PATH"], "PASSWORD": PASSWORD} | variables
    assert PASSWORD not in line
    return subprocess.run(line, shell=True, env=environment, capture_output=True, text=True, check=True).stdout


def assert_signs_in(api, *configs, path="/me", secrets=(), **variables):
    """Returns the audit's exchanges for each config. One pytest serves them all, since it is slow to start."""
    steps = [step("a", f"GET {path}?q=a+b", actor="al"), step("b", f"GET {path}", actor="invalid")]
    exchanges = []
    for number, config in enumerate(configs):
        data = scenario(*steps, holds=["a.status_code == 200", "b.status_code == 401"], title=f"Way {number}")
        run = audited(api, config, data)
        assert run.verdict == Verdict.HELD, run
        assert "not-a-valid-credential" in str(api.requests[-1])
        stored = run.model_dump_json() + str(config.actors)
        assert [secret for secret in (PASSWORD, "issued-token", *secrets) if secret in stored] == []
        Suite(TESTS / str(number), config).save(finding_for(data))
        exchanges.append(run.exchanges)

    api.requests.clear()
    outcomes, output = run_saved(**variables)
    assert outcomes == ["passed"] * len(configs), output
    as_invalid = [request for request in api.requests if request.path == path and "q" not in request.query]
    assert ["not-a-valid-credential" in str(request) for request in as_invalid] == [True] * len(configs)
    return exchanges


def grant(token_url):
    return {"type": "oauth2", "token_url": token_url, "client_id": "app", "client_secret": PASSWORD, "scope": "a b"}


def test_a_key_in_the_query(api):
    api.live.add(key := "k3y/with spaces&signs")
    config = configured(api, {"type": "query", "name": "k", "value": key})
    [(own, wrong)] = assert_signs_in(api, config, secrets=["k3y"], EXPLORER_AL_VALUE=key)
    assert (own.target, wrong.target) == ("/me?q=a+b", "/me")
    assert " 200 " in curled(own, config, EXPLORER_AL_VALUE=key)
    assert " 401 " in curled(wrong, config)


def test_a_token_from_a_command(api):
    api.live.add(PASSWORD)
    command = [sys.executable, "-c", "import sys; print(sys.argv[1][9:])", f"--secret={PASSWORD}"]
    config = configured(api, {"type": "command", "command": command})
    [(own, _)] = assert_signs_in(api, config, EXPLORER_AL_SECRET=PASSWORD)
    assert " 200 " in curled(own, config, AL_TOKEN=PASSWORD)


def test_a_token_url_on_another_origin_gets_the_grant_alone(api):
    with Api({"POST /token": api.grant}) as issuer:
        config = configured(api, grant(f"{issuer.url}/token"), headers={"X-Tenant": "north"})
        assert_signs_in(api, config, EXPLORER_AL_CLIENT_SECRET=PASSWORD)
    assert set(issuer.sent()) == {"POST /token"}
    assert issuer.requests[0].headers["authorization"].startswith("Basic ")
    assert not any("x-tenant" in request.headers for request in issuer.requests)


def test_a_csrf_token_from_each_source_and_a_numeric_secret():
    auth = {"type": "login", "path": "/session", "json": {"pin": 90210}}
    secrets = ["90210", "guard-signed", "session-c"]
    with Api(csrf_routes()) as api:
        configs = [configured(api, auth | {"csrf": {"header": "X-Check", **source}}) for source in CSRF_SOURCES]
        exchanges = assert_signs_in(api, *configs, path="/act", secrets=secrets, EXPLORER_AL_PIN="90210")
        for config, (own, _) in zip(configs, exchanges, strict=True):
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
        [(own, _)] = assert_signs_in(api, config, **variables)
        assert proxy.ports[-4:] == [issuer.port] * 2 + [api.port] * 2
        assert proxy.ports[0] == issuer.port and api.port in proxy.ports[:-4]
        assert '"seen"' in curled(own, config, AL_TOKEN=min(api.live), **variables)
    assert PASSWORD not in config.model_dump_json()
    assert str(folder) not in (TESTS / "0/api_settings.py").read_text()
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
    config = configured(api, ca_bundle=str(tmp_path_factory.mktemp("away") / "ca.pem"))
    Suite(TESTS, config).save(finding_for(scenario(step("a", "GET /me"), holds=["a.status_code == 200"])))
    assert '"ca_bundle": "${EXPLORER_CA_BUNDLE}"' in (TESTS / "api_settings.py").read_text()


def test_a_token_in_a_header_of_the_answer_with_and_without_its_prefix(api):
    def log_in(_):
        token = api.issue()[1]["access_token"]
        return 200, {}, {"X-Bare": token, "X-Prefixed": f"Bearer {token}"}

    api.routes["POST /login"] = log_in
    auth = {"type": "login", "path": "/login", "json": {"password": "${PASSWORD}"}}
    configs = [configured(api, auth | {"token_header": name}) for name in ("X-Bare", "X-Prefixed")]
    for config, (own, _) in zip(configs, assert_signs_in(api, *configs), strict=True):
        assert " 200 " in curled(own, config, AL_TOKEN=min(api.live))
    with pytest.raises(InputError, match="with no X-Other header"):
        audited(api, configured(api, auth | {"token_header": "X-Other"}), READ)


def test_the_password_grant_with_and_without_a_client(api):
    user = {"username": "al", "password": PASSWORD}
    forms = {"/bare": user, "/named": user | {"client_id": "app"}}

    def token(request):
        return api.issue() if request.form == forms[request.path] | {"grant_type": "password"} else 400

    api.routes |= {f"POST {path}": token for path in forms}
    configs = [configured(api, {"type": "oauth2", "token_url": path} | form) for path, form in forms.items()]
    assert_signs_in(api, *configs, EXPLORER_AL_PASSWORD=PASSWORD)


def test_a_self_signed_host_when_insecure():
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("staging.test").configure_cert(context)
    with Sessions(context) as api:
        config = configured(api, LOGIN, insecure=True)
        [(own, _)] = assert_signs_in(api, config)
        assert '"seen"' in curled(own, config, AL_TOKEN=min(api.live))


def test_a_cookie_that_the_server_deletes_is_not_sent_again():
    def setting(cookie):
        return lambda request: (200, request.headers["cookie"], {"Set-Cookie": cookie})

    routes = {
        "POST /login": lambda _: (200, {}, {"Set-Cookie": "sid=session-cookie"}),
        "GET /enter": setting("step=first; Expires=Fri, 01 Jan 2100 00:00:00 GMT"),
        "GET /age": setting("step=; Max-Age=0"),
        "GET /date": setting("step=; Expires=Thu, 01 Jan 1970 00:00:00 GMT"),
    }
    paths = {"a": "enter", "aged": "age", "after_age": "enter", "dated": "date", "after_date": "enter"}
    holds = [f"'step=' in {name}.text" for name in ("aged", "dated")]
    holds += [f"'step=' not in {name}.text" for name in ("after_age", "after_date")]
    data = scenario(*(step(name, f"GET /{path}", actor="al") for name, path in paths.items()), holds=holds)
    with Api(routes) as api:
        config = configured(api, {"type": "login", "path": "/login", "json": {"password": "${PASSWORD}"}})
        assert audited(api, config, data).verdict == Verdict.HELD
        assert exported(config, data)[0] == "passed"


def test_a_password_inside_a_list_is_withheld(api):
    config = configured(api, LOGIN | {"json": {"factors": [{"password": PASSWORD}]}})
    assert PASSWORD not in config.model_dump_json()
