"""`explorer audit`."""

from __future__ import annotations

import sys
from typing import Any

import click

from explorer.cli import options


@click.command()
@options.url_argument
@options.api_options
@options.model_options
@options.run_options
@click.option("--changed", is_flag=True, help="Audit only the operations added or changed since the last audit.")
def audit(headless: bool, changed: bool, **settings: Any) -> None:
    """Audit the API at URL. This is the default command.

    Exits 0 if clean, 1 with findings, 2 for bad input, and 3 if something was left untested.
    """
    from dataclasses import replace

    from explorer.cli import running
    from explorer.cli.recheck import changed_operations

    task = running.task_from(settings, headless)
    config = options.load_config(**settings)
    if changed:
        if task.checklist:
            raise click.UsageError("--changed and --checklist each choose what to test. Give one of them.")
        if not (task := replace(task, only=changed_operations(config))).only:
            return
    if not config.url and running.has_terminal() and not headless:
        sys.exit(running.start_from_form(task, settings))
    sys.exit(running.start(config, task, headless))
