import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from explorer.cli import main
from explorer.demo.bugs import Bug
from explorer.export.scenario_files import read_scenario_files
from explorer.store.store import Store
from tests.support.commands import explorer, explorer_json, with_model
from tests.support.exported import run_exported
from tests.support.fake_messages import FakeMessages, calls
from tests.support.renaming import renaming

TESTS = Path("tests/regression")
DECISIONS = Path("explorer-decisions.json")
BUGS = (Bug.INVALID_EMAIL, Bug.COPIES_LIMIT, Bug.TITLE_LIMIT, Bug.OPEN_DELETE)
EMAIL, BOOKS = ["POST /members"], ["DELETE /books/{book_id}", "PATCH /books/{book_id}", "POST /books"]


def recheck(*options):
    result = explorer("recheck", "--json", *options)
    rows = json.loads(result.stdout)
    assert result.exit_code == any(row["state"] in ("failing", "regressed") for row in rows)
    return rows


def states(*options, source="finding"):
    found = {}
    for row in recheck(*options):
        if row["source"] == source:
            found.setdefault(row["state"], []).append(row["operation"])
    return {state: sorted(operations) for state, operations in found.items()}


def audit_demo(*bugs):
    assert explorer("demo", "--headless", "--no-probes", "--bugs", ",".join(bugs)).exit_code == 1


def scenarios():
    return {file.id: file.scenario for file in read_scenario_files(TESTS).values()}


@pytest.fixture
def audit(once_per_module):
    """Leaves what an audit with these bugs leaves, all confirmed."""

    def run(*bugs):
        def fill():
            audit_demo(*bugs)
            explorer("confirm", "--all")

        once_per_module("+".join(bugs), fill)

    return run


@pytest.fixture
def renamed(library, monkeypatch):
    def start(*bugs, old="author", new="writer", described=True):
        monkeypatch.setattr("explorer.demo.server.create_app", renaming(old, new, described))
        return library(*bugs)

    return start


@pytest.mark.parametrize("is_clone", [False, True])
def test_findings_fail_then_are_fixed_then_regress(audit, library, is_clone):
    audit(*BUGS)
    if is_clone:
        shutil.rmtree("sessions")
    library(*BUGS)
    before = DECISIONS.read_bytes()
    assert states() == {"failing": BOOKS + EMAIL}
    assert DECISIONS.read_bytes() == before
    library()
    assert states() == {"fixed": BOOKS + EMAIL}
    written = DECISIONS.stat().st_mtime_ns
    assert states() == {"fixed": BOOKS + EMAIL}
    assert DECISIONS.stat().st_mtime_ns == written
    library(Bug.INVALID_EMAIL)
    assert states() == states() == {"fixed": BOOKS, "regressed": EMAIL}


def test_a_recheck_is_not_the_latest_session_and_skips_what_was_rejected(audit, library):
    audit(*BUGS)
    explorer("reject", "F-1", "--reason", "intended")
    library(*BUGS)
    assert [row["id"] for row in recheck()] == ["F-2", "F-3", "F-4"]
    assert sorted(scenarios()) == ["F-2", "F-3", "F-4"]
    assert len(explorer_json("findings")) == 4
    assert len(explorer_json("sessions")) == 1


def test_a_race_is_failing_and_never_flaky(audit, library):
    audit(Bug.LAST_COPY_RACE)
    library(Bug.LAST_COPY_RACE)
    assert states() == {"failing": ["POST /loans"]}


def test_scenarios_that_held_are_reported_and_can_regress(library):
    audit_demo(Bug.OPEN_DELETE)
    explorer("export", "--passing")
    library(Bug.INVALID_EMAIL)
    found = states(source="kept")
    assert (sorted(found), found["regressed"]) == (["fixed", "regressed"], EMAIL)


@pytest.mark.parametrize("bugs", [BUGS, ()], ids=["with bugs", "fixed meanwhile"])
def test_a_renamed_field_makes_tests_stale_and_repair_restores_them(audit, renamed, bugs):
    audit(*BUGS)
    before, state = scenarios(), "failing" if bugs else "fixed"
    url = renamed(*bugs)
    assert states() == {"stale": BOOKS, state: EMAIL}
    told = explorer("recheck").stdout
    assert "removed POST /books body.author (required string minLength=1 maxLength=80): touches F-" in told
    assert states("--repair", "--yes") == states() == {state: BOOKS + EMAIL}
    for name, scenario in scenarios().items():
        assert scenario.expect == before[name].expect
        assert scenario.model_dump_json() == before[name].model_dump_json().replace('"author"', '"writer"')
        assert Store().finding(name).scenario == scenario
    outcomes = run_exported(TESTS.resolve(), EXPLORER_BASE_URL=url).outcomes
    assert set(outcomes.values()) == {"failed" if bugs else "passed"}


@pytest.mark.parametrize(("answer", "state"), [("y\n", "failing"), ("n\n", "stale"), ("", "stale")])
def test_a_repair_is_shown_and_saved_only_if_approved(audit, renamed, answer, state):
    audit(Bug.OPEN_DELETE)
    shutil.rmtree("sessions")
    renamed(Bug.OPEN_DELETE)
    result = CliRunner().invoke(main, ["recheck", "--repair"], input=answer, catch_exceptions=False)
    assert "\n-    author: Anonymous\n+    writer: Anonymous\n" in result.stderr
    assert list(states()) == [state]


def test_the_field_on_trial_is_not_renamed(audit, renamed):
    audit(Bug.COPIES_LIMIT)
    renamed(Bug.COPIES_LIMIT, old="copies", new="amount")
    result = explorer("recheck", "--repair", "--yes")
    assert "F-1 stays stale: `body.copies` is the field on trial" in result.stderr
    assert states() == {"stale": ["POST /books"]}


def test_the_model_mends_what_the_description_does_not_tell_but_no_step_on_trial(audit, renamed):
    audit(Bug.OPEN_DELETE)
    before = scenarios()["F-1"]
    renamed(Bug.OPEN_DELETE, described=False)
    body = {name.replace("author", "writer"): value for name, value in before.setup[0].body.items()}
    turns = [
        calls(("mend", {"steps": {"without_token": {"request": "GET /books"}}})),
        calls(("mend", {"steps": {"book": {"body": body}}})),
    ]
    with FakeMessages(turns) as fake:
        assert list(states("--repair", "--yes", *with_model(fake))) == ["failing"]
    after = scenarios()["F-1"]
    assert (after.setup[0].body, after.steps, after.expect) == (body, before.steps, before.expect)


def test_changed_audits_only_what_changed(audit, library, renamed):
    audit(Bug.OPEN_DELETE)
    library(*BUGS)
    result = explorer("--changed")
    assert (result.exit_code, len(explorer_json("sessions"))) == (0, 1)
    assert "nothing to audit" in result.stdout
    shutil.rmtree("sessions")
    renamed(*BUGS)
    assert explorer("--changed").exit_code == 1
    assert {row["operation"] for row in explorer_json("findings")} == {"POST /books", "PATCH /books/{book_id}"}
    assert explorer("--changed").exit_code == 0
