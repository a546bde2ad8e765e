"""`explorer merge`."""

from __future__ import annotations

import click

from explorer.cli import options
from explorer.cli.output import say


@click.command()
@click.argument("finding_id", metavar="ID")
@click.argument("into", metavar="[INTO]", required=False)
def merge(finding_id: str, into: str | None) -> None:
    """Merge a duplicate into another finding or bug, by default the one that it is listed as being like."""
    [(review, finding)] = options.open_findings(finding_id)
    bug = review.bug_named(into) if into else review.likely_original(finding)
    if not bug:
        raise click.UsageError(f"{finding.id} is like no other bug. Name one, as in `explorer merge {finding.id} F-1`.")
    review.merge(finding, bug)
    say(f"{finding.id} merged into {bug.name}: {bug.title}")
