"""What a server has logged since some moment."""

from __future__ import annotations

import threading
from contextlib import suppress
from pathlib import Path

MAX_BYTES = 400_000


class Output:
    """The latest of what a process has printed. It is kept in memory, since it may hold secrets."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._total = 0
        self._lock = threading.Lock()

    def append(self, data: bytes) -> None:
        with self._lock:
            self._kept += data
            self._total += len(data)
            del self._kept[:-MAX_BYTES]

    def mark(self) -> int:
        return self._total

    def since(self, mark: int) -> str:
        with self._lock:
            start = max(0, len(self._kept) - (self._total - mark))
            return self._kept[start:].decode(errors="replace")


class LogFile:
    """It may not be there yet, and may be begun anew at any time."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def mark(self) -> int:
        with suppress(OSError):
            return self.path.stat().st_size
        return 0

    def since(self, mark: int) -> str:
        size = self.mark()
        with suppress(OSError), self.path.open("rb") as file:
            file.seek(max(mark if mark <= size else 0, size - MAX_BYTES))
            return file.read().decode(errors="replace")
        return ""
