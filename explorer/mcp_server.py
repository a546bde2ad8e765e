"""The front end for coding agents: a hosted audit's tools, over MCP on stdin and stdout."""

from __future__ import annotations

import asyncio
import itertools
import re
import signal
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from explorer import __version__
from explorer.core.text import printable
from explorer.llm.tool_input import decoded_input
from explorer.session.hosted import HostedAudit, hosted_specs, instructions
from explorer.session.signals import on_ending_signals

PROGRESS_SECONDS = 1
MAX_CLIENT_NAME = 30
ONLY_SHOW = ("describe", "findings", "wait")
ONLY_NOTE = ("start", "amend", "withdraw", "skip", "ask")  # they change the session, and none of the API's data


async def serve(audit: HostedAudit) -> None:
    """Serve until the client disconnects or a signal comes, then clean up. A second signal leaves at once."""
    loop = asyncio.get_running_loop()
    signalled: asyncio.Future[signal.Signals] = loop.create_future()

    def interrupt(ending: signal.Signals) -> None:
        for each in taken:
            signal.signal(each, signal.SIG_DFL)
        if not signalled.done():
            signalled.set_result(ending)

    taken = on_ending_signals(interrupt)
    talking = asyncio.create_task(_talk(_server(audit)))
    endings: list[asyncio.Future[Any]] = [talking, signalled]
    try:
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await audit.close()
    if not talking.done():
        signal.raise_signal(signalled.result())  # the thread that reads stdin would hold up an ordinary exit
    await talking


async def _talk(server: Server[Any]) -> None:
    try:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    except* BrokenPipeError:
        pass  # the client has gone


def _server(audit: HostedAudit) -> Server[Any]:
    """The low-level server, since it passes the toolbox's schemas on as they are."""

    async def list_tools(_: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=spec.name,
                description=spec.description,
                input_schema=spec.input_schema,
                annotations=_annotations(spec.name),
            )
            for spec in hosted_specs()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(ctx: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        audit.guest = _guest(ctx)
        arguments = decoded_input(hosted_specs(), call.name, call.arguments or {})
        answer = asyncio.create_task(audit.call(call.name, arguments))
        try:
            for tick in itertools.count(1):  # the total is unknown, and progress must only ever grow
                if (await asyncio.wait([answer], timeout=PROGRESS_SECONDS))[0]:
                    break
                await ctx.session.report_progress(tick, message=audit.progress)
        finally:
            answer.cancel()
        output = answer.result()
        content = types.TextContent(type="text", text=printable(output.text))
        return types.CallToolResult(content=[content], is_error=output.is_error)

    return Server(
        "explorer", version=__version__, instructions=instructions(), on_list_tools=list_tools, on_call_tool=call_tool
    )


def _annotations(tool: str) -> types.ToolAnnotations:
    """Clients go by these in asking for permission. A tool that is not listed counts as one that writes to the API."""
    return types.ToolAnnotations(read_only_hint=tool in ONLY_SHOW, destructive_hint=tool not in ONLY_SHOW + ONLY_NOTE)


def _guest(ctx: ServerRequestContext[Any]) -> str:
    """A client names itself, but not its model."""
    params = ctx.session.client_params
    name = re.sub(r"[^\w.-]+", "-", params.client_info.name, flags=re.ASCII).strip("-") if params else ""
    return "mcp" if name in ("", "mcp") else f"mcp:{name[:MAX_CLIENT_NAME]}"
