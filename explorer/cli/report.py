"""The command that writes a session out as a report."""

from __future__ import annotations

from pathlib import Path

import click

from explorer.cli import options
from explorer.cli.output import tell

SUFFIXES = {"html": (".html", ".htm"), "markdown": (".md", ".markdown"), "junit": (".xml",), "json": (".json",)}
STDOUT = Path("-")


@click.command()
@click.option(
    "--format",
    "format_name",
    type=click.Choice(list(SUFFIXES), case_sensitive=False),
    help="[default: by the suffix of FILE; markdown on stdout]",
)
@click.option("-o", "--output", metavar="FILE", type=options.FILE, default=STDOUT, help="[default: stdout]")
@options.session_option
@options.all_option
def report(format_name: str | None, output: Path, session: str | None, of_all: bool) -> None:
    """Write a report of the latest session, to hand on or for CI."""
    from explorer.report.contents import gather
    from explorer.report.formats import RENDERERS

    render = RENDERERS[format_name or _format_of(output)]
    gathered = gather(options.open_review(session, of_all=of_all), of_all=of_all)
    content = render(gathered).encode()  # UTF-8 whatever the locale, as the files declare
    if output == STDOUT:
        click.echo(content, nl=False)
    else:
        _write(output, content)
        tell(f"Wrote {output} for {'all sessions' if of_all else gathered.session.id}: {gathered.headline.lower()}.")


def _format_of(output: Path) -> str:
    if output == STDOUT:
        return "markdown"
    for name, suffixes in SUFFIXES.items():
        if output.suffix.lower() in suffixes:
            return name
    raise click.UsageError("Which format? Give --format, or end the file's name in .html, .md, .xml or .json.")


def _write(output: Path, content: bytes) -> None:
    from explorer.core.errors import InputError

    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_bytes(content)
    except OSError as error:
        raise InputError(f"Cannot write the report to {output}: {error.strerror}. Choose another file.") from None
