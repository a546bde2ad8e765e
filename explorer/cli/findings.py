"""`explorer findings`."""

from __future__ import annotations

import click

from explorer.cli import options
from explorer.cli.output import print_json, say


@click.command()
@options.json_option
@options.session_option
def findings(as_json: bool, session: str | None) -> None:
    """List the findings of the latest session."""
    from explorer.console import finding_line

    found = options.open_review(session).findings()
    if as_json:
        print_json([finding.summary() for finding in found])
    else:
        say("\n".join(map(finding_line, found)) or "No findings.")
