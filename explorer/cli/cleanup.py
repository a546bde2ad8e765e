"""`explorer cleanup`."""

from __future__ import annotations

from pathlib import Path

import click

from explorer.cli import options
from explorer.cli.output import say


@click.command()
@options.config_option
@click.option("--list", "in_full", is_flag=True, help="Name every thing that is left, instead of grouping them.")
def cleanup(config_file: Path | None, in_full: bool) -> None:
    """Remove what audits created and could not remove at the time."""
    import asyncio
    from contextlib import closing

    from explorer.console import leftovers_text
    from explorer.core.text import counted
    from explorer.session.cleanup import clean_up
    from explorer.store.store import Store

    with closing(Store.existing()) as store:  # it may hold rechecks alone
        removed, left = asyncio.run(clean_up(store, options.load_config(config_file)))
    say(leftovers_text(left, in_full=in_full) or "Nothing is left on the server.")
    say(f"Removed {counted(removed, 'thing')}.")
