"""`explorer export`."""

from __future__ import annotations

from pathlib import Path

import click

from explorer.cli import options
from explorer.cli.output import saved_text, say


@click.command()
@click.argument("folder", metavar="[DIR]", type=options.FILE, required=False)
@click.option("--xfail", is_flag=True, help="Mark the bugs as strict expected failures.")
@click.option("--passing", is_flag=True, help="Also write the scenarios that held, as a full suite.")
@options.session_option
def export(folder: Path | None, xfail: bool, passing: bool, session: str | None) -> None:
    """Write the confirmed findings as pytest tests, to tests/regression by default."""
    saved = options.open_review(session).export(folder, xfail=xfail, passing=passing)
    say("\n".join(map(saved_text, saved)) or "No finding is confirmed yet. See `explorer confirm --help`.")
