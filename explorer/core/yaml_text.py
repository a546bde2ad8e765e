"""YAML that holds only what JSON could."""

from __future__ import annotations

import json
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


def as_yaml(data: Any) -> str:
    """In ASCII, since YAML would fold some Unicode line breaks, and through JSON, which leaves nothing to alias."""
    return yaml.safe_dump(json.loads(json.dumps(data, default=str)), sort_keys=False, width=120)
