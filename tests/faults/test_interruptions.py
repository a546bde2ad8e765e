import os
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from explorer.store.store import DEFAULT_PATH, Store
from tests.support.commands import explorer, explorer_json
from tests.support.notebook import Hold, Notebook, finish, spawn


@pytest.fixture
def api():
    """An API whose first audit found a bug, which was confirmed. That decision must survive each test."""
    with Notebook(lambda request: 500 if request.path == "/status" else None) as api:
        api.audit()
        assert explorer("confirm", "--all").exit_code == 0
        api.interfere = lambda _: None
        yield api
    assert [finding["status"] for finding in explorer_json("findings", "--session", "S-1")] == ["confirmed"]


def held_audit(api):
    api.interfere = Hold()
    process = spawn("audit", "--workers", "1")
    assert api.interfere.reached.wait(60)
    assert api.notes
    return process


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_audit_after_its_clean_up(api, ending):
    process = held_audit(api)
    process.send_signal(ending)
    assert any("Stopping" in line for line in process.stderr)
    api.interfere.release.set()
    assert (finish(process)[0], api.notes) == (3, {})


def test_cleanup_spares_a_running_audit_and_finishes_a_killed_one(api):
    process = held_audit(api)
    try:
        assert "S-2 is still running" in explorer("cleanup").stdout
        assert "S-2 is still running" in explorer("resume").stderr
        assert api.notes
    finally:
        process.kill()
    finish(process)
    api.interfere.release.set()
    assert "Nothing is left" in explorer("cleanup").stdout
    assert api.notes == {}


@pytest.mark.parametrize("kilobytes", [130, 200, 333])
def test_a_full_disk_ends_the_audit_and_leaves_nothing_behind(api, kilobytes):
    code, output = finish(spawn("audit", limits={"FSIZE": kilobytes * 1024}))
    assert code in (2, 3)
    assert "Check free space" in output
    assert api.notes == {}
    assert "Nothing is left" in explorer("cleanup").stdout


def test_a_closed_pipe_changes_neither_the_audit_nor_its_exit_code():
    reading, writing = os.pipe()
    os.close(reading)
    with Notebook() as api, os.fdopen(writing, "w") as pipe:
        api.configure()
        assert finish(spawn("audit", stdout=pipe, stderr=pipe))[0] == 0
    assert [session["ending"] for session in explorer_json("sessions")] == ["complete"]


def test_two_audits_share_a_new_store():
    with Notebook() as api:
        api.configure()
        ended = [finish(process) for process in [spawn("audit"), spawn("audit")]]
    assert [code for code, _ in ended] == [0, 0], ended
    assert ([session["ending"] for session in explorer_json("sessions")], api.notes) == (["complete"] * 2, {})


@pytest.mark.parametrize("command", [["findings"], ["cleanup"], ["audit"]])
def test_a_newer_store_is_refused_and_untouched(command):
    Store(Path("newer.db")).close()
    DEFAULT_PATH.parent.mkdir()
    with closing(sqlite3.connect("newer.db", isolation_level=None)) as newer:
        newer.execute("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('explorer', 'm999_future')")
        # As after a crash: the newest change is still in the log.
        files = {Path(f"{DEFAULT_PATH}{end}"): Path(f"newer.db{end}").read_bytes() for end in ("", "-wal")}
    for path, data in files.items():
        path.write_bytes(data)
    with Notebook() as api:
        api.configure()
        result = explorer(*command)
    assert (result.exit_code, api.requests) == (2, [])
    assert "newer explorer" in result.stderr
    assert {path: path.read_bytes() for path in files} == files
