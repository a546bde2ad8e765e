"""`explorer run`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from explorer.cli import options


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.FILE)
@click.option("--url", metavar="URL", help="[default: the config's]")
@options.api_options
@options.headless_option
@options.fail_on_option
@options.limit_options
def run(files: tuple[Path, ...], headless: bool, **settings: Any) -> None:
    """Run the scenarios in these files or folders, with no model. It always prints plain lines.

    Exits 0 if all hold, 1 with findings, 2 for a mistake in a file, and 3 if one could not be judged.
    """
    from explorer.cli import running
    from explorer.core.errors import InputError
    from explorer.session.audit import Task

    config = options.load_config(**settings, model="none")
    if not config.url:
        raise InputError("Which API? Put its `url` in explorer.toml, or give --url.")
    paths: list[Path] = []
    for given in files:
        paths += sorted(given.glob("*.y*ml")) or [given]
    sys.exit(running.start(config, Task(files=paths, explores=False, probes=False), headless=True))
