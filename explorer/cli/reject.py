"""`explorer reject`."""

from __future__ import annotations

import click

from explorer.cli import options
from explorer.cli.output import say


@click.command()
@click.argument("finding_ids", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", required=True, help="intended, bad test, duplicate, environment, won't fix, or your words.")
def reject(finding_ids: tuple[str, ...], reason: str) -> None:
    """Reject findings as not being bugs."""
    if not reason.strip():
        raise click.UsageError("--reason cannot be empty.")
    for review, finding in options.open_findings(*finding_ids):
        review.reject(finding, reason.strip())
        say(f"{finding.id} rejected: {reason}")
