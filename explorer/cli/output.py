"""Printing. Whatever an API or a model wrote reaches the terminal as plain text."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from explorer.export.suite import Saved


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


def saved_text(saved: Saved) -> str:
    return f"{saved.path}{' (edited, so left as it is)' if saved.state == 'kept' else ''}"
