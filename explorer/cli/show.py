"""`explorer show`."""

from __future__ import annotations

import click

from explorer.cli import options
from explorer.cli.output import say


@click.command()
@click.argument("finding_id", metavar="ID")
@click.option("--test", is_flag=True, help="Print its regression test instead.")
def show(finding_id: str, test: bool) -> None:
    """Show the evidence for a finding."""
    from explorer.report.bugs import bug_facts
    from explorer.report.evidence import evidence_text

    [(review, finding)] = options.open_findings(finding_id)
    say(review.test_source(finding) if test else evidence_text(finding, bug_facts(review, finding)))
