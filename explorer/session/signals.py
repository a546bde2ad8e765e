"""The signals that end an audit, for every front end."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress


def on_ending_signals(handler: Callable[[signal.Signals], None]) -> list[signal.Signals]:
    """Have the running loop call `handler` at Ctrl-C, SIGTERM or a closed terminal. Returns the signals taken."""
    taken = []
    for ending in {signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)}:
        if ending is not signal.SIGINT and signal.getsignal(ending) is signal.SIG_IGN:  # as under nohup
            continue
        with suppress(NotImplementedError, RuntimeError):  # on Windows, or off the main thread
            asyncio.get_running_loop().add_signal_handler(ending, handler, ending)
            taken.append(ending)
    return taken
