"""The command line: parse, import lazily so that `--help` is instant, and delegate."""

import click

from explorer import __version__
from explorer.cli.audit import audit
from explorer.cli.cleanup import cleanup
from explorer.cli.compare import compare
from explorer.cli.confirm import confirm
from explorer.cli.coverage import coverage
from explorer.cli.demo import demo
from explorer.cli.export import export
from explorer.cli.findings import findings
from explorer.cli.group import Commands
from explorer.cli.init import init
from explorer.cli.learn import learn
from explorer.cli.map import map_
from explorer.cli.mcp import mcp
from explorer.cli.merge import merge
from explorer.cli.open import open_
from explorer.cli.operations import operations
from explorer.cli.plan import plan
from explorer.cli.recheck import recheck
from explorer.cli.reject import reject
from explorer.cli.report import report
from explorer.cli.resume import resume
from explorer.cli.run import run
from explorer.cli.sessions import sessions
from explorer.cli.show import show

COMMANDS = (
    audit,
    cleanup,
    compare,
    confirm,
    coverage,
    demo,
    export,
    findings,
    init,
    learn,
    map_,
    mcp,
    merge,
    open_,
    operations,
    plan,
    recheck,
    reject,
    report,
    resume,
    run,
    sessions,
    show,
)


@click.group(
    commands=COMMANDS,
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
