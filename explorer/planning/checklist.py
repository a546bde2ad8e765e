"""Reading a Markdown checklist, however people write one: lists, task boxes, tables or plain lines."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from explorer.core.errors import InputError
from explorer.core.files import read_text
from explorer.records.model import Item, item_key

MAX_ITEMS = 5000

_FRONT_MATTER = re.compile(r"\A---\n(?:[\w-]+:.*\n|[ \t].*\n)+---\n")
# Markers that word processors and people use, and Markdown does not know.
_MARKER = re.compile(
    r"^( *)(?:[•◦▪▫‣⁃●○■□·–—→✓✔☐☑☒\uf0b7\uf0a7] *"  # noqa: RUF001
    r"|\(?[a-z]\) +|\(\d+\) +|\d+(?:\.\d+)+\.? +|\d\d? ?[-:] +|-(?=[A-Z\[]))",
    re.MULTILINE,
)
_NUMBERED = re.compile(r"^( *)\d+[.)] ?(?=[^\d\s])", re.MULTILINE)
# Markdown would read a label between two lists as the end of the item above it.
_LABEL = re.compile(r"^[^\W\d].*: *\n(?= *[-*+] )", re.MULTILINE)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_TASK_BOX = re.compile(r"^(\[[ xX✓-]?\]|[☐☑☒])\s*")
_LISTS = ("bullet_list", "ordered_list")


def read_checklist(path: Path) -> list[Item]:
    items = parse_checklist(read_text(path, "checklist"))
    if not items:
        raise InputError(f"The checklist {path} has no items. Write one thing to test on each line.")
    if len(items) > MAX_ITEMS:
        raise InputError(f"The checklist {path} has over {MAX_ITEMS:,} items. Split it.")
    return items


def parse_checklist(text: str) -> list[Item]:
    """Headings, the prose under them, and nested notes are the context of an item, not items themselves."""
    blocks = SyntaxTreeNode(MarkdownIt("commonmark").enable("table").parse(_tidied(text))).children
    outline = _Outline(lines_are_items=not any(block.type in (*_LISTS, "table") for block in blocks))
    for block in blocks:
        outline.read(block)
    return list(outline.items.values())


def _tidied(text: str) -> str:
    text = _COLOUR_CODE.sub("", text)
    text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\u200b", "").expandtabs(4)
    text = _NUMBERED.sub(r"\1- ", _MARKER.sub(r"\1- ", _FRONT_MATTER.sub("", text)))
    text = _LABEL.sub(r"\n\g<0>", textwrap.dedent(text))
    markers = re.findall(r"^( *)(?:[-*+]|\d+[.)]) ", text, re.MULTILINE)
    indent = min(map(len, markers), default=0)  # a list that is indented as a whole is not a code block
    return re.sub(rf"^ {{{indent}}}", "", text, flags=re.MULTILINE)


@dataclass
class _Outline:
    lines_are_items: bool
    items: dict[str, Item] = field(default_factory=dict)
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
        elif self.lines_are_items and block.type == "paragraph":
            for line in block.children[0].content.splitlines():
                self.add(line, [])
        elif prose := _text(block):
            level = self.context[-1][0] if self.context else 0
            if self.context and self.context[-1][1].endswith(":") and prose.endswith(":") and self.after_list:
                level = self.context.pop()[0]  # one label ends the one before
            self.context.append((level, prose))
        self.after_list = block.type in _LISTS

    def read_table(self, table: SyntaxTreeNode) -> None:
        header, *rows = ([_text(cell) for cell in row.children] for part in table.children for row in part.children)
        main = max(range(len(header)), key=lambda column: sum(len(row[column]) for row in rows))
        for row in rows:
            others = (pair for column, pair in enumerate(zip(header, row, strict=True)) if column != main)
            self.add(row[main], [f"{name}: {cell}" for name, cell in others if re.search(r"[^\W\dxX]", cell)])

    def add(self, text: str, notes: list[str]) -> None:
        if text := _TASK_BOX.sub("", " ".join(text.split())):
            headings = [words for _, words in self.context]
            # A title may come and go; what the item means rests on the sections below it.
            key = item_key(text, notes, [words for level, words in self.context if level > 1])
            item = Item(key=key, number=len(self.items) + 1, text=text, headings=headings, notes=notes)
            self.items.setdefault(key, item)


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
