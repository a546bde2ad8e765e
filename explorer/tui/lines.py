"""The building blocks of a page: lines that wrap under their own indent."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from textual.content import Content, Span

from explorer.report.bodies import BodyLine
from explorer.tui import styles
from explorer.tui.styles import MUTED, cell, plain

LABEL_COLUMNS = 10
MIN_TEXT_COLUMNS = 10

_JSON_TOKEN = re.compile(r'(?P<key>"(?:[^"\\]|\\.)*"(?=:))|(?P<string>"(?:[^"\\]|\\.)*"?)|(?P<constant>[\w.+-]+)')
_JSON_STYLES = {"key": styles.ACCENT, "string": styles.GOOD, "constant": styles.CODE}


@dataclass(frozen=True)
class Line:
    text: Content = field(default_factory=Content)
    margin: Content = field(default_factory=Content)

    def wrapped(self, width: int) -> Iterator[Content]:
        indent = self.margin.cell_length
        room = max(width - indent, MIN_TEXT_COLUMNS)
        fits = self.text.cell_length <= room and "\n" not in self.text.plain
        for index, part in enumerate([self.text] if fits else self.text.wrap(room)):
            yield part.pad_left(indent) if index else self.margin + part


BLANK = Line()


def paragraph(text: str, style: str = "") -> Line:
    return Line(plain(text, style))


def labelled(label: str, text: str, style: str = "") -> Line:
    return Line(plain(text, style), cell(label, LABEL_COLUMNS, MUTED))


def section(title: str) -> list[Line]:
    return [BLANK, paragraph(title, "bold")]


def body(lines: Iterable[BodyLine]) -> Iterator[Line]:
    for line in lines:
        text = line.text.lstrip(" ")
        indent = " " * min(len(line.text) - len(text), 40)
        content = _highlighted(text) if line.is_json else Content(text)
        if line.marked:
            yield Line(content.stylize(styles.MARKED), Content.styled(f"▶ {indent}", styles.BAD))
        else:
            yield Line(content, Content(f"  {indent}"))


def _highlighted(json: str) -> Content:
    tokens = _JSON_TOKEN.finditer(json)
    return Content(json, [Span(*token.span(), _JSON_STYLES[str(token.lastgroup)]) for token in tokens])
