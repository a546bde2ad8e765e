"""Putting a person's request for one operation into explorer-map.yaml, and leaving the rest as they wrote it."""

from __future__ import annotations

import json
import textwrap
from typing import Any

import yaml
from pydantic import ValidationError

from explorer.apimap.document import OperationEntry
from explorer.apimap.overlay import FILE, Overlay
from explorer.core.errors import InputError
from explorer.core.files import write_text
from explorer.core.stamps import is_unedited, stamped
from explorer.core.text import problems
from explorer.core.yaml_text import as_yaml, nodes_of, parse_yaml

SECTION = "operations"


def save_request(operation: str, written: str) -> None:
    entry = parse_yaml(written, "the request")
    try:
        OperationEntry.model_validate(entry)
    except ValidationError as error:
        raise InputError(problems(error, OperationEntry.written_keys())) from None
    text = Overlay.read().text
    wanted = parse_yaml(text, str(FILE)) or {}
    if not isinstance(entries := wanted.get(SECTION) or {}, dict):
        raise InputError(f"`{SECTION}` in {FILE} must be a table. Mend that first.")
    wanted[SECTION] = entries | {operation: entry}
    if not text.strip() or is_unedited(text):
        write_text(FILE, stamped(as_yaml(wanted), "map"), "map")
    elif _says(changed := _with_entry(text, operation, entry), wanted):
        write_text(FILE, changed, "map")
    else:
        raise InputError(f"{FILE} is laid out in a way that explorer cannot add to. Paste the request there.")


def _with_entry(text: str, operation: str, entry: dict[str, Any]) -> str:
    """An earlier entry is turned into comments, so that nothing is lost."""
    lines, block = text.rstrip("\n").split("\n"), f"{json.dumps(operation)}:\n{textwrap.indent(as_yaml(entry), '  ')}"
    sections = [pair for node in nodes_of(text) if isinstance(node, yaml.MappingNode) for pair in node.value]
    for name, table in (pair for pair in sections if pair[0].value == SECTION):
        pairs = table.value if isinstance(table, yaml.MappingNode) else []
        for key, value in (pair for pair in pairs if pair[0].value == operation):
            is_block = isinstance(value, yaml.MappingNode) and not value.flow_style
            start, end = key.start_mark.line, value.end_mark.line + (not is_block)
            lines[start:end] = [f"# {line}" for line in lines[start:end]]
        indent = " " * (pairs[0][0].start_mark.column if pairs else 2)
        lines.insert(name.start_mark.line + 1, textwrap.indent(block, indent).rstrip("\n"))
        return "\n".join([*lines, ""])
    return "\n".join([*lines, f"{SECTION}:", textwrap.indent(block, "  ")])


def _says(text: str, wanted: dict[str, Any]) -> bool:
    try:
        return bool(parse_yaml(text, str(FILE)) == wanted)
    except InputError:
        return False
