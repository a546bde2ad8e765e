"""Turning what a model wrote, shorthands and all, into scenarios."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from explorer.core.errors import ScenarioError
from explorer.core.text import problems
from explorer.scenario.fixture import Fixture, expand, merged
from explorer.scenario.model import Basis, Expectation, Scenario, Step
from explorer.store.docs import Docs
from explorer.tools.inputs import CheckCase, CheckScenario, Claiming, DefineFixture, Staged, Variation, Vary

RESPONSE = "r"
STEP_KEYS = (*(field.alias or name for name, field in Step.model_fields.items()), "status")

_CLASSES = {"2xx": "is_success", "3xx": "is_redirect", "4xx": "is_client_error"}


class Drafter:
    def __init__(self, fixtures: Mapping[str, Fixture], default_actor: str) -> None:
        self._fixtures = fixtures
        self._default_actor = default_actor

    def fixture(self, draft: DefineFixture) -> Fixture:
        raw = list(draft.steps)
        if not any(step.get("id") == draft.name for step in raw):
            if "id" in raw[-1]:
                raise ScenarioError(f"One step must have the id `{draft.name}`, to stand for the fixture.")
            raw[-1] = raw[-1] | {"id": draft.name}
        return Fixture(name=draft.name, given=draft.given, steps=self._steps(raw, draft, f"{draft.name}_step"))

    def look(self, draft: Staged, raw: list[dict[str, Any]]) -> Scenario:
        setup = expand(draft.given, self._fixtures)
        return Scenario(title="A look around", setup=setup, steps=self._steps(raw, draft, "step"))

    def check(self, draft: CheckScenario, case: CheckCase | None) -> Scenario:
        basis = _basis(draft)
        draft = _cast(draft, case.let) if case else draft
        setup, steps = self._setup(draft), self._steps(draft.steps, draft, "step")
        expect = [
            status_expectation(step, raw["status"], basis)
            for step, raw in zip(steps, draft.steps, strict=True)
            if "status" in raw
        ]
        title = _case_title(draft.title, case.title) if case else draft.title
        expect += [_expectation(entry, title, basis) for entry in draft.expect]
        if not expect:
            raise ScenarioError("A check needs `expect`, or a step with `status`. Use `send` to look around.")
        if case:
            first = setup or steps
            first[0] = first[0].changed(let=case.let | first[0].let)
        return Scenario(title=title, setup=setup, steps=steps, expect=expect, exclusive=draft.exclusive)

    def strengthened(
        self, scenario: Scenario, before: list[dict[str, Any]], after: list[dict[str, Any]], expect: list[Any]
    ) -> Scenario:
        """A scenario with reads around its steps, ahead of its closing controls, and more expectations."""
        first, last = (self._steps(raw, Staged(), name) for raw, name in ((before, "before"), (after, "after")))
        end = max(index for index, step in enumerate(scenario.steps) if not step.control) + 1
        more = [_expectation(entry, scenario.title, "consistency") for entry in expect]
        steps = [*first, *scenario.steps[:end], *last, *scenario.steps[end:]]
        return scenario.changed(steps=steps, expect=[*scenario.expect, *more])

    def control(self, draft: Vary) -> Scenario:
        step = self._valid_step(draft).changed(control=True)
        return Scenario(title="The control", setup=self._setup(draft), steps=[step])

    def variation(self, draft: Vary, case: Variation) -> Scenario:
        valid, basis = self._valid_step(draft), _basis(draft)
        tried = _varied(valid, case)
        status = case.status or ("2xx" if case.holds else "4xx")
        steps, expect = [tried], [status_expectation(tried, status, basis)]
        if case.holds:
            expect.append(Expectation(says=case.title, holds=case.holds, basis=basis))
        if all(str(code).startswith("4") for code in _codes(status)):
            if draft.unchanged:
                before = Step(id="before", actor=valid.actor, request=draft.unchanged, control=True)
                steps = [before, tried, before.changed(id="after", control=False)]
                same = "after.status_code == before.status_code and " + _same_data("after", "before")
                expect.append(Expectation(says="The refused request changes nothing", holds=same, basis="consistency"))
            steps.append(valid.renamed({RESPONSE: "control"}).changed(control=True, let={}))
        return Scenario(title=case.title, setup=self._setup(draft), steps=steps, expect=expect)

    def _valid_step(self, draft: Vary) -> Step:
        return self._steps([draft.step | {"id": RESPONSE}], draft, "step")[0]

    def _setup(self, draft: Claiming) -> list[Step]:
        return [*expand(draft.given, self._fixtures), *self._steps(draft.setup, draft, "setup")]

    def _steps(self, raw: list[dict[str, Any]], draft: Staged, prefix: str) -> list[Step]:
        steps = []
        for number, fields in enumerate(raw, 1):
            defaults = {"id": f"{prefix}{number}", "as": draft.actor or self._default_actor}
            data = defaults | {("body" if key == "json" else key): v for key, v in fields.items() if key != "status"}
            try:
                steps.append(Step.model_validate(data))
            except ValidationError as error:
                raise ScenarioError(f"Step `{data['id']}`: {problems(error, STEP_KEYS)}") from None
        return steps


def with_sources(scenario: Scenario, because: str, docs: Docs) -> Scenario:
    """Name the file behind each quotation from the docs. A claim cannot rest on words that are not there."""
    expectations = []
    for expectation in scenario.expect:
        quote = expectation.because or because
        if quote and (source := docs.source_of(quote)):
            update = {"because": f'"{quote}" ({source})', "basis": "docs"}
        elif expectation.basis == "docs":
            raise ScenarioError("A claim that rests on the docs must quote them word for word in `because`.")
        else:
            update = {"because": quote}
        expectations.append(expectation.model_copy(update=update))
    return scenario.model_copy(update={"expect": expectations})


def _expectation(entry: dict[str, Any] | str, says: str, basis: Basis) -> Expectation:
    fields = {"holds": entry} if isinstance(entry, str) else entry
    return Expectation.model_validate({"says": says, "basis": basis} | fields)


def _cast(draft: CheckScenario, variables: dict[str, Any]) -> CheckScenario:
    """A case may choose actors and statuses, with `"as": "${who}"` or `"status": "${code}"`."""

    def cast(step: dict[str, Any]) -> dict[str, Any]:
        slots = {key: re.fullmatch(r"\$\{(\w+)\}", str(step.get(key))) for key in ("as", "status")}
        return step | {key: variables[slot[1]] for key, slot in slots.items() if slot and slot[1] in variables}

    return draft.model_copy(update={part: list(map(cast, getattr(draft, part))) for part in ("setup", "steps")})


def _case_title(rule: str, case: str) -> str:
    return case if " must " in case else f"{rule}: {case}"


def _same_data(one: str, other: str) -> str:
    """Compares the bodies, apart from an envelope's request id and timing."""
    body = "({0}['data'] if 'data' in {0} else {0}.json())"
    return f"{body.format(one)} == {body.format(other)}"


def _basis(draft: Claiming) -> Basis:
    return draft.basis or ("assumption" if draft.item is None else "checklist")


def _codes(status: Any) -> list[Any]:
    return status if isinstance(status, list) and status else [status]


def status_expectation(step: Step, status: Any, basis: Basis) -> Expectation:
    codes = [str(code).lower() for code in _codes(status)]
    if not all(code in _CLASSES or re.fullmatch(r"[1-5]\d\d", code) for code in codes):
        raise ScenarioError("`status` is a code, a list of codes, '2xx' or '4xx'.")
    name = step.id if step.times == 1 else "each"
    numbers = [code for code in codes if code not in _CLASSES]
    tests = [f"{name}.{_CLASSES[code]}" for code in codes if code in _CLASSES]
    if numbers:
        tests.append(f"{name}.status_code " + (f"in ({', '.join(numbers)})" if numbers[1:] else f"== {numbers[0]}"))
    holds = " or ".join(tests)
    return Expectation(
        says=f"{step.method} {re.sub(r'[$]{[^/]*}', '…', step.path)} answers {' or '.join(codes)}",
        holds=holds if step.times == 1 else f"all([{holds} for each in {step.id}])",
        basis=basis,
    )


def _varied(valid: Step, case: Variation) -> Step:
    data = copy.deepcopy(case.body if "body" in case.model_fields_set else valid.data)
    if case.set:
        data = merged(data, case.set)
    for dotted in case.unset:
        *parents, name = dotted.split(".")
        holder = data
        for parent in parents:
            holder = holder.get(parent) if isinstance(holder, dict) else None
        if not isinstance(holder, dict) or name not in holder:
            raise ScenarioError(f"`unset` names `{dotted}`, which the valid body does not have.")
        del holder[name]
    changes: dict[str, Any] = {
        "query": {name: value for name, value in (valid.query | case.query).items() if value is not None},
        "headers": valid.headers | case.headers,
        "cookies": valid.cookies | case.cookies,
        "actor": case.actor or valid.actor,
        "request": case.request or valid.request,
    }
    if case.text is not None:
        return valid.changed(**changes, body=None, form=None, files=None, text=case.text)
    return valid.with_data(data).changed(**changes)
