"""Keeping the credentials that a description holds as defaults and examples out of the store and the prompts."""

from __future__ import annotations

from typing import Any

from explorer.core.secrets import holds_a_secret

_SAMPLES = ("default", "example", "examples", "x-example")


def drop_secret_samples(document: dict[str, Any]) -> None:
    """Remove, in place, the sample values of each parameter and property that has a secret's name."""
    waiting: list[tuple[Any, bool]] = [(document, False)]  # each node, and whether it is part of a sample
    seen: set[int] = set()  # YAML aliases share nodes
    while waiting:
        node, is_sample = waiting.pop()
        if not isinstance(node, dict | list) or id(node) in seen:
            continue
        seen.add(id(node))
        if isinstance(node, list):
            waiting += [(item, is_sample) for item in node]
            continue
        if is_sample:
            _drop_secret_values(node)
        else:
            _drop_samples_of_secrets(node)
        for key, child in node.items():
            is_response = key == "default" and isinstance(child, dict) and "description" in child
            waiting.append((child, is_sample or (key in _SAMPLES and not is_response)))


def _drop_secret_values(sample: dict[str, Any]) -> None:
    for name in [name for name in sample if holds_a_secret(str(name))]:
        del sample[name]


def _drop_samples_of_secrets(node: dict[str, Any]) -> None:
    properties = node.get("properties")
    named = list(properties.items()) if isinstance(properties, dict) else []
    if "in" in node:
        named += [(node.get("name"), node), (node.get("name"), node.get("schema"))]
    for name, holder in named:
        if isinstance(holder, dict) and holds_a_secret(str(name)) and holder.get("type") != "boolean":
            for key in _SAMPLES:
                holder.pop(key, None)
