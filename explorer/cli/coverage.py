"""`explorer coverage`."""

from __future__ import annotations

import click

from explorer.cli import options
from explorer.cli.output import print_json, say


@click.command()
@options.json_option
@options.session_option
def coverage(as_json: bool, session: str | None) -> None:
    """Show which operations the latest session reached and checked."""
    from explorer.console import coverage_text
    from explorer.report.coverage import measure

    measured = measure(options.open_review(session))
    if as_json:
        print_json(measured.model_dump())
    else:
        say(coverage_text(measured))
