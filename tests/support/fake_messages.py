"""A scripted Messages API on loopback that rejects the requests the real one rejects.

    with FakeMessages([calls(("check", {...})), overloaded(), says("Done.")]) as fake:
        ...  # give the model fake.url
    assert not fake.rejected

Each valid request takes the next turn. A turn may be a function from the request's body to a turn.
Once the script has run out, every request gets an `end_turn`.
"""

import hashlib
import itertools
import json
import re
import threading
from collections import deque
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"input_tokens": 100, "output_tokens": 20}


@dataclass(frozen=True)
class Message:
    """A streamed reply. A tool input given as a string is sent verbatim, so it can be malformed."""

    blocks: list
    stop_reason: str
    stop_details: dict | None = None
    usage: dict = field(default_factory=USAGE.copy)
    fault: str | None = None
    pings: int = 0


@dataclass(frozen=True)
class Response:
    """Anything but a streamed reply."""

    status: int
    body: str
    headers: dict = field(default_factory=dict)

    def as_route_result(self):
        return self.status, self.body.encode(), {"Content-Type": "application/json"} | self.headers


def says(text, *, stop_reason="end_turn", usage=USAGE):
    return Message([{"type": "text", "text": text}] if text else [], stop_reason, usage=usage)


def calls(*named_inputs, text="", stop_reason="tool_use", usage=USAGE):
    uses = [{"type": "tool_use", "name": name, "input": value} for name, value in named_inputs]
    return Message(says(text).blocks + uses, stop_reason, usage=usage)


def refuses(category="cyber", explanation="This looks like an attack."):
    return Message([], "refusal", {"type": "refusal", "category": category, "explanation": explanation})


def cut_off(*named_inputs, text=""):
    """Runs out of tokens just before the end of the last call."""
    whole, last = named_inputs[:-1], named_inputs[-1:]
    unfinished = [(name, json.dumps(value)[:-2]) for name, value in last]
    return calls(*whole, *unfinished, text=text, stop_reason="max_tokens")


def fails(status, kind="api_error", message="Something went wrong", *, code=None, headers=None):
    error = {"type": kind, "message": message} | ({"details": {"error_code": code}} if code else {})
    return Response(status, json.dumps({"type": "error", "error": error}), headers or {})


def overloaded():
    return fails(529, "overloaded_error", "Overloaded")


def too_long():
    return fails(400, "invalid_request_error", "prompt is too long: 1000001 tokens > 1000000 maximum")


def streams(text):
    """These exact bytes as an event stream."""
    return Response(200, text, {"Content-Type": "text/event-stream"})


def breaks(how, turn=None):
    """Ends a reply inside its last block, by an "error" event, a "cut", a "stall" or a clean "close"."""
    assert how in ("error", "cut", "stall", "close")
    return replace(turn or says("Half a thought"), fault=how)


def last_results(request):
    """The text of each tool result in the request's newest message."""
    return [block["content"] for block in _of_type("tool_result", request["messages"][-1])]


class FakeMessages:
    """`requests` holds every body and `headers` their headers; `rejected` says why any got a 400."""

    def __init__(self, turns=(), listing=None):
        """`listing` answers a request for the list of models. Without one, there is only the messages route."""
        self.listing = listing or Response(501, "")
        self.requests, self.headers, self.rejected = [], [], []
        self.closing = threading.Event()
        self._turns = deque(turns)
        self._ids = itertools.count(1)
        self._paused = set()
        self._script_errors = []
        self._lock = threading.Lock()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.fake = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        if self._script_errors:
            raise self._script_errors[0]

    def respond(self, request, headers):
        with self._lock:
            self.requests.append(request)
            self.headers.append(headers)
            problems = itertools.chain(
                _parameter_problems(request), _message_problems(request), self._history_problems(request)
            )
            if problem := next(problems, None):
                self.rejected.append(problem)
                return fails(400, "invalid_request_error", problem)
            turn = self._turns.popleft() if self._turns else says("Nothing more to do.")
        try:
            turn = turn(request) if callable(turn) else turn
        except Exception as error:  # raised again in the test's own thread, on exit
            self._script_errors.append(error)
            return fails(400, "invalid_request_error", f"the script failed: {error!r}")
        return self._signed(turn, request) if isinstance(turn, Message) else turn

    def _signed(self, message, request):
        signature = _signature(request, len(request["messages"]))
        if message.stop_reason == "pause_turn":
            self._paused.add(signature)
        blocks = [
            {"id": f"toolu_{next(self._ids)}"} | block if block["type"] == "tool_use" else block
            for block in message.blocks
        ]
        return replace(message, blocks=[{"type": "thinking", "thinking": "", "signature": signature}, *blocks])

    def _history_problems(self, request):
        for index, message in enumerate(request["messages"]):
            signatures = [block.get("signature") for block in _of_type("thinking", message)]
            if signatures and signatures[0] != _signature(request, index):
                yield f"messages.{index}: the thinking block is bound to a different conversation"
        if message["role"] == "assistant" and not self._paused.intersection(signatures):
            yield "prefill is not supported: the conversation must end with a user message"


def _parameter_problems(request):
    yield from (f"{name} is required" for name in ("model", "max_tokens", "messages") if not request.get(name))
    yield from (f"{name} is not supported" for name in ("temperature", "top_p", "top_k") if name in request)
    if request.get("tool_choice", {}).get("type") in ("any", "tool"):
        yield "a forced tool_choice is not supported"
    if request.get("thinking", {"type": "adaptive"})["type"] != "adaptive":
        yield "thinking can only be adaptive"
    tools = request.get("tools", [])
    names = [tool["name"] for tool in tools]
    if len(set(names)) < len(names) or not all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names):
        yield "tool names must be unique, and 1 to 64 letters, digits, _ or -"
    if any(tool.get("input_schema", {}).get("type") != "object" for tool in tools):
        yield "input_schema must have type object"
    if any({"anyOf", "oneOf", "allOf"} & set(tool["input_schema"]) for tool in tools):
        yield "input_schema cannot have anyOf, oneOf or allOf at its top level"
    blocks = _blocks(request.get("system", [])) + [b for m in request["messages"] for b in _blocks(m["content"])]
    if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
        yield "text blocks must not be empty or only white space"
    marked = [part for part in (request, *tools, *blocks) if "cache_control" in part]
    if len(marked) > 4 or any(part.get("type") == "thinking" for part in marked):
        yield "at most 4 blocks may have cache_control, and no thinking block"


def _message_problems(request):
    awaited = []
    for index, message in enumerate(request["messages"]):
        blocks, results = _blocks(message["content"]), _of_type("tool_result", message)
        uses = _of_type("tool_use", message)
        if not blocks or any(result.get("is_error") and not result.get("content") for result in results):
            yield f"messages.{index}: content must not be empty"
        if blocks and blocks[-1]["type"] == "thinking":
            yield f"messages.{index}: the final block cannot be thinking"
        if sorted(result["tool_use_id"] for result in results) != sorted(awaited):
            yield f"messages.{index}: each tool_use needs one tool_result in the next message"
        if blocks[: len(results)] != results:
            yield f"messages.{index}: tool_result blocks must come first"
        if not all(isinstance(use["input"], dict) for use in uses):
            yield f"messages.{index}: tool_use input must be an object"
        awaited = [use["id"] for use in uses]


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _of_type(kind, message):
    return [block for block in _blocks(message["content"]) if block["type"] == kind]


def _signature(request, count):
    """Covers the system prompt, the tools and the first `count` messages, but no cache marks or thinking."""
    parts = [request.get("system", []), request.get("tools", [])]
    parts += [message["content"] for message in request["messages"][:count]]
    bare = [
        [block | {"cache_control": None} for block in _blocks(part) if block.get("type") != "thinking"]
        for part in parts
    ]
    return hashlib.sha256(json.dumps(bare, sort_keys=True).encode()).hexdigest()


def written_input(block):
    return block["input"] if isinstance(block["input"], str) else json.dumps(block["input"])


def event_text(event):
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


def _block_events(index, block):
    match block["type"]:
        case "text":
            start, kind, key, text = block | {"text": ""}, "text_delta", "text", block["text"]
        case "thinking":
            start, kind, key = block | {"signature": ""}, "signature_delta", "signature"
            text = block["signature"]
        case _:
            start, kind, key = block | {"input": {}}, "input_json_delta", "partial_json"
            text = written_input(block)
    yield {"type": "content_block_start", "index": index, "content_block": start}
    for piece in (text[:-3], text[-3:]):
        yield {"type": "content_block_delta", "index": index, "delta": {"type": kind, key: piece}}
    yield {"type": "content_block_stop", "index": index}


def events_of(message, model):
    opening = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": []}
    events = [{"type": "message_start", "message": opening | {"usage": message.usage | {"output_tokens": 1}}}]
    for index, block in enumerate(message.blocks):
        events += _block_events(index, block)
    if message.fault:
        error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
        return events[:-2] + [error] * (message.fault == "error")
    ending = {"stop_reason": message.stop_reason, "stop_details": message.stop_details}
    usage = {"output_tokens": message.usage.get("output_tokens", 0)}
    return [*events, {"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._send(self.server.fake.listing if self.path == "/v1/models" else Response(404, ""))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0] == "/v1/messages":
            turn = self.server.fake.respond(request, {name.lower(): v for name, v in self.headers.items()})
        else:
            turn = fails(404, "not_found_error", "Not found")
        try:
            if isinstance(turn, Message):
                self._stream(turn, request["model"])
            else:
                self._send(turn)
        except ConnectionError:
            pass  # the client gave up, as it does when cancelled

    def _send(self, response):
        self._begin(response.status, {"Content-Type": "application/json"} | response.headers)
        if response.body:
            self._chunk(response.body)
        self._chunk("")

    def _stream(self, message, model):
        closing = self.server.fake.closing
        self._begin(200, {"Content-Type": "text/event-stream"})
        for _ in range(message.pings):
            closing.wait(0.1)
            self._chunk(event_text({"type": "ping"}))
        for event in events_of(message, model):
            self._chunk(event_text(event))
        if message.fault == "stall":
            closing.wait()
        elif message.fault != "cut":
            self._chunk("")

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in (headers | {"Transfer-Encoding": "chunked", "Connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()

    def _chunk(self, text):
        data = text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *arguments):
        pass
