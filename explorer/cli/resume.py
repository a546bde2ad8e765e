"""`explorer resume`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from explorer.cli import options


@click.command()
@click.argument("session", metavar="[ID]", required=False)
@options.config_option
@options.headless_option
@click.option("--turns", type=click.IntRange(min=1), metavar="N", help="Add so many turns to what is left.")
@click.option("--model", metavar="ID|none", help="Carry on with this model.  [default: the audit's own]")
@options.model_url_option
def resume(
    session: str | None,
    config_file: Path | None,
    headless: bool,
    turns: int | None,
    model: str | None,
    model_url: str | None,
) -> None:
    """Carry on an interrupted audit, with the budget that is left."""
    from explorer.cli import running

    sys.exit(
        running.reopen(
            session, config_file, resume=True, headless=headless, turns=turns, model=model, model_url=model_url
        )
    )
