"""`explorer open`."""

from __future__ import annotations

from pathlib import Path

import click

from explorer.cli import options
from explorer.cli.output import say


@click.command("open")
@click.argument("session", metavar="[ID]", required=False)
@options.config_option
@options.all_option
def open_(session: str | None, config_file: Path | None, of_all: bool) -> None:
    """Review a session in the UI. The API need not be up."""
    from explorer.cli import running
    from explorer.console import bugs_text

    if of_all:
        review = options.open_review(session, of_all=True)
        if not (review.session.number and running.has_terminal()):  # with no audit here, there is no evidence to show
            say(bugs_text(review))
            return
    running.reopen(session, config_file, resume=False, headless=False, of_all=of_all)
