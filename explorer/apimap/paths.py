"""The layout of path templates."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

from explorer.scenario import templates
from explorer.spec.model import Operation
from explorer.spec.schemas import Schema

_PARAMETER = re.compile(r"\{[^}]*\}")
# What follows a collection in the address of one of its items: `/7`, `(7)`, `('a')` or `/7.json`.
_ITEM_END = re.compile(r"(/\{\}(\.\w+)?|\((\w+=)?'?\{\}'?\))$")


@lru_cache(maxsize=8192)
def shape(path: str) -> str:
    """A path without the names of its parameters."""
    return _PARAMETER.sub("{}", path).rstrip("/")


def is_item(operation: Operation) -> bool:
    """Whether its path ends with the address of one record."""
    return _ITEM_END.search(shape(operation.path)) is not None


def may_create_in_place(operation: Operation) -> bool:
    """Whether it could make the record whose key its path ends with. A PATCH has to say so."""
    says_so = operation.method == "PATCH" and "201" in operation.responses
    return is_item(operation) and (operation.method in ("PUT", "POST") or says_so)


def collection_path(operation: Operation) -> str:
    """The shape of its path, without the last key if it is an item's."""
    return _ITEM_END.sub("", shape(operation.path))


@lru_cache(maxsize=8192)
def prefixes(operation: Operation) -> tuple[str, ...]:
    """The shape of the path up to each parameter. Operations that share a prefix take the same values there."""
    whole = shape(operation.path)
    found = []
    for name, slot in zip(operation.path_names, re.finditer(r"\{\}", whole), strict=False):
        pattern = path_schema(operation, name).get("pattern", "")
        # With resource names such as `shelves/7`, only the pattern tells one `/v1/{}` from another.
        found.append(whole[: slot.end()] + (f" {pattern}" if "/" in pattern.replace("[^/]", "") else ""))
    return tuple(found)


def path_schema(operation: Operation, name: str) -> Schema:
    return next(p.schema for p in operation.parameters if p.location == "path" and p.name == name)


def fill(operation: Operation, values: Iterable[object]) -> str:
    """The request line with these values, or templates, for its parameters."""
    remaining = iter(values)
    return f"{operation.method} {_PARAMETER.sub(lambda _: str(next(remaining)), operation.path)}"


def path_templates(operation: Operation, path: str) -> list[str] | None:
    """What a step's path holds for each parameter. None if the path is not the operation's."""
    slots: list[str] = []
    flat = ""
    for part in templates.split(path):
        if isinstance(part, str):
            flat += templates.escape(part)
        else:
            flat += f"\0{len(slots)}\0"  # an expression may hold slashes of its own
            slots.append(f"${{{part.source}}}")
    literals = _PARAMETER.split(operation.path.rstrip("/"))
    match = re.fullmatch("(.+?)".join(map(re.escape, literals)) + "/?", flat.partition("?")[0])
    if not match:
        return None
    return [re.sub("\0(\\d+)\0", lambda slot: slots[int(slot[1])], value) for value in match.groups()]


def operation_in(key: str) -> str:
    """The key of a move has its value after its operation."""
    return " ".join(key.split(" ")[:2])
