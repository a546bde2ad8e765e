"""`explorer operations`."""

from __future__ import annotations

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

    from explorer.client.connecting import idle_patterns
    from explorer.client.fetching import read_description
    from explorer.core.errors import InputError
    from explorer.core.text import one_line

    config = options.load_config(**settings)
    if not (config.spec or config.url):
        raise InputError("Which description? Give --spec, or the API's URL.")
    description = asyncio.run(read_description(config))
    if not (config.spec or description.operations):
        raise InputError(f"No description was found in the usual places at {config.url}. Give one with --spec.")
    for warning in (*description.warnings, *idle_patterns(config, description)):
        warn(warning)
    covered = set(description.covered_by(config))
    rows = [
        {
            "operation": o.key,
            "summary": summary,
            "security": o.security,
            "excluded": o not in covered,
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
