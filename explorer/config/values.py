"""An entry of `[values]`, as it is typed and as it is written in the config."""

from __future__ import annotations

import json
import tomllib
from typing import Any


def typed_value(text: str) -> Any:
    """A number, a boolean, a list or quoted text as in TOML. Anything else is text as it stands."""
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text
    return value if isinstance(value, str | int | float | list) else text


def value_lines(scope: str, name: str, value: Any) -> str:
    """`scope` is a pattern of operations, or empty for all."""
    table = f"[values.{json.dumps(scope)}]" if scope else "[values]"
    return f"{table}\n{name if name.isidentifier() else json.dumps(name)} = {json.dumps(value, default=str)}"
