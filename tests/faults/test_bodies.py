import gzip
import itertools
import json
import time
import zlib

import pytest

from explorer.client.health import MAX_STALLS
from tests.support.commands import explorer
from tests.support.notebook import Notebook, assert_clean, finish, spawn, unreached

JSON = {"Content-Type": "application/json"}


def status_is(*answer):
    return Notebook(lambda request: answer if request.path == "/status" else None)


def drip():
    while True:
        time.sleep(0.1)
        yield b" "


def test_a_drip_costs_the_timeout_only_a_few_times():
    dripped = []

    def after_the_first(request):
        if request.method == "POST" and api.sent("DELETE"):
            dripped.append(request)
            return 201, drip()
        return None

    with Notebook(after_the_first) as api:
        result = api.audit("--workers", 1, settings="timeout = 1")
    assert_clean(result)
    assert len(dripped) == MAX_STALLS
    assert "POST /notes keeps stalling" in result.stderr


def test_an_endless_stream_is_a_gap():
    with status_is(200, itertools.repeat(b"data: 1\n\n" * 50_000)) as api:
        assert_clean(api.audit())
    assert "over the limit of 16 MB" in explorer("coverage").stdout


def test_a_compressed_bomb_is_refused_under_a_memory_cap():
    packer, block = zlib.compressobj(wbits=31), bytes(2**24)
    start = packer.compress(block) + packer.flush(zlib.Z_FULL_FLUSH)
    more = packer.compress(block) + packer.flush(zlib.Z_FULL_FLUSH)
    with status_is(200, gzip.compress(start + more * 500), {"Content-Encoding": "gzip, gzip"}) as api:
        api.configure()
        code, output = finish(spawn("audit", limits={"AS": 2**30}))
    assert (code, unreached()) == (0, ["GET /status"]), output
    assert "over the limit of 16 MB" in explorer("coverage").stdout


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (bytes(range(256)) * 4000, JSON),
        (b"\xff\xfe<html>", {"Content-Type": "text/html; charset=nonsense"}),
        (b"plain", {"Content-Type": "text/plain; charset=zlib"}),
        (b"not packed", {"Content-Encoding": "gzip"}),
        (b"[" * 200_000, JSON),
    ],
    ids=["binary", "unknown charset", "not a charset", "not gzip", "unclosed"],
)
def test_an_odd_body_that_nothing_describes_is_no_finding(body, headers):
    with status_is(200, body, headers) as api:
        assert_clean(api.audit())


@pytest.mark.parametrize(
    "extra",
    [
        "[" * 900 + "]" * 900,
        '{"a":' * 20_000 + "1" + "}" * 20_000,
        f'[NaN, 1e999, {"9" * 5000}, {{"\\ud800_id": "\\udfff"}}]',
    ],
    ids=["deep", "deeper", "odd scalars"],
)
def test_odd_json_beside_the_described_fields_changes_nothing(extra):
    class Padded(Notebook):
        def answer(self, request):
            result = super().answer(request)
            if not isinstance(result, tuple):
                return result
            return result[0], f'{json.dumps(result[1])[:-1]}, "extra": {extra}}}'.encode(), JSON

    with Padded() as api:
        assert_clean(api.audit())
    assert (unreached(), api.notes) == ([], {})
    assert explorer("report", "--format", "html").exit_code == 0
