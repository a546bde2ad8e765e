"""The HTML report: one page, whose policy allows its own style sheet and nothing else."""

from __future__ import annotations

import base64
import hashlib
import re
from collections import Counter
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from explorer import __version__
from explorer.core.text import counted, printable
from explorer.report.bugs import history_text
from explorer.report.contents import Report
from explorer.report.evidence import cost_text


def render_html(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader("explorer.report"),
        autoescape=True,
        finalize=_printable,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(
        counted=counted, cost=cost_text, duration=_duration, history=history_text, prose=_prose, thousands="{:,}".format
    )
    style = (files("explorer.report") / "templates/report.css").read_text(encoding="utf-8")
    return environment.get_template("report.html").render(
        report=report,
        session=report.session,
        kinds=_kinds(report),
        version=__version__,
        style=Markup(style),
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )


def _printable(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _prose(text: str) -> Markup:
    """Escaped text, with the names that it quotes in backticks set as code."""
    parts = enumerate(re.split("`([^`]+)`", printable(text)))
    return Markup().join(Markup("<code>{}</code>").format(part) if index % 2 else part for index, part in parts)


def _kinds(report: Report) -> list[str]:
    """The kinds of check that ran, starting with those that reached the most operations."""
    spread = Counter(kind for row in report.coverage.operations for kind in row.checks)
    return sorted(spread, key=lambda kind: (-spread[kind], kind))


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s").replace(" ", "\N{NO-BREAK SPACE}")
