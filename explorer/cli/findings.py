"""`explorer findings`."""

from __future__ import annotations

import click

from explorer.cli import options
from explorer.cli.output import print_json, say


@click.command()
@options.json_option
@options.session_option
@options.all_option
def findings(as_json: bool, session: str | None, of_all: bool) -> None:
    """List the findings of the latest session, or with --all every bug and what has become of it."""
    from explorer.console import bugs_text, findings_text

    review = options.open_review(session, of_all=of_all)
    if as_json and of_all:
        print_json([bug.summary() for bug in review.bugs.all])
    elif as_json:
        print_json([review.summary_of(finding) for finding in review.findings()])
    else:
        say(bugs_text(review) if of_all else findings_text(review) or "No findings.")
