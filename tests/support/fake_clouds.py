"""Bedrock's and Vertex's routes to Claude on loopback. They play the turns of fake_messages, under its rules.

with FakeBedrock([says("Done.")]) as fake:
    ...  # give the model fake.url and api="bedrock"
"""

import base64
import json
import struct
import zlib

from tests.support.fake_messages import FakeMessages, Response, event_text, events_of
from tests.support.servers import Api


class _FakeCloud:
    """`sent` holds every HTTP request; `rejected` says why any got a 400."""

    def __init__(self, turns=()):
        self._messages = FakeMessages(turns)
        self._api = Api({self.route: self._respond})
        self.sent, self.rejected = self._api.requests, self._messages.rejected

    def __enter__(self):
        self.url = self._api.start().url
        return self

    def __exit__(self, *exception):
        self._api.stop()

    def _respond(self, sent):
        if "model" in sent.json or "anthropic_version" not in sent.json or "cache_control" in sent.json:
            self.rejected.append("the body needs anthropic_version, and takes no model or cache_control")
            return 400, {"message": self.rejected[-1]}
        model = sent.params["model"]
        turn = self._messages.respond(sent.json | {"model": model}, sent.headers)
        if isinstance(turn, Response):
            return turn.as_route_result()
        return 200, b"".join(map(self._encoded, events_of(turn, model))), {"Content-Type": self.media_type}


class FakeVertex(_FakeCloud):
    route = "POST /projects/{project}/locations/{region}/publishers/anthropic/models/{model}:streamRawPredict"
    media_type = "text/event-stream"

    def _encoded(self, event):
        return event_text(event).encode()


class FakeBedrock(_FakeCloud):
    route = "POST /model/{model}/invoke-with-response-stream"
    media_type = "application/vnd.amazon.eventstream"

    def _encoded(self, event):
        if event["type"] == "error":
            headers = {":message-type": "exception", ":exception-type": "throttlingException"}
            return _frame(headers, {"message": "Too many tokens"})
        headers = {":message-type": "event", ":event-type": "chunk"}
        return _frame(headers, {"bytes": base64.b64encode(json.dumps(event).encode()).decode()})


def _frame(headers, payload):
    """One message of AWS's binary event stream, whose type 7 is a string."""
    head = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for name, value in headers.items()
    )
    body = json.dumps(payload).encode()
    lengths = struct.pack(">II", 16 + len(head) + len(body), len(head))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + head + body
    return frame + struct.pack(">I", zlib.crc32(frame))
