"""Options that several commands share."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from explorer.config.settings import Config
    from explorer.records.model import Finding
    from explorer.session.review import Review
    from explorer.store.store import Store

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = click.Path(path_type=Path)
POSITIVE = click.FloatRange(min=0, min_open=True)


def _all_of(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


def _not_a_mistyped_command(ctx: click.Context, _: click.Parameter, url: str | None) -> str | None:
    group = ctx.find_root().command
    if url and url.isalpha() and isinstance(group, click.Group):
        for close in difflib.get_close_matches(url, group.commands, n=1, cutoff=0.7):
            raise click.UsageError(f"There is no command `{url}`. Did you mean `{close}`?")
    return url


url_argument = click.argument("url", required=False, callback=_not_a_mistyped_command)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
session_option = click.option("--session", metavar="ID", help="An earlier session, instead of the latest.")
all_option = click.option("--all", "of_all", is_flag=True, help="Every bug of this API over all sessions, once each.")
config_option = click.option("--config", "config_file", type=FILE, help="The config file.  [default: explorer.toml]")
spec_option = click.option("--spec", metavar="PATH|URL", help="The API's description.  [default: looked for]")
writes_option = click.option(
    "--writes", type=click.Choice(["none", "own", "any"]), help="[default: own on loopback, else none]"
)
environment_option = click.option("--environment", metavar="FILE", help="A Postman environment, for a collection.")
insecure_option = click.option("--insecure", is_flag=True, default=None, help="Accept any TLS certificate of the API.")
headless_option = click.option("--headless", is_flag=True, help="Print plain lines instead of opening the UI.")
docs_option = click.option(
    "--docs", metavar="PATH", multiple=True, help="Markdown, text or tests that say how the API behaves."
)

api_options = _all_of(
    spec_option,
    environment_option,
    config_option,
    insecure_option,
    click.option(
        "--include", metavar="PATTERN", multiple=True, help="Send only to these, like '* /books*' or tag:pets."
    ),
    click.option("--exclude", metavar="PATTERN", multiple=True, help="Never send to these, like 'POST /batch'."),
    click.option("-H", "--header", "header_lines", metavar="'NAME: VALUE'", multiple=True, help="Add a header."),
)
model_url_option = click.option("--model-url", metavar="URL", help="Another Messages API endpoint. It needs no key.")
model_options = _all_of(
    click.option("--model", metavar="ID|none", help="The model.  [default: claude-sonnet-5-6, given a key]"),
    model_url_option,
    docs_option,
    click.option("--turns", type=click.IntRange(min=0), metavar="N", help="Most model calls.  [default: 45]"),
    click.option("--max-cost", type=POSITIVE, metavar="USD", help="Make no model call once this is spent."),
)
limit_options = _all_of(
    writes_option,
    click.option(
        "--allow", metavar="PATTERN", multiple=True, help="Send this write although it names nothing of ours."
    ),
    click.option("--min-reached", type=click.FloatRange(0, 100), metavar="PERCENT", help="Exit 3 below this reach."),
    click.option("--max-requests", type=click.IntRange(min=1), metavar="N", help="Stop after so many requests."),
    click.option("--max-time", type=POSITIVE, metavar="S", help="Stop after so many seconds."),
    click.option(
        "--max-leftovers",
        type=click.IntRange(min=1),
        metavar="N",
        help="Stop using a creation once so many of its records could not be removed.",
    ),
    click.option("--rate", type=POSITIVE, metavar="N", help="Most requests a second."),
    click.option("--workers", type=click.IntRange(1, 64), metavar="N", help="Scenarios run side by side."),
)
fail_on_option = click.option(
    "--fail-on", type=click.Choice(["any", "new"]), help="Which findings exit 1.  [default: any]"
)
run_options = _all_of(
    click.option(
        "--checklist", type=FILE, help="Test a Markdown, CSV, xlsx or Gherkin checklist instead of exploring."
    ),
    headless_option,
    click.option("--no-probes", is_flag=True, help="Skip the programmed probes."),
    fail_on_option,
    click.option("--review-plan", is_flag=True, help="Wait for you to review a plan before the audit starts."),
    click.option("--approve-writes", is_flag=True, help="Show each model-written scenario before its first write."),
    limit_options,
)


def load_config(config_file: Path | None, header_lines: Sequence[str] = (), **flags: Any) -> Config:
    from explorer.config.file import load

    return load(config_file, flags, header_lines)


def open_review(session: str | None = None, *, of_all: bool = False) -> Review:
    """A stored session, open until the command ends. For all bugs, the decisions file is enough."""
    from explorer.session.review import Review

    store = _open_store(of_all=of_all)
    click.get_current_context().call_on_close(store.close)
    return Review.without_audit(store) if of_all and not store.sessions() else Review.open(store, session)


def _open_store(*, of_all: bool) -> Store:
    from explorer.store.decisions import Decisions
    from explorer.store.store import DEFAULT_PATH, Store

    is_clean_clone = of_all and not DEFAULT_PATH.exists() and Decisions().rulings()
    return Store(Path(":memory:")) if is_clean_clone else Store.existing()


def open_findings(*names: str) -> list[tuple[Review, Finding]]:
    """Each finding with its own session. All are looked up first, so that a wrong name changes nothing."""
    from explorer.core.errors import InputError
    from explorer.session.review import Review

    latest, findings = open_review(), []
    for name in names:
        if not name.upper().startswith("B-"):
            findings.append(latest.journal.store.finding(name))
        elif finding := latest.bug_named(name).finding:
            findings.append(finding)
        else:
            raise InputError(f"No audit in this folder has met {name}, so there is no evidence here. Run one.")
    return [(Review.open(latest.journal.store, str(finding.session)), finding) for finding in findings]
