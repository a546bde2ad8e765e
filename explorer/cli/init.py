"""The command that sets up a folder for auditing an API."""

from __future__ import annotations

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from explorer.cli import options
from explorer.cli.output import say, warn

if TYPE_CHECKING:
    from explorer.onboarding.logins import Login
    from explorer.spec.model import Description


@click.command()
@options.url_argument
@options.spec_option
@options.environment_option
@options.config_option
@options.insecure_option
def init(url: str | None, spec: str | None, config_file: Path | None, **flags: Any) -> None:
    """Write a commented config for the API at URL, and try each actor's login and the model.

    An existing config is left as it is, and its logins and models are tried. Exits 2 if one fails.
    """
    import asyncio

    from explorer.config.file import DEFAULT_FILE, load
    from explorer.onboarding.logins import try_logins
    from explorer.onboarding.models import try_models

    path = config_file or DEFAULT_FILE
    arguments = ["--config", str(path)] if config_file else []
    description = None
    if path.exists():
        say(f"{path} exists, and is left as it is.")
        arguments += [*(["--spec", spec] if spec else []), *([url] if url else [])]
    else:
        description, url = _write(path, url, spec, {key: value for key, value in flags.items() if value}), None
    config = load(path, {"url": url, "spec": spec, **flags})
    if not config.url:
        raise click.UsageError(f"{path} has no `url`. Add one, or give it: `explorer init URL`.")
    logins = asyncio.run(try_logins(config, description, warn))
    models = asyncio.run(try_models(config))
    _report(logins, models, path, arguments)
    sys.exit(2 if any(login.outcome == "failed" for login in [*logins, *models]) else 0)


def _write(path: Path, url: str | None, spec: str | None, more: dict[str, Any]) -> Description:
    import asyncio

    from explorer.core.errors import InputError
    from explorer.core.text import counted
    from explorer.onboarding.starter import risky, write_starter

    if not url:
        raise InputError("Which API? Give its URL, as in `explorer init http://127.0.0.1:8000`.")
    description = asyncio.run(write_starter(path, url, spec, more))
    say(f"Wrote {path} for {counted(len(description.operations), 'operation')}.")
    if not description.operations:
        warn(f"No description of the API was found. Set `spec` in {path}.")
    if risks := risky(description):
        say(f"It suggests {counted(len(risks), 'operation')} for `exclude`. Look at that before the first audit.")
    return description


def _report(logins: list[Login], models: list[Login], path: Path, arguments: list[str]) -> None:
    _list(logins)
    if not logins:
        say(f"{path} has no actors, so only anonymous requests will be sent.")
    outcomes = {login.outcome for login in logins}
    if "failed" in outcomes:
        say(f"Correct the credentials, or the actor in {path}.")
    if "unset" in outcomes:
        say(f"Export those variables, or delete from {path} the actors that you have no account for.")
    say("Models:" if models else "No model is set, so only the probes will run.")
    _list(models)
    has_faults = any(login.outcome in ("failed", "unset") for login in [*logins, *models])
    if has_faults:
        say(f"Next: {shlex.join(['explorer', 'init', *arguments])}  # again, to try the logins")
    else:
        say(f"Next: {shlex.join(['explorer', *arguments])}")


def _list(logins: list[Login]) -> None:
    width = max((len(login.actor) for login in logins), default=0)
    for login in logins:
        exports = "export " + " ".join(f"{name}=..." for name in login.detail.split())
        say(f"  {login.actor:{width}}  {exports if login.outcome == 'unset' else f'{login.outcome}: {login.detail}'}")
