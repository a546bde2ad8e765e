"""The commands about an API as a whole: what it offers, what was covered, and what was left on it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from explorer.cli import options
from explorer.cli.output import print_json, say, warn


@click.command()
@options.url_argument
@options.api_options
@options.json_option
def operations(as_json: bool, **settings: Any) -> None:
    """List the operations that the description offers."""
    import asyncio

    from explorer.core.errors import InputError
    from explorer.core.text import one_line
    from explorer.session.discovery import idle_patterns, read_description

    config = options.load_config(**settings)
    if config.spec or config.url:
        description = asyncio.run(read_description(config))
    else:
        raise InputError("Which description? Give --spec, or the API's URL.")
    if not (config.spec or description.operations):
        raise InputError(f"No description was found in the usual places at {config.url}. Give one with --spec.")
    for warning in (*description.warnings, *idle_patterns(config, description)):
        warn(warning)
    rows = [
        {
            "operation": o.key,
            "summary": summary,
            "security": o.security,
            "excluded": not config.covers(o.method, o.path),
        }
        for o in description.operations
        for summary in o.named_requests or [o.summary]
    ]
    if as_json:
        print_json(rows)
        return
    width = max((len(str(row["operation"])) for row in rows), default=0)
    for row in rows:
        say(f"{row['operation']:{width}}  {'(excluded) ' * bool(row['excluded'])}{one_line(str(row['summary']), 80)}")


@click.command()
@options.json_option
@options.session_option
def coverage(as_json: bool, session: str | None) -> None:
    """Show which operations the latest session reached and checked."""
    from explorer.console import coverage_text

    measured = options.open_review(session).coverage()
    if as_json:
        print_json(measured.model_dump())
    else:
        say(coverage_text(measured))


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


COMMANDS = (operations, coverage, cleanup)
