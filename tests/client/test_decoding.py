import json
import zlib

import pytest

from explorer.client.decoding import MAX_JSON_DEPTH, inflate, parse_json


@pytest.mark.parametrize(("name", "framing"), [("gzip", 31), ("deflate", 15), ("deflate", -15)])
def test_each_usual_compression_is_read(name, framing):
    assert inflate(zlib.compress(b"{}", wbits=framing), [name], 100) == b"{}"


def test_only_what_is_too_deep_is_dropped():
    deep, empty = (b"[" * depth + b"]" * depth for depth in (5000, MAX_JSON_DEPTH - 1))
    assert parse_json(b'{"a": "[\\"", "b": %s, "c": 1}' % deep) == {"a": '["', "b": json.loads(empty), "c": 1}
