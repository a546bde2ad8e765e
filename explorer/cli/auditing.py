"""The commands that run an audit, or come back to one."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import click

from explorer.cli import options
from explorer.cli.output import print_json, say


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

    from explorer.cli import rechecking, running

    task = running.task_from(settings, headless)
    config = options.load_config(**settings)
    if changed:
        if task.checklist:
            raise click.UsageError("--changed and --checklist each choose what to test. Give one of them.")
        if not (task := replace(task, only=rechecking.changed_operations(config))).only:
            return
    if not config.url and running.has_terminal() and not headless:
        sys.exit(running.start_from_form(task, settings))
    sys.exit(running.start(config, task, headless))


@click.command()
@click.option("--serve", is_flag=True, help="Only keep the API up, and print the variables that tests need.")
@click.option("--bugs", default="all", metavar="all|none|A,B", help="The bugs to switch on.  [default: all]")
@click.option("--port", type=int, default=0, help="[default: any free one]")
@options.api_options
@options.model_options
@options.run_options
def demo(serve: bool, bugs: str, port: int, headless: bool, **settings: Any) -> None:
    """Audit the bundled lending library, which has planted bugs."""
    from explorer.demo import kit
    from explorer.demo.bugs import parse_bugs
    from explorer.demo.server import serving

    if serve:
        with serving(parse_bugs(bugs), port) as url:
            _keep_serving(kit.variables(url), bugs)
    else:
        from explorer.cli import running

        sys.exit(running.start_demo(running.task_from(settings, headless), settings, headless, bugs, port))


@click.command("open")
@click.argument("session", metavar="[ID]", required=False)
@options.config_option
def open_(session: str | None, config_file: Path | None) -> None:
    """Review a session in the UI. The API need not be up."""
    from explorer.cli import running

    running.reopen(session, config_file, resume=False, headless=False)


@click.command()
@click.argument("session", metavar="[ID]", required=False)
@options.config_option
@options.headless_option
@click.option("--turns", type=click.IntRange(min=1), metavar="N", help="Add so many turns to what is left.")
def resume(session: str | None, config_file: Path | None, headless: bool, turns: int | None) -> None:
    """Carry on an interrupted audit, with the budget that is left."""
    from explorer.cli import running

    sys.exit(running.reopen(session, config_file, resume=True, headless=headless, turns=turns))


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


def _keep_serving(variables: dict[str, str], bugs: str) -> None:
    import shlex
    import signal
    import threading

    stopped = threading.Event()
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, lambda *_: stopped.set())
    click.echo(f"# The demo API is up, with bugs: {bugs}. Ctrl-C stops it. Paste these in another terminal:")
    click.echo("\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items()))
    while not stopped.wait(0.5):  # an endless wait cannot be interrupted on Windows
        pass


COMMANDS = (audit, demo, open_, resume, sessions)
