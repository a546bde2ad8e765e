"""`[server]`: the API as a process that explorer starts, or whose log it reads."""

from __future__ import annotations

import shlex
from typing import Any

from pydantic import Field, field_validator

from explorer.config.auth import Table

DEFAULT_URL = "http://127.0.0.1:8000"


class ServerSettings(Table):
    start: str = ""
    log: str = ""
    folder: str = "."  # where `start` runs
    wait: float = Field(60, gt=0)

    @field_validator("start", mode="before")
    @classmethod
    def _as_one_line(cls, command: Any) -> Any:
        return shlex.join(map(str, command)) if isinstance(command, list) else command
