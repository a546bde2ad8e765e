"""The command that lends the tools to a coding agent."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from explorer.cli import options


@click.command()
@options.url_argument
@options.api_options
@options.docs_option
@click.option("--checklist", type=options.FILE, help="Have the agent test a checklist instead of exploring.")
@options.limit_options
@click.option(
    "--patience",
    type=options.POSITIVE,
    default=45,
    metavar="S",
    help="Answer each call within so many seconds; longer work goes on in the background.  [default: 45]",
)
def mcp(checklist: Path | None, patience: float, **settings: Any) -> None:
    """Serve the tools and probes to a coding agent, over MCP on stdio. It needs no model key."""
    import asyncio
    from contextlib import ExitStack, closing
    from functools import cache
    from importlib.util import find_spec

    from explorer.core.errors import InputError

    if not find_spec("mcp"):
        raise InputError("`explorer mcp` needs the mcp extra. In explorer's folder, run `pip install '.[mcp]'`.")

    from explorer.cli.running import with_consent
    from explorer.mcp_server import serve
    from explorer.session.audit import Audit, Task
    from explorer.session.hosted import HostedAudit
    from explorer.store.store import Store

    config = options.load_config(**settings, model="none")
    if not config.url:
        raise InputError("Which API? Give its URL, as in `explorer mcp http://127.0.0.1:8000`.")
    with ExitStack() as resources:
        # Clients start their servers in every folder, so one that is never called must leave no database.
        store = cache(lambda: resources.enter_context(closing(Store())))

        def new_audit(task: Task) -> Audit:
            return Audit(with_consent(config, store()), task, store())

        asyncio.run(serve(HostedAudit(new_audit, Task(checklist=checklist, explores=checklist is None), patience)))
