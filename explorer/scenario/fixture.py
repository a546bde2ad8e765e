"""Fixtures: named set-up that scenarios ask for with `given`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field, model_validator

from explorer.core.errors import ScenarioError
from explorer.scenario.model import Part, Step

MAX_NESTING = 20


class Use(Part):
    """One request for a fixture. Under a new `id` it makes a second instance, which shares the first's needs."""

    use: str
    id: str | None = None
    actor: str | None = Field(None, alias="as")
    changes: dict[str, Any] = Field({}, alias="with")  # merged into the body of the fixture's own step
    using: dict[str, str] = {}  # other instances to stand in for the fixture's needs

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"use": data} if isinstance(data, str) else data


class Fixture(Part):
    """Steps that make one thing. The step whose id is the fixture's name stands for it, or else the last."""

    name: str
    given: list[Use] = []
    steps: list[Step] = Field(min_length=1)

    @property
    def principal(self) -> Step:
        return next((step for step in self.steps if step.id == self.name), self.steps[-1])


def expand(given: Sequence[Use], fixtures: Mapping[str, Fixture]) -> list[Step]:
    """The set-up steps for `given`, each fixture once and after what it needs."""
    steps: list[Step] = []
    made: set[str] = set()
    # A need that the scenario customises is made its way, wherever in the list it says so.
    chosen = {use.id or use.use: use for use in given}

    def make(use: Use, depth: int) -> None:
        name = use.id or use.use
        if name in made:
            return
        if use.use not in fixtures:
            raise ScenarioError(f"There is no fixture `{use.use}` (known: {', '.join(fixtures) or 'none'}).")
        if depth > MAX_NESTING:
            raise ScenarioError(f"The fixture `{use.use}` needs itself.")
        fixture = fixtures[use.use]
        for need in fixture.given:
            wanted = need.id or need.use
            stand_in = use.using.get(wanted)
            make(chosen.get(stand_in or wanted, Use(use=stand_in) if stand_in else need), depth + 1)
        made.add(name)
        steps.extend(_instance(fixture, use, name, taken={bound for step in steps for bound in step.binds}))

    for use in given:
        make(use, depth=0)
    return steps


def _instance(fixture: Fixture, use: Use, name: str, taken: set[str]) -> list[Step]:
    own = [bound for step in fixture.steps for bound in step.binds]
    names = {bound: f"{name}_{bound}" for bound in own if bound in taken or name != fixture.name}
    principal = fixture.principal
    names |= use.using
    if name != fixture.name or principal.id == name:
        names[principal.id] = name
    steps = []
    for step in fixture.steps:
        made = step.renamed(names) if any(old != new for old, new in names.items()) else step
        if use.actor and step.actor == principal.actor:
            made = made.changed(actor=use.actor)
        if use.changes and step is principal:
            made = made.with_data(merged(made.data, use.changes))
        steps.append(made)
    return steps


def merged(base: Any, changes: Any) -> Any:
    """`base` with `changes` laid over it, object by object."""
    if not (isinstance(base, dict) and isinstance(changes, dict) and changes):
        return changes
    return base | {key: merged(base.get(key), value) for key, value in changes.items()}
