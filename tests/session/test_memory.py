import json
import shutil
from pathlib import Path

import pytest

from explorer.demo.bugs import Bug
from tests.support.commands import explorer, explorer_json, with_model
from tests.support.fake_messages import FakeMessages, calls, says
from tests.support.tool_calls import missing_book

DECISIONS = Path("explorer-decisions.json")
BUGS = (Bug.MISSING_BOOK, Bug.COPIES_LIMIT)


def explore(*turns):
    with FakeMessages(turns) as fake:
        return explorer("--no-probes", *with_model(fake)), fake


def test_a_clean_clone_on_a_new_port_passes_the_gate_until_there_is_a_new_bug(library):
    def audit(*bugs):
        return explorer(library(*bugs), "--fail-on", "new", "--include", "* /books*", "--exclude", "PATCH *")

    audit(*BUGS)
    explorer("reject", "F-1", "--reason", "intended")
    explorer("confirm", "--all")
    shutil.rmtree("sessions")

    result = audit(*BUGS)
    assert result.exit_code == 0
    assert "Not raised again" in result.stderr
    assert [(finding["known"], finding["status"]) for finding in explorer_json("findings")] == [(True, "confirmed")]

    assert audit(*BUGS, Bug.DUPLICATE_ISBN).exit_code == 1
    assert [finding["known"] for finding in explorer_json("findings")] == [False, True]


def test_a_rejection_survives_a_reworded_title_and_is_told_to_the_model(library):
    library(Bug.MISSING_BOOK)
    explore(calls(missing_book()))
    explorer("reject", "F-1", "--reason", "the gateway maps it")

    result, fake = explore(calls(missing_book(title="Absent books must be reported as such")))
    assert (result.exit_code, explorer_json("findings")) == (0, [])
    assert "rejected (the gateway maps it)" in str(fake.requests[0]["messages"])


def test_a_bug_that_was_seen_fixed_is_new_again(library):
    library(Bug.MISSING_BOOK)
    explore(calls(missing_book()))
    explorer("confirm", "--all")
    DECISIONS.write_text(DECISIONS.read_text().replace('"status"', '"fixed": true, "status"'))
    explore(calls(missing_book()))
    assert [(finding["known"], finding["status"]) for finding in explorer_json("findings")] == [(False, "open")]


def test_a_similar_rejection_puts_a_finding_last_and_reaches_the_critic(library):
    library(Bug.MISSING_BOOK)
    explore(calls(missing_book()))
    explorer("reject", "F-1", "--reason", "intended")

    similar = missing_book(steps=[{"request": "GET /books/887654321", "status": 404}], severity="high")
    other = missing_book(
        title="Lists must be teapots", steps=[{"request": "GET /books", "status": 418}], severity="low"
    )
    _, fake = explore(calls(similar, other), says("Done."))
    assert [finding["severity"] for finding in explorer_json("findings")] == ["low", "high"]
    assert "rejected (intended)" in str(fake.requests[-1]["messages"])


def test_a_file_saved_on_windows_is_read_and_a_teammates_note_is_kept(library):
    library(Bug.MISSING_BOOK)
    explore(calls(missing_book()))
    explorer("confirm", "F-1")
    DECISIONS.write_text(
        DECISIONS.read_text().replace('"status"', '"ticket": "B-1", "status"'), "utf-16", newline="\r\n"
    )
    explorer("reject", "F-1", "--reason", "won't fix")
    [ruling] = json.loads(DECISIONS.read_text())["decisions"]
    assert (ruling["ticket"], ruling["status"]) == ("B-1", "rejected")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<<<<<<< HEAD\n{}", "merge conflict"),
        ('{"version": 99}', "newer explorer"),
        ('{"version": 1}', "`decisions` is missing"),
    ],
)
def test_a_file_that_cannot_be_read_stops_the_audit_and_is_left_alone(text, message):
    DECISIONS.write_text(text)
    result = explorer("http://127.0.0.1:1")
    assert (result.exit_code, DECISIONS.read_text()) == (2, text)
    assert message in result.stderr
