"""`[server]`: an API that explorer starts, restarts, reads the log of, and stops."""

import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.commands import explorer, explorer_json
from tests.support.servers import Api

SCRIPT = Path(__file__).parents[1] / "support/apis/fragile.py"
TOKEN = "notes-token-5f2c9a"
PROGRAM = f"{sys.executable} -S {SCRIPT}"


@pytest.fixture(autouse=True)
def _token(monkeypatch):
    monkeypatch.setenv("NOTES_TOKEN", TOKEN)


def configure(start, more="", settings=""):
    actor = '[actors.ida]\nauth = { type = "bearer", token = "${NOTES_TOKEN}" }'
    server = f"[server]\nstart = {json.dumps(start)}\n{more}"
    Path("explorer.toml").write_text(f'url = "http://127.0.0.1:1"\nmodel = "none"\n{settings}\n{actor}\n{server}')


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def all_have_ended():
    return not any(map(is_running, Path("pids").read_text().split()))


def test_tracebacks_are_evidence_and_group_findings_by_line_and_a_fix_is_rechecked():
    configure(f"DATABASE_PASSWORD=inline-secret {PROGRAM} {{port}} divide leak")
    assert explorer().exit_code == 1
    shown = {row["id"]: explorer("show", row["id"]).stdout for row in explorer_json("findings")}
    (division,) = [text for text in shown.values() if "ZeroDivisionError" in text]
    (leak,) = [text for text in shown.values() if "ValueError" in text]
    assert len(shown) == 2
    assert 'return 1 / data["size"]' in division and "and on a fresh start" in division
    assert "POST /notes" in division and "PUT /notes/{id}" in division
    assert "too large for [secret]" in leak
    assert all_have_ended()

    explorer("confirm", "--all")
    written = b"".join(path.read_bytes() for path in Path().glob("*/**/*") if path.is_file())
    assert TOKEN.encode() not in written and b"inline-secret" not in written
    configure([sys.executable, "-S", str(SCRIPT), "{port}"])
    assert [row["state"] for row in explorer_json("recheck")] == ["fixed"] * 2


@pytest.mark.parametrize(
    ("fault", "excluded", "operations", "cause", "reached"),
    [
        ("exit", [], ["POST /notes", "PUT /notes/{id}"], "the server ended with exit code 7", "6 of 6"),
        # Each operation on a pinned note would cost many more restarts.
        ("poison", ["* /notes/{id}"], ["POST /notes/{id}/pin"], "GET /notes kept failing", "3 of 3"),
    ],
    ids=["exit", "poison"],
)
def test_a_request_that_brings_the_server_down_is_a_finding_and_the_audit_goes_on(
    fault, excluded, operations, cause, reached
):
    configure(f"{PROGRAM} $PORT {fault}", settings=f"exclude = {excluded}")
    result = explorer()
    (finding,) = explorer_json("findings")
    assert (any(each in finding["title"] for each in operations), finding["severity"]) == (True, "high")
    assert f"it was needed, as {cause}" in explorer("show", finding["id"]).stdout
    assert f"{reached} operations reached" in result.stdout
    assert all_have_ended()


def test_a_request_that_succeeds_and_poisons_the_server_is_traced_back():
    configure(f"{PROGRAM} {{port}} poison")
    note = {"id": "note", "request": "POST /notes", "body": {"text": "${unique()}", "size": 1}}
    read = {"title": "Notes are listed", "steps": [{"request": "GET /notes", "status": 200}]}
    pin = {
        "title": "It is pinned",
        "setup": [note],
        "steps": [{"request": "POST /notes/${note['id']}/pin", "status": 200}],
    }
    Path("checks.yaml").write_text(json.dumps([read, pin, read]))
    explorer("run", "checks.yaml")
    titles = [row["title"] for row in explorer_json("findings")]
    assert titles == ["The server stops working until it is restarted (POST /notes/{id}/pin)"]


def test_what_does_not_show_on_a_fresh_start_is_withdrawn():
    configure(f"{PROGRAM} {{port}}")
    scenario = {
        "title": "It stays new",
        "steps": [{"id": "read", "request": "GET /worn"}],
        "expect": ["read['is_new']"],
    }
    Path("checks.yaml").write_text(json.dumps([scenario] * 3))
    result = explorer("run", "checks.yaml")
    assert "F-1 did not show on a fresh start" in result.stderr
    assert (result.exit_code, explorer_json("findings")) == (3, [])


def test_actors_sign_in_again_after_a_restart():
    login = 'auth = { type = "login", path = "/login", json = {}, token = "$.token" }'
    configure(f"{PROGRAM} {{port}}", f"[actors.eve]\n{login}")
    Path("own.yaml").write_text(
        "title: T\nsteps: [{as: eve, request: GET /members}]\nexpect: [not step1.is_server_error]"
    )
    assert explorer("run", "own.yaml").exit_code == 1
    assert "and on a fresh start" in explorer("show", "F-1").stdout


def test_a_log_file_gives_tracebacks_without_start():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    Path("explorer.toml").write_text(f'url = "http://127.0.0.1:{port}"\n[server]\nlog = "api.log"')
    Path("zero.yaml").write_text("title: Zero\nsteps: [{request: POST /notes, body: {text: a, size: 0}, status: 400}]")
    with Path("api.log").open("w") as log, subprocess.Popen([*PROGRAM.split(), str(port), "divide"], stderr=log) as api:
        try:
            assert eventually(lambda: explorer("operations").exit_code == 0)
            assert explorer("run", "zero.yaml").exit_code == 1
        finally:
            api.kill()
    assert "ZeroDivisionError: division by zero (at apis/fragile.py:" in explorer("show", "F-1").stdout


@pytest.mark.parametrize(
    ("start", "more", "said"),
    [
        ("echo no module $NOTES_TOKEN; exit 3", "", "exit code 3 before the API answered.\n  no module [secret]"),
        ("sleep 60", "wait = 0.2", "within 0.2 s. It must listen on {port}"),
        ("true", 'folder = "nowhere"', "there is no folder"),
        ("true", 'lgo = "x"', "Did you mean `log`?"),
    ],
)
def test_a_server_that_cannot_start_is_explained(start, more, said):
    configure(start, more)
    result = explorer()
    assert (result.exit_code, said in result.stderr) == (2, True), result.stderr


def test_another_url_names_an_api_that_is_up_already():
    configure("touch started")
    with Api({"GET /openapi.json": lambda _: (200, {"openapi": "3.1.0", "paths": {"/a": {"get": {}}}})}) as api:
        assert explorer("operations", api.url).stdout.startswith("GET /a")
    assert not Path("started").exists()


def test_the_server_ends_although_explorer_is_killed():
    configure(f"{PROGRAM} {{port}}; true", settings="rate = 1")
    with subprocess.Popen([sys.executable, "-m", "explorer"], stderr=subprocess.DEVNULL) as audit:
        try:
            assert eventually(lambda: Path("pids").exists() and Path("pids").read_text())
        finally:
            audit.kill()
    assert eventually(all_have_ended)
