"""Splitting a large API by resource, into parts that one conversation can hold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from explorer.spec.model import Operation

CHARACTERS_PER_OPERATION = 1000
MAX_NAMES = 3


@dataclass(frozen=True)
class Area:
    name: str
    operations: list[Operation]


def areas(operations: Sequence[Operation], room: int) -> list[Area]:
    """Each resource stays whole if it fits in about `room` characters, and small neighbours share an area."""
    most = max(1, room // CHARACTERS_PER_OPERATION)
    packed: list[list[Area]] = []
    for resource in _resources(list(operations), most, depth=0):
        if packed and sum(len(area.operations) for area in [*packed[-1], resource]) <= most:
            packed[-1].append(resource)
        else:
            packed.append([resource])
    return [Area(_name(group), [operation for area in group for operation in area.operations]) for group in packed]


def _resources(operations: list[Operation], most: int, depth: int) -> list[Area]:
    name = "/".join(_literals(operations[0])[:depth]) if operations else ""
    if len(operations) <= most:
        return [Area(name or "the whole API", operations)]
    if all(len(_literals(operation)) <= depth for operation in operations):
        return [Area(name, operations[start : start + most]) for start in range(0, len(operations), most)]
    groups: dict[tuple[str, ...], list[Operation]] = defaultdict(list)
    for operation in operations:
        groups[tuple(_literals(operation)[: depth + 1])].append(operation)
    return [area for group in groups.values() for area in _resources(group, most, depth + 1)]


def _literals(operation: Operation) -> list[str]:
    return [segment for segment in operation.path.split("/") if segment and "{" not in segment]


def _name(group: list[Area]) -> str:
    more = f" and {len(group) - MAX_NAMES} more" if len(group) > MAX_NAMES else ""
    return ", ".join(area.name for area in group[:MAX_NAMES]) + more
