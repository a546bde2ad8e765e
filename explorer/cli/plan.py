"""The command that drafts a test plan."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from explorer.cli import options
from explorer.cli.output import tell, warn

if TYPE_CHECKING:
    from explorer.planning.plan import Plan
    from explorer.records.events import Event
    from explorer.records.model import Spent

STDOUT = Path("-")


@click.command()
@options.url_argument
@click.option("-o", "--output", metavar="FILE", type=options.FILE, default=STDOUT, help="[default: stdout]")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@options.api_options
@options.model_options
def plan(output: Path, force: bool, **settings: Any) -> None:
    """Draft a test plan, as a checklist to edit and run with --checklist.

    It only reads the description, so with --spec FILE the API need not be up.
    """
    import asyncio
    from contextlib import closing

    from explorer.core.errors import InputError
    from explorer.planning.drafting import make_plan
    from explorer.store.store import Store

    if output != STDOUT and os.path.lexists(output) and not force:
        raise InputError(f"{output} exists already. Choose another file, or replace it with --force.")
    config = options.load_config(**settings)
    with closing(Store()) as store:
        drafted, spent = asyncio.run(make_plan(config, store, "" if output == STDOUT else output.name, _show))
    for shortfall in drafted.shortfalls:
        warn(shortfall)
    tell(_summary(drafted, spent))
    _write(drafted.markdown().encode(), output, force)


def _show(event: Event) -> None:
    from explorer.records.events import Notice, Phase
    from explorer.records.model import Turn

    match event:
        case Phase():
            tell(f"{event.name}.")
        case Turn():
            tell(f"Turn {event.number}: {event.usage.total:,} tokens.")
        case Notice():
            warn(event.text)


def _summary(drafted: Plan, spent: Spent) -> str:
    from explorer.core.text import counted

    items = f"{counted(len(drafted.intents), 'item')} for a model to test, and {len(drafted.probes):,} for the probes."
    cost = "at an unknown price" if spent.cost is None else f"${spent.cost:.2f}"
    return f"{items} {counted(spent.turns, 'turn')}, {spent.usage.total:,} tokens, {cost}." if spent.turns else items


def _write(content: bytes, output: Path, force: bool) -> None:
    from explorer.core.errors import InputError

    if output == STDOUT:
        click.echo(content, nl=False)
        tell("Save it with `-o plan.md`, edit it, then run `explorer --checklist plan.md`.")
        return
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.open("wb" if force else "xb") as file:
            file.write(content)
    except OSError as error:
        click.echo(content, nl=False)  # it may have been paid for
        raise InputError(f"Cannot write {output}: {error.strerror}. The plan went to stdout instead.") from None
    tell(f"Wrote {output}. Edit it, then run `explorer --checklist {shlex.quote(str(output))}`.")
