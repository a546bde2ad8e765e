"""Running a command and measuring it, and the servers that the benchmarks share."""

from __future__ import annotations

import asyncio
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

EXPLORER = [sys.executable, "-m", "explorer"]


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


def measure(command: Sequence[str], folder: Path, variables: Mapping[str, str] | None = None) -> Measured:
    """Wall time, CPU time and peak memory of the command alone. No key of Anthropic's or OpenAI's reaches it."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ANTHROPIC_", "OPENAI_"))}
    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment | dict(variables or {}),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        output.seek(0)
        kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
        return Measured(seconds, usage.ru_utime + usage.ru_stime, kilobytes / 1024, output.read())


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@contextmanager
def demo(bugs: str) -> Iterator[dict[str, str]]:
    """A demo API in a process of its own. Yields the variables that reach it."""
    with subprocess.Popen([*EXPLORER, "demo", "--serve", "--bugs", bugs], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            lines = [server.stdout.readline().strip() for _ in range(6)][1:]
            yield dict(line.removeprefix("export ").split("=", 1) for line in lines)
        finally:
            server.terminate()


@contextmanager
def delayed(url: str, seconds: float) -> Iterator[str]:
    """Yields the URL of a loopback relay that holds each request back."""
    port = int(url.rpartition(":")[2])

    async def pipe(source: asyncio.StreamReader, sink: asyncio.StreamWriter, delay: float) -> None:
        loop = asyncio.get_running_loop()
        with suppress(ConnectionError):
            while data := await source.read(65536):
                loop.call_later(delay, sink.write, data)
        loop.call_later(delay, sink.close)

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        upstream = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pipe(reader, upstream[1], seconds), pipe(upstream[0], writer, 0))

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        loop.call_soon_threadsafe(server.close)


def report(what: str, ours: float, theirs: float, unit: str, limit: float) -> bool:
    """Print one ratio against its limit, and say whether it is within it."""
    ratio = ours / theirs
    verdict = f"{'ok' if ratio <= limit else 'OVER'} (limit {limit:.2f})"
    print(f"{what:44}{ours:9.2f}{theirs:9.2f} {unit:3}{ratio:7.2f}  {verdict}")
    return ratio <= limit
