"""How the steps of one set-up depend on each other, and which of them other steps are aimed at."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from explorer.apimap.paths import shape
from explorer.client.context import Context
from explorer.scenario.model import Step
from explorer.spec.mismatches import operation_of

MIN_OPERATIONS_BELOW = 15


class Containers:
    """Top-level records with dozens of operations below them, such as projects. They are often slow to make."""

    def __init__(self, context: Context) -> None:
        self._map = context.api_map
        self._description = context.description
        self._holds_much: dict[str, bool] = {}

    def is_made_by(self, step: Step) -> bool:
        resource = self._map.resources.get(step.id)
        if not resource or resource.is_borrowed or resource.recipe.given or step != resource.recipe.step:
            return False
        if step.id not in self._holds_much:
            homes = tuple(f"{prefix}/" for prefix in resource.homes)
            below = 0
            for operation in self._map.operations:
                referred = self._map.outline.facts[operation.key].references.values()
                below += shape(operation.path).startswith(homes) or any(kind in resource.kinds for kind in referred)
            self._holds_much[step.id] = below >= MIN_OPERATIONS_BELOW
        return self._holds_much[step.id]

    def is_only_added_to_by(self, step: Step) -> bool:
        """Whether a step that is aimed at a container leaves it as it was. A new member does not."""
        operation = None if step.is_read else operation_of(step, self._description)
        if not operation:
            return step.is_read
        recipe = self._map.recipes.get(operation.key)
        sources = [*recipe.address[1:], *(field.source for field in recipe.fields if field.required)] if recipe else []
        names_a_person = any(source.person not in (None, *step.actors) for source in sources if source)
        return self._map.outline.effect(operation) != "action" and not names_a_person

    def is_look_up(self, step: Step) -> bool:
        """A read of what is always there, such as a catalogue or an actor's own account."""
        if not step.is_read or step.reads():
            return False
        original = self._map.fixtures.get(step.id)
        fixtures = [original] if original else self._map.fixtures.values()  # it may be a copy under another name
        return any(not each.given and [s.request for s in each.steps] == [step.request] for each in fixtures)


class SetupGraph:
    def __init__(self, containers: Containers, setup: Sequence[Step], steps: Sequence[Step]) -> None:
        """`steps` are those that will follow the set-up."""
        self.steps = {step.id: step for step in setup}
        self._binders = {name: step.id for step in setup for name in step.binds}
        self._look_ups = {step.id for step in setup if containers.is_look_up(step)}
        self.parents: dict[str, set[str]] = {}
        self._ancestors: dict[str, set[str]] = {}
        for step in setup:
            # A read may show what any earlier step did, without naming it.
            earlier = set(self.parents) if step.is_read and step.id not in self._look_ups else set()
            parents = self.parents[step.id] = (self.named_by(step) | earlier) - {step.id}
            self._ancestors[step.id] = parents.union(*(self._ancestors[parent] for parent in parents))
        self.aimed_at = self.aims_of(steps)
        self.shared = set(self._look_ups)  # the steps whose results serve many set-ups at once
        for container in filter(containers.is_made_by, setup):
            at_it = [step for step in (*setup, *steps) if step is not container and self._is_at(step, container)]
            if all(map(containers.is_only_added_to_by, at_it)):
                self.shared.add(container.id)

    def named_by(self, step: Step) -> set[str]:
        return {self._binders[name] for name in step.reads() if name in self._binders}

    def aims_of(self, steps: Iterable[Step]) -> set[str]:
        """What each step names, without the parents of that: an order's line, and not the order."""
        aims: set[str] = set()
        for step in steps:
            named = self.named_by(step) - self._look_ups - {step.id}
            aims |= named.difference(*(self._ancestors[each] for each in named))
        return aims

    def _is_at(self, step: Step, container: Step) -> bool:
        in_path = Step(id=step.id, request=step.request)
        return (self.aims_of([in_path]) or self.aims_of([step])) == {container.id}
