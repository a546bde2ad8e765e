"""Small real HTTP servers on loopback, written in a few lines each."""

import json
import re
import threading
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

DROP = object()  # as a route's result: close the connection without answering


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes
    params: dict = field(default_factory=dict)
    raw_query: str = ""

    @property
    def json(self):
        try:
            return json.loads(self.body)
        except ValueError:
            return None

    @property
    def form(self):
        return dict(parse_qsl(self.body.decode()))


class Api:
    """Routes return `status`, `(status, body)`, `(status, body, headers)` or DROP. One that raises gives 500.

    A body is JSON, unless it is bytes or an iterator of bytes.

    with Api({"GET /books/{id}": lambda request: (200, {"id": request.params["id"]})}) as api:
        api.url, api.requests
    """

    def __init__(self, routes=None, tls=None):
        self.routes = dict(routes or {})
        self.requests = []
        self.tls = tls

    def sent(self, method=None):
        return [f"{r.method} {r.path}" for r in self.requests if method in (None, r.method)]

    def answer(self, request):
        self.requests.append(request)
        for line, handler in self.routes.items():
            if match := _pattern_of(line).fullmatch(f"{request.method} {request.path}"):
                request.params = {name: unquote(value) for name, value in match.groupdict().items()}
                try:
                    return handler(request)
                except Exception:
                    return 500, {"error": "internal error"}
        return 404, {"error": "no such route"}

    def start(self, port=0):
        self.server = _Server(("127.0.0.1", port), _Handler)
        self.server.api = self
        if self.tls:
            self.server.socket = self.tls.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_port
        self.url = f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def stop(self):
        self.server.api = None
        self.server.shutdown()
        self.server.server_close()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


@cache
def _pattern_of(line):
    return re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+)", re.escape(line)))


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients hang up on purpose in these tests."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.serve
        raise AttributeError(name)

    def serve(self):
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        query = dict(parse_qsl(url.query, keep_blank_values=True))
        request = Request(self.command, url.path, query, headers, body, raw_query=url.query)
        result = self.server.api.answer(request) if self.server.api else DROP
        if result is DROP:
            self.close_connection = True
        else:
            self.reply(*(result if isinstance(result, tuple) else (result,)))

    def reply(self, status, body=b"", headers=None):
        headers = dict(headers or {})
        if hasattr(body, "__next__"):
            self.close_connection = True
        else:
            if not isinstance(body, bytes):
                body = json.dumps(body).encode()
                headers.setdefault("Content-Type", "application/json")
            headers["Content-Length"] = str(len(body))
            body = [body]
        self.send_response(status)
        for name, values in headers.items():
            for value in values if isinstance(values, list) else [values]:
                self.send_header(name, value)
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass
