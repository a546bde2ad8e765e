"""A scripted Responses API on loopback that rejects what OpenAI's rejects. It plays the turns of fake_messages.

with FakeResponses([calls(("check", {...})), says("Done.")]) as fake:
    ...  # give the model fake.url and api="responses"
assert not fake.rejected
"""

import itertools
from collections import deque

from tests.support.fake_messages import Response, event_text, says, streams, written_input
from tests.support.servers import Api

PARAMETERS = {"model", "input", "instructions", "tools", "stream", "store", "include", "reasoning", "max_output_tokens"}
INCOMPLETE = {"max_tokens": "max_output_tokens", "content_filter": "content_filter"}


def emits(*events):
    """These exact events as a stream."""
    return streams("".join(map(event_text, events)))


def fails_midway(code):
    return emits({"type": "response.failed", "response": {"error": {"code": code, "message": "It failed."}}})


class FakeResponses:
    """`requests` holds every body and `headers` their headers; `rejected` says why any got a 400."""

    def __init__(self, turns=()):
        self.requests, self.headers, self.rejected = [], [], []
        self._turns = deque(turns)
        self._ids = itertools.count(1)
        self._api = Api({"POST /v1/responses": self._respond, "GET /v1/models": lambda _: (200, {"data": []})})

    def __enter__(self):
        self.url = self._api.start().url
        return self

    def __exit__(self, *exception):
        self._api.stop()

    def _respond(self, sent):
        request = sent.json
        self.requests.append(request)
        self.headers.append(sent.headers)
        if problems := [*_parameter_problems(request), *_input_problems(request["input"])]:
            self.rejected.append(problems[0])
            return 400, {"error": {"message": problems[0]}}
        turn = self._turns.popleft() if self._turns else says("Nothing more to do.")
        if not isinstance(turn, Response):
            turn = emits(*self._events(turn, request))
        return turn.as_route_result()

    def _events(self, message, request):
        reasoning = {"type": "reasoning", "id": f"rs_{next(self._ids)}", "summary": []}
        if "reasoning.encrypted_content" in request.get("include", []):
            reasoning["encrypted_content"] = "sealed"
        items = [reasoning, *map(self._item, message.blocks)]
        if message.stop_reason == "refusal":
            items.append({"type": "message", "role": "assistant", "content": [{"type": "refusal", "refusal": "No."}]})
        yield {"type": "response.created", "response": {"status": "in_progress", "output": []}}
        yield from ({"type": "response.output_item.done", "item": item} for item in items)
        if message.fault:
            return
        cached = message.usage.get("cache_read_input_tokens", 0)
        usage = {
            "input_tokens": message.usage["input_tokens"] + cached,
            "input_tokens_details": {"cached_tokens": cached},
            "output_tokens": message.usage["output_tokens"],
        }
        response = {"output": items, "usage": usage}
        if reason := INCOMPLETE.get(message.stop_reason):
            yield {"type": "response.incomplete", "response": response | {"incomplete_details": {"reason": reason}}}
        else:
            yield {"type": "response.completed", "response": response}

    def _item(self, block):
        number = next(self._ids)
        if block["type"] == "text":
            content = [{"type": "output_text", "text": block["text"], "annotations": []}]
            return {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
        call = {"call_id": f"call_{number}", "name": block["name"], "arguments": written_input(block)}
        return {"type": "function_call", "id": f"fc_{number}"} | call


def _parameter_problems(request):
    yield from (f"unknown parameter {name}" for name in request.keys() - PARAMETERS)
    if request["max_output_tokens"] < 16:
        yield "max_output_tokens must be at least 16"
    for tool in request.get("tools", []):
        if "name" not in tool or tool.get("strict") is not False:
            yield "a tool needs its name at the top level, and a strict one takes no free-form object"


def _input_problems(items):
    kinds = [item.get("type", "prompt") for item in items]
    for item, before, after in zip(items, [None, *kinds], [*kinds[1:], None], strict=False):
        if item.get("type") == "reasoning" and after not in ("message", "function_call"):
            yield "a reasoning item was provided without its required following item"
        if item.get("type") == "reasoning" and "encrypted_content" not in item:
            yield "items are not persisted when store is false"
        if item.get("type") == "function_call" and before not in ("reasoning", "message", "function_call"):
            yield "a function_call was provided without its required reasoning item"
    asked = [item["call_id"] for item in items if item.get("type") == "function_call"]
    if sorted(asked) != sorted(item["call_id"] for item in items if item.get("type") == "function_call_output"):
        yield "each function call needs one output"
