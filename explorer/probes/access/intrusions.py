"""Sending a proven request as someone who should perhaps be refused, and reading back what it did."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe, Resource, merge_needs
from explorer.client.messages import Response
from explorer.core.json_paths import JsonPath, subscripts, value_at
from explorer.core.naming import is_id_value
from explorer.probes.prober import Probe, Prober, answer_to, step_of
from explorer.runner.runner import Outcome
from explorer.scenario.fixture import Use
from explorer.scenario.model import ANONYMOUS, INVALID, Scenario, Step

Outsider = Literal["anonymous", "invalid", "non-admin", "peer"]

WHO: dict[Outsider, str] = {
    "anonymous": "a request without credentials",
    "invalid": "a request with invalid credentials",
    "non-admin": "a user who is no administrator",
    "peer": "another user",
}


@dataclass(frozen=True)
class Intrusion:
    """`scenario` has no expectation yet. Its steps are `before`, `attempt`, `after` and `control`, as available."""

    recipe: Recipe
    outsider: Outsider
    scenario: Scenario
    outcome: Outcome
    answer: Response
    entries_path: JsonPath | None  # where the owner's reads hold a list, if that is how they see the record

    @property
    def was_refused(self) -> bool:
        return self.answer.status_code in (401, 403, 404) or self.answer.is_redirect

    @property
    def got_in(self) -> bool:
        """Whether it succeeded in fact: an empty list, or a 204 that changed nothing, is a refusal too."""
        if not self.answer.is_success:
            return False
        if self.recipe.role == "list":
            return bool(value_at(self.answer.data, self.recipe.entries_path))
        can_tell = self._after is not None
        needs_proof = self.recipe.role in ("update", "delete") or self.answer.status_code == 204
        return not (can_tell and needs_proof) or self.witness is not None

    @property
    def _after(self) -> Response | None:
        """The owner's second read, unless that crashed, which is a finding of its own."""
        answer = answer_to(self.outcome, "after")
        return None if answer and answer.is_server_error else answer

    @property
    def witness(self) -> str | None:
        """An expression that the change broke, going by the owner's reads around it."""
        before, after = answer_to(self.outcome, "before"), self._after
        if not before or not after:
            return None
        if not after.is_success:
            return "after.is_success"
        if (where := self.entries_path) is not None:
            same = len(value_at(before.data, where) or ()) == len(value_at(after.data, where) or ())
            return None if same else f"len(after{subscripts(where)}) == len(before{subscripts(where)})"
        steady = answer_to(self.outcome, "first")
        changed = _changed(before.data, after.data, ())
        path = next((p for p in changed if steady and value_at(steady.data, p) == value_at(before.data, p)), None)
        return (path and f"after.is_success and after{subscripts(path)} == before{subscripts(path)}") or None


def owned_by_caller(recipe: Recipe) -> list[Resource]:
    """The things in a request that its own actor made, innermost first."""
    named = [*(source.resource for source in reversed(recipe.address)), *recipe.touched]
    return [t for t in dict.fromkeys(named) if t and not t.is_borrowed and t.owner == recipe.actor]


async def intrude(prober: Prober, recipe: Recipe, found: list[Intrusion]) -> None:
    given = _with_content(prober.api_map, recipe)
    if not (outsiders := _outsiders(prober, recipe, prober.api_map.setup(given))):
        return
    view = _view(prober.api_map, recipe)
    entries = view.entries_path if view and view.role == "list" else None
    async with prober.stage(recipe, given) as stage:
        for outsider, actor in outsiders.items():
            scenario = _scenario(prober.api_map, recipe, stage.setup, actor)
            outcome = await prober.run(scenario, stage)
            crash = Probe(recipe.operation, "access", scenario, "", WHO[outsider], cause="", is_general=True)
            await prober.report_crash(crash, outcome)
            if (answer := answer_to(outcome, "attempt")) and not answer.is_server_error:
                found.append(Intrusion(recipe, outsider, scenario, outcome, answer, entries))


def _outsiders(prober: Prober, recipe: Recipe, setup: list[Step]) -> dict[Outsider, str]:
    if recipe.actor == ANONYMOUS:
        return {}
    outsiders: dict[Outsider, str] = {"anonymous": ANONYMOUS, "invalid": INVALID}
    leaving = [source.person or "" for source in recipe.address[-1:] if recipe.role == "delete"]  # anyone may leave
    stranger = prober.stranger(setup, recipe.actor, *leaving)
    if prober.users and recipe.actor in prober.admins:
        outsiders["non-admin"] = prober.users[0]
    elif stranger and (owned_by_caller(recipe) or any(source.person == recipe.actor for source in recipe.address)):
        outsiders["peer"] = stranger
    return outsiders


def _with_content(api_map: ApiMap, recipe: Recipe) -> list[Use]:
    """An empty list can leak nothing, so something is put in it."""
    listed = (t for t in api_map.resources.values() if not t.is_borrowed and api_map.lister(t) is recipe)
    return merge_needs(
        recipe.given, [Use(use=resource.name) for resource in listed][:1] if recipe.role == "list" else []
    )


def _view(api_map: ApiMap, recipe: Recipe) -> Recipe | None:
    """The read that shows what a write did."""
    resource = None if recipe.is_read or recipe.role == "create" else recipe.target
    if not resource or (
        recipe.role == "delete" and recipe.address and recipe.address[-1].resource not in (resource, None)
    ):
        return None
    return api_map.reader(resource) or (api_map.lister(resource) if resource.recipe.address else None)


def _scenario(api_map: ApiMap, recipe: Recipe, setup: list[Step], actor: str) -> Scenario:
    steps, view = [step_of(recipe, "attempt", actor=actor)], _view(api_map, recipe)
    if view and view.step.reads() <= {name for step in setup for name in step.binds}:
        first, before = (step_of(view, name, control=True) for name in ("first", "before"))
        steps = [first, before, *steps, step_of(view, "after")]
    return Scenario(title=recipe.operation.key, setup=setup, steps=[*steps, step_of(recipe, "control", control=True)])


def _changed(before: object, after: object, path: JsonPath) -> list[JsonPath]:
    if isinstance(before, dict) and isinstance(after, dict) and len(path) < 3:
        shared = sorted(before.keys() & after.keys(), key=lambda key: not is_id_value(before[key]))
        return [found for key in shared for found in _changed(before[key], after[key], (*path, key))]
    return [path] if before != after else []
