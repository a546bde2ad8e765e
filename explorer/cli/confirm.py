"""`explorer confirm`."""

from __future__ import annotations

import click

from explorer.cli import options
from explorer.cli.output import saved_text, say


@click.command()
@click.argument("finding_ids", metavar="ID...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every finding of the session that is still open.")
@options.session_option
def confirm(finding_ids: tuple[str, ...], everything: bool, session: str | None) -> None:
    """Confirm findings as bugs, and save their tests."""
    if everything == bool(finding_ids):
        raise click.UsageError("Name the findings, as in `explorer confirm F-1 F-2`, or give --all.")
    if everything:
        review = options.open_review(session)
        batches = [(review, [finding for finding in review.findings() if finding.status == "open"])]
    else:
        batches = [(review, [finding]) for review, finding in options.open_findings(*finding_ids)]
    for review, findings in batches:
        for finding, saved in zip(findings, review.confirm(*findings), strict=True):
            say(f"{finding.id} confirmed: {saved_text(saved)}")
        if not findings:
            say("No finding is open.")
