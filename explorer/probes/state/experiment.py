"""Look first, then claim: a run without expectations shows whether there is anything to hold against the API."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from explorer.apimap.api_map import ApiMap
from explorer.apimap.model import Recipe, Resource
from explorer.client.messages import Response
from explorer.probes.prober import Probe, Prober, crashed, step_of
from explorer.records.model import Verdict
from explorer.scenario.fixture import Use, merged
from explorer.scenario.model import Expectation, Scenario, Severity, Step

Seen = dict[str, Response]  # by step


@dataclass(frozen=True)
class Experiment:
    """`rule` completes "<operation> must ...", and `situation` completes "answers 500 to ..."."""

    prober: Prober
    recipe: Recipe
    rule: str
    situation: str
    setup: Sequence[Step]
    steps: Sequence[Step]

    async def observe(self) -> Seen | None:
        """What each step answered. None, with the reason recorded, if one crashed or the run could not finish."""
        probe = self._probe(self.steps)
        outcome = await self.prober.run(probe.scenario)
        seen = {name: answers[-1] for name, answers in outcome.answers.items() if answers}
        if culprit := next((step for step in self.steps if step.id in seen and crashed(seen[step.id])), None):
            probe = self._crash_probe(culprit, seen)
        elif outcome.run.verdict is Verdict.HELD:
            return seen
        await self.prober.conclude(probe, outcome)
        return None

    def passed(self, note: str = "") -> None:
        self.prober.passed(self._probe(self.steps), note)

    async def report(
        self,
        fault: str,
        cause: str,
        expectation: Expectation,
        steps: Sequence[Step] | None = None,
        severity: Severity = "medium",
    ) -> None:
        """`fault` completes "<operation> ...". `steps` are the ones that show it, if not all."""
        expectation = expectation.model_copy(update={"says": _with_articles(expectation.says)})
        await self.prober.check(self._probe(steps or self.steps, [expectation], fault, cause, severity))

    def only(self, *ids: str) -> list[Step]:
        return [step for step in self.steps if step.id in ids]

    def _crash_probe(self, culprit: Step, seen: Seen) -> Probe:
        """The step that crashed, after the earlier ones that may have led to it."""
        earlier = self.steps[: self.steps.index(culprit)]
        probe = self._probe([*(step for step in earlier if seen[step.id].is_success), culprit])
        operation = self.prober.description.get(seen[culprit.id].exchange.operation or "")
        is_read_back = culprit.is_read and self.recipe.role != "delete"
        return replace(probe, operation=operation) if operation and not is_read_back else probe

    def _probe(
        self,
        steps: Sequence[Step],
        expectations: Sequence[Expectation] = (),
        fault: str = "",
        cause: str = "",
        severity: Severity = "medium",
    ) -> Probe:
        operation = self.recipe.operation
        title = _with_articles(f"{operation.key} must {self.rule}")[:300]
        scenario = Scenario(title=title, setup=list(self.setup), steps=list(steps), expect=list(expectations))
        fault, situation = _with_articles(f"{operation.key} {fault}"), _with_articles(self.situation)
        return Probe(operation, "state", scenario, fault, situation, f"state {cause}", severity)


def own_resource(recipe: Recipe) -> Resource | None:
    """The thing of ours whose own URL the recipe addresses, as opposed to a link to it from another thing."""
    resource = recipe.target
    return resource if resource and recipe.is_direct and not resource.is_borrowed else None


def reading(api_map: ApiMap, resource: Resource | None, step_id: str, *, control: bool = True) -> Step | None:
    """The step that reads a thing back, where that needs nothing but what making the thing did."""
    if not resource or resource.is_borrowed or not (reader := api_map.reader(resource)):
        return None
    step = step_of(reader, step_id, control=control)
    return step if step.reads() <= bound_by(api_map.setup([resource.name])) else None


def again(step: Step, step_id: str, *, control: bool = True) -> Step:
    return step.changed(id=step_id, control=control)


def bound_by(steps: Iterable[Step]) -> set[str]:
    return {name for step in steps for name in step.binds}


def resources_in(api_map: ApiMap, setup: Iterable[Step]) -> list[Resource]:
    return [resource for step in setup if (resource := api_map.resources.get(step.id)) and not resource.is_borrowed]


def sibling(resource: Resource) -> tuple[Use, dict[str, str]]:
    """A second instance of a thing, and the renaming that turns a step about the first into one about it."""
    name = f"another_{resource.name}"
    return Use(use=resource.name, id=name), {resource.name: name, f"{resource.name}_key": f"{name}_{resource.name}_key"}


def with_value(step: Step, path: Sequence[str | int], value: object) -> Step:
    return step.with_data(_placed(step.data, path, value))


def remembering(step: Step, path: Sequence[str | int], value: object, name: str = "sent") -> Step:
    """The step sending a value that later steps and expectations can read as `name`."""
    return with_value(step, path, f"${{{name}}}").changed(let={**step.let, name: value})


def _placed(within: object, path: Sequence[str | int], value: object) -> object:
    if not path:
        return value
    key, *rest = path
    if isinstance(key, int):
        return [_placed(within[0] if isinstance(within, list) and within else None, rest, value)]
    return merged(within, {key: _placed(within.get(key) if isinstance(within, dict) else None, rest, value)})


def _with_articles(text: str) -> str:
    """The names of things come from the API, so "a item" has to be mended."""
    return re.sub(r"\b([Aa]) (?=`?[aeio])", r"\1n ", text)
