import json
import re
import tomllib
from pathlib import Path

import pytest

from explorer.config import file as config_file
from explorer.config.variables import VARIABLE
from explorer.onboarding.starter import starter_text
from explorer.spec.model import Description
from tests.support.apis import bank, clinic
from tests.support.apis.service import STRING, record
from tests.support.commands import explorer
from tests.support.servers import Api

FILE = Path("explorer.toml")
BEARER = {"type": "http", "scheme": "bearer"}


def post(body, returns=None, media="application/json"):
    answer = {"description": "ok"} | ({"content": {"application/json": {"schema": returns}}} if returns else {})
    return {"post": {"requestBody": {"content": {media: {"schema": body}}}, "responses": {"200": answer}}}


def document(paths=(), title="Notes", **schemes):
    paths = {"/me": {"get": {"responses": {"200": {"description": "ok"}}}}} | dict(paths)
    return {"openapi": "3.1.0", "info": {"title": title}, "paths": paths, "components": {"securitySchemes": schemes}}


def written(described):
    FILE.write_text(starter_text("http://127.0.0.1:1", None, Description(described)), encoding="utf-8")
    return config_file.load(FILE)


def line_of(actor, result):
    return next(line.split(maxsplit=1)[1] for line in result.stdout.splitlines() if line.startswith(f"  {actor} "))


@pytest.fixture
def notes():
    credentials = record("*", email=STRING, password=STRING)
    session = record(data=record(refreshToken=STRING, accessToken=STRING))
    described = document({"/auth/signup": post(credentials), "/auth/login": post(credentials, session)}, jwt=BEARER)

    def log_in(request):
        if request.json == {"email": "a@example.com", "password": "right-password"}:
            return 200, {"data": {"accessToken": "issued-token"}}
        return 401, {"error": f"{request.json['password']} is wrong\x1b[2J"}

    routes = {
        "GET /openapi.json": lambda _: (200, described),
        "POST /auth/login": log_in,
        "GET /me": lambda request: 200 if request.headers.get("authorization") == "Bearer issued-token" else 401,
    }
    with Api(routes) as api:
        yield api


def test_it_writes_a_config_then_tells_each_actor_what_is_wrong(notes, monkeypatch):
    first = explorer("init", notes.url)
    assert first.exit_code == 0
    assert line_of("alice", first) == "export ALICE_EMAIL=... ALICE_PASSWORD=..."
    assert first.stdout.endswith("Next: explorer init  # again, to try the logins\n")
    assert notes.sent("POST") == []
    assert [actor.role for actor in config_file.load(FILE).actors.values()] == ["user", "user", "admin"]

    before = FILE.read_text()
    for name, password in {"ALICE": "right-password", "BOB": "wrong-password"}.items():
        monkeypatch.setenv(f"{name}_EMAIL", "a@example.com")
        monkeypatch.setenv(f"{name}_PASSWORD", password)
    second = explorer("init")
    assert second.exit_code == 2
    assert line_of("alice", second) == "ok: GET /me answered 200"
    assert line_of("bob", second).startswith('failed: POST /auth/login answered 401 {"error": "[secret] is wrong')
    assert line_of("admin", second).startswith("export ADMIN_EMAIL")
    assert "wrong-password" not in second.output
    assert FILE.read_text() == before
    assert list(Path().iterdir()) == [FILE]


@pytest.mark.parametrize(("sample", "field"), [(bank, "USERNAME"), (clinic, "LOGIN")])
def test_basic_and_cookie_logins_work_as_written(sample, field, monkeypatch):
    for actor, (name, password) in zip(("ALICE", "BOB", "ADMIN"), sample.PASSWORDS.items(), strict=True):
        monkeypatch.setenv(f"{actor}_{field}", name)
        monkeypatch.setenv(f"{actor}_PASSWORD", password)
    with sample.build() as api:
        result = explorer("init", api.url, "--config", "my api.toml")
        assert result.stdout.count("  ok: ") == 3
        assert result.stdout.endswith("Next: explorer --config 'my api.toml'\n")
        monkeypatch.setenv("BOB_PASSWORD", "not-the-password")
        assert "answered 401" in line_of("bob", explorer("init", "--config", "my api.toml"))


def test_a_token_that_nothing_checks_is_not_called_ok(monkeypatch):
    monkeypatch.setenv("ALICE_TOKEN", "any-token")
    Path("api.json").write_text(json.dumps(document(jwt=BEARER)))
    Path("configs").mkdir()
    with Api({"GET /me": lambda _: 200}) as api:
        result = explorer("init", api.url, "--spec", "api.json", "--config", "configs/a.toml")
    assert line_of("alice", result).startswith("untried")
    assert Path(config_file.load(Path("configs/a.toml")).spec).samefile("api.json")


@pytest.mark.parametrize(("to_a_wrong_token", "outcome"), [(401, "untried"), (403, "failed")])
def test_a_403_fails_a_token_only_where_a_wrong_one_gets_it_too(monkeypatch, to_a_wrong_token, outcome):
    monkeypatch.setenv("ALICE_TOKEN", "user-token")
    Path("api.json").write_text(json.dumps(document(jwt=BEARER)))
    statuses = {None: 401, "Bearer user-token": 403}
    with Api({"GET /me": lambda request: statuses.get(request.headers.get("authorization"), to_a_wrong_token)}) as api:
        result = explorer("init", api.url, "--spec", "api.json")
    assert line_of("alice", result).startswith(outcome)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "Which API?"), (["{closed}"], "No API answers"), (["ftp://127.0.0.1"], "not an HTTP URL")],
)
def test_a_bad_url_writes_nothing(closed_url, arguments, message):
    result = explorer("init", *(argument.format(closed=closed_url) for argument in arguments))
    assert (result.exit_code, FILE.exists()) == (2, False)
    assert message in result.stderr


@pytest.mark.parametrize(
    ("described", "auth"),
    [
        (document(jwt=BEARER), {"type": "bearer", "token": "${BOB_TOKEN}"}),
        (
            document(key={"type": "apiKey", "in": "header", "name": "X-Key"}),
            {"type": "header", "name": "X-Key", "value": "${BOB_KEY}"},
        ),
        (
            document(
                {"/users/login": post(record(user=record(email=STRING, password=STRING)), record(token=STRING))},
                key={"type": "apiKey", "in": "header", "name": "Authorization", "description": "Send Token <jwt>"},
            ),
            {
                "type": "login",
                "path": "/users/login",
                "json": {"user": {"email": "${BOB_EMAIL}", "password": "${BOB_PASSWORD}"}},
                "token": "$.token",
                "header": "Authorization",
                "prefix": "Token ",
            },
        ),
    ],
)
def test_each_scheme_becomes_an_auth_table(described, auth):
    assert written(described).actors["bob"].auth.model_dump(exclude_unset=True) == auth


def test_without_a_scheme_the_actors_are_comments_that_load_once_uncommented():
    assert written(document()).actors == {}
    FILE.write_text(re.sub(r'(?m)^# (?=\[actors|role|auth = { type = "bearer)', "", FILE.read_text()))
    assert list(config_file.load(FILE).actors) == ["alice", "bob", "admin"]


def test_risky_operations_are_suggested_but_not_excluded():
    paths = ["/webhooks", "/admin/reset", "/users/{id}/suspend", "/notes", "/notes/{id}/lock"]
    assert written(document({path: post(STRING) for path in paths})).exclude == []
    FILE.write_text(FILE.read_text().replace('# "POST', '"POST'))
    assert config_file.load(FILE).exclude == ["POST /webhooks", "POST /admin/reset", "POST /users/{id}/suspend"]


@pytest.mark.parametrize("text", ['x"\nwrites = "any"\n#', "x\rwrites = 'any'", "${HOME}", "\\\x7f\x00\ud800\u2028"])
def test_a_description_can_add_no_setting_and_read_no_variable(text):
    body = record("*", user=STRING, password=STRING, realm=STRING | {"default": text}, **{text: STRING})
    paths = {"/login": post(body, record(**{text: record(token=STRING)})), f"/reset/{text}": post(body)}
    loaded = written(
        document(paths, title=text, **{text: BEARER, "k": {"type": "apiKey", "in": "header", "name": text}})
    )
    assert set(tomllib.loads(FILE.read_text(encoding="utf-8"))) == {"url", "exclude", "actors"}
    variables = VARIABLE.findall(loaded.actors["bob"].model_dump_json())
    assert variables == ["BOB_USER", "BOB_PASSWORD", "BOB_REALM"]


def framework_api(described, login_path, issue, scheme):
    routes = {
        "GET /openapi.json": lambda _: (200, described),
        f"POST {login_path}": issue,
        "GET /me": lambda request: 200 if request.headers.get("authorization") == f"{scheme} issued-token" else 401,
    }
    return Api(routes | {"GET /api/v1/me": routes["GET /me"]})


@pytest.fixture
def alice(monkeypatch):
    monkeypatch.setenv("ALICE_USERNAME", "alice")
    monkeypatch.setenv("ALICE_PASSWORD", "right-password")
    return {"username": "alice", "password": "right-password"}


def test_the_stock_login_of_django_rest_framework_under_a_base_path(alice):
    fields = record("*", username=STRING, password=STRING, token=STRING | {"readOnly": True})
    token = {"type": "apiKey", "in": "header", "name": "Authorization"}
    token["description"] = 'Token-based authentication with required prefix "Token"'
    described = document({"/api/v1/token/": post(fields, fields)}, tokenAuth=token)
    described["paths"]["/api/v1/me"] = described["paths"].pop("/me")

    def issue(request):
        return (200, {"token": "issued-token"}) if request.json == alice else 400

    with framework_api(described, "/api/v1/token/", issue, "Token") as api:
        result = explorer("init", f"{api.url}/api/v1")
        assert line_of("alice", result) == "ok: GET /api/v1/me answered 200"
        assert config_file.load(FILE).url == api.url
        assert f"Use {api.url} as the URL" in explorer(f"{api.url}/api/v1", "--headless", "--model", "none").stderr


def test_the_stock_login_of_fastapi(alice):
    form = record(grant_type=STRING, username=STRING, password=STRING, scope=STRING, client_id=STRING)
    form["required"] = ["username", "password"]
    scheme = {"type": "oauth2", "flows": {"password": {"scopes": {}, "tokenUrl": "token"}}}
    described = document({"/token": post(form, media="application/x-www-form-urlencoded")}, OAuth2=scheme)

    def issue(request):
        return (200, {"access_token": "issued-token"}) if request.form == alice | {"grant_type": "password"} else 422

    with framework_api(described, "/token", issue, "Bearer") as api:
        assert line_of("alice", explorer("init", api.url)) == "ok: GET /me answered 200"


def test_the_stock_login_of_nestjs(alice):
    login = {"post": {"operationId": "AuthController_signIn", "responses": {"201": {"description": ""}}}}

    def issue(request):
        return (201, {"access_token": "issued-token"}) if request.json == alice else 401

    with framework_api(document({"/auth/login": login}, bearer=BEARER), "/auth/login", issue, "Bearer") as api:
        assert line_of("alice", explorer("init", api.url)) == "ok: GET /me answered 200"
