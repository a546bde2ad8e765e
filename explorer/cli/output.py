"""Printing. Whatever an API or a model wrote reaches the terminal as plain text."""

import json

import click


def say(text: str) -> None:
    from explorer.core.text import printable

    click.echo(printable(text).rstrip(" "))


def tell(text: str) -> None:
    """Progress, which goes to stderr."""
    from explorer.core.text import printable

    click.echo(printable(text), err=True)


def warn(text: str) -> None:
    tell(f"Warning: {text}")


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=str))
