"""The command line: parse, import lazily so that `--help` is instant, and delegate."""

import click

from explorer import __version__
from explorer.cli import (
    auditing,
    comparing,
    learning,
    planning,
    reading,
    rechecking,
    reporting,
    reviewing,
    serving,
    starting,
)
from explorer.cli.group import Commands


@click.group(
    cls=Commands,
    default="audit",
    default_if_no_args=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__, prog_name="explorer")
def main() -> None:
    """Find bugs in a live REST API, and turn the confirmed ones into pytest tests.

    \b
    explorer demo                     try it on a bundled API, with no key
    explorer http://127.0.0.1:8000    audit your own; `explorer audit --help` has the options
    """


for _module in (auditing, serving, comparing, starting, learning, planning, reviewing, reading, rechecking, reporting):
    for _command in _module.COMMANDS:
        main.add_command(_command)
