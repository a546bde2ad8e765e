"""One list of bugs over all audits."""

import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from explorer.demo.bugs import Bug
from tests.support.commands import explorer, explorer_json, with_model
from tests.support.fake_messages import FakeMessages, calls
from tests.support.tool_calls import missing_book

DECISIONS = Path("explorer-decisions.json")
BOTH = (Bug.MISSING_BOOK, Bug.INVALID_EMAIL)
READ, REGISTER = "GET /books/{book_id}", "POST /members"
NARROWED = [f"--include={pattern}" for pattern in ("GET /books", READ, REGISTER, "DELETE /members/*")]


@pytest.fixture
def audit(library):
    def run(*bugs, options=()):
        return explorer(library(*bugs), *NARROWED, *options)

    return run


def bugs():
    return {row["operation"]: row for row in explorer_json("findings", "--all")}


def states():
    return {operation: row["state"] for operation, row in bugs().items()}


def by_agent(number, *options):
    claim = missing_book(steps=[{"request": f"GET /books/{number}", "status": 404}])
    with FakeMessages([calls(claim)]) as fake:
        return explorer("--no-probes", *with_model(fake), *options), fake


def test_a_bug_is_listed_once_through_its_fix_and_its_return(audit, library):
    audit(*BOTH)
    name = bugs()[READ]["bug"]
    explorer("confirm", name)
    audit(*BOTH)
    assert states() == {READ: "confirmed", REGISTER: "open"}

    assert "2 bugs: 2 fixed" in audit().stdout
    assert "regressed" in audit(Bug.MISSING_BOOK, options=["--fail-on", "new"]).stdout
    assert states() == {READ: "regressed", REGISTER: "fixed"}

    library()
    explorer("recheck")
    history = [each["what"] for each in bugs()[READ]["history"]]
    assert history == ["found", "confirmed", "found", "fixed", "regressed", "fixed"]
    assert (bugs()[READ]["bug"], states()[READ]) == (name, "fixed")


def test_a_clean_clone_has_the_same_names_and_states_and_reports_them(audit, library):
    audit(*BOTH)
    explorer("confirm", "--all")
    library(Bug.INVALID_EMAIL)
    explorer("recheck")
    here = {(row["bug"], row["state"]) for row in bugs().values()}
    with_evidence = explorer("report", "--all").stdout
    assert ("**fixed**" in with_evidence, with_evidence.count("### Regression test")) == (True, 1)

    shutil.rmtree("sessions")
    assert {(row["bug"], row["state"]) for row in bugs().values()} == here
    for kind in ("html", "markdown", "json"):
        report = explorer("report", "--all", "--format", kind).stdout
        assert all(name in report for name, _ in here)
    junit = ElementTree.fromstring(explorer("report", "--all", "--format", "junit").stdout)
    assert junit.get("failures") == "1"
    assert "2 bugs: 1 confirmed, 1 fixed." in explorer("open", "--all").stdout
    assert not Path("sessions").exists()


def test_a_duplicate_is_shown_beside_its_bug_and_merged_for_every_clone(audit):
    audit(Bug.MISSING_BOOK)
    explorer("confirm", "F-1")
    result, fake = by_agent(887654321)
    assert "(like F-3)" in result.stdout  # which is F-1, as this audit has met it
    assert "Known from earlier audits" in str(fake.requests[0]["messages"])

    assert explorer("merge", "F-2").exit_code == 0
    assert len(explorer_json("findings", "--all")) == len(json.loads(DECISIONS.read_text())["decisions"]) == 1
    assert [row["state"] for row in json.loads(explorer("recheck", "--json").stdout)] == ["failing"]

    shutil.rmtree("sessions")
    assert by_agent(887654321, "--fail-on", "new")[0].exit_code == 0
    assert [row["known"] for row in explorer_json("findings")] == [True]


def test_a_merge_into_an_open_bug_reaches_the_decision_that_follows(audit):
    audit(Bug.MISSING_BOOK)
    by_agent(887654321)
    explorer("merge", "F-2", "F-1")
    explorer("reject", "F-1", "--reason", "intended")
    assert states() == {READ: "rejected"}
    assert by_agent(887654321)[0].exit_code == 0


def test_a_confirmed_bug_that_the_probes_miss_still_fails_the_audit_of_a_clean_clone(library):
    url = library(Bug.MISSING_BOOK)
    by_agent(887654321)
    explorer("confirm", "--all")
    for folder in ("sessions", "explorer-checks"):
        shutil.rmtree(folder)
    assert explorer(url, "--include", READ).exit_code == 1
    assert [row["known"] for row in explorer_json("findings")] == [True]


@pytest.mark.parametrize(("recent", "state"), [("PPP", "fixed"), ("PPPFFF", "regressed")])
def test_a_fix_that_the_release_noted_keeps_its_meaning(recent, state):
    ruling = {"fingerprint": "abcdef12", "operation": READ, "title": "Crash", "status": "confirmed"}
    DECISIONS.write_text(json.dumps({"version": 1, "decisions": [ruling | {"fixed": True, "recent": recent}]}))
    assert (bugs()[READ]["bug"], states()) == ("B-abcdef", {READ: state})


def test_the_store_ignores_itself_and_nothing_else_in_git(audit):
    Path("sessions").mkdir()
    Path("sessions/models.py").touch()
    audit()
    subprocess.run(["git", "init", "-q"], check=True)
    assert subprocess.check_output(["git", "status", "-suall"], text=True) == "?? sessions/models.py\n"


def test_merges_of_open_findings_form_one_bug_that_holds_in_the_next_audit(library):
    library(Bug.MISSING_BOOK)
    claims = [missing_book(steps=[{"request": f"GET /books/{number}", "status": 404}]) for number in (871, 872, 873)]

    def found():
        with FakeMessages([calls(*claims)]) as fake:
            explorer("--no-probes", *with_model(fake))
        return len(explorer_json("findings")), len(explorer_json("findings", "--all"))

    assert found() == (3, 3)
    explorer("merge", "F-1", "F-2")
    explorer("merge", "F-2", "F-3")
    assert found() == (1, 1)
    explorer("confirm", "--all")
    assert len(json.loads(DECISIONS.read_text())["decisions"][0]["aliases"]) == 2


def test_a_confirmation_is_not_lost_in_a_merge(audit):
    audit(*BOTH)
    explorer("confirm", "F-1")
    before, result = DECISIONS.read_text(), explorer("merge", "F-1", "F-2")
    assert (result.exit_code, "the other way round" in result.stderr, DECISIONS.read_text()) == (2, True, before)
