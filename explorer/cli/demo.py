"""`explorer demo`."""

from __future__ import annotations

import sys
from typing import Any

import click

from explorer.cli import options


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
