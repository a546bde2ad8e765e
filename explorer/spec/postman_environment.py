"""Reading a Postman environment, which fills in the variables of a collection."""

import re
from pathlib import Path
from typing import Any

from explorer.core.errors import InputError
from explorer.core.files import read_text
from explorer.spec.parsing import MAX_BYTES, mapping, parse

_COMMENT_LINE = re.compile(r"^[ \t]*//.*", re.MULTILINE)


def read_environment(path: str) -> list[Any]:
    text = _COMMENT_LINE.sub("", read_text(Path(path), "Postman environment", MAX_BYTES))
    data = mapping(parse(text, path)) if text.strip() else {}
    # Postman's own API wraps an environment in an object.
    values = (mapping(data.get("environment")) or data).get("values")
    if not isinstance(values, list):
        raise InputError(f"{path} is not a Postman environment: it has no `values`. Export one from Postman.")
    return values
