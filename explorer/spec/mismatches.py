"""Where the requests of a scenario depart from a description. A test may do so on purpose, or have aged."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import parse_qs

from explorer.scenario import templates
from explorer.scenario.model import Scenario, Step
from explorer.spec.drift import REQUIRED, fields_of, parent_of
from explorer.spec.model import Description, Operation

_ANY_VALUE = "1"


@dataclass(frozen=True)
class Mismatch:
    """A step sends a field that is not described, lacks a required one, or calls an unknown operation."""

    step: str
    kind: Literal["sends", "lacks", "calls"]
    label: str

    @property
    def name(self) -> str:
        return self.label.rpartition(".")[2]

    def __str__(self) -> str:
        return f"{self.step} {self.kind} {self.label}"


def operation_of(step: Step, description: Description) -> Operation | None:
    if not step.names_its_operation:
        return None
    path = _plain_path(step)
    match = description.match(step.method, path)
    if match and any(value.startswith(f"{_ANY_VALUE}/") for value in match[1].values()):
        # An id with more after it is far likelier to be an unknown operation than a value with slashes.
        match = description.match(step.method, path, guess=False)
    return match[0] if match else None


def mismatches(scenario: Scenario, description: Description) -> list[Mismatch] | None:
    """None where the description promises nothing."""
    if description.inferred or not description.operations:
        return None
    return list(dict.fromkeys(found for step in scenario.all_steps for found in _of_step(step, description)))


def deliberate(scenario: Scenario, description: Description) -> list[str] | None:
    """The mismatches with the description that a scenario was written for, in the form that is kept."""
    found = mismatches(scenario, description)
    return None if found is None else [str(mismatch) for mismatch in found]


def objects_in(label: str, value: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Every object in a JSON value, with its label."""
    if isinstance(value, dict):
        yield label, value
        for name, inner in list(value.items()):
            yield from objects_in(f"{label}.{name}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from objects_in(f"{label}[]", inner)


def objects_sent(step: Step) -> list[tuple[str, dict[str, Any]]]:
    query = parse_qs(_plain_path(step).partition("?")[2], keep_blank_values=True) | step.query
    form = {**(step.form or {}), **(step.files or {})}
    return [("query", query), *objects_in("body", form or step.body)]


def _of_step(step: Step, description: Description) -> Iterator[Mismatch]:
    if not step.names_its_operation:
        return
    if not (operation := operation_of(step, description)):
        yield Mismatch(step.id, "calls", step.request)
        return
    fields = fields_of(operation)
    for place, sent in objects_sent(step):
        described = {label: rules for label, rules in fields.items() if parent_of(label) == place}
        labels = [f"{place}.{name}" for name in sent]
        if described or place == "query":  # an object with no described field may hold anything
            yield from (Mismatch(step.id, "sends", label) for label in labels if label not in fields)
        required = (label for label, rules in described.items() if rules.startswith(REQUIRED))
        yield from (Mismatch(step.id, "lacks", label) for label in required if label not in labels)


def _plain_path(step: Step) -> str:
    return "".join(part if isinstance(part, str) else _ANY_VALUE for part in templates.split(step.path))
