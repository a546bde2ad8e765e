"""Leaving the app, on a real terminal."""

import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from tests.support.commands import explorer
from tests.support.notebook import Notebook

pty = pytest.importorskip("pty")

DEADLINE_SECONDS = 30
LEAVE_FULL_SCREEN = "\x1b[?1049l"
CRASH = """
import explorer.tui.screen

def headline(state, width):
    secret = "hunter" + str(2)
    raise ZeroDivisionError(len(secret))

explorer.tui.screen.headline = headline
"""
LATE_CRASH = """
import os, explorer.tui.screen

drawn = explorer.tui.screen.headline
explorer.tui.screen.headline = lambda state, width: 1 / 0 if os.path.exists("crash") else drawn(state, width)
"""


@pytest.fixture
def slow_notebook(folder):
    """Slow enough for an audit to be holding a note at almost any time."""
    with Notebook(lambda _: time.sleep(0.1)) as api:
        api.configure()
        yield api


def after_leaving(folder, *arguments, prelude="", meanwhile=lambda process: None):
    """The exit code, and what was printed once the terminal had been restored."""
    command = [sys.executable, "-c", f"{prelude}\nfrom explorer.cli import main\nmain()", *arguments, "--model", "none"]
    ours, theirs = pty.openpty()
    output = b""
    with subprocess.Popen(command, cwd=folder, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end has closed
            while select.select([ours], [], [], DEADLINE_SECONDS)[0] and (chunk := os.read(ours, 65536)):
                output += chunk
                meanwhile(process)
        try:
            process.wait(DEADLINE_SECONDS)
        finally:
            process.kill()
    os.close(ours)
    _, restored, printed = output.decode().rpartition(LEAVE_FULL_SCREEN)
    assert restored
    return process.returncode, printed


def test_an_audit_that_cannot_start_leaves_with_one_message(tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        code, printed = after_leaving(tmp_path, f"http://127.0.0.1:{unused.getsockname()[1]}")
    assert code == 2
    assert "No API answers" in printed
    assert "Traceback" not in printed


def test_a_crash_prints_no_local_variable(tmp_path):
    code, printed = after_leaving(tmp_path, "demo", prelude=CRASH)
    assert code != 0
    assert "ZeroDivisionError" in printed
    assert "hunter2" not in printed


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM, None])
def test_a_signal_or_a_crash_is_followed_by_clean_up(slow_notebook, folder, ending):
    def end(process):
        if slow_notebook.notes and not (folder / "ended").exists():
            (folder / "ended").touch()
            process.send_signal(ending) if ending else (folder / "crash").touch()

    code, _ = after_leaving(folder, "audit", prelude=LATE_CRASH, meanwhile=end)

    assert (code, slow_notebook.notes) == (3 if ending else 1, {})


def test_closing_the_terminal_is_followed_by_clean_up(slow_notebook, folder):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "explorer", "audit", "--model", "none"]
    with subprocess.Popen(command, cwd=folder, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        while not slow_notebook.notes:
            assert select.select([ours], [], [], DEADLINE_SECONDS)[0]
            os.read(ours, 65536)
        os.close(ours)
        time.sleep(0.3)  # a shell passes the signal on, so the UI may write to the closed terminal first
        process.send_signal(signal.SIGHUP)
        try:
            process.wait(DEADLINE_SECONDS)
        finally:
            process.kill()
    assert slow_notebook.notes == {}


def test_a_reopened_demo_can_replay():
    explorer("demo", "--no-probes", "--bugs", "missing-book")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "explorer", "open"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        try:
            for awaited, key in [(b"to review", b"r"), (b"showed in 3 of 3", b"q")]:
                output = b""
                while awaited not in output:
                    assert select.select([ours], [], [], DEADLINE_SECONDS)[0], output[-500:]
                    output += os.read(ours, 65536)
                os.write(ours, key)
        finally:
            process.kill()
    os.close(ours)
    os.close(theirs)
