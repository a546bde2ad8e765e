"""Serves the demo API from a thread of this process."""

import socket
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import uvicorn

from explorer.core.errors import InputError
from explorer.demo.api.app import create_app
from explorer.demo.bugs import Bug

HOST = "127.0.0.1"


@contextmanager
def serving(bugs: Collection[Bug], port: int = 0) -> Iterator[str]:
    """Yields the base URL of a fresh library. Port 0 takes any free one."""
    config = uvicorn.Config(
        create_app(bugs),
        log_config=None,
        log_level="critical",
        access_log=False,
        lifespan="off",
        ws="none",
        timeout_keep_alive=600,  # closing an idle connection just as it is reused would look like a bug
        timeout_graceful_shutdown=1,
    )
    config.load()  # here, so that a fault is raised to the caller and not in the thread
    server = uvicorn.Server(config)
    # The socket queues connections from now on, so there is no start-up to wait for.
    with _listen(port) as listener:
        url = f"http://{HOST}:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), name="demo-api", daemon=True)
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise InputError(f"{port} is not a port. Choose one from 1 to 65535, or 0 for any free one.")
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"The demo cannot use port {port}: {cause}. Choose another, or 0 for any free one.") from None
    # asyncio leaves Nagle's delay on for a socket made this way, which costs 40 ms a request.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
