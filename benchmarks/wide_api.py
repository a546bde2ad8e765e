"""A correct API with any number of kinds of thing, each with five operations."""

from __future__ import annotations

import itertools
import string
from collections import defaultdict
from typing import Any

from tests.support.servers import Api, Request

_THING = {"type": "object", "required": ["name"], "properties": {"name": {"type": "string", "maxLength": 40}}}
_BODY = {"requestBody": {"content": {"application/json": {"schema": _THING}}}}


def wide_api(kinds: int) -> Api:
    names = ["".join(letters) + "ers" for letters in itertools.product(string.ascii_lowercase, repeat=2)][:kinds]
    paths: dict[str, Any] = {}
    for name in names:
        paths[f"/{name}"] = {"get": {}, "post": _BODY}
        paths[f"/{name}/{{id}}"] = {"get": {}, "put": _BODY, "delete": {}}
    rows: dict[str, dict[str, Any]] = defaultdict(dict)
    numbers = itertools.count(1)

    def write(request: Request, key: str, status: int) -> tuple[int, Any]:
        name = request.json.get("name") if isinstance(request.json, dict) else None
        if not isinstance(name, str) or len(name) > 40:
            return 400, {"error": "name is invalid"}
        rows[request.params["kind"]][key] = row = {"id": key, "name": name}
        return status, row

    def item(request: Request) -> tuple[int, Any]:
        table, key = rows[request.params["kind"]], request.params["id"]
        if key not in table:
            return 404, {"error": "not found"}
        if request.method == "PUT":
            return write(request, key, 200)
        return 200, table.pop(key) if request.method == "DELETE" else table[key]

    return Api(
        {
            "GET /openapi.json": lambda _: (200, {"openapi": "3.1.0", "paths": paths}),
            "GET /{kind}": lambda request: (200, list(rows[request.params["kind"]].values())),
            "POST /{kind}": lambda request: write(request, f"k{next(numbers)}", 201),
            **{f"{method} /{{kind}}/{{id}}": item for method in ("GET", "PUT", "DELETE")},
        }
    )
