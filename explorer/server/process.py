"""Starting, restarting and stopping the API.

It gets a free port each time. Requests keep the config's URL and `Host`, so that nothing stored depends on that port.
"""

from __future__ import annotations

import asyncio
import os
import socket
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO

import httpx

from explorer.config.settings import Config
from explorer.core.errors import ApiDownError, InputError
from explorer.scenario.model import GATEWAY_STATUSES
from explorer.server.log import Output

HOST = "127.0.0.1"
POLL_SECONDS = 0.05
QUOTED_LINES = 15
MAX_RESTARTS = 200


class OwnServer:
    def __init__(self, config: Config, mask: Callable[[str], str]) -> None:
        self.output = Output()
        self.restarts = 0
        self.users = 0
        self._config = config
        self._mask = mask
        self._port = 0
        self._process: subprocess.Popen[bytes] | None = None
        self._changing = asyncio.Lock()

    @property
    def exit_code(self) -> int | None:
        return self._process.poll() if self._process else None

    async def redirected(self, request: httpx.Request) -> httpx.Request:
        """The request as it is to be sent. It waits while the server starts."""
        if request.url.netloc != httpx.URL(self._config.url).netloc:
            return request
        async with self._changing:
            url = request.url.copy_with(host=HOST, port=self._port)
        parts = {"headers": request.headers, "stream": request.stream, "extensions": request.extensions}
        return httpx.Request(request.method, url, **parts)  # type: ignore[arg-type]

    async def start(self) -> None:
        async with self._changing:
            if not self._process:
                await self._start()

    async def restart(self, seen_restarts: int | None = None) -> bool:
        """Unless it has been restarted since the caller's count. Says whether this call did it."""
        async with self._changing:
            if seen_restarts not in (None, self.restarts):
                return False
            if self.restarts == MAX_RESTARTS:
                raise ApiDownError(f"The server had to be restarted {MAX_RESTARTS} times. Exclude what brings it down.")
            self.restarts += 1
            await self.stop()
            await self._start()
            return True

    async def stop(self) -> None:
        if process := self._process:
            self._process = None
            assert process.stdin
            process.stdin.close()
            await asyncio.to_thread(process.wait)

    async def answers(self, seconds: float) -> bool:
        """Whether the base URL gives any answer of the API's own."""
        url = httpx.URL(f"{self._config.url}/")
        no_tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading the trusted certificates takes 50 ms
        try:
            async with httpx.AsyncClient(verify=no_tls, trust_env=False, timeout=seconds) as web:
                answer = await web.get(url.copy_with(host=HOST, port=self._port), headers={"Host": url.netloc.decode()})
        except httpx.HTTPError:
            return False
        return answer.status_code not in GATEWAY_STATUSES

    async def _start(self) -> None:
        settings, self._port = self._config.server, _free_port()
        if sys.platform == "win32":
            raise InputError("`start` under [server] does not work on Windows. Start the API yourself.")
        try:
            command = self._config.reveal(settings.start).replace("{port}", str(self._port))
        except InputError:
            raise InputError("That audit started the API itself. Put `start` under [server] in the config.") from None
        variables = os.environ | {"PORT": str(self._port), "PYTHONUNBUFFERED": "1"}
        self._process = subprocess.Popen(
            [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py")), command],
            cwd=settings.folder,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C is for explorer, which needs the API for its clean-up
        )
        reader = threading.Thread(target=self._read, args=[self._process.stdout], daemon=True)
        mark, deadline = self.output.mark(), time.monotonic() + settings.wait
        reader.start()
        while not await self.answers(max(deadline - time.monotonic(), POLL_SECONDS)):
            if (code := self.exit_code) is not None:
                await asyncio.to_thread(reader.join, 1)
                raise self._failure(f"ended with exit code {code} before the API answered.", mark)
            if time.monotonic() > deadline:
                advice = "It must listen on {port}, which is also in $PORT. `wait` gives it longer."
                raise self._failure(f"gave no answer on port {self._port} within {settings.wait:g} s. {advice}", mark)
            await asyncio.sleep(POLL_SECONDS)

    def _read(self, pipe: IO[bytes]) -> None:
        with pipe:
            for line in pipe:
                self.output.append(line)

    def _failure(self, cause: str, mark: int) -> InputError:
        said = self._mask(self.output.since(mark)).splitlines()[-QUOTED_LINES:]
        return InputError("\n  ".join([f"`start` under [server] {cause}", *said]))


_running: dict[tuple[str, str], OwnServer] = {}


@asynccontextmanager
async def serving(config: Config, mask: Callable[[str], str]) -> AsyncIterator[OwnServer | None]:
    """None without `start`. Those who need the API at the same time share it, and the last to leave stops it."""
    if not config.server.start:
        yield None
        return
    key = (config.server.folder, config.url)
    server = _running.setdefault(key, OwnServer(config, mask))
    server.users += 1
    try:
        await server.start()
        yield server
    finally:
        server.users -= 1
        if not server.users:
            await _running.pop(key).stop()


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])
