"""What a failure says, without what varies between requests. Fingerprints rest on this, so it must not change."""

from __future__ import annotations

import json
import re

from explorer.core.json_paths import scalars_in

_ECHOES = ("input", "url", "info", "documentation_url", "path", "instance", "type")


def complaint(body: str) -> str:
    """The words of an error, without the request that it may echo."""
    try:
        data = json.loads(body, object_hook=lambda o: {k: v for k, v in o.items() if k not in _ECHOES})
    except (ValueError, RecursionError):
        return body[:2000]
    fields = [
        f"{key} {value}" if key not in ("message", "msg", "detail", "loc") else value for key, value in scalars_in(data)
    ]
    return " ".join(map(str, reversed(fields)))[:2000]


def gist(status: int, body: str) -> str:
    """A refusal without what changes from request to request, for telling whether it is still the same one."""
    return f"{status} " + re.sub(r"[\w-]*\d[\w-]*", "#", complaint(body))[:300]
