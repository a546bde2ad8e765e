"""Does the UI stay quick and small through a long audit?

The app runs in a child process on a 120x36 pseudo-terminal, while made-up requests stream through its journal and
on-disk store. This process types `3`, which shows the newest request, and times how long its body takes to arrive.
Exits 1 if a limit is passed or the rate was not kept. Needs Linux or macOS.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import os
import pty
import random
import resource
import select
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import closing, suppress
from pathlib import Path

from explorer.config.settings import Config
from explorer.records.events import Phase
from explorer.records.model import Exchange, Spent
from explorer.session.audit import Audit, Task
from explorer.store.store import Store
from explorer.tui.app import ExplorerApp

RATE = 1000
MAX_RATIO = 1.5
MAX_MEGABYTES = 250
WINDOW = 0.1  # the share of the stream that counts as its start, and as its end
PATIENCE_SECONDS = 30
IN_EVERY_BODY = "streamed"
TIMES_FILE = "times.json"


class Stream(Audit):
    """An audit that records requests without sending any, then closes the app."""

    def __init__(self, store: Store, requests: int) -> None:
        super().__init__(Config(url="http://127.0.0.1:8000", model="none"), Task(), store)
        self.requests = requests
        self.app = ExplorerApp(self)

    async def run(self) -> None:
        journal, started, sent = self.review.journal, time.monotonic(), 0
        while sent < self.requests:
            due = min(int((time.monotonic() - started) * RATE), sent + RATE // 10, self.requests)
            for number in range(sent, due):
                journal.record_exchange(exchange(number))
                if number % (RATE // 2) == 0:
                    journal.record_spent(Spent(requests=number, seconds=number / RATE))
                    journal.announce(Phase("probes", number, self.requests))
            sent = due
            await asyncio.sleep(1 / RATE)
        Path(TIMES_FILE).write_text(json.dumps([started, time.monotonic()]))
        self.app.exit()


def exchange(number: int) -> Exchange:
    return Exchange(
        actor="alice",
        method="GET",
        target=f"/books/{number}",
        operation="GET /books/{id}",
        request_headers={"authorization": "[secret]"},
        status=200,
        response_headers={"content-type": "application/json"},
        response_body=json.dumps({"state": IN_EVERY_BODY, "id": number, "summary": f"{number:09} " * 50}),
        milliseconds=4,
    )


def show(requests: int) -> None:
    with closing(Store()) as store:
        app = Stream(store, requests).app
        app.run()
    if app.failure:
        raise app.failure


def read_until(terminal: int, text: str | None, seconds: float = PATIENCE_SECONDS) -> None:
    """Read until `text` arrives or, without one, for that long. Raises EOFError once the app has gone."""
    deadline, seen = time.monotonic() + seconds, b""
    while (left := deadline - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            if not (chunk := os.read(terminal, 65536)):
                raise EOFError
            seen = seen[-100:] + chunk
            if text and text.encode() in seen:
                return
    if text:
        raise RuntimeError(f"`{text}` did not reach the screen in {seconds} s")


def press_keys(terminal: int) -> list[tuple[float, float]]:
    """When each key was typed, and how long its answer took."""
    samples = []
    with suppress(EOFError, OSError):  # Linux reports a closed terminal as an error
        while True:
            read_until(terminal, "Overview")
            read_until(terminal, None, random.uniform(0.05, 0.15))  # out of step with the app's redraws
            typed = time.monotonic()
            os.write(terminal, b"3")
            read_until(terminal, IN_EVERY_BODY)
            samples.append((typed, time.monotonic() - typed))
            os.write(terminal, b"1")
    return samples


def measure(requests: int) -> bool:
    terminal, inside = pty.openpty()
    termios.tcsetwinsize(inside, (36, 120))
    command = [sys.executable, str(Path(__file__).resolve()), "--show", f"--requests={requests}"]
    variables = os.environ | {"TERM": "xterm-256color", "COLUMNS": "120", "LINES": "36"}
    with tempfile.TemporaryDirectory() as folder:
        with subprocess.Popen(command, stdin=inside, stdout=inside, stderr=inside, cwd=folder, env=variables) as app:
            os.close(inside)
            try:
                samples = press_keys(terminal)
            except BaseException:
                app.kill()
                raise
        if app.returncode:
            sys.exit("The app failed. Run this with --show in an empty folder to see why.")
        started, ended = json.loads(Path(folder, TIMES_FILE).read_text())

    window, rate = (ended - started) * WINDOW, requests / (ended - started)
    print(f"{requests:,} requests at {rate:,.0f} a second; load average {os.getloadavg()[0]:.1f}")
    first = median("start", [took for typed, took in samples if started <= typed < started + window])
    last = median("end", [took for typed, took in samples if ended - window <= typed < ended])
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(f"ratio {last / first:.2f} (limit {MAX_RATIO}); peak RSS {peak:.0f} MB (limit {MAX_MEGABYTES})")
    return last / first <= MAX_RATIO and peak <= MAX_MEGABYTES and rate >= RATE * 0.95


def median(when: str, latencies: list[float]) -> float:
    if not latencies:
        sys.exit(f"No key was typed at the {when}. Stream more requests.")
    middle = statistics.median(latencies)
    print(f"key to screen at the {when}: median {middle:.3f} s, worst {max(latencies):.3f} s, {len(latencies)} keys")
    return middle


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=100_000)
    parser.add_argument("--show", action="store_true", help="only run the app, on this terminal and in this folder")
    arguments = parser.parse_args()
    if arguments.show:
        show(arguments.requests)
    else:
        sys.exit(0 if measure(arguments.requests) else 1)
