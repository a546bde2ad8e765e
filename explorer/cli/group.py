"""The command group, which turns every expected fault into one message and exit code 2."""

import io
import sys
from typing import Any

import click
from click_default_group import DefaultGroup

from explorer.core.errors import ExplorerError


class Refusal(click.ClickException):
    exit_code = 2


class Commands(DefaultGroup):  # type: ignore[misc]
    def invoke(self, ctx: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):  # an API's text must not crash an ASCII-only terminal
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except ExplorerError as error:
            from explorer.core.text import printable

            raise Refusal(printable(str(error))) from None
