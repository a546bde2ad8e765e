"""Servers that stand between a client and an API: one that issues tokens, and a proxy."""

import base64
import select
import socket
import socketserver
import threading
import time
from itertools import count
from urllib.parse import urlsplit

from tests.support.servers import Api

PASSWORD = "hunter2-hunter2"
CSRF_SOURCES = [
    {"from_cookie": "xsrf", "path": "/csrf"},
    {"from_field": "$.guard.value", "path": "/csrf"},
    {"from_header": "X-Guard", "path": "/csrf"},
]


class Sessions(Api):
    """Takes the tokens that it issued, as a bearer token or as the query's `k`, until they are ended."""

    def __init__(self, tls=None):
        super().__init__(tls=tls)
        self.live, self.numbers, self.notes, self.extra = set(), count(1), set(), {}
        self.routes |= {
            "POST /login": lambda request: self.issue() if request.json["password"] == PASSWORD else 401,
            "POST /logout": self.guarded(lambda request: self.live.discard(self.token_of(request)) or 204),
            "GET /me": self.guarded(lambda request: (200, {"seen": [request.headers, request.query]})),
            "GET /vault": lambda _: 401,
            "POST /notes": self.guarded(lambda _: self.notes.add("1") or (201, {"id": 1})),
            "DELETE /notes/{id}": self.guarded(lambda request: self.notes.discard(request.params["id"]) or 204),
        }

    def issue(self):
        self.live.add(token := f"issued-token-{next(self.numbers)}")
        return 200, {"access_token": token, **self.extra}

    def grant(self, request):
        """An OAuth2 token endpoint that takes the client's secret only in the form."""
        wanted = {"grant_type": "client_credentials", "client_id": "app", "client_secret": PASSWORD, "scope": "a b"}
        return self.issue() if request.form == wanted else (401, {"error": "invalid_client"})

    def token_of(self, request):
        return request.query.get("k") or request.headers.get("authorization", "").removeprefix("Bearer ")

    def guarded(self, handler):
        return lambda request: handler(request) if self.token_of(request) in self.live else 401


def csrf_routes():
    """A cookie login that needs a CSRF token, and whose session has another."""

    def offer(request):
        token = "guard-signed-in" if "sid=session-cookie" in request.headers.get("cookie", "") else "guard-anonymous"
        return 200, {"guard": {"value": token}}, {"Set-Cookie": f"xsrf={token}", "X-Guard": token}

    def log_in(request):
        is_right = request.headers.get("x-check") == "guard-anonymous" and request.json == {"pin": 90210}
        return (200, {}, {"Set-Cookie": "sid=session-cookie"}) if is_right else 403

    def act(request):
        if request.headers.get("x-check") != "guard-signed-in":
            return 403
        return (200, request.headers) if "sid=session-cookie" in request.headers["cookie"] else 401

    return {"GET /csrf": offer, "POST /session": log_in, "GET /act": act}


class Proxy(socketserver.ThreadingTCPServer):
    """Forwards to loopback ports, for the user `via`."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url = f"http://via:{PASSWORD}@127.0.0.1:{self.server_address[1]}"
        self.ports, self.before_tunnel = [], lambda: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def hold_next_tunnel(self, api):
        """Delay one tunnel. The returned list gets the number of requests that the API received meanwhile."""
        early, once, before = [], threading.Lock(), len(api.requests)

        def hold():
            if once.acquire(blocking=False):
                time.sleep(0.4)
                early.append(len(api.requests) - before)

        self.before_tunnel = hold
        return early


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        head = self.request.recv(65536)
        if base64.b64encode(f"via:{PASSWORD}".encode()) not in head:
            self.request.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\nContent-Length: 0\r\n\r\n")
            return
        method, target = head.decode().split()[:2]
        port = urlsplit(target if "//" in target else f"//{target}").port
        self.server.ports.append(port)
        with socket.create_connection(("127.0.0.1", port)) as upstream:
            if method == "CONNECT":
                self.server.before_tunnel()
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                upstream.sendall(head)
            other = {upstream: self.request, self.request: upstream}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)
