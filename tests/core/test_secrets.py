import json
from pathlib import Path

import pytest

from explorer.core.secrets import Secrets, without_secrets
from explorer.export.helpers import secrets as exported
from tests.support.commands import explorer
from tests.support.servers import Api

HELD = {
    "password": "hunter2",
    "passphrase": "correct horse battery",
    "pin": 48151623,
    "private_key": "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADAN\n-----END PRIVATE KEY-----",
    "api_keys": ["inalist"],
    "credentials": {"value": "nested1"},
    "callback": "https://me:inlogin@example.com/hook?page=2&access_token=inquery",
}
PARTS = ["hunter2", "correct horse", "48151623", "MIIEvQ", "inalist", "nested1", "inlogin", "inquery", "indefault"]


def test_no_value_under_a_secrets_name_reaches_a_file():
    schema = {"type": "object", "properties": {"pin": {"type": "string"}, "password": {"type": "integer"}}}
    parameter = {"name": "api_key", "in": "query", "schema": {"type": "string", "default": "indefault"}}
    read = {"parameters": [parameter], "responses": {"200": {"content": {"application/json": {"schema": schema}}}}}
    description = {"openapi": "3.1.0", "paths": {"/integration": {"get": read}}}
    with Api({"GET /openapi.json": lambda _: (200, description), "GET /integration": lambda _: (200, HELD)}) as api:
        printed = explorer(api.url, "--model", "none").output
    explorer("confirm", "--all")
    explorer("report", "-o", "report.html")
    written = b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file()) + printed.encode()
    assert b"/integration" in written
    assert [part for part in PARTS if part.encode() in written] == []


@pytest.mark.parametrize(
    "plain",
    [
        {"max_tokens": 100, "token_type": "bearer", "password_min_length": 8, "next_page_token": "abc"},
        {"session": {"title": "Opening talk"}, "has_password": True, "secret": None, "key": "colour"},
        {"credentials": [{"id": 3, "name": "deploy"}]},
    ],
)
def test_what_only_sounds_secret_stays_readable(plain):
    assert without_secrets(plain) == plain
    assert Secrets().mask(json.dumps(plain)) == json.dumps(plain)


def test_a_secret_that_holds_another_is_masked_whole():
    secrets = Secrets()
    secrets.add_issued("abcdefgh")
    secrets.add("abcdefgh/tail")
    assert secrets.mask("abcdefgh/tail abcdefgh%2Ftail") == "[secret] [secret]"


def test_a_short_secret_is_masked_as_a_whole_word():
    secrets = Secrets()
    secrets.add("pw")
    secrets.add("secret")
    assert secrets.mask("[pw] upward secret") == "[[secret]] upward [secret]"


def test_a_refusal_keeps_its_complaints_about_a_password():
    refusal = {"password": ["This field is required."]}
    assert without_secrets(refusal, keeps_messages=True) == refusal


def test_exported_tests_do_not_take_a_user_name_for_a_secret(monkeypatch):
    monkeypatch.setenv("NAME", "alice")
    monkeypatch.setenv("WORD", "open-sesame")
    exported.reveal({"type": "basic", "username": "${NAME}", "password": "${WORD}"})
    assert exported.mask("alice.get(open-sesame)") == "alice.get([secret])"
