"""The commands that decide on findings and export them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from explorer.cli import options
from explorer.cli.output import print_json, say

if TYPE_CHECKING:
    from explorer.core.records import Finding
    from explorer.export.suite import Saved
    from explorer.session.review import Review


@click.command()
@options.json_option
@options.session_option
def findings(as_json: bool, session: str | None) -> None:
    """List the findings of the latest session."""
    from explorer.console import finding_line

    found = options.open_review(session).findings()
    if as_json:
        print_json([finding.summary() for finding in found])
    else:
        say("\n".join(map(finding_line, found)) or "No findings.")


@click.command()
@click.argument("finding_id", metavar="ID")
@click.option("--test", is_flag=True, help="Print its regression test instead.")
def show(finding_id: str, test: bool) -> None:
    """Show the evidence for a finding."""
    from explorer.core.evidence import evidence_text

    [(review, finding)] = _named(finding_id)
    say(review.test_source(finding) if test else evidence_text(finding))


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
        chosen = [(review, finding) for finding in review.findings() if finding.status == "open"]
    else:
        chosen = _named(*finding_ids)
    for review, finding in chosen:
        say(f"{finding.id} confirmed: {_saved_text(review.confirm(finding))}")
    if not chosen:
        say("No finding is open.")


@click.command()
@click.argument("finding_ids", metavar="ID...", nargs=-1, required=True)
@click.option("--reason", required=True, help="intended, bad test, duplicate, environment, won't fix, or your words.")
def reject(finding_ids: tuple[str, ...], reason: str) -> None:
    """Reject findings as not being bugs."""
    if not reason.strip():
        raise click.UsageError("--reason cannot be empty.")
    for review, finding in _named(*finding_ids):
        review.reject(finding, reason.strip())
        say(f"{finding.id} rejected: {reason}")


@click.command()
@click.argument("folder", metavar="[DIR]", type=options.FILE, required=False)
@click.option("--xfail", is_flag=True, help="Mark the bugs as strict expected failures.")
@click.option("--passing", is_flag=True, help="Also write the scenarios that held, as a full suite.")
@options.session_option
def export(folder: Path | None, xfail: bool, passing: bool, session: str | None) -> None:
    """Write the confirmed findings as pytest tests, to tests/regression by default."""
    saved = options.open_review(session).export(folder, xfail=xfail, passing=passing)
    say("\n".join(map(_saved_text, saved)) or "No finding is confirmed yet. See `explorer confirm --help`.")


def _named(*ids: str) -> list[tuple[Review, Finding]]:
    """Each finding with its own session. All are looked up first, so that a wrong id changes nothing."""
    from explorer.session.review import Review

    store = options.open_review().journal.store
    return [(Review.open(store, str(finding.session)), finding) for finding in map(store.finding, ids)]


def _saved_text(saved: Saved) -> str:
    return f"{saved.path}{' (edited, so left as it is)' if saved.state == 'kept' else ''}"


COMMANDS = (findings, show, confirm, reject, export)
