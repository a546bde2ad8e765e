"""A small, correct API of notes, with one hook through which a test makes it misbehave."""

import json
import re
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path

from tests.support.commands import explorer, explorer_json
from tests.support.servers import Api

TEXT = {"text": {"type": "string", "maxLength": 40}}
NOTE = {"type": "object", "required": ["id", "text"], "properties": {"id": {"type": "integer"}, **TEXT}}


def content(schema):
    return {"description": "", "content": {"application/json": {"schema": schema}}}


def description(summary):
    refusals = {"400": {"description": ""}, "404": {"description": ""}}
    body = content({"type": "object", "required": ["text"], "properties": TEXT}) | {"required": True}
    paths = {
        "/notes": {"post": {"requestBody": body, "responses": {"201": content(NOTE), **refusals}}},
        "/notes/{id}": {
            "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "integer"}}],
            "get": {"responses": {"200": content(NOTE), **refusals}},
            "delete": {"responses": {"204": {"description": ""}, **refusals}},
        },
        "/status": {"get": {"summary": summary, "responses": {"200": {"description": ""}}}},
    }
    return {"openapi": "3.1.0", "info": {"title": "Notes", "version": "1"}, "paths": paths}


class Notebook(Api):
    """`interfere` sees each request first, and answers it unless it returns None."""

    def __init__(self, interfere=lambda request: None, summary="How the service is"):
        self.interfere, self.summary, self.notes, self.ids = interfere, summary, {}, count(1)
        super().__init__({
            "POST /notes": self.create,
            "GET /notes/{id}": lambda r: (200, note) if (note := self.notes.get(r.params["id"])) else 404,
            "DELETE /notes/{id}": lambda r: 204 if self.notes.pop(r.params["id"], None) else 404,
            "GET /status": lambda _: (200, {"ok": True}),
        })  # fmt: skip

    def create(self, request):
        text = request.json.get("text") if isinstance(request.json, dict) else None
        if not isinstance(text, str) or len(text) > 40:
            return 400, {"error": "text must be a short string"}
        note = {"id": next(self.ids), "text": text}
        self.notes[str(note["id"])] = note
        return 201, note

    def answer(self, request):
        if (result := self.interfere(request)) is None:
            return super().answer(request)
        self.requests.append(request)
        return result

    def configure(self, settings=""):
        Path("notes.json").write_text(json.dumps(description(self.summary)))
        Path("explorer.toml").write_text(f'url = "{self.url}"\nspec = "notes.json"\n{settings}')

    def audit(self, *options, settings=""):
        self.configure(settings)
        return explorer("audit", *options)


class Hold:
    """As `interfere`: keeps the first read of a note that exists unanswered until `release` is set."""

    def __init__(self):
        self.reached, self.release = threading.Event(), threading.Event()

    def __call__(self, request):
        if request.method == "GET" and re.fullmatch(r"/notes/\d{1,4}", request.path) and not self.reached.is_set():
            self.reached.set()
            self.release.wait(60)


def spawn(*args, limits=None, **streams):
    """explorer in a process of its own, under resource limits such as {"AS": 10**9}."""
    caps = "".join(f"resource.setrlimit(resource.RLIMIT_{name}, ({n}, {n}));" for name, n in (limits or {}).items())
    code = f"import resource; from explorer.cli import main; {caps} main()"
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen([sys.executable, "-B", "-c", code, *args], text=True, **pipes)


def finish(process):
    """The exit code, and all that was printed."""
    try:
        output = "".join(filter(None, process.communicate(timeout=120)))
    finally:
        process.kill()
    assert "Traceback" not in output, output
    return process.returncode, output


def unreached():
    return [row["operation"] for row in explorer_json("coverage")["operations"] if not row["reached"]]


def assert_clean(result):
    assert (result.exit_code, explorer_json("findings")) == (0, []), result.output
    assert "fault in explorer" not in result.stderr, result.stderr
