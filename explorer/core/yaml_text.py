"""YAML that holds only what JSON could."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import yaml

from explorer.core.errors import InputError
from explorer.core.text import one_line


class _Loader(yaml.SafeLoader):
    """Dates stay text, as in JSON. Aliases are refused, since a few can stand for gigabytes."""

    yaml_constructors = yaml.SafeLoader.yaml_constructors | {
        "tag:yaml.org,2002:timestamp": yaml.SafeLoader.construct_yaml_str
    }

    def fetch_alias(self) -> None:
        raise yaml.YAMLError("aliases such as *name are not supported")


def parse_yaml(text: str, what: str) -> Any:
    with _explained(text, what):
        return yaml.load(text, _Loader)


def parse_documents(text: str, what: str) -> list[Any]:
    with _explained(text, what):
        return list(yaml.load_all(text, _Loader))


@contextmanager
def _explained(text: str, what: str) -> Iterator[None]:
    try:
        yield
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = one_line(str(error))
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
            what, cause = f"{what}, line {error.problem_mark.line + 1}", one_line(error.problem or "")
            if "${" in "".join(text.split("\n")[error.problem_mark.line :][:1]):
                cause += ". Text that holds ${...} needs quotes"
        raise InputError(
            f"Cannot read {what}: {'it holds a merge conflict' if '<<<<<<<' in text else cause}."
        ) from None


def nodes_of(text: str) -> list[yaml.Node]:
    """For text that has been parsed: each of its documents, with the places of its parts."""
    return list(yaml.compose_all(text, yaml.SafeLoader))


def line_in(node: yaml.Node, place: Sequence[Any]) -> int:
    """That of the innermost key or index of the place that the document has."""
    line = node.start_mark.line
    for key in place:
        if isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
            node = node.value[key]
            line = node.start_mark.line
            continue
        for name, value in node.value if isinstance(node, yaml.MappingNode) else []:
            if name.value == str(key):
                node, line = value, name.start_mark.line
    return int(line) + 1


class _OneLineItems(yaml.SafeDumper):
    """As the manual writes the steps of a scenario."""

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> yaml.SequenceNode:
        node = super().represent_sequence(tag, sequence)
        tables = [item for item in node.value if isinstance(item, yaml.MappingNode)]
        for table in tables:
            table.flow_style = True
        node.flow_style = not tables
        return node


def as_yaml(data: Any, *, one_line_items: bool = False) -> str:
    """In ASCII, since YAML would fold some Unicode line breaks, and through JSON, which leaves nothing to alias."""
    dumper, width = (_OneLineItems, sys.maxsize) if one_line_items else (yaml.SafeDumper, 120)
    return yaml.dump(json.loads(json.dumps(data, default=str)), Dumper=dumper, sort_keys=False, width=width)
