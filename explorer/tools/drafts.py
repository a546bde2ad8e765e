"""Turning what a model wrote, shorthands and all, into scenarios."""

from __future__ import annotations

import copy
import re
from collections.abc import Mapping
from typing import Any

from explorer.core.errors import ScenarioError
from explorer.records.trial import is_about_status
from explorer.scenario import expressions, templates
from explorer.scenario.fixture import Fixture, expand, merged
from explorer.scenario.model import THROTTLED, Basis, Expectation, Scenario, Step
from explorer.scenario.shorthands import (
    StepList,
    codes_of,
    inlined,
    joined_lets,
    judged_statuses,
    read_expectation,
    read_steps,
    status_expectation,
)
from explorer.store.docs import Docs
from explorer.tools.inputs import CheckCase, CheckScenario, Claiming, DefineFixture, Staged, Variation, Vary
from explorer.verify.crashing import NO_CRASH, does_not_crash

RESPONSE = "r"
BEFORE = "before"
AFTER = "after"


class Drafter:
    def __init__(self, fixtures: Mapping[str, Fixture], default_actor: str) -> None:
        self._fixtures = fixtures
        self._default_actor = default_actor

    def fixture(self, draft: DefineFixture) -> Fixture:
        raw = list(draft.steps)
        _require_a_request_last(raw)
        if not any(step.get("id") == draft.name for step in raw):
            raw[-1] = {"id": draft.name} | raw[-1]
        return Fixture(name=draft.name, given=draft.given, steps=self._read(raw, draft, f"{draft.name}_step").steps)

    def look(self, draft: Staged, raw: list[dict[str, Any]]) -> Scenario:
        setup = expand(draft.given, self._fixtures)
        read = self._read(raw, draft, "step")
        judges = judged_statuses(list(read.statuses.values()), [])
        return Scenario(title="A look around", setup=setup, steps=read.steps, judges=judges)

    def check(self, draft: CheckScenario, case: CheckCase | None) -> Scenario:
        basis = _basis(draft)
        draft = _cast(draft, case.let) if case else draft
        setup, read = self._staged(draft, draft.steps)
        steps, statuses = read.steps, read.statuses
        if not steps:
            raise ScenarioError("A check needs a step with a `request`.")
        title = _case_title(draft.title, case.title) if case else draft.title
        stated = [read_expectation(entry, title, basis) for entry in [*draft.expect, *(case.expect if case else [])]]
        expect = [status_expectation(step, statuses[step.id], basis) for step in steps if step.id in statuses]
        expect += inlined(stated, read.last_let)
        if not expect:
            raise ScenarioError("A check needs `expect`, or a step with `status`. Use `send` to look around.")
        if case:
            _bind_case(case.let, setup, steps)
        judges = judged_statuses(list(statuses.values()), stated)
        return Scenario(title=title, setup=setup, steps=steps, expect=expect, exclusive=draft.exclusive, judges=judges)

    def strengthened(
        self, scenario: Scenario, before: list[dict[str, Any]], after: list[dict[str, Any]], expect: list[Any]
    ) -> Scenario:
        """A scenario with reads around its steps, ahead of its closing controls, and more expectations."""
        first, last = (self._read(raw, Staged(), name) for raw, name in ((before, BEFORE), (after, AFTER)))
        end = max(index for index, step in enumerate(scenario.steps) if not step.control) + 1
        more = [read_expectation(entry, scenario.title, "consistency") for entry in expect]
        steps = [*first.steps, *scenario.steps[:end], *last.steps, *scenario.steps[end:]]
        variables = joined_lets(first.last_let, last.last_let)
        return scenario.changed(steps=steps, expect=[*scenario.expect, *inlined(more, variables)])

    def control(self, draft: Vary) -> Scenario:
        setup, valid = self._valid_request(draft)
        return Scenario(title="The control", setup=setup, steps=[valid.changed(control=True)])

    def variation(self, draft: Vary, case: Variation) -> Scenario:
        (setup, valid), basis = self._valid_request(draft), _basis(draft)
        tried = _varied(valid, case)
        entries = [*filter(None, [case.holds]), *case.expect, *draft.expect]
        stated = [read_expectation(entry, case.title, basis) for entry in entries]
        # A case that says what it expects is held to no status that it does not name.
        status = case.status or (None if stated else "4xx")
        is_refusal = all(str(code).startswith("4") for code in codes_of(status))
        expect = [status_expectation(tried, status, basis)] if status else []
        if not (status or any(map(is_about_status, stated))):
            expect.append(Expectation(says=NO_CRASH, holds=does_not_crash(tried, None), basis="http"))
        expect += stated
        steps = [tried]
        if draft.unchanged:
            if is_refusal or not status:
                expect.append(_changes_nothing(tried, is_refusal=is_refusal))
            if any(expressions.names_in(each.holds) & {BEFORE, AFTER} for each in expect):
                steps = _between_reads(tried, draft.unchanged, valid.actor)
        judges = judged_statuses([status], stated)
        if is_refusal and THROTTLED not in judges:  # after a 429, the control would get one too
            steps.append(valid.renamed({RESPONSE: "control"}).changed(control=True, let={}))
        return Scenario(title=case.title, setup=setup, steps=steps, expect=expect, judges=judges)

    def _valid_request(self, draft: Vary) -> tuple[list[Step], Step]:
        _require_a_request_last([draft.step])
        setup, read = self._staged(draft, [draft.step | {"id": RESPONSE}])
        return setup, read.steps[0]

    def _staged(self, draft: Claiming, raw: list[dict[str, Any]]) -> tuple[list[Step], StepList]:
        """The set-up, and the steps that follow it."""
        own = self._read(draft.setup, draft, "setup")
        return [*expand(draft.given, self._fixtures), *own.steps], self._read(raw, draft, "step", own.last_let)

    def _read(
        self, raw: list[dict[str, Any]], draft: Staged, prefix: str, earlier_let: dict[str, Any] | None = None
    ) -> StepList:
        return read_steps(raw, draft.actor or self._default_actor, prefix, earlier_let or {})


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


def _require_a_request_last(raw: list[dict[str, Any]]) -> None:
    if "request" not in raw[-1]:
        raise ScenarioError("Here the last step needs a `request`. Put a `let` before the step that reads it.")


def _cast(draft: CheckScenario, variables: dict[str, Any]) -> CheckScenario:
    """A case may choose actors, statuses, methods and paths, as with `"as": "${who}"`."""

    def chosen(value: Any) -> Any:
        slot = re.fullmatch(r"\$\{(\w+)\}", str(value))
        return variables.get(slot[1], value) if slot else value

    def cast(step: dict[str, Any]) -> dict[str, Any]:
        step = step | {key: chosen(step[key]) for key in ("as", "status", "request") if key in step}
        if isinstance(step.get("request"), str):
            method, space, target = step["request"].partition(" ")
            path = chosen(target) if str(chosen(target)).startswith("/") else target
            step["request"] = f"{chosen(method)}{space}{path}"
        return step

    return draft.model_copy(update={part: list(map(cast, getattr(draft, part))) for part in ("setup", "steps")})


def _bind_case(variables: dict[str, Any], setup: list[Step], steps: list[Step]) -> None:
    """Before all else, so that a fixture can read them. One that reads the set-up is bound after it."""
    of_setup = {name for step in setup for name in step.binds}
    late: dict[str, Any] = {}
    for name, value in variables.items():
        if templates.names_read(value) & {*of_setup, *late}:
            late[name] = value
    early = {name: value for name, value in variables.items() if name not in late}
    steps[0] = steps[0].changed(let=late | steps[0].let)
    first = setup or steps
    first[0] = first[0].changed(let=early | first[0].let)


def _case_title(rule: str, case: str) -> str:
    return case if " must " in case else f"{rule}: {case}"


def _between_reads(tried: Step, request: str, actor: str | list[str]) -> list[Step]:
    before = Step(id=BEFORE, actor=actor, request=request, control=True)
    after = before.changed(id=AFTER, control=False)
    if before.reads() & tried.let.keys():
        return [before.changed(let=tried.let), tried.changed(let={}), after]
    return [before, tried, after]


def _changes_nothing(tried: Step, *, is_refusal: bool) -> Expectation:
    """Where the request may also be accepted, only if it was not."""
    holds = f"{AFTER}.status_code == {BEFORE}.status_code and {_same_data(AFTER, BEFORE)}"
    if not is_refusal:
        accepted = f"any([each.is_success for each in {tried.id}])" if tried.is_repeated else f"{tried.id}.is_success"
        holds = f"{accepted} or ({holds})"
    return Expectation(says="The refused request changes nothing", holds=holds, basis="consistency")


def _same_data(one: str, other: str) -> str:
    """Compares the bodies, apart from an envelope's request id and timing."""
    body = "({0}['data'] if 'data' in {0} else {0}.json())"
    return f"{body.format(one)} == {body.format(other)}"


def _basis(draft: Claiming) -> Basis:
    return draft.basis or ("assumption" if draft.item is None else "checklist")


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
    if case.files:
        changes["files"] = (valid.files or {}) | case.files
    return valid.with_data(data).changed(**changes)
