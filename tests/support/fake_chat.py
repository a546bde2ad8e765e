"""A scripted chat completions API on loopback, in the dialect of one provider, that rejects what it rejects.

    with FakeChat(DEEPSEEK, [calls(("check", {...})), says("Done.")]) as fake:
        ...  # give the model fake.url and api="chat"
    assert not fake.rejected

It plays the turns of fake_messages. The dialects follow the providers' documentation and users' reports.
"""

import itertools
import json
import re
import threading
from collections import deque
from dataclasses import dataclass

from tests.support.fake_messages import Response, says, streams, written_input
from tests.support.servers import Api

THOUGHT = "Let me think."
FINISH_REASONS = {"end_turn": "stop", "tool_use": "tool_calls", "max_tokens": "length", "refusal": "content_filter"}
SIGNATURE = {"google": {"thought_signature": "abcd"}}
LIMITS = {"max_tokens", "max_completion_tokens"}
PARAMETERS = {"model", "messages", "tools", "stream", "stream_options"}


@dataclass(frozen=True)
class Dialect:
    name: str
    parameters: frozenset
    reasoning: str | None = None
    most_output: int | None = None
    too_much_output: str = ""
    needs_reasoning: bool = False
    whole_calls: bool = False  # each in one chunk and at index 0, followed by `stop`
    flat_usage: bool = False  # cache hits under a name of its own, in the chunk that ends the reply
    signs_calls: bool = False  # in `extra_content`, which must come back
    needs_typed_items: bool = False
    takes_parts: bool = False  # content as a list, and `reasoning_details`


GPT_4O = Dialect(
    "gpt-4o",
    frozenset(LIMITS),
    most_output=16_384,
    too_much_output="max_tokens is too large. This model supports at most 16384 completion tokens.",
)
DEEPSEEK = Dialect(
    "deepseek",
    frozenset({"max_tokens", "reasoning_effort"}),
    "reasoning_content",
    needs_reasoning=True,
    flat_usage=True,
)
OLLAMA = Dialect("ollama", frozenset({"max_tokens", "reasoning_effort"}), "reasoning", whole_calls=True)
VLLM = Dialect(
    "vllm",
    frozenset({*LIMITS, "reasoning_effort"}),
    "reasoning",
    most_output=24_000,
    too_much_output="This model's maximum context length is 32768 tokens. However, you requested 40768 tokens "
    "(8768 in the messages, 32000 in the completion).",
)
GEMINI = Dialect("gemini", frozenset(LIMITS), whole_calls=True, signs_calls=True, needs_typed_items=True)
OPENROUTER = Dialect("openrouter", frozenset(LIMITS), "reasoning", takes_parts=True)
DIALECTS = [GPT_4O, DEEPSEEK, OLLAMA, VLLM]


def fails(status, message="Something went wrong", *, code=None, headers=None):
    return Response(status, json.dumps({"error": {"message": message, "code": code}}), headers or {})


def sends(*chunks):
    """These exact chunks as an event stream."""
    return streams("".join(map(_event, chunks)))


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


class FakeChat:
    """`requests` holds every body and `headers` their headers; `rejected` says why any got a 400."""

    def __init__(self, dialect, turns=(), path="/v1", lists_models=False):
        self.requests, self.headers, self.queries, self.rejected = [], [], [], []
        self._dialect = dialect
        self._turns = deque(turns)
        self._ids = itertools.count(1)
        self._closing = threading.Event()
        self._api = Api({f"POST {path}/chat/completions": self._respond})
        if lists_models:
            self._api.routes[f"GET {path}/models"] = lambda _: (200, {"data": []})

    def __enter__(self):
        self.url = self._api.start().url
        return self

    def __exit__(self, *exception):
        self._closing.set()
        self._api.stop()

    def _respond(self, sent):
        request = sent.json
        self.requests.append(request)
        self.headers.append(sent.headers)
        self.queries.append(sent.query)
        problems = [*_parameter_problems(request, self._dialect), *_message_problems(request, self._dialect)]
        if problems:
            self.rejected.append(problems[0])
            turn = fails(400, problems[0])
        else:
            turn = self._turns.popleft() if self._turns else says("Nothing more to do.")
            turn = turn(request) if callable(turn) else turn
        if isinstance(turn, Response):
            return turn.as_route_result()
        promise = {"Content-Length": "1000000"} if turn.fault == "cut" else {}
        return 200, self._stream(turn, request), {"Content-Type": "text/event-stream"} | promise

    def _stream(self, message, request):
        chunks = list(self._deltas(message))
        if message.fault:
            chunks += [{"error": {"message": "Overloaded", "code": 503}}] * (message.fault == "error")
        else:
            chunks += self._ending(message, request)
        yield from (_event(part).encode() for part in chunks)
        if message.fault == "stall":
            self._closing.wait()
        elif not message.fault:
            yield b"data: [DONE]\n\n"

    def _deltas(self, message):
        yield chunk(role="assistant", content=None)
        if field := self._dialect.reasoning:
            yield from (chunk(content="", **{field: piece}) for piece in _pieces(THOUGHT))
        for block in message.blocks:
            if block["type"] == "text":
                yield from (chunk(content=piece) for piece in _pieces(block["text"]))
        for index, block in enumerate(block for block in message.blocks if block["type"] == "tool_use"):
            written = written_input(block)
            first, rest = (written, []) if self._dialect.whole_calls else ("", _pieces(written))
            call = {"index": 0 if self._dialect.whole_calls else index, "id": f"call_{next(self._ids)}"}
            if self._dialect.signs_calls and index == 0:
                call["extra_content"] = SIGNATURE
            yield chunk(
                tool_calls=[call | {"type": "function", "function": {"name": block["name"], "arguments": first}}]
            )
            yield from (chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}]) for piece in rest)

    def _ending(self, message, request):
        reason = FINISH_REASONS.get(message.stop_reason, message.stop_reason)
        last = chunk("stop" if reason == "tool_calls" and self._dialect.whole_calls else reason)
        cached = message.usage.get("cache_read_input_tokens", 0)
        usage = {
            "prompt_tokens": message.usage["input_tokens"] + cached,
            "completion_tokens": message.usage["output_tokens"],
        }
        if not request.get("stream_options", {}).get("include_usage"):
            return [last]
        if self._dialect.flat_usage:
            return [last | {"usage": usage | {"prompt_cache_hit_tokens": cached}}]
        return [last, {"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}}}]


def _parameter_problems(request, dialect):
    yield from (f"{name} is required" for name in ("model", "messages", "stream") if not request.get(name))
    yield from (f"unknown parameter {name}" for name in request.keys() - PARAMETERS - dialect.parameters)
    if dialect.most_output and any(request.get(name, 0) > dialect.most_output for name in LIMITS):
        yield dialect.too_much_output
    if request.get("tools") == []:
        yield "tools must not be empty"
    for tool in request.get("tools", []):
        function = tool.get("function", {})
        if tool.get("type") != "function" or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", function.get("name", "")):
            yield "a tool must be a function, named by 1 to 64 letters, digits, _ or -"
        schema = function.get("parameters", {})
        if schema.get("type") != "object" or {"anyOf", "oneOf", "allOf"} & set(schema):
            yield "parameters must have type object, and no anyOf, oneOf or allOf at the top level"
        if dialect.needs_typed_items and '"items": {}' in json.dumps(schema):
            yield "items: missing field"


def _message_problems(request, dialect):
    awaited = []
    fields = {"role", "content", "tool_calls", "tool_call_id", dialect.reasoning}
    fields |= {"reasoning_details"} if dialect.takes_parts else set()
    for index, message in enumerate(request["messages"]):
        if message.keys() - fields or not isinstance(
            message.get("content"), (str, list) if dialect.takes_parts else str
        ):
            yield f"messages.{index}: an unknown field, or content that is not text"
        if message["role"] == "tool" and message.get("tool_call_id") in awaited:
            awaited.remove(message["tool_call_id"])
            continue
        if awaited or message["role"] == "tool":
            yield f"messages.{index}: each tool call needs one tool message, directly after it"
        awaited = [call["id"] for call in message.get("tool_calls", [])]
        if "tool_calls" in message:
            yield from (f"messages.{index}: {problem}" for problem in _call_problems(message, dialect))
    if awaited or message["role"] == "assistant":
        yield "the conversation must end with a user message, or with every call's result"


def _call_problems(message, dialect):
    ids = [call["id"] for call in message["tool_calls"]]
    if not ids or not all(ids) or len(set(ids)) < len(ids):
        yield "tool_calls must not be empty, and each needs an id of its own"
    if dialect.needs_reasoning and message.get(dialect.reasoning) != THOUGHT:
        yield "the reasoning_content of a turn with tool calls must be passed back"
    if dialect.signs_calls and message["tool_calls"][0].get("extra_content") != SIGNATURE:
        yield "the first function call is missing its thought_signature"
    if not all(_is_object(call["function"]["arguments"]) for call in message["tool_calls"]):
        yield "arguments must be the text of a JSON object"


def _is_object(text):
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, TypeError):
        return False


def _pieces(text):
    return [text[:-3], text[-3:]]


def _event(data):
    return f"data: {json.dumps(data)}\n\n"
