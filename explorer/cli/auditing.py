"""The commands that run an audit."""

from __future__ import annotations

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from explorer.cli import options

if TYPE_CHECKING:
    from explorer.core.config import Config
    from explorer.session.audit import Task


@click.command()
@options.url_argument
@options.api_options
@options.model_options
@options.run_options
def audit(checklist: Path | None, headless: bool, no_probes: bool, **settings: Any) -> None:
    """Audit the API at URL. This is the default command.

    Exits 0 if clean, 1 with findings, 2 for bad input, and 3 if something was left untested.
    """
    from explorer.session.audit import Task

    task = Task(checklist=checklist, explores=checklist is None, probes=not no_probes)
    sys.exit(_run(options.load_config(**settings), task, headless))


@click.command()
@click.option("--serve", is_flag=True, help="Only keep the API up, and print the variables that tests need.")
@click.option("--bugs", default="all", metavar="all|none|A,B", help="The bugs to switch on.  [default: all]")
@click.option("--port", type=int, default=0, help="[default: any free one]")
@options.api_options
@options.model_options
@options.run_options
def demo(
    serve: bool, bugs: str, port: int, checklist: Path | None, headless: bool, no_probes: bool, **settings: Any
) -> None:
    """Audit the bundled lending library, which has planted bugs."""
    from explorer.demo import kit
    from explorer.demo.bugs import parse_bugs
    from explorer.demo.server import serving

    with serving(parse_bugs(bugs), port) as url:
        variables = {"EXPLORER_BASE_URL": url, "EXPLORER_CONFIG": str(kit.CONFIG_FILE), **kit.TOKENS}
        if serve:
            return _keep_serving(variables, bugs)
        from explorer.session.audit import Task

        os.environ.update(variables)
        settings.update(url=url, config_file=settings["config_file"] or kit.CONFIG_FILE)
        config = options.load_config(**settings)
        task = Task(
            checklist=checklist or kit.CHECKLIST_FILE,
            explores=checklist is None,
            probes=not no_probes,
            stored=kit.stored_scenarios(),
            intro="" if checklist else kit.intro(config.model_name),
            before_tests="explorer demo --serve",
        )
        sys.exit(_run(config, task, headless))


def _run(config: Config, task: Task, headless: bool) -> int:
    from explorer import console
    from explorer.session.audit import Audit
    from explorer.store.store import Store

    with closing(Store()) as store:
        running = Audit(config, task, store)
        if headless or not (sys.stdin.isatty() and sys.stdout.isatty()):
            console.run_headless(running)
        else:
            from explorer.tui.app import run_tui

            run_tui(running)
        console.print_summary(running.review, task.before_tests)
        return running.exit_code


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


COMMANDS = (audit, demo)
