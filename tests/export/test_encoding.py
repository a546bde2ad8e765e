"""A request goes out as its description says, and alike from the runner, an exported test and a curl line."""

import asyncio
import shutil
import subprocess
from email import message_from_bytes

import pytest

from explorer.config.settings import Config
from explorer.export.suite import Suite
from explorer.records.model import Claim, Verdict
from explorer.report.curl import curl_caveat, curl_command
from explorer.scenario.model import Scenario
from explorer.spec.mismatches import mismatches
from explorer.verify.identity import fingerprints
from tests.support.exported import finding_for, ruff_complaints, run_exported
from tests.support.live import description_of, open_runner
from tests.support.servers import Api

SESSION = "session-0123456789"
JSON_FIRST = "application/json, */*;q=0.8"
FORM, MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"
LIST, OBJECT = {"type": "array"}, {"type": "object"}
IMAGE = {"contentType": "image/*, image/png"}
SIZES, BOX = ["s", "m"], {"w": 1, "open": True}


def taking(location, schema, **keys):
    return {"parameters": [{"name": "v", "in": location, "schema": schema, **keys}]}


def consuming(media_type, **content):
    return {"requestBody": {"content": {media_type: content}}}


# By name: the operation, what the step says, and what must arrive.
CASES = {
    "repeated": (taking("query", LIST), {"query": {"v": SIZES}}, {"query": "v=s&v=m"}),
    "comma": (taking("query", LIST, explode=False), {"query": {"v": SIZES}}, {"query": "v=s%2Cm"}),
    "pipe": (taking("query", LIST, style="pipeDelimited"), {"query": {"v": "${[1, 2]}"}}, {"query": "v=1%7C2"}),
    "space": (taking("query", LIST, style="spaceDelimited"), {"query": {"v": SIZES}}, {"query": "v=s+m"}),
    "exploded": (taking("query", OBJECT), {"query": {"v": BOX}}, {"query": "w=1&open=true"}),
    "joined": (taking("query", OBJECT, explode=False), {"query": {"v": {"w": 1}}}, {"query": "v=w%2C1"}),
    "deep": (
        taking("query", OBJECT, style="deepObject"),
        {"query": {"v": {"a": {"b": [1]}, "c": [{"d": 2}]}}},
        {"query": "v%5Ba%5D%5Bb%5D%5B%5D=1&v%5Bc%5D%5B0%5D%5Bd%5D=2"},
    ),
    "content": (
        {"parameters": [{"name": "v", "in": "header", "content": {"application/json": {"schema": OBJECT}}}]},
        {"headers": {"V": BOX}},
        {"v": '{"w":1,"open":true}'},
    ),
    "stated_style": (
        taking("query", LIST, explode=False),
        {"query": {"v": SIZES}, "encoding": {"query": {"v": "explode"}}},
        {"query": "v=s&v=m"},
    ),
    "header_list": (taking("header", LIST), {"headers": {"v": [1, False]}}, {"v": "1,false"}),
    "header_pairs": (taking("header", OBJECT, explode=True), {"headers": {"v": BOX}}, {"v": "w=1,open=true"}),
    "cookies": (
        taking("cookie", LIST, explode=False),
        {"cookies": {"v": SIZES, "note": "a; b"}},
        {"cookie": "v=s,m; note=a%3B%20b"},
    ),
    "session": ({}, {"as": "alice", "cookies": {"v": 1}}, {"cookie": f"sid={SESSION}; v=1"}),
    "plain_json": (consuming("application/json"), {"body": {}}, {"type": "application/json", "accept": JSON_FIRST}),
    "vendor_json": (
        consuming("application/vnd.shop+json; v=2") | {"responses": {"200": {"content": {"application/hal+json": {}}}}},
        {"body": {}},
        {"type": "application/vnd.shop+json; v=2", "accept": "application/hal+json, */*;q=0.8"},
    ),
    "stated_headers": (
        consuming("application/vnd.shop+json") | {"responses": {"200": {"content": {"text/csv": {}}}}},
        {"body": {}, "headers": {"content-type": "a/b", "accept": "c/d"}},
        {"type": "a/b", "accept": "c/d"},
    ),
    "api_text": (consuming("text/x-${oops}"), {"text": "a,b"}, {"type": "text/x-${oops}", "body": b"a,b"}),
    "form": (
        consuming(FORM, encoding={"box": {"style": "deepObject"}, "sizes": {"explode": False}}),
        {"form": {"box": {"w": 1}, "sizes": SIZES, "more": {"a": 1}}},
        {"type": FORM, "body": b"box%5Bw%5D=1&sizes=s%2Cm&more=%7B%22a%22%3A1%7D"},
    ),
    "no_file": (
        consuming(MULTIPART, encoding={"note": {"contentType": "text/markdown"}}),
        {"form": {"n": 1, "box": {"w": 1}, "note": "# Hi"}},
        {
            "body": [
                ("n", None, None, b"1"),
                ("box", None, "application/json", b'{"w":1}'),
                ("note", None, "text/markdown", b"# Hi"),
            ]
        },
    ),
    "no_part": (consuming(MULTIPART), {"form": {}}, {"type": MULTIPART, "body": []}),
    "files": (
        consuming(MULTIPART, encoding={"scans": IMAGE, "wrong": IMAGE}),
        {"files": {"scans": [{"name": "a.png", "base64": "iQD/"}, {"type": "a/b"}], "wrong": {"type": "text/plain"}}},
        {
            "body": [
                ("scans", "a.png", "image/png", b"\x89\x00\xff"),
                ("scans", "sample.txt", "a/b", b"sample"),
                ("wrong", "sample.txt", "text/plain", b"sample"),
            ]
        },
    ),
}
DESCRIPTION = description_of({"openapi": "3.1.0", "paths": {f"/{n}": {"post": case[0]} for n, case in CASES.items()}})
SCENARIO = Scenario.model_validate(
    {
        "title": "Every encoding",
        "steps": [{"id": name, "request": f"POST /{name}", **case[1]} for name, case in CASES.items()],
        "expect": [{"says": "It is refused", "holds": "files.status_code == 400"}],
    }
)


def parts_of(request):
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    parts = message_from_bytes(head + request.body).get_payload()
    return [
        (
            p.get_param("name", header="content-disposition"),
            p.get_filename(),
            p["content-type"],
            p.get_payload(decode=True),
        )
        for p in (parts if isinstance(parts, list) else [])
    ]


def take_arrivals(api):
    """By case. Multipart is taken apart, since its boundary is random."""
    arrivals = {}
    for request in api.requests:
        media_type = request.headers.get("content-type", "").partition("; boundary=")[0]
        arrival = {name: request.headers.get(name) for name in ("v", "cookie", "accept")}
        body = parts_of(request) if media_type == MULTIPART else request.body
        arrivals[request.path[1:]] = arrival | {"query": request.raw_query, "type": media_type, "body": body}
    api.requests = []
    arrivals.pop("login", None)
    return arrivals


def run(scenario, config, description=None):
    async def once():
        async with open_runner(config, description) as runner:
            return await runner.run(scenario)

    return asyncio.run(once())


@pytest.fixture(scope="module")
def api():
    login = {"POST /login": lambda _: (200, {}, {"Set-Cookie": f"sid={SESSION}"})}
    with Api(login | {"POST /{case}": lambda _: (200, {})}) as api:
        yield api


@pytest.fixture(scope="module")
def config(api):
    login = {"type": "login", "path": "/login", "json": {"user": "alice"}}
    return Config(url=api.url, writes="any", actors={"alice": {"auth": login}})


@pytest.fixture(scope="module")
def outcome(config):
    return run(SCENARIO, config, DESCRIPTION)


@pytest.fixture(scope="module")
def arrivals(api, outcome):
    assert outcome.run.verdict is Verdict.VIOLATED, outcome.run.reason
    return take_arrivals(api)


@pytest.mark.parametrize("name", CASES)
def test_the_runner_sends_what_the_description_says(arrivals, name):
    expected = CASES[name][2]
    assert {key: arrivals[name][key] for key in expected} == expected


def test_the_stored_scenario_needs_no_description(api, config, outcome, arrivals):
    stored = Scenario.model_validate(outcome.scenario.as_data())
    for description in (None, DESCRIPTION):
        assert run(stored, config, description).scenario == stored
        assert take_arrivals(api) == arrivals


def test_an_exported_test_sends_the_same(api, config, outcome, arrivals, folder):
    Suite(folder, config).save(finding_for(outcome.scenario))
    results = run_exported(folder, "-W", "error")
    assert results.outcomes == {"test_every_encoding": "failed"}, results.output
    assert take_arrivals(api) == arrivals
    assert ruff_complaints(folder) == ""


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_a_curl_line_sends_the_same(api, config, outcome, arrivals):
    whole = [exchange for exchange in outcome.run.exchanges if not curl_caveat(exchange)]
    script = "\n".join([f"ALICE_COOKIE=sid={SESSION}", *(curl_command(exchange, config) for exchange in whole)])
    subprocess.run(["sh", "-ec", script], capture_output=True, timeout=30, check=True)
    assert take_arrivals(api) == {name: arrival for name, arrival in arrivals.items() if name != "files"}


def test_only_what_differs_from_the_defaults_is_noted(outcome):
    noted = {step.id: step.as_data().get("encoding") for step in outcome.scenario.steps}
    assert noted["comma"] == {"query": {"v": "comma"}}
    assert [noted[name] for name in ("repeated", "exploded", "header_list", "plain_json")] == [None] * 4


def test_what_is_filled_in_changes_neither_fingerprint_nor_mismatches(outcome):
    written, as_run = (Claim(scenario=scenario, origin="person") for scenario in (SCENARIO, outcome.scenario))
    assert fingerprints(written, outcome.run, "") == fingerprints(as_run, outcome.run, "")
    assert mismatches(SCENARIO, DESCRIPTION) == mismatches(outcome.scenario, DESCRIPTION)


def test_a_session_cookie_is_not_recorded_beside_a_steps_own(outcome):
    [exchange] = (exchange for exchange in outcome.run.exchanges if exchange.step == "session")
    assert exchange.request_headers["cookie"] == "[secret]; v=1"


def test_the_configs_accept_wins(api, config, arrivals):
    step = {"id": "r", "request": "POST /vendor_json"}
    run(Scenario(title="One", steps=[step]), config.model_copy(update={"headers": {"accept": "a/b"}}), DESCRIPTION)
    assert take_arrivals(api)["vendor_json"]["accept"] == "a/b"


def test_bytes_that_are_not_base64_are_an_error(config):
    step = {"id": "r", "request": "POST /files", "files": {"scan": {"base64": "a"}}}
    assert "cannot be sent as written" in run(Scenario(title="One", steps=[step]), config).run.reason
