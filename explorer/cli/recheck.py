"""The command that runs saved scenarios again, and what `--changed` does before an audit."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from explorer.cli import options
from explorer.cli.output import print_json, say, tell, warn

if TYPE_CHECKING:
    from explorer.config.settings import Config
    from explorer.recheck.rechecking import Recheck
    from explorer.recheck.states import Rechecked
    from explorer.spec.drift import Change
    from explorer.store.store import Store

MAX_NAMED = 12


@click.command()
@click.argument(
    "folder", metavar="[DIR]", type=click.Path(exists=True, file_okay=False, path_type=Path), required=False
)
@options.json_option
@options.config_option
@options.insecure_option
@click.option(
    "--url", envvar="EXPLORER_BASE_URL", metavar="URL", help="[default: $EXPLORER_BASE_URL, else the config's]"
)
@options.spec_option
@options.writes_option
@click.option("--repair", is_flag=True, help="Mend the set-up of stale tests, and ask before saving each.")
@click.option("--yes", is_flag=True, help="Save proven repairs without asking.")
@click.option("--model", metavar="ID|none", help="The model for repairs that cannot be learnt.")
@options.model_url_option
def recheck(folder: Path | None, as_json: bool, url: str | None, repair: bool, yes: bool, **settings: Any) -> None:
    """Run the confirmed findings and kept scenarios again, with no model.

    They come from the stored sessions and from DIR, by default tests/regression. Exits 1 if any is failing or
    regressed.
    """
    import asyncio
    from contextlib import closing

    from explorer.core.errors import InputError
    from explorer.export.scenario_files import SUFFIX
    from explorer.export.suite import TESTS_FOLDER
    from explorer.recheck.rechecking import rechecking
    from explorer.recheck.states import remember
    from explorer.store.store import DEFAULT_PATH, Store

    if yes and not repair:
        raise click.UsageError("--yes goes with --repair.")
    tests = folder or TESTS_FOLDER
    if not DEFAULT_PATH.exists() and not any(tests.glob(f"*{SUFFIX}")):
        raise InputError(f"There is no audit here, and no scenario file in {tests}. Name the folder of the tests.")

    async def run(store: Store) -> list[Rechecked]:
        async with rechecking(_config(url, settings, store), store, tests, warn) as session:
            if not session:
                tell("Nothing to recheck: no finding is confirmed, and no scenario is kept.")
                return []
            results = await session.run()
            _show_drift(session.changes, results, tell if as_json else say)
            if repair:
                results = await _repair(session, results, yes)
            remember(results)
            return results

    with closing(Store()) as store:
        results = asyncio.run(run(store))
    if as_json:
        print_json([result.summary() for result in results])
    elif results:
        _show(results, suggest_repair=not repair)
    sys.exit(any(result.state in ("failing", "regressed") for result in results))


def changed_operations(config: Config) -> list[str]:
    """The operations that `--changed` is to audit. It says what it found."""
    import asyncio
    from contextlib import closing

    from explorer.core.errors import InputError
    from explorer.recheck.rechecking import changes_since_audit
    from explorer.store.store import Store

    if not config.url:
        raise InputError("Which API? Give its URL, as in `explorer http://127.0.0.1:8000 --changed`.")
    with closing(Store()) as store:
        changes = asyncio.run(changes_since_audit(config, store))
    _show_drift(changes, [], tell)
    keys = list(dict.fromkeys(change.operation for change in changes if change.field or change.kind == "added"))
    if not keys:
        say("No operation was added or changed, so there is nothing to audit.")
    return keys


def _config(url: str | None, settings: dict[str, Any], store: Store) -> Config:
    from explorer.cli.running import with_consent
    from explorer.config.addresses import base_url
    from explorer.core.errors import InputError
    from explorer.recheck.rechecking import config_for

    try:
        url = base_url(url) if url else None
    except ValueError as error:
        raise InputError(f"--url or EXPLORER_BASE_URL: {error}.") from None
    try:
        today = options.load_config(**settings)  # with its own URL, so that a `spec` under it can move along
    except InputError:
        today = options.load_config(**settings, url=url)  # its own may name a variable that is not set
    return with_consent(config_for(today, url, store.sessions()), store)


async def _repair(session: Recheck, results: Sequence[Rechecked], yes: bool) -> list[Rechecked]:
    """The results, with that of its proof in place of each stale one that was mended."""
    repairer, after = session.repairer(), list(results)
    for index, result in ((index, result) for index, result in enumerate(results) if result.state == "stale"):
        file = result.case.file
        if isinstance(repair := await repairer.repair(result), str):
            tell(f"{file.id} stays stale: {repair.rstrip('.')}.")
            continue
        tell(f"\n{file.id} {file.title}\n{repair.diff()}\nWith this it runs again, and is {_word(repair.proof)}.")
        if yes or _approves():
            test, after[index] = session.apply(repair), repair.proof
            if test and test.state == "kept":
                warn(f"{test.path} has been edited, so it was left as it is. Make the same change there.")
    return after


def _approves() -> bool:
    try:
        return click.confirm("Save this repair?", err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        tell("\nNot saved, as nobody answered. --yes saves without asking.")
        return False


def _show_drift(changes: Sequence[Change], results: Sequence[Rechecked], show: Callable[[str], None]) -> None:
    if changes:
        show("The description has changed:")
    for change in changes:
        ids = [result.case.file.id for result in results if change in result.changes]
        more = f" and {len(ids) - MAX_NAMED} more" * (len(ids) > MAX_NAMED)
        show(f"  {change}" + f": touches {', '.join(ids[:MAX_NAMED])}{more}" * bool(ids))


def _show(results: Sequence[Rechecked], *, suggest_repair: bool) -> None:
    from explorer.core.text import one_line

    width = max(len(result.case.file.id) for result in results)
    for result in results:
        rate = f" (passes {result.pass_rate:.0%} of recent runs)" if result.state == "flaky" else ""
        say(f"{result.case.file.id:<{width}}  {_word(result):<9}  {one_line(result.case.file.title)}{rate}")
        if result.trial.reason:
            say(f"{'':<{width + 13}}{one_line(result.trial.reason, 300)}")
    counts = Counter(map(_word, results))
    advice = " `explorer recheck --repair` mends set-up." * (suggest_repair and "stale" in counts)
    say(", ".join(f"{count} {word}" for word, count in counts.most_common()) + f".{advice}")


def _word(result: Rechecked) -> str:
    """A scenario that was never broken reads better as holding."""
    return "holding" if result.state == "fixed" and result.case.has_held else result.state
