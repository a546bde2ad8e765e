import base64
import os
import shutil
import subprocess

import pytest

from explorer.config.settings import Config
from explorer.records.model import Exchange
from explorer.report.curl import curl_caveat, curl_command
from tests.support.servers import Api

pytestmark = pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")

SECRET = "s3 'cr\"et $HOME"
LOGIN = {"type": "login", "path": "/login", "json": {"password": "${KEY}"}}
AWKWARD = ["$(touch ran) `touch ran` ${KEY} $KEY !!", "'; touch ran; '", "@local.txt", "-o ran", "a\\nb \\c %s"]


@pytest.fixture
def api(folder):
    (folder / "local.txt").write_text("x-local: a local file")
    with Api() as api:
        yield api
    assert not (folder / "ran").exists()


def in_shell(api, auth=None, headers=None, variables=None, **fields):
    config = Config(url=f"{api.url}/v1", actors={"alice": {"auth": auth}} if auth else {}, headers=headers or {})
    command = curl_command(Exchange(**{"actor": "alice", "method": "GET", "target": "/books"} | fields), config)
    assert command.isprintable()
    environment = {"PATH": os.environ["PATH"], "KEY": SECRET} | (variables or {})
    return subprocess.run(["sh", "-c", command], env=environment, capture_output=True, timeout=30)


def received(api, **how):
    result = in_shell(api, **how)
    assert result.returncode == 0, result.stderr
    [request] = api.requests
    return request


def basic(text):
    return f"Basic {base64.b64encode(text.encode()).decode()}"


@pytest.mark.parametrize("body", [*AWKWARD, '{"name": "Zoë"}', "a\r\n\x1b[2J\x001\u202e'\\c%s$KEY\n\n"])
def test_a_body_arrives_byte_for_byte(api, body):
    request = received(api, method="POST", request_body=body)
    assert (request.method, request.body) == ("POST", body.encode())
    assert "content-type" not in request.headers


@pytest.mark.parametrize("value", [*AWKWARD, "", "a\tb\x1b[2J $(touch ran)"])
def test_a_header_arrives_as_it_was_sent(api, value):
    assert received(api, request_headers={"x-note": value}).headers["x-note"] == value


def test_headers_that_http_cannot_carry_are_left_out(api):
    request = received(api, request_headers={"@local.txt": "", "x-a": "1\r\nx-b: 2", "x-kept": "3"})
    assert [name for name in request.headers if name.startswith("x-")] == ["x-kept"]


@pytest.mark.parametrize(
    ("target", "path"),
    [
        ("/a[1-3]/{x,y}", "/v1/a[1-3]/{x,y}"),
        ("/a/../b", "/v1/a/../b"),
        ("/$KEY'`x`%2F", "/v1/$KEY'`x`%2F"),
        ("/a b\n\x1b#é", "/v1/a%20b%0A%1B%23%C3%A9"),
        ("0", "/v1/0"),
    ],
)
def test_a_target_is_one_literal_url(api, target, path):
    request = received(api, target=f"{target}?q[]=1&r=2")
    assert (request.path, request.query) == (path, {"q[]": "1", "r": "2"})


@pytest.mark.parametrize(("method", "body"), [("HEAD", ""), ("DELETE", ""), ("GET", "{}"), ("PUT", "")])
def test_the_method_is_kept(api, method, body):
    assert received(api, method=method, request_body=body).method == method


@pytest.mark.parametrize(
    ("auth", "header", "right", "wrong"),
    [
        ({"type": "bearer", "token": "${KEY}"}, "authorization", f"Bearer {SECRET}", "Bearer not-a-valid-credential"),
        (
            {"type": "header", "name": "X-Key", "value": "`k` ${KEY}"},
            "x-key",
            f"`k` {SECRET}",
            "`k` not-a-valid-credential",
        ),
        (
            {"type": "basic", "username": "alice", "password": "${KEY}"},
            "authorization",
            basic(f"alice:{SECRET}"),
            basic("no-such-user:not-a-valid-credential"),
        ),
        (LOGIN | {"token": "$.token"}, "authorization", "Bearer issued", "Bearer not-a-valid-credential"),
        (LOGIN, "cookie", "sid=1", "not-a-valid-credential"),
    ],
)
def test_each_actor_sends_its_own_credential(api, auth, header, right, wrong):
    variables = {"ALICE_TOKEN": "issued", "ALICE_COOKIE": "sid=1"}
    for actor in ("alice", "invalid"):
        in_shell(api, auth, variables=variables, actor=actor, request_headers={header: "[secret]"})
    in_shell(api, auth, actor="anonymous")
    assert [request.headers.get(header) for request in api.requests] == [right, wrong, None]


def test_configured_headers_read_the_environment_unless_the_step_set_its_own(api):
    headers = {"X-Api-Key": "${KEY}", "X-Tenant": "one", "Accept": "text/csv"}
    request = received(api, headers=headers, request_headers={"x-api-key": "[secret]", "x-tenant": "two"})
    assert [request.headers[name.lower()] for name in headers] == [SECRET, "two", "text/csv"]


def test_a_description_kept_elsewhere_gets_no_credentials(api):
    with Api() as elsewhere:
        auth = {"type": "bearer", "token": "${KEY}"}
        in_shell(api, auth, {"X-Api-Key": "${KEY}"}, purpose="description", target=f"{elsewhere.url}/openapi.json")
    assert elsewhere.sent() == ["GET /openapi.json"]
    assert not {"authorization", "x-api-key"} & elsewhere.requests[0].headers.keys()


def test_a_missing_variable_is_named_and_nothing_is_sent(api):
    result = in_shell(api, {"type": "bearer", "token": "${UNSET_TOKEN}"})
    assert b"UNSET_TOKEN" in result.stderr
    assert not api.requests


@pytest.mark.parametrize(
    ("body", "word"), [('{"password": "[secret]"}', "real value"), ("aaa… [70,000 bytes in all]", "whole")]
)
def test_a_body_that_cannot_be_repeated_has_a_caveat(body, word):
    assert word in curl_caveat(Exchange(actor="alice", method="POST", target="/", request_body=body))
