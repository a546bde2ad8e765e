"""A second user with records of their own."""

from __future__ import annotations

from collections.abc import Sequence

from explorer.apimap.steps import bound_by, swapped
from explorer.scenario.model import Step


def as_stranger(setup: Sequence[Step], step: Step, owner: str, stranger: str) -> tuple[list[Step], Step]:
    """A copy of a set-up and of a step that follows it, with the two users in each other's place."""
    names = {name: f"their_{name}" for name in bound_by(setup)}
    *theirs, last = (swapped(each.renamed(names), owner, stranger) for each in [*setup, step])
    return theirs, last
