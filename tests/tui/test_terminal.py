"""Leaving the app, on a real terminal."""

import os
import select
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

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


def after_leaving(folder, *arguments, prelude=""):
    """The exit code, and what was printed once the terminal had been restored."""
    command = [sys.executable, "-c", f"{prelude}\nfrom explorer.cli import main\nmain()", *arguments, "--model", "none"]
    ours, theirs = pty.openpty()
    output = b""
    with subprocess.Popen(command, cwd=folder, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end has closed
            while select.select([ours], [], [], DEADLINE_SECONDS)[0] and (chunk := os.read(ours, 65536)):
                output += chunk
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
