"""An API of notes that runs as a process of its own, logs its tracebacks, and can be brought down.

usage: fragile.py PORT [FAULT...]. Each start adds its process id to the file `pids`.
"""

import json
import os
import sys
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

FAULTS = set(sys.argv[2:])
NOTE = {
    "type": "object",
    "required": ["text", "size"],
    "properties": {"text": {"type": "string"}, "size": {"type": "integer", "minimum": 1, "maximum": 9}},
}
WRITE = {"requestBody": {"content": {"application/json": {"schema": NOTE}}}}
PATHS = {
    "/notes": {"get": {}, "post": WRITE | {"responses": {"201": {}}, "summary": "Create a note"}},
    "/notes/{id}": {"get": {}, "put": WRITE, "delete": {}},
    "/notes/{id}/pin": {"post": {}},
}
notes, numbers, state = {}, count(1), {"is_poisoned": False, "reads": 0}


def checked(data):
    if not (isinstance(data, dict) and isinstance(data.get("text"), str) and type(data.get("size")) is int):
        return None
    if data["size"] == 10 and "exit" in FAULTS:
        os._exit(7)
    if data["size"] == 0 and "divide" in FAULTS:
        return 1 / data["size"]
    if data["size"] == 10 and "leak" in FAULTS:
        raise ValueError(f"too large for {os.environ['NOTES_TOKEN']}")
    return {"text": data["text"], "size": data["size"]} if 1 <= data["size"] <= 9 else None


def of_note(method, key, action, data):
    if action:
        state["is_poisoned"] = "poison" in FAULTS
    elif method == "DELETE":
        return 200, notes.pop(key)
    elif method == "PUT" and not (note := checked(data)):
        return 400, {}
    elif method == "PUT":
        notes[key] |= note
    return 200, notes[key]


def answer(method, path, data):
    _, collection, key, action = [*path.partition("?")[0].split("/"), "", ""][:4]
    if collection == "openapi.json":
        return 200, {"openapi": "3.1.0", "info": {"title": "Notes"}, "paths": PATHS}
    if state["is_poisoned"] and collection:
        raise RuntimeError("the transaction was aborted")
    if collection == "worn":
        state["reads"] += 1
        return 200, {"is_new": state["reads"] < 3}
    if collection != "notes" or (key and key not in notes):
        return 404, {}
    if key:
        return of_note(method, key, action, data)
    if method == "GET":
        return 200, list(notes.values())
    if not (note := checked(data)):
        return 400, {}
    key = str(next(numbers))
    return 201, notes.setdefault(key, note | {"id": int(key)})


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        try:
            data = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        except ValueError:
            data = None
        try:
            status, body = self.for_members() or answer(self.command, self.path, data)
        except Exception:
            status, body = 500, {}
            traceback.print_exc()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def for_members(self):
        """A session lasts as long as this process."""
        if self.path == "/login":
            return 200, {"token": f"session-of-{os.getpid()}"}
        if self.path == "/members":
            return (500 if self.headers["Authorization"].endswith(str(os.getpid())) else 403), {}
        return None

    do_GET = do_POST = do_PUT = do_DELETE = serve  # noqa: N815


if __name__ == "__main__":
    with Path("pids").open("a") as pids:
        print(os.getpid(), file=pids)
    ThreadingHTTPServer.request_queue_size = 64
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
