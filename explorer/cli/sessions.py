"""`explorer sessions`."""

from __future__ import annotations

import click

from explorer.cli import options
from explorer.cli.output import print_json, say


@click.command()
@options.json_option
def sessions(as_json: bool) -> None:
    """List the audits that were run from this folder."""
    from explorer.console import session_line

    rows = [review.summary() for review in options.open_review().all()]
    if as_json:
        print_json(rows)
    else:
        say("\n".join(map(session_line, rows)))
