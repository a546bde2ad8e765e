"""Reading OpenAPI links."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from explorer.spec.parsing import mapping, prose
from explorer.spec.parts import Link

_LOCATION = re.compile(r"^(path|query|header|cookie)\.")


def pointer_to(method: str, path: str) -> str:
    """What an `operationRef` ends in."""
    return f"/paths/{path.replace('~', '~0').replace('/', '~1')}/{method.lower()}"


def read_link(raw: dict[str, Any], keys: Mapping[str, str]) -> Link | None:
    """`keys` gives each operation's key by its id and by its pointer. None if the target is not among them."""
    pointer = unquote(prose(raw.get("operationRef")).partition("#")[2])
    target = keys.get(prose(raw.get("operationId"))) or keys.get(pointer)
    if not target:
        return None
    parameters = {_LOCATION.sub("", name): value for name, value in mapping(raw.get("parameters")).items()}
    inputs = mapping(raw.get("requestBody")) | parameters
    return Link(target, {name: value for name, value in inputs.items() if isinstance(value, str)})
