"""Reading a Markdown checklist, however people write one: lists, task boxes, tables or plain lines."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from dataclasses import dataclass, field
from functools import partial

import click
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from explorer.core.text import one_line
from explorer.planning.checklists.model import Checklist
from explorer.planning.checklists.tables import Case, Row, Table, add_sheet, cases_in, is_table, rows_in, table_in
from explorer.records.model import item_key

_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n|[ \t].*\n)+---\n")
# Markers that word processors and people use, and Markdown does not know.
_MARKER = re.compile(
    r"^( *)(?:[•◦▪▫‣⁃●○■□·–—→✓✔☐☑☒\uf0b7\uf0a7] *"  # noqa: RUF001
    r"|\(?[a-z]\) +|\(\d+\) +|\d+(?:\.\d+)+\.? +(?![a-z])|\d\d? ?[-:] +|-(?=[A-Z\[]))",
    re.MULTILINE,
)
_NUMBERED = re.compile(r"^( *)\d+[.)] ?(?=[^\d\s])", re.MULTILINE)
# Markdown would read a label between two lists as the end of the item above it.
_LABEL = re.compile(r"^[^\W\d].*: *\n(?= *[-*+] )", re.MULTILINE)
_TASK_BOX = re.compile(r"^(\[[ xX✓-]?\]|[☐☑☒])\s*")
_FENCE = re.compile(r"^(```+|~~~+) *(?P<language>\w*).*\n(?P<content>(?s:.*?))^\1 *$", re.MULTILINE)
_HTML = re.compile(r"<!--.*?-->|<[^<>]*>", re.DOTALL)
_PASTED = "<!-- pasted table -->"
_LISTS = ("bullet_list", "ordered_list")


def parse_markdown(text: str) -> Checklist:
    """Headings, the prose under them, and nested notes are the context of an item, not items themselves."""
    if is_table(rows := rows_in(text)) and not _FENCE.search(text):
        add_sheet(checklist := Checklist(), rows, [])
        return checklist
    pasted: list[list[Row]] = []
    text = _FENCE.sub(partial(_set_aside, pasted), text)
    blocks = SyntaxTreeNode(MarkdownIt("commonmark").enable("table").parse(tidied := _tidied(text))).children
    has_structure = bool(pasted) or any(block.type in (*_LISTS, "table") for block in blocks)
    outline = _Outline(tidied.split("\n"), pasted, lines_are_items=not has_structure)
    for block in blocks:
        outline.read(block)
    outline.checklist.left_out += [f"text with no item under it: {one_line(prose, 60)}" for prose in outline.unused]
    return outline.checklist


def _set_aside(pasted: list[list[Row]], fence: re.Match[str]) -> str:
    """A pasted table is read before tidying, which would take its numbers for list markers."""
    rows = rows_in(fence["content"])
    if not (rows and (fence["language"].lower() in ("csv", "tsv") or is_table(rows))):
        return fence[0]
    pasted.append(rows)
    return f"\n{_PASTED}\n"


def _tidied(text: str) -> str:
    text = click.unstyle(text)
    text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u200b", "").expandtabs(4)
    text = _NUMBERED.sub(r"\1- ", _MARKER.sub(r"\1- ", _FRONT_MATTER.sub("", text)))
    text = _LABEL.sub(r"\n\g<0>", textwrap.dedent(text))
    markers = re.findall(r"^( *)(?:[-*+]|\d+[.)]) ", text, re.MULTILINE)
    indent = min(map(len, markers), default=0)  # a list that is indented as a whole is not a code block
    return re.sub(rf"^ {{{indent}}}", "", text, flags=re.MULTILINE)


@dataclass
class _Outline:
    lines: list[str]
    pasted: list[list[Row]]
    lines_are_items: bool
    checklist: Checklist = field(default_factory=Checklist)
    unused: list[str] = field(default_factory=list)  # prose that no item has had as its context
    context: list[tuple[int, str]] = field(default_factory=list)  # headings, and prose at its heading's level
    after_list: bool = False

    def read(self, block: SyntaxTreeNode) -> None:
        if block.type == "heading":
            level = int(block.tag[1])
            self.context = [entry for entry in self.context if entry[0] < level] + [(level, _text(block))]
        elif block.type in _LISTS:
            for entry in block.children:
                first, *rest = entry.children or [entry]
                self.add(_text(first), [note for child in rest for note in _notes(child)])
        elif block.type == "table":
            self.read_table(block)
        elif block.type == "html_block":
            self.read_html(block.content)
        elif self.lines_are_items and block.type == "paragraph":
            for line in block.children[0].content.splitlines():
                self.add(line, [])
        elif prose := _text(block):
            self.read_prose(prose)
        self.after_list = block.type in _LISTS

    def read_html(self, html: str) -> None:
        if html.strip() == _PASTED and self.pasted:
            self.read_pasted(table_in(self.pasted.pop(0)))
        elif text := " ".join(_HTML.sub(" ", html).split()):
            self.checklist.left_out.append(f"text in HTML: {one_line(text, 60)}")

    def read_pasted(self, table: Table) -> None:
        self.checklist.left_out += table.left_out
        for case in cases_in(table):
            self.add(case.title, [*table.caption, *case.notes])

    def read_prose(self, prose: str) -> None:
        level = self.context[-1][0] if self.context else 0
        if self.context and self.context[-1][1].endswith(":") and prose.endswith(":") and self.after_list:
            level = self.context.pop()[0]  # one label ends the one before
        self.context.append((level, prose))
        self.unused.append(prose)

    def read_table(self, table: SyntaxTreeNode) -> None:
        nodes = [row for part in table.children for row in part.children]
        header, *rows = ([_text(cell) for cell in row.children] for row in nodes)
        for node, row in zip(nodes[1:], rows, strict=True):
            row += self._cells_beyond(node, len(header))
        for case in cases_in(Table(header, list(filter(any, rows)))):
            self.add(case.title, case.notes, _first_reading(header, rows, case))

    def _cells_beyond(self, row: SyntaxTreeNode, columns: int) -> list[str]:
        """Markdown drops those that the header has no column for."""
        line = self.lines[row.map[0]] if row.map else ""
        return [" ".join(cell.split()) for cell in re.split(r"(?<!\\)\|", line.strip().strip("|"))[columns:]]

    def add(self, text: str, notes: list[str], keyed_by: tuple[str, list[str]] | None = None) -> None:
        if text := _TASK_BOX.sub("", " ".join(text.split())):
            headings = [words for _, words in self.context]
            # A title may come and go; what the item means rests on the sections below it.
            key = item_key(*keyed_by or (text, notes), [words for level, words in self.context if level > 1])
            self.checklist.add(text, notes, headings, key)
            self.unused = [prose for prose in self.unused if prose not in headings]


def _first_reading(header: Row, rows: list[Row], case: Case) -> tuple[str, list[str]] | None:
    """The text and notes that the first release gave a row, if it lost nothing. Kept scenarios go by their key."""
    main = max(range(len(header)), key=lambda column: sum(len(row[column]) for row in rows))
    others = [pair for column, pair in enumerate(zip(header, case.row, strict=False)) if column != main]
    notes = [f"{name}: {cell}" for name, cell in others if re.search(r"[^\W\dxX]", cell)]
    return (_TASK_BOX.sub("", case.row[main]), notes) if len(notes) == len(case.notes) else None


def _notes(node: SyntaxTreeNode) -> list[str]:
    if node.type in (*_LISTS, "list_item", "blockquote"):
        return [note for child in node.children for note in _notes(child)]
    return [text] if (text := _TASK_BOX.sub("", _text(node))) else []


def _text(node: SyntaxTreeNode) -> str:
    """The words as they were written, since `*` and `<id>` mean something in a test plan."""
    if node.type in ("fence", "code_block"):
        return node.content.strip()
    source = " ".join(inner.content for inner in node.walk() if inner.type == "inline")
    return " ".join(re.sub(r"<!--.*?-->", "", source, flags=re.DOTALL).split())
