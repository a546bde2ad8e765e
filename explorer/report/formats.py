"""The formats that a report can take."""

from collections.abc import Callable

from explorer.report.contents import Report
from explorer.report.document import render_json
from explorer.report.junit import render_junit
from explorer.report.markdown import render_markdown
from explorer.report.page import render_html

RENDERERS: dict[str, Callable[[Report], str]] = {
    "html": render_html,
    "markdown": render_markdown,
    "junit": render_junit,
    "json": render_json,
}
