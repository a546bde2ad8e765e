"""`explorer open`."""

from __future__ import annotations

from pathlib import Path

import click

from explorer.cli import options


@click.command("open")
@click.argument("session", metavar="[ID]", required=False)
@options.config_option
def open_(session: str | None, config_file: Path | None) -> None:
    """Review a session in the UI. The API need not be up."""
    from explorer.cli import running

    running.reopen(session, config_file, resume=False, headless=False)
