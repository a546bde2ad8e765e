import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

import pytest

from explorer.demo.bugs import CORE, Bug
from tests.support.commands import explorer, explorer_json
from tests.support.servers import Api

CLOSED = "{closed}"  # stands for the fixture `closed_url`


@pytest.fixture(scope="module")
def demo_audit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    with chdir(folder), patch.dict(os.environ, clear=True):  # the demo sets variables of its own
        result = explorer("demo", "--headless", "--model", "none", "--no-probes")
    assert result.exit_code == 1
    return folder, result


@pytest.fixture
def audited(demo_audit, folder):
    """The result of the demo's checklist, with a copy of what that left in the working folder."""
    original, result = demo_audit
    shutil.copytree(original, folder, dirs_exist_ok=True)
    return result


def saved_tests(where="tests/regression"):
    return sorted(Path(where).glob("test_*.py"))


def run_pytest_against(bugs):
    """As the README says: serve the demo, use the lines that it prints, and run pytest."""
    command = [sys.executable, "-m", "explorer", "demo", "--serve", "--bugs", bugs]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            lines = [server.stdout.readline() for _ in range(6)]
            script = "".join(lines) + f'"{sys.executable}" -m pytest -q -p no:cacheprovider tests/regression'
            environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
            return subprocess.run(["sh", "-c", script], capture_output=True, text=True, env=environment).stdout
        finally:
            server.terminate()


def test_the_demo_goes_from_audit_to_tests_that_fail_and_then_pass(audited):
    assert "model-written" in audited.stderr
    assert len(explorer_json("findings")) == len(CORE)
    assert explorer("confirm", "--all").exit_code == explorer("export").exit_code == 0
    for name in ("pyproject.toml", "tests/conftest.py"):  # a newcomer does this in the clone
        shutil.copy(Path(__file__).parents[2] / name, name)
    assert f"{len(CORE)} failed" in run_pytest_against("all")
    assert f"{len(CORE)} passed" in run_pytest_against("none")


def test_the_demos_checklist_and_probes_do_not_file_one_bug_twice():
    explorer("demo")
    assert len(CORE) < len(explorer_json("findings")) < len(Bug)


def test_a_clean_demo_exits_zero():
    assert explorer("demo", "--bugs", "none", "--no-probes").exit_code == 0


def test_decisions_save_and_take_back_tests(audited):
    explorer("confirm", "F-1", "2")
    assert len(saved_tests()) == 2
    explorer("reject", "f-2", "--reason", "intended")
    assert len(saved_tests()) == 1

    explorer("confirm", "--all")
    explorer("export", "elsewhere", "--xfail")
    by_id = {finding["id"]: finding for finding in explorer_json("findings")}
    assert (by_id["F-2"]["status"], by_id["F-2"]["reason"]) == ("rejected", "intended")
    assert [("xfail" in path.read_text()) for path in saved_tests("elsewhere")] == [True] * (len(CORE) - 1)


def test_one_wrong_id_changes_nothing(audited):
    result = explorer("confirm", "F-1", "F-99")
    assert (result.exit_code, saved_tests()) == (2, [])


def test_show_and_coverage(audited):
    assert "missing.status_code is 500" in explorer("show", "F-1").stdout
    assert "def test_reading_a_book" in explorer("show", "F-1", "--test").stdout
    rows = {row["operation"]: row for row in explorer_json("coverage")["operations"]}
    assert rows["POST /books"]["reached"]
    assert (rows["GET /loans"]["reached"], rows["GET /loans"]["reason"]) == (False, "no request was sent to it")


def test_excluded_operations_are_marked_and_left_out_of_coverage(library):
    url = library()
    rows = explorer_json("operations", url, "--exclude", "* /members*")
    assert {row["operation"] for row in rows if row["excluded"]} == {
        row["operation"] for row in rows if " /members" in row["operation"]
    }
    explorer("--exclude", "* /members*", "--no-probes")
    assert len(explorer_json("coverage")["operations"]) == sum(not row["excluded"] for row in rows) > 0


def test_each_request_of_a_collection_is_listed_beside_its_operation():
    requests = [{"name": name, "request": {"method": "GET", "url": f"/notes/{n}"}} for n, name in enumerate("AB")]
    Path("notes.json").write_text(json.dumps({"info": {"name": "Notes"}, "item": requests}))
    rows = explorer_json("operations", "--spec", "notes.json")
    assert [(row["operation"], row["summary"]) for row in rows] == [("GET /notes/{note_id}", name) for name in "AB"]


def test_an_audit_that_cannot_start_does_not_hide_the_last_one(audited, closed_url):
    assert explorer(closed_url).exit_code == 2
    assert len(explorer_json("findings")) == len(CORE)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--headless"], "Which API?"),
        ([CLOSED], f"No API answers at {CLOSED}"),
        (["ftp://127.0.0.1"], "not an HTTP URL"),
        ([CLOSED, "--checklist", "absent.md"], "Cannot read the checklist absent.md"),
        ([CLOSED, "--config", "absent.toml"], "Cannot read the config absent.toml"),
        ([CLOSED, "--spec", "absent.yaml"], "Cannot read the API description absent.yaml"),
        ([CLOSED, "-H", "no colon"], "'Name: value'"),
        (["finding"], "Did you mean `findings`?"),
        (["findings"], "no audit in this folder yet"),
        (["confirm"], "give --all"),
        (["demo", "--bugs", "late-fees"], "Did you mean `late-fee`?"),
    ],
)
def test_bad_input_gets_one_clear_message(closed_url, args, message):
    result = explorer(*(arg.format(closed=closed_url) for arg in args))
    assert (result.exit_code, result.stdout) == (2, "")
    assert message.format(closed=closed_url) in result.stderr


def test_a_wrong_token_is_named_before_the_audit(library, monkeypatch):
    library()
    monkeypatch.setenv("DEMO_BOB_TOKEN", "not-the-right-token")
    result = explorer()
    assert result.exit_code == 2
    assert "[actors.bob]" in result.stderr


def test_a_url_without_the_base_path_is_corrected():
    spec = {"openapi": "3.1.0", "servers": [{"url": "/v3"}], "paths": {"/notes": {"get": {"responses": {}}}}}
    with Api({"GET /openapi.json": lambda _: (200, spec), "GET /v3/notes": lambda _: (200, [])}) as api:
        assert f"Use {api.url}/v3 as the URL" in explorer(api.url).stderr


def test_a_description_behind_a_login_is_read_and_its_secrets_are_masked():
    token = "a-working-example-token"
    spec = {"openapi": "3.1.0", "paths": {"/notes": {"get": {"summary": f"Try {token}", "responses": {}}}}}
    route = {"GET /spec": lambda request: (200, spec) if request.headers.get("x-api-key") == token else 401}
    with Api(route) as api:
        rows = explorer_json("operations", api.url, "--spec", f"{api.url}/spec", "-H", f"X-API-Key: {token}")
    assert rows[0]["summary"] == "Try [secret]"


def test_help_imports_nothing_heavy():
    code = "import sys, explorer.cli; print(*{'anthropic', 'httpx', 'pydantic', 'textual'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "\n"


@pytest.mark.parametrize(
    ("paths", "options", "code", "message"),
    [
        (None, [], 2, "the probes need one. Give it with --spec"),
        ({"/notes": {"get": {}}}, ["--exclude", "/notes"], 2, "leave no operation to test"),
        ({"/notes": {"get": {}}}, [], 3, "no operation answered with a success"),
    ],
)
def test_an_audit_that_can_test_nothing_does_not_look_clean(paths, options, code, message):
    described = {"GET /openapi.json": lambda _: (200, {"openapi": "3.1.0", "paths": paths})} if paths else {}
    with Api({"GET /notes": lambda _: 401, **described}) as api:
        result = explorer(api.url, *options)
    assert (result.exit_code, message in result.output) == (code, True), result.output


@pytest.mark.parametrize("page", ["/docs", "/openapi.json", "/swagger-ui/index.html"])
def test_the_address_of_the_documentation_is_not_taken_for_the_base(library, page):
    url = library()
    result = explorer(url + page)
    assert (result.exit_code, f"Use {url} as the URL" in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize("command", [["operations"], ["init"], ["audit", "--no-probes"]])
def test_a_pattern_that_protects_nothing_gets_a_warning(library, command):
    Path("explorer.toml").write_text(f'url = "{library()}"\nexclude = ["POST /bokos", "DELETE /books/*"]')
    [warning] = [line for line in explorer(*command).stderr.splitlines() if "`exclude`" in line]
    assert "`POST /bokos`" in warning
    assert "Did you mean `POST /books`?" in warning


def test_the_summary_says_what_would_test_more_and_what_still_waits(library):
    Path("explorer.toml").write_text(f'url = "{library(Bug.MISSING_BOOK)}"')
    assert "refused anonymous requests. `explorer init` sets up logins." in explorer().stdout
    Path("explorer.toml").unlink()
    explorer("--include", "GET /books*")
    Path("plan.md").write_text("- A loan needs a copy")
    summary = explorer("--checklist", "plan.md").stdout
    assert "With no model, an item needs a scenario" in summary
    assert "`explorer open S-2` has 1 finding to review" in summary
    assert "for S-3: no findings" in explorer("report", "-o", "report.md").stderr
