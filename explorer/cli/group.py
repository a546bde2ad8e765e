"""The command group, which turns every expected fault into one message and exit code 2."""

from typing import Any

import click
from click_default_group import DefaultGroup

from explorer.core.errors import ExplorerError


class Refusal(click.ClickException):
    exit_code = 2


class Commands(DefaultGroup):  # type: ignore[misc]
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ExplorerError as error:
            from explorer.core.text import printable

            raise Refusal(printable(str(error))) from None
