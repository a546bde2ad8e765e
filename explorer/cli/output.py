"""Printing. Whatever an API or a model wrote reaches the terminal as plain text."""

import json

import click


def say(text: str) -> None:
    from explorer.core.text import printable

    click.echo(printable(text).rstrip(" "))


def warn(text: str) -> None:
    from explorer.core.text import printable

    click.echo(f"Warning: {printable(text)}", err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=str))
