"""YAML that holds only what JSON could."""

from __future__ import annotations

import json
import sys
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
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = "it holds a merge conflict" if "<<<<<<<" in text else one_line(str(error))
        raise InputError(f"Cannot read {what}: {cause}.") from None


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
