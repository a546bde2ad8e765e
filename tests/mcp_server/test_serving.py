"""`explorer mcp` as a process of its own, driven by the real MCP client."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing

import httpx
import pytest
from mcp import Client, StdioServerParameters, types

from explorer.config.settings import Config
from explorer.demo.bugs import Bug
from explorer.demo.kit import TOKENS
from explorer.demo.server import serving
from explorer.session.audit import Audit
from explorer.store.store import Store
from explorer.tools.toolbox import tool_specs
from explorer.tui.app import ExplorerApp
from tests.support.commands import explorer, explorer_json
from tests.support.servers import Api
from tests.support.tool_calls import BOOK, book_is_readable, missing_book

pytestmark = pytest.mark.anyio

COMMAND = ["-m", "explorer", "mcp"]
SLOW_LOOK = {"given": ["book"], "steps": [{"request": "GET /books", "times": 60}] * 20}


@pytest.fixture
def anyio_backend():
    return "asyncio"


def connect(*args):
    server = StdioServerParameters(command=sys.executable, args=[*COMMAND, *map(str, args)], env=dict(os.environ))
    return Client(server, client_info=types.Implementation(name="Some Agent", version="1"))


async def call(client, name, arguments=None, *, fails=False, **options):
    result = await client.call_tool(name, arguments, **options)
    assert bool(result.is_error) == fails, result.content[0].text
    return result.content[0].text


async def call_to_its_end(client, name, **options):
    text = await call(client, name, **options)
    while "Still running" in text:
        text = await call(client, "wait", **options)
    return text


def books(url):
    return httpx.get(f"{url}/books", headers={"Authorization": f"Bearer {TOKENS['DEMO_LIBRARIAN_TOKEN']}"}).json()


async def test_it_starts_without_the_api_and_connects_once_that_is_up(library, folder):
    library()
    with socket.create_server(("127.0.0.1", 0)) as reserved:
        port = reserved.getsockname()[1]
    async with connect(f"127.0.0.1:{port}") as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools.keys() == {"start", "probe", "findings", "wait", *(spec.name for spec in tool_specs())}
        assert all(tools[spec.name].input_schema == spec.input_schema for spec in tool_specs())
        assert tools["findings"].annotations.read_only_hint
        assert tools["check"].annotations.destructive_hint
        assert await call(client, "findings") == "No findings yet."
        assert not (folder / "sessions").exists()
        assert "No API answers" in await call(client, "start", fails=True)
        with serving((), port):
            guide = await call(client, "start")
    assert "# How claims work" in guide
    assert "POST /books" in guide
    assert "45 turns" not in guide
    assert [row["ending"] for row in explorer_json("sessions")] == ["complete"]


async def test_start_fits_in_what_a_coding_agent_reads():
    fields = {f"field{number}": {"type": "string", "description": "Some words. " * 4} for number in range(5)}
    paths = {}
    for number in range(120):
        schema = {"properties": {f"{name}of{number}": field for name, field in fields.items()}}
        read = {"responses": {"200": {"content": {"application/json": {"schema": schema}}}}}
        paths[f"/thing{number}s"] = {"get": read}
    with Api({"GET /openapi.json": lambda _: (200, {"openapi": "3.1.0", "paths": paths})}) as api:
        async with connect(api.url) as client:
            guide = await call(client, "start")
            described = await call(client, "describe", {"operations": '["GET /thing7s"]'})
    assert len(guide) < 50_000
    assert "GET /thing119s" in guide
    assert "field0of7" in described


async def test_an_open_ui_sees_findings_and_the_client_sees_decisions(library):
    library(Bug.MISSING_BOOK)
    async with connect() as client:
        await call(client, "start")
        with closing(Store()) as store:
            app = ExplorerApp(Audit.reopen(store, None, Config()), start=False)
            async with app.run_test(size=(140, 40)), asyncio.timeout(60):
                assert "filed as F-1" in await call(client, *missing_book())
                while not any("A missing book" in strip.text for strip in app.screen._compositor.render_strips()):
                    await asyncio.sleep(0.05)
        assert "no tool `confirm`" in await call(client, "confirm", {"findings": ["F-1"]}, fails=True)
        explorer("reject", "F-1", "--reason", "intended")
        assert "F-1 medium (rejected: intended)" in await call(client, "findings")
    [session] = explorer_json("sessions")
    assert (session["model"], session["ending"], session["cost"]) == ("mcp:Some-Agent", "complete", None)
    assert "nothing is left to do" in explorer("resume").stderr
    assert "cannot call" in explorer("resume", "--turns", 3).stderr


async def test_the_guard_the_masking_and_the_limits_apply(library):
    url = library()
    before, token = books(url), TOKENS["DEMO_ALICE_TOKEN"]
    async with connect("--writes", "none", "--exclude", "GET /members*", "--max-requests", 3) as client:
        assert "writes are off" in (await call(client, *BOOK, fails=True)).lower()
        refused = await call(client, "send", {"steps": [{"request": "GET /members"}]})
        assert "exclude" in refused
        assert "Call `start`" in refused
        echoed = await call(client, "send", {"steps": [{"request": f"GET /books/{token}"}]})
        assert "GET /books/" in echoed
        assert token not in echoed
        assert "`steps` is missing" in await call(client, "check", {"title": "It must work"}, fails=True)
        for _ in range(2):
            spent = await call(client, "send", {"steps": [{"request": "GET /books", "times": 5}]}, fails=True)
            assert "the limit of 3 requests" in spent
    assert books(url) == before
    assert [(row["ending"], row["requests"]) for row in explorer_json("sessions")] == [("complete", 3)]


async def test_probes_outlast_a_call_and_report_progress(library):
    library(Bug.MISSING_BOOK)
    ticks = []

    async def on_progress(progress, total, message):
        ticks.append(message)

    included = ("--include", "POST /books", "--include", "GET /books/*", "--include", "DELETE /books/*")
    async with connect(*included, "--patience", 1.5, "--rate", 60) as client:
        assert "Still running" in await call(client, "probe", progress_callback=on_progress)
        text = await call_to_its_end(client, "probe", progress_callback=on_progress)
        assert text.count("The probes are done") == 1
        assert "# Fixtures that work" in text
        assert "There is no description" not in text
        assert "GET /books/{book_id}" in await call(client, "findings")
        assert await call(client, "wait") == "No call is running."
    assert ticks
    assert {finding["origin"] for finding in explorer_json("findings")} == {"probe"}


async def test_probes_that_a_disconnect_cut_short_resume_without_a_model(library):
    library(Bug.MISSING_BOOK)
    async with connect("--include", "GET /books*", "--patience", 0.3, "--rate", 10) as client:
        await call_to_its_end(client, "start")
        assert "Still running" in await call(client, "probe")
    assert explorer_json("sessions")[0]["ending"] == "stopped"
    with closing(Store()) as store:  # the rate has done its job, and `resume` has no flag to lift it
        session = store.session()
        session.config.rate = None
        store.save_session(session)
    assert (await asyncio.to_thread(explorer, "resume")).exit_code == 1
    assert [(row["ending"], row["turns"]) for row in explorer_json("sessions")] == [("complete", 0)]


async def test_checklist_items_are_settled_by_claims(library, folder):
    library()
    (folder / "list.md").write_text("- Books can be read\n- Books are lent\n")
    async with connect("--checklist", "list.md") as client:
        assert "2. Books are lent" in await call(client, "start")
        await call(client, *BOOK)
        assert (await call(client, *book_is_readable(item=1))).endswith("[Items still open: 2.]")


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP, None])
def test_leaving_in_the_middle_of_a_call_cleans_up(library, ending):
    url = library()
    before = books(url)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, *COMMAND, "--rate", "100"], text=True, bufsize=1, **pipes) as server:

        def send(method, params, **more):
            print(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}), file=server.stdin)

        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "old", "version": "1"}}
        send("initialize", hello, id=1)
        assert "`start`" in json.loads(server.stdout.readline())["result"]["instructions"]
        send("notifications/initialized", {})
        send("tools/call", {"name": BOOK[0], "arguments": BOOK[1]}, id=2)
        assert json.loads(server.stdout.readline())["id"] == 2
        send("tools/call", {"name": "send", "arguments": SLOW_LOOK, "_meta": {"progressToken": 1}}, id=3)
        assert json.loads(server.stdout.readline())["method"] == "notifications/progress"
        assert books(url) != before
        server.send_signal(ending) if ending else server.stdin.close()
        assert server.wait(60) == -(ending or 0)
        assert all(json.loads(line)["jsonrpc"] == "2.0" for line in server.stdout)
        assert server.stderr.read() == ""
    assert books(url) == before
    assert explorer_json("sessions")[0]["ending"] == "stopped"


def test_a_missing_url_or_extra_is_one_clear_error(monkeypatch):
    assert "Which API?" in explorer("mcp").stderr
    monkeypatch.setitem(sys.modules, "mcp", None)
    result = explorer("mcp")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "needs the mcp extra" in result.stderr
